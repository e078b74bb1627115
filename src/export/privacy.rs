//! Taking this machine's paths and the user's name out of what is exported. The replay shows whether the bug minds.

use std::ops::Range;
use std::path::{Path, PathBuf};

use base::lex::{TokenKind, lex};
use bstr::ByteSlice;
use syntax::words::is_word_byte;

use crate::analysis::{Bundle, Class, File};
use crate::edit::rewrite;
use crate::platform;

/// Account names that tell nothing about anybody, and that code uses as words.
const ANONYMOUS: [&str; 10] = ["root", "user", "admin", "build", "builder", "runner", "test", "dev", "main", "std"];

struct Secret {
    text: Vec<u8>,
    stand_in: &'static str,
    /// Whether the code has it as an identifier, as in `std::max`. It then goes from comments only.
    is_in_code: bool,
}

/// The longest comes first. The default hides nothing.
#[derive(Default)]
pub struct Secrets(Vec<Secret>);

impl Secrets {
    /// `place` is the bundle's folder.
    pub fn new(bundle: &Bundle, place: &Path) -> Secrets {
        let mut folders: Vec<PathBuf> = place.ancestors().take(2).map(Into::into).collect();
        folders.extend(std::env::current_dir());
        folders.retain(|folder| folder.components().count() > 2);
        folders.extend(std::env::home_dir().map(|home| home.components().collect()));
        let mut secrets = Vec::new();
        for folder in folders {
            secrets.push(Secret { text: platform::bytes(&folder).to_vec(), stand_in: ".", is_in_code: false });
        }
        for name in ["USER", "LOGNAME"].into_iter().filter_map(|variable| std::env::var(variable).ok()) {
            if !ANONYMOUS.contains(&name.as_str()) {
                let is_in_code = bundle.files_of(Class::Cpp).any(|file| has_identifier(file.text(), name.as_bytes()));
                secrets.push(Secret { text: name.into_bytes(), stand_in: "user", is_in_code });
            }
        }
        secrets.retain(|secret| secret.text.len() > 2);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.text.len()));
        Secrets(secrets)
    }

    /// What is left of the secrets in a bundle, and where.
    pub fn left_in(&self, bundle: &Bundle) -> Vec<String> {
        let mut left = Vec::new();
        for file in bundle.files() {
            let found = self.0.iter().filter(|secret| whole_words(file.text(), &secret.text).next().is_some());
            left.extend(found.map(|secret| format!("{} in {}", secret.text.as_bstr(), file.path.as_bstr())));
        }
        left
    }

    pub fn hide(&self, text: &[u8]) -> Vec<u8> {
        self.hide_with_comments(&crate::process::without_scratch_paths(text), &[])
    }

    pub fn hide_in(&self, file: &File) -> Vec<u8> {
        let mut comments = Vec::new();
        if file.class == Class::Cpp {
            comments
                .extend(lex(file.text()).filter(|token| token.kind == TokenKind::Comment).map(|token| token.range()));
        }
        self.hide_with_comments(file.text(), &comments)
    }

    fn hide_with_comments(&self, text: &[u8], comments: &[Range<usize>]) -> Vec<u8> {
        let mut changes = Vec::new();
        for secret in &self.0 {
            for place in whole_words(text, &secret.text) {
                if !secret.is_in_code || comments.iter().any(|comment| comment.contains(&place.start)) {
                    changes.push((place, secret.stand_in.as_bytes().to_vec()));
                }
            }
        }
        rewrite(text, 0..text.len(), changes)
    }
}

/// The text with each absolute path cut down to its last part.
pub(super) fn without_folders(text: &[u8]) -> Vec<u8> {
    regex::bytes::regex!(r#"(?m-u)(^|[\s('"=]|\xE2\x80\x98)/[^\s:)'"]*/"#).replace_all(text, &b"$1"[..]).into_owned()
}

fn whole_words<'a>(text: &'a [u8], word: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    text.find_iter(word).map(|start| start..start + word.len()).filter(|place| {
        let before = &text[..place.start];
        let last_word = before.rsplit(|byte| !is_word_byte(*byte) && *byte != b'-').next().unwrap_or_default();
        let follows_a_flag = word.starts_with(b"/") && last_word.starts_with(b"-");
        let starts = before.last().is_none_or(|byte| !is_word_byte(*byte)) || follows_a_flag || last_word == b"-D";
        starts && text.get(place.end).is_none_or(|byte| !is_word_byte(*byte))
    })
}

fn has_identifier(code: &[u8], name: &[u8]) -> bool {
    lex(code).any(|token| {
        let text = &code[token.range()];
        match token.kind {
            TokenKind::Word => text == name,
            TokenKind::Directive if !text.contains_str("include") => {
                lex(&text[1..]).any(|inner| text[1..][inner.range()] == *name)
            }
            _ => false,
        }
    })
}
