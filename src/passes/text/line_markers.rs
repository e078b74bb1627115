use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle.sources() {
        let mut edit = Edit::default();
        for directive in &file.blob.scan().directives {
            let keyword = &file.text()[directive.keyword.clone()];
            if keyword == b"line" || keyword.first().is_some_and(u8::is_ascii_digit) {
                cut(&mut edit, file, directive.range.clone());
            }
        }
        hints.push(edit);
    }
}
