//! Removes lines.

use bstr::ByteSlice;

use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle.focus().order.iter().map(|id| bundle.file(*id)) {
        let is_cpp = file.class == Class::Cpp;
        let region = if is_cpp { bundle.focus().in_focus[file.id].clone() } else { Some(0..file.text().len()) };
        let Some(region) = region else { continue };
        let mut end = region.end;
        for line in file.text()[region].lines_with_terminator().rev() {
            let (range, content) = (end - line.len()..end, line.trim_ascii());
            end = range.start;
            // In C++, other passes know directives better, and half of a pair of braces cannot go.
            let hopeless = is_cpp
                && (content.is_empty()
                    || content.starts_with(b"#")
                    || content.find_iter("{").count() != content.find_iter("}").count());
            if !hopeless {
                hints.remove(file, range).odds(if is_cpp { odds::DOUBTFUL } else { odds::SURE });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn half_a_pair_of_braces_stays() {
        check(propose, "void f() {\nint a;\n}\n", "void f() {\n}\n");
        check_none(propose, "#define A\nvoid f() {\n}\n");
    }
}
