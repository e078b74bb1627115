//! Moves the text of one header into another, where neither includes the other.

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{content_for, cut, forget_file, spell_include};

/// The pairs grow with the square of this.
const MAX_HEADERS: usize = 6;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let headers: Vec<&File> = bundle
        .sources()
        .filter(|file| !reach.includers[file.id].is_empty() && file.blob.scan().module.is_none())
        .collect();
    if !bundle.focus().complete || headers.len() > MAX_HEADERS {
        return;
    }
    let includes = |one: &File, other: &File| reach.includers[other.id].iter().any(|(id, _)| *id == one.id);
    for heir in &headers {
        for gone in headers.iter().filter(|gone| gone.id != heir.id && reach.owners[gone.id].is_empty()) {
            if !includes(heir, gone) && !includes(gone, heir) {
                hints.push(merge(bundle, heir, gone)).known_as((&heir.path, &gone.path)).alone();
            }
        }
    }
}

fn merge(bundle: &Bundle, heir: &File, gone: &File) -> Edit {
    let mut edit = forget_file(bundle, gone);
    let end = heir.text().len();
    edit.replace(&heir.path, end..end, [b"\n", &content_for(bundle, gone, heir)[..], b"\n"].concat());
    for (id, index) in &bundle.reach().includers[gone.id] {
        let includer = bundle.file(*id);
        let reference = &includer.blob.scan().references[*index];
        if bundle.reach().includers[heir.id].iter().any(|(other, _)| other == id) {
            cut(&mut edit, includer, reference.range.clone());
        } else {
            edit.replace(&includer.path, reference.operand.clone(), spell_include(&includer.path, &heir.path));
        }
    }
    edit
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn each_includer_gets_the_merged_header_once() {
        let makefile = "//--- Makefile\nall:\n\tg++ -c m.cc\n\tg++ -c n.cc\n";
        check(
            propose,
            &format!(
                "{makefile}//--- a.h\nint a;\n//--- b.h\nint b;\n//--- m.cc\n#include \"a.h\"\n#include \"b.h\"\n//--- n.cc\n#include \"b.h\"\n"
            ),
            &format!(
                "{makefile}//--- a.h\nint a;\nint b;\n//--- m.cc\n#include \"a.h\"\n//--- n.cc\n#include \"a.h\"\n"
            ),
        );
    }
}
