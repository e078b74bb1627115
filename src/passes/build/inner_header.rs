//! Makes a header unit from a header that it includes, so that all else in the outer one goes in one step.

use include_graph::{Reference, Target};
use toolchain::Role;

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{MakefileEdit, compile_by_path, header_unit, imports_of, spell_include};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // The slices have already taken what an inner header would leave out.
    if bundle.live_library().is_some() {
        return;
    }
    let (reach, costs) = (bundle.reach(), bundle.costs());
    for step in 0..bundle.build().steps.len() {
        let Some(outer) = header_unit(bundle, step) else { continue };
        for (reference, targets) in outer.blob.scan().references.iter().zip(&reach.targets[outer.id]) {
            let [inner] = targets[..] else { continue };
            if !reach.owners[inner].is_empty() {
                continue;
            }
            let Some(edit) = replace(bundle, step, outer, bundle.file(inner), reference) else { continue };
            let kept = reach.closure([inner], |file| reach.owners[file].is_empty());
            let kept_bytes: u64 = kept.into_iter().map(|file| bundle.file(file).blob.nonblank).sum();
            hints
                .push(edit)
                .frees(reach.held_by_file(bundle, outer.id).saturating_sub(kept_bytes).max(outer.blob.nonblank))
                .cost(costs.steps[step])
                .alone()
                .known_as((&outer.path, &bundle.file(inner).path));
        }
    }
}

/// `reference` is the include in `outer` that leads to `inner`.
fn replace(bundle: &Bundle, index: usize, outer: &File, inner: &File, reference: &Reference) -> Option<Edit> {
    let step = &bundle.build().steps[index];
    let searched_name = match &reference.target {
        Target::Header { name, angled: true, next: false } if step.action.searches_input => Some(name),
        _ => None,
    };
    let mut makefile_edit = MakefileEdit::new(bundle);
    match searched_name {
        Some(name) => {
            makefile_edit.set_value(index, step.line().args.iter().position(|arg| arg.role == Role::Input)?, name)
        }
        None => compile_by_path(&mut makefile_edit, index, &inner.path),
    }
    let mut edit = makefile_edit.finish()?;
    for (importer, import) in imports_of(bundle, outer.id) {
        let spelling = match searched_name {
            Some(name) => [b"<", &name[..], b">"].concat(),
            None => spell_include(&importer.path, &inner.path),
        };
        edit.replace(&importer.path, import.operand.clone(), spelling);
    }
    Some(edit)
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn the_command_and_the_import_follow() {
        check(
            propose,
            "//--- Makefile\nm.o: u\n\tg++ -fmodules-ts -c m.cc\nu:\n\tg++ -fmodules-ts -xc++-header a.h\n//--- a.h\n#include \"b.h\"\n//--- b.h\nint b;\n//--- m.cc\nimport \"a.h\";\n",
            "//--- Makefile\nm.o: u\n\tg++ -fmodules-ts -c m.cc\nu:\n\tg++ -fmodules-ts -xc++-header b.h\n//--- a.h\n#include \"b.h\"\n//--- b.h\nint b;\n//--- m.cc\nimport \"b.h\";\n",
        );
    }
}
