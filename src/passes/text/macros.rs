//! Removes macros and other directives.

use include_graph::DirectiveKind;
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{Name, name_of};

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};

/// Those that neither code nor a condition names, directly or through other macros.
pub fn unused(bundle: &Bundle, hints: &mut Hints) {
    if bundle.context.awaits_preprocessor {
        return;
    }
    let mut bodies: FxHashMap<Name, Vec<Name>> = FxHashMap::default();
    let (mut in_definitions, mut open): (FxHashMap<Name, u32>, Vec<Name>) = Default::default();
    let (mut definitions, mut prefixes) = (Vec::new(), FxHashMap::default());
    for file in bundle.files_of(crate::analysis::Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        for directive in &file.blob.scan().directives {
            let mut names = words_in(&file.text()[directive.keyword.end..directive.range.end])
                .map(|(_, word)| name_of(word))
                .peekable();
            match (directive.kind(file.text()), names.peek().copied()) {
                (DirectiveKind::Undef, Some(name)) => definitions.push((name, file, directive)),
                (DirectiveKind::Define, Some(name)) => {
                    definitions.push((name, file, directive));
                    let own = directive.defined_macro(file.text()).unwrap_or_default();
                    for end in (3..own.len()).filter(|end| own[end - 1] == b'_') {
                        prefixes.entry(name_of(&own[..end])).or_insert_with(Vec::new).push(name);
                    }
                    bodies
                        .entry(name)
                        .or_default()
                        .extend(names.inspect(|inner| *in_definitions.entry(*inner).or_default() += 1));
                }
                _ => open.extend(names),
            }
        }
    }
    open.extend(
        in_definitions
            .iter()
            .filter(|(name, count)| bodies.contains_key(name) && bundle.occurrences(**name) > **count)
            .map(|(name, _)| *name),
    );
    let reached = |mut open: Vec<Name>, pasting: bool| {
        let mut used = FxHashSet::default();
        while let Some(name) = open.pop() {
            if used.insert(name) {
                open.extend(bodies.get(&name).into_iter().flatten());
                if pasting {
                    open.extend(prefixes.get(&name).into_iter().flatten());
                }
            }
        }
        used
    };
    // A word that ends in `_` is probably pasted to another, and may yield any macro that starts with it.
    let (used, maybe_used) = (reached(open.clone(), false), reached(open, true));
    definitions.sort_by_key(|(name, ..)| maybe_used.contains(name));
    for (name, file, directive) in definitions.into_iter().filter(|(name, ..)| !used.contains(name)) {
        hints.remove(file, directive.range.clone()).provides([name]).odds(if maybe_used.contains(&name) {
            odds::DOUBTFUL
        } else {
            odds::USUAL
        });
    }
}

pub fn directives(bundle: &Bundle, hints: &mut Hints) {
    let mut found = Vec::new();
    for file in bundle.sources() {
        let guard = syntax::include_guard(file.text(), file.blob.scan(), file.source());
        for directive in file
            .blob
            .scan()
            .directives
            .iter()
            .rev()
            .filter(|directive| guard.is_none_or(|guard| guard[1] != *directive))
        {
            match directive.kind(file.text()) {
                DirectiveKind::Pragma | DirectiveKind::Remark => found.push((false, file, directive)),
                DirectiveKind::Define | DirectiveKind::Undef
                    if bundle.focus().is_in_focus(file.id, directive.range.start) =>
                {
                    found.push((true, file, directive))
                }
                _ => {}
            }
        }
    }
    found.sort_by_key(|(is_macro, ..)| *is_macro);
    for (is_macro, file, directive) in found {
        hints.remove(file, directive.range.clone()).odds(if is_macro { odds::UNLIKELY } else { odds::LIKELY });
    }
}

#[cfg(test)]
mod tests {
    use super::unused;
    use crate::passes::check::check;

    #[test]
    fn a_macro_that_only_unused_ones_name_is_unused() {
        check(unused, "#define A 1\n#define B A\n#define C 2\nint c = C;", "#define B A\n#define C 2\nint c = C;");
    }
}
