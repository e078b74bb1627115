//! From an include as written to the files that it names.

use base::path;
use bstr::{BString, ByteSlice};

use crate::observe::Observations;
use crate::scan::{Reference, Target};

/// The folders in which one command looks for headers, relative to the root of the tree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchPath {
    /// `-iquote`
    pub quoted: Vec<BString>,
    /// `-I`, then `-isystem`, then `-idirafter`
    pub angled: Vec<BString>,
}

/// Resolves includes by what the preprocessor did where that is known, and by lookup elsewhere.
pub struct Resolver<'a, F> {
    /// Each distinct search path of the build. An include names what it finds along any of them.
    pub search_paths: &'a [SearchPath],
    pub observations: &'a Observations,
    /// The caller's handle for a path, if the tree has it.
    pub find: F,
}

impl<T: Ord, F: Fn(&[u8]) -> Option<T>> Resolver<'_, F> {
    /// The files that `reference` enters or would enter, in the file `includer` with content `text`.
    pub fn resolve(&self, includer: &[u8], text: &[u8], reference: &Reference) -> Vec<T> {
        let operand = text[reference.operand.clone()].as_bstr();
        let observed = self.observations.get(includer);
        if observed.is_some_and(|file| file.inactive.contains(&(operand.into(), reference.depth))) {
            return Vec::new();
        }
        let ran = observed.and_then(|file| file.by_operand.get(operand));
        let mut found: Vec<T> = ran.iter().flat_map(|ran| &ran.entered).filter_map(|file| (self.find)(file)).collect();
        match &reference.target {
            Target::Header { name, angled, next } if found.is_empty() => {
                found = self.look_up(includer, name, *angled, *next)
            }
            // A guard hides the entry into a file, but not its spelling.
            Target::Computed => {
                for spelling in ran.iter().flat_map(|ran| &ran.spellings).filter(|spelling| spelling.len() > 2) {
                    found.extend(self.look_up(includer, &spelling[1..spelling.len() - 1], spelling[0] == b'<', false));
                }
            }
            _ => {}
        }
        found.sort();
        found.dedup();
        found
    }

    /// The files that a header name finds from `includer`, whether or not the include is active.
    pub fn look_up(&self, includer: &[u8], name: &[u8], angled: bool, next: bool) -> Vec<T> {
        let find_in = |dir: &[u8]| (self.find)(&path::join(dir, name));
        if !angled
            && !next
            && let Some(beside) = find_in(path::parent(includer))
        {
            return vec![beside];
        }
        let along = |search: &SearchPath| {
            let quoted: &[BString] = if angled { &[] } else { &search.quoted };
            let dirs: Vec<&BString> = quoted.iter().chain(&search.angled).collect();
            let start = if next { after_own_folder(&dirs, includer) } else { 0 };
            dirs[start..].iter().find_map(|dir| find_in(dir))
        };
        self.search_paths.iter().filter_map(along).collect()
    }
}

/// Where `#include_next` goes on: after the innermost of the folders that hold the includer.
fn after_own_folder(dirs: &[&BString], includer: &[u8]) -> usize {
    let holding = (0..dirs.len()).filter(|index| path::below(dirs[*index], includer).is_some());
    holding.max_by_key(|index| dirs[*index].len()).map_or(0, |own| own + 1)
}
