//! Moves the code of a C++20 module into a module or a file that can stand in for it.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;
use include_graph::Target;

use crate::analysis::{Bundle, Class, File};
use crate::edit::{Edit, rewrite};
use crate::passes::Hints;
use crate::rewrite::{cut, remove_steps};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let unit = |step: usize| {
        bundle.reach().roots[step].first().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp)
    };
    for (gone, heir) in super::merge_modules::pairs(bundle) {
        let (Some(from), Some(into)) = (unit(gone), unit(heir)) else { continue };
        let Some(mut edit) = move_code(bundle, from, into) else { continue };
        if let Some(commands) = remove_steps(bundle, &BTreeMap::from([(gone, Some(heir))])) {
            edit.extend(commands);
            hints.push(edit).frees(from.blob.nonblank).alone().known_as((&from.path, &into.path));
        }
    }
}

/// The imports of named modules, and the offset after the last of them or after the module's name.
fn imports(file: &File) -> (Vec<&include_graph::Reference>, usize) {
    let scan = file.blob.scan();
    let imports: Vec<_> = scan.references.iter().filter(|reference| reference.import).collect();
    let end =
        imports.iter().map(|import| import.range.end).chain(scan.module.iter().map(|module| module.range.end)).max();
    (imports, end.unwrap_or(0))
}

fn move_code(bundle: &Bundle, from: &File, into: &File) -> Option<Edit> {
    let (ours, theirs) = (from.blob.scan(), into.blob.scan());
    let module = ours.module.as_ref().filter(|module| module.importable && from.id != into.id)?;
    let heir = theirs.module.as_ref().filter(|module| module.importable);
    let ((moved_imports, code_start), (own_imports, insert_at)) = (imports(from), imports(into));
    let mut edit = Edit::default();

    for (importer, index) in &bundle.reach().includers[from.id] {
        let (importer, references) = (bundle.file(*importer), &bundle.file(*importer).blob.scan().references);
        if importer.id == into.id
            || references.iter().any(|other| heir.is_some_and(|heir| other.target == Target::Module(heir.name.clone())))
        {
            edit.remove(&importer.path, references[*index].range.clone());
        } else {
            let name = &heir?.name;
            edit.replace(
                &importer.path,
                references[*index].operand.clone(),
                &name[name.find_byte(b':').unwrap_or(0)..],
            );
        }
    }

    // Outside an interface nothing can be exported.
    let source = from.source();
    let exports = (0..source.len()).filter(|index| source.at(*index) == b"export" && heir.is_none());
    let braces = |export: usize| source.closer(export + 1, b"{").into_iter().flat_map(move |close| [export + 1, close]);
    let dropped = exports
        .flat_map(|export| [export].into_iter().chain(braces(export)))
        .map(|index| source.bytes(index..index + 1));
    let dropped: Vec<_> = dropped.chain(ours.private_fragment.clone()).map(|range| (range, Vec::new())).collect();
    let part = |range: Range<usize>| rewrite(from.text(), range, dropped.clone()).trim().to_vec();

    let new_imports = moved_imports.iter().filter(|import| !own_imports.iter().any(|own| own.target == import.target));
    let mut parts: Vec<_> = new_imports.map(|import| part(import.range.clone())).collect();
    parts.push(part(code_start..from.text().len()));
    let mut code = [b"\n", &parts.join(&b'\n')[..], b"\n"].concat();

    let global =
        ours.global_fragment.as_ref().map(|start| part(start.end..module.range.start)).filter(|text| !text.is_empty());
    match (global, &theirs.global_fragment, &theirs.module) {
        (Some(text), Some(start), _) => edit.replace(&into.path, start.end..start.end, [b"\n", &text[..]].concat()),
        (Some(text), None, Some(_)) => edit.replace(&into.path, 0..0, [b"module;\n", &text[..], b"\n"].concat()),
        (Some(text), None, None) => code = [b"\n", &text[..], &code].concat(),
        (None, ..) => {}
    }
    edit.replace(&into.path, insert_at..insert_at, code);
    cut(&mut edit, from, 0..from.text().len());
    Some(edit)
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn code_moves_to_an_importer_without_its_exports() {
        check(
            propose,
            "//--- Makefile\nm.o: a.o\n\tg++ -fmodules-ts -c m.cc\na.o:\n\tg++ -fmodules-ts -c a.cc\n//--- a.cc\nexport module a;\nexport { int a; }\n//--- m.cc\nimport a;\nint b = a;\n",
            "//--- Makefile\nm.o:\n\tg++ -fmodules-ts -c m.cc\n//--- a.cc\n//--- m.cc\nint a;\nint b = a;\n",
        );
    }
}
