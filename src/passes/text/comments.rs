//! Removes comments.

use crate::analysis::scripts::comment_lines;
use crate::analysis::{Bundle, Class};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for script in bundle.files_of(Class::Script) {
        for line in comment_lines(&script.path, script.text()) {
            let mut edit = Edit::default();
            edit.remove(&script.path, line);
            hints.push(edit);
        }
    }
    for file in bundle.sources() {
        let (comments, focus) = (&file.source().comments, bundle.focus());
        let (near, far): (Vec<_>, Vec<_>) =
            comments.iter().partition(|comment| focus.is_in_focus(file.id, comment.start));
        for comment in near {
            hints.remove(file, comment.clone());
        }
        // An edit would outdate the file's expansion, which has no comments either.
        let has_an_expansion = bundle.context.preprocessed.of(file).is_some() && bundle.context.phase.width() == 0;
        if !bundle.context.preprocessed.is_awaited() && !has_an_expansion {
            let mut edit = Edit::default();
            for comment in far {
                cut(&mut edit, file, comment.clone());
            }
            hints.push(edit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_comment_still_parts_two_words() {
        check(propose, "int/**/a;", "int a;");
    }
}
