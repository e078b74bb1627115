//! Replaces `main` by one call of the miscompiled code, with the values that it had when it went wrong.

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::with_new_main;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(wrong_code) = &bundle.context.wrong_code else { return };
    for (rank, call) in (1..).zip(&wrong_code.calls) {
        if let Some(source) = bundle.id_of(&call.source).map(|id| bundle.file(id)) {
            let edit = with_new_main(bundle, source, call.main.as_bytes());
            super::offer_new_main(bundle, hints, edit, rank).known_as(&call.main);
        }
    }
}
