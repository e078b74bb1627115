//! The commands that lack a flag which gives the program its meaning.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use toolchain::meaning;

use super::{units, with_headers};
use crate::analysis::Bundle;

pub fn flags_with_meaning(bundle: &Bundle) -> Vec<BString> {
    let arguments = bundle.build().steps.iter().filter(|step| step.needed).flat_map(|step| &step.line().args);
    let flags: BTreeSet<_> = arguments.filter(|arg| meaning::is_meaning(arg)).map(|arg| arg.value.clone()).collect();
    flags.into_iter().collect()
}

/// The commands without the flag whose code may need it.
pub(super) fn count(bundle: &Bundle, flag: &BString) -> i64 {
    let signs = meaning::signs_of(flag).unwrap_or_default();
    let may_need_it = |file: &usize| {
        let source = bundle.file(*file).source();
        signs.is_empty() || (0..source.len()).any(|token| signs.iter().any(|sign| source.at(token).contains_str(sign)))
    };
    let lacks_it = |step: usize| bundle.build().steps[step].line().args.iter().all(|arg| arg.value != *flag);
    units(bundle)
        .filter(|(step, sources)| lacks_it(*step) && with_headers(bundle, sources).iter().any(may_need_it))
        .count() as i64
}
