//! Which macros the code and the conditions use, directly or through other macros.

use include_graph::{Directive, DirectiveKind};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{Name, name_of};

use super::{Bundle, Class, File};

pub struct MacroUses {
    used: FxHashSet<Name>,
    /// The macros that are used, and all that a pasted word may yield.
    maybe_used: FxHashSet<Name>,
    /// Those that only one file names, as its guard.
    local: FxHashSet<Name>,
}

/// The macro that a directive defines or undefines.
pub fn macro_of(file: &File, directive: &Directive) -> Option<Name> {
    if !matches!(directive.kind(file.text()), DirectiveKind::Define | DirectiveKind::Undef) {
        return None;
    }
    words_in(&file.text()[directive.keyword.end..directive.range.end]).next().map(|(_, word)| name_of(word))
}

impl MacroUses {
    pub(super) fn of(bundle: &Bundle) -> MacroUses {
        let mut bodies: FxHashMap<Name, Vec<Name>> = FxHashMap::default();
        let (mut in_definitions, mut open): (FxHashMap<Name, u32>, Vec<Name>) = Default::default();
        let mut prefixes: FxHashMap<Name, Vec<Name>> = FxHashMap::default();
        let mut only_file = FxHashMap::default();
        // An `#include_next` may lead to a file that no include is known to.
        for file in bundle.files_of(Class::Cpp) {
            for directive in &file.blob.scan().directives {
                let words = words_in(&file.text()[directive.keyword.end..directive.range.end]);
                let names: Vec<Name> = words.map(|(_, word)| name_of(word)).collect();
                for name in &names {
                    only_file.entry(*name).or_insert(Some(file.id)).take_if(|other| *other != file.id);
                }
                match (directive.kind(file.text()), names.first()) {
                    (DirectiveKind::Undef, _) => {}
                    (DirectiveKind::Define, Some(name)) => {
                        // A word that ends in `_` is probably pasted to another, and may yield any macro that starts with it.
                        let own = directive.defined_macro(file.text()).unwrap_or_default();
                        for end in (3..own.len()).filter(|end| own[end - 1] == b'_') {
                            prefixes.entry(name_of(&own[..end])).or_default().push(*name);
                        }
                        for inner in &names {
                            *in_definitions.entry(*inner).or_default() += 1;
                        }
                        bodies.entry(*name).or_default().extend(names);
                    }
                    _ => open.extend(names),
                }
            }
        }
        let is_in_code = |name: &&Name| bundle.occurrences(**name) > in_definitions[*name];
        let in_code: FxHashSet<Name> = bodies.keys().filter(is_in_code).copied().collect();
        open.extend(&in_code);
        let reached = |mut open: Vec<Name>, prefixes: &FxHashMap<Name, Vec<Name>>| {
            let mut used = FxHashSet::default();
            while let Some(name) = open.pop() {
                if used.insert(name) {
                    open.extend(bodies.get(&name).into_iter().chain(prefixes.get(&name)).flatten());
                }
            }
            used
        };
        let is_guard =
            |name: &&Name| only_file[*name].is_some() && in_definitions[*name] == 1 && !in_code.contains(name);
        MacroUses {
            used: reached(open.clone(), &FxHashMap::default()),
            maybe_used: reached(open, &prefixes),
            local: bodies.keys().filter(is_guard).copied().collect(),
        }
    }

    pub fn is_used(&self, name: Name) -> bool {
        self.used.contains(&name)
    }

    pub fn may_be_used(&self, name: Name) -> bool {
        self.maybe_used.contains(&name)
    }

    /// Whether another file than its own may depend on it.
    pub fn is_shared(&self, name: Name) -> bool {
        self.may_be_used(name) && !self.local.contains(&name)
    }
}
