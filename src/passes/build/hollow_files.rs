//! Deletes the headers that only include others.

use include_graph::{DirectiveKind, Reference};
use rustc_hash::FxHashSet;
use syntax::include_guard;

use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{forget_file, include_line, splice};

/// One hint for all of them: as they include each other, no two could go independently.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let is_goal_source =
        |id: FileId| reach.roots.iter().zip(&reach.goals).any(|(roots, goal)| *goal && roots.contains(&id));
    let mut hollow = vec![false; bundle.files().len()];
    for file in bundle.sources().filter(|file| !reach.includers[file.id].is_empty() && only_includes(file)) {
        let is_input = reach.owners[file.id].iter().any(|step| bundle.build().steps[*step].action.header.is_some());
        hollow[file.id] = !is_goal_source(file.id) && !is_input && !bundle.context.protection.is_marked(&file.path);
    }
    // A modular header may have to stay, as what imports its content.
    for with_modular in [true, false] {
        let goes: Vec<bool> =
            (0..hollow.len()).map(|id| hollow[id] && (with_modular || reach.owners[id].is_empty())).collect();
        let are_several = goes.iter().filter(|goes| **goes).count() > 1;
        let is_a_new_set = with_modular || goes != hollow;
        if are_several && is_a_new_set {
            hints.push(without(bundle, &goes)).known_as(with_modular).alone();
        }
    }
}

fn only_includes(file: &File) -> bool {
    let (text, scan) = (file.text(), file.blob.scan());
    let plain = || {
        scan.directives
            .iter()
            .filter(|directive| matches!(directive.kind(text), DirectiveKind::Include | DirectiveKind::Pragma))
            .count()
    };
    file.source().is_empty()
        && plain() + include_guard(text, scan, file.source()).map_or(0, |guard| guard.len()) == scan.directives.len()
}

fn without(bundle: &Bundle, goes: &[bool]) -> Edit {
    let reach = bundle.reach();
    let mut edit = Edit::default();
    for file in bundle.files_of(Class::Cpp) {
        if goes[file.id] {
            edit.extend(forget_file(bundle, file));
            continue;
        }
        let (mut seen, mut seen_outside) = (FxHashSet::from_iter([file.id]), FxHashSet::default());
        for (reference, targets) in file.blob.scan().references.iter().zip(&reach.targets[file.id]) {
            if !targets.iter().any(|target| goes[*target]) {
                seen.extend(targets);
                continue;
            }
            let (mut lines, mut open) = (Vec::new(), targets.clone());
            while let Some(next) = open.pop() {
                match (seen.insert(next), goes[next]) {
                    (true, true) => {
                        lines.extend(outside_includes(bundle, next).filter(|line| seen_outside.insert(line.clone())));
                        open.extend(reach.targets[next].iter().flatten().rev());
                    }
                    (true, false) => lines.push(include_line(bundle, &file.path, next).trim_ascii_end().to_vec()),
                    _ => {}
                }
            }
            splice(&mut edit, file, reference.range.clone(), &lines.join(&b'\n'));
        }
    }
    edit
}

/// The lines with which a file includes the compiler's own headers, which others may rely on.
fn outside_includes(bundle: &Bundle, id: FileId) -> impl Iterator<Item = Vec<u8>> {
    let file = bundle.file(id);
    let references = file.blob.scan().references.iter().zip(&bundle.reach().targets[id]);
    let outside =
        references.filter(|(_, targets)| targets.iter().all(|target| bundle.file(*target).source().is_empty()));
    let is_read = move |reference: &&Reference| {
        let name =
            &file.text()[reference.operand.start + 1..reference.operand.end.max(reference.operand.start + 2) - 1];
        let mut read = bundle.last_report().into_iter().flat_map(|report| report.outside_reads());
        read.any(|path| toolchain::own_header_name(path) == Some(name))
    };
    let lines = outside.map(|(reference, _)| reference).filter(is_read);
    lines.map(|reference| [b"#include ", &file.text()[reference.operand.clone()]].concat())
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_chain_goes_at_once() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\n#include \"b.h\"\n//--- b.h\n#pragma once\n#include \"c.h\"\n//--- c.h\nint c;\n//--- m.cc\n#include \"a.h\"\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- c.h\nint c;\n//--- m.cc\n#include \"c.h\"\n",
        );
    }
}
