//! Deletes a file with all references to it.

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::remove_file;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let mut inputs = rustc_hash::FxHashSet::default();
    for step in &bundle.build().steps {
        let named = step.line().values(toolchain::Role::Input);
        inputs.extend(named.filter_map(|input| step.find_input(&bundle.snapshot, input)));
    }
    for file in bundle
        .focus()
        .order
        .iter()
        .map(|id| bundle.file(*id))
        .filter(|file| reach.read[file.id] && !inputs.contains(&file.path))
    {
        let source = file.source();
        if bundle.live_library().is_some_and(|known| known.has_live_code(file.id)) {
            continue;
        }
        let own_count =
            |name| source.name_counts().iter().find(|(counted, _)| *counted == name).map_or(0, |(_, count)| *count);
        let outermost = source.decls.iter().filter(|decl| decl.kind != syntax::DeclKind::Namespace && decl.depth <= 2);
        let names: Vec<_> = outermost.filter_map(|decl| decl.name(source)).take(16).collect();
        let used_elsewhere = names.iter().filter(|name| bundle.occurrences(**name) > own_count(**name)).count();
        let odds = if used_elsewhere > 0 || !reach.targets[file.id].is_empty() {
            odds::VERY_UNLIKELY
        } else {
            odds::VERY_LIKELY
        };
        let frees = reach.held_by_file(bundle, file.id).min(file.blob.nonblank * 4);
        hints.push(remove_file(bundle, file)).frees(frees).odds(odds).known_as(&file.path).salt(used_elsewhere as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn includes_go_with_the_file() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\nint a;\n//--- m.cc\n#include \"a.h\"\nint b;\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- m.cc\nint b;\n",
        );
    }

    #[test]
    fn an_input_stays() {
        check_none(propose, "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- m.cc\nint b;\n");
    }
}
