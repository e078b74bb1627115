use crate::analysis::Bundle;
use crate::hint::Edit;
use crate::passes::Hints;
use crate::passes::tools::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in bundle.sources() {
        let (comments, focus) = (&file.source().comments, bundle.focus());
        let (near, far): (Vec<_>, Vec<_>) =
            comments.iter().partition(|comment| focus.is_in_focus(file.id, comment.start));
        near.into_iter().for_each(|comment| _ = hints.remove(file, comment.clone()));
        // An edit would outdate what the preprocessor is about to tell, which removes comments too.
        if !bundle.context.awaits_preprocessor {
            let mut edit = Edit::default();
            far.into_iter().for_each(|comment| cut(&mut edit, file, comment.clone()));
            hints.push(edit);
        }
    }
}
