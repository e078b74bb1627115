//! Removes line markers.

use include_graph::DirectiveKind;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle.sources() {
        let mut edit = Edit::default();
        for directive in &file.blob.scan().directives {
            if directive.kind(file.text()) == DirectiveKind::LineMarker {
                cut(&mut edit, file, directive.range.clone());
            }
        }
        hints.push(edit);
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn both_forms_go() {
        check(propose, "# 1 \"a.h\"\n#line 7\n#define A\n", "#define A\n");
    }
}
