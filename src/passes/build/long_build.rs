//! Offers what other passes hold back in a build of many steps. It runs only when the search has stalled.

use super::{Effort, flags, inline_module, merge_modules, prebuilt_path, remove_module, remove_target};
use crate::analysis::Bundle;
use crate::passes::Hints;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let passes = [
        inline_module::offer,
        merge_modules::offer,
        remove_module::offer_each,
        remove_target::offer_steps,
        prebuilt_path::offer,
        flags::offer_from_one,
    ];
    for offer in passes {
        offer(bundle, hints, Effort::Stalled);
    }
}
