//! What the names of the input are called after the renames that have led to a snapshot.

use std::collections::BTreeMap;

#[derive(Clone, Default, Debug)]
pub struct Renames {
    /// Each name of this run's input that has been renamed, with its present spelling.
    present: BTreeMap<String, String>,
    /// Each name that a rename has given, with what it was called before the first run.
    pub first_names: FirstNames,
}

pub type FirstNames = BTreeMap<String, String>;

impl Renames {
    /// For the input of a run that carries on from another.
    pub fn after(first_names: FirstNames) -> Renames {
        Renames { present: BTreeMap::new(), first_names }
    }

    pub fn present_name<'a>(&'a self, original: &'a str) -> &'a str {
        self.present.get(original).map_or(original, String::as_str)
    }

    pub fn first_name<'a>(&'a self, present: &'a str) -> &'a str {
        self.first_names.get(present).map_or(present, String::as_str)
    }

    /// These renames, and then others that all happen at once, so that two names may swap.
    pub fn followed_by(&self, later: &BTreeMap<String, String>) -> Renames {
        let mut present = later.clone();
        for (original, name) in &self.present {
            present.insert(original.clone(), later.get(name).unwrap_or(name).clone());
        }
        let mut first_names = self.first_names.clone();
        first_names.retain(|name, _| !later.contains_key(name));
        first_names.extend(later.iter().map(|(old, new)| (new.clone(), self.first_name(old).into())));
        Renames { present, first_names }
    }
}
