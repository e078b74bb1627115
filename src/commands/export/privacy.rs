//! Taking this machine's paths and the user's name out of what is exported. The replay shows whether the bug minds.

use std::path::Path;

use bstr::ByteSlice;
use syntax::words::is_word_byte;

use crate::edit::rewrite;
use crate::platform;

/// Account names that tell nothing about anybody, and that code uses as words.
const ANONYMOUS: [&str; 10] = ["root", "user", "admin", "build", "builder", "runner", "test", "dev", "main", "std"];

/// Private texts with what takes their place, the longest first.
pub struct Secrets(Vec<(Vec<u8>, &'static str)>);

impl Secrets {
    pub fn new(bundle: &Path) -> Secrets {
        let folders = [
            Some(bundle.to_owned()),
            bundle.parent().map(Path::to_owned),
            std::env::current_dir().ok(),
            std::env::home_dir(),
        ];
        let is_private = |folder: &&std::path::PathBuf| {
            folder.components().count() > 2 || Some(*folder) == std::env::home_dir().as_ref()
        };
        let folders = folders.iter().flatten().filter(is_private).map(|folder| (platform::bytes(folder).to_vec(), "."));
        let names = ["USER", "LOGNAME"].into_iter().filter_map(|variable| std::env::var(variable).ok());
        let names = names.filter(|name| !ANONYMOUS.contains(&name.as_str())).map(|name| (name.into_bytes(), "user"));
        let mut secrets: Vec<_> = folders.chain(names).filter(|(text, _)| text.len() > 2).collect();
        secrets.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        Secrets(secrets)
    }

    pub fn hide(&self, text: &[u8]) -> Vec<u8> {
        let mut changes = Vec::new();
        for (secret, stand_in) in &self.0 {
            let is_whole = |start: &usize| {
                let before = &text[..*start];
                let starts = before.last().is_none_or(|byte| !is_word_byte(*byte)) || before.ends_with(b"-I");
                starts && text.get(start + secret.len()).is_none_or(|byte| !is_word_byte(*byte))
            };
            changes.extend(
                text.find_iter(secret)
                    .filter(is_whole)
                    .map(|start| (start..start + secret.len(), stand_in.as_bytes().to_vec())),
            );
        }
        rewrite(text, 0..text.len(), changes)
    }
}
