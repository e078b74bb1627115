//! The name that an error is about, or the symbol that a link misses.

use bstr::ByteSlice;
use regex::regex;
use syntax::words::{is_keyword, words_in};
use toolchain::link::LinkError;
use toolchain::symbol::without_arguments;

use crate::workspace::Renames;

#[derive(Clone, PartialEq, Debug)]
pub(super) struct Subject {
    /// What sets a symbol apart from others of its name, such as `vtable for` or the `~` of a destructor.
    role: String,
    /// The qualifiers from the outermost inwards, and then the name itself.
    pub path: Vec<String>,
}

fn names_in(text: &str) -> Vec<String> {
    let words = words_in(text.as_bytes()).filter(|(_, word)| !is_keyword(word));
    words.map(|(_, word)| word.to_str_lossy().into()).collect()
}

impl Subject {
    /// `quoted` is a name, a type or a declaration in a diagnostic. `None` if it has only keywords and no operator.
    pub fn of_diagnostic(quoted: &[u8]) -> Option<Subject> {
        if quoted.starts_with(b"_Z") {
            return Some(Subject {
                role: "mangled".into(),
                path: toolchain::symbol::names_in_mangled(&quoted.to_str_lossy()),
            });
        }
        let outside = without_arguments(&quoted.to_str_lossy());
        let name = match regex!(r"\boperator\b").find(&outside) {
            Some(keyword) => {
                let symbol = outside[keyword.end()..].split(' ').next().unwrap_or_default();
                // The type of a conversion may be renamed or replaced.
                let word = symbol.trim_start_matches(|c: char| !c.is_ascii_graphic());
                let is_conversion = word.starts_with(|c: char| c.is_alphabetic() || c == '_')
                    && !["new", "delete", "co_await"].contains(&word);
                format!("operator{}", if is_conversion { "" } else { symbol })
            }
            None => names_in(&outside).pop()?,
        };
        Some(Subject { role: String::new(), path: vec![name] })
    }

    pub fn of_link_error(error: &LinkError) -> Subject {
        let last = error.name.rsplit("::").next().unwrap_or_default();
        let special = if last.starts_with('~') {
            "~"
        } else if last.starts_with("operator") && names_in(last) != [last] {
            last
        } else {
            ""
        };
        Subject { role: format!("{}{special}", error.role), path: names_in(&error.name) }
    }

    /// Whether `found` is this one after the renames. A namespace or class around it may have gone.
    pub fn has_become(&self, found: &Subject, renames: &Renames) -> bool {
        let mut present = self.path.iter().map(|name| renames.present_name(name));
        let mut found_names = found.path.iter().map(String::as_str);
        self.role == found.role
            && present.next_back() == found_names.next_back()
            && found_names.all(|qualifier| present.any(|name| name == qualifier))
    }
}
