//! What the names of the input are called after the renames that have led to a snapshot.

use std::collections::BTreeMap;

/// Each name that has been renamed, with its present spelling.
#[derive(Clone, Default, Debug)]
pub struct Renames(BTreeMap<String, String>);

impl Renames {
    pub fn present_name<'a>(&'a self, original: &'a str) -> &'a str {
        self.0.get(original).map_or(original, String::as_str)
    }

    /// These renames, and then others that all happen at once, so that two names may swap.
    pub fn followed_by(&self, later: &BTreeMap<String, String>) -> Renames {
        let mut all = later.clone();
        for (original, present) in &self.0 {
            all.insert(original.clone(), later.get(present).unwrap_or(present).clone());
        }
        Renames(all)
    }
}
