//! Builds without any header modules. Named ones go one by one, as their code has to move.

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::without_modules;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if let Some(edit) = without_modules(bundle) {
        let maps = bundle.files_of(Class::ModuleMap).map(|map| map.blob.nonblank).sum();
        hints.push(edit).frees(maps).known_as(()).cost(bundle.costs().steps.iter().copied().max().unwrap_or(0));
    }
}
