//! Removes macros and other directives.

use include_graph::DirectiveKind;

use crate::analysis::macros::macro_of;
use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};

/// Those that neither code nor a condition names, directly or through other macros.
pub fn unused(bundle: &Bundle, hints: &mut Hints) {
    if bundle.context.preprocessed.is_awaited() {
        return;
    }
    let (uses, mut unused) = (bundle.macro_uses(), Vec::new());
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        for directive in &file.blob.scan().directives {
            unused.extend(
                macro_of(file, directive).filter(|name| !uses.is_used(*name)).map(|name| (name, file, directive)),
            );
        }
    }
    unused.sort_by_key(|(name, ..)| uses.may_be_used(*name));
    for (name, file, directive) in unused {
        let odds = if uses.may_be_used(name) { odds::DOUBTFUL } else { odds::USUAL };
        hints.remove(file, directive.range.clone()).odds(odds);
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
        let hint = hints.remove(file, directive.range.clone());
        if is_macro {
            hint.odds(odds::UNLIKELY);
        } else {
            hint.odds(odds::LIKELY).in_bulk();
        }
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
