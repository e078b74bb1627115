//! Passes that cut a big build down while the modules of its first test are cached.
//!
//! They need neither expanded macros nor libclang, and read only the files near the failure.

mod culprit;
pub mod layers;
pub mod least_header;
pub mod narrow_module;
mod shapes;
pub mod small_graph;

use include_graph::Target;

use crate::analysis::{Bundle, FileId};
use crate::rewrite::spell_include;

/// The non-blank bytes of a header and all that it includes.
fn bytes_with_includes(bundle: &Bundle, header: FileId) -> u64 {
    bundle.reach().closure([header], |_| true).into_iter().map(|file| bundle.file(file).blob.nonblank).sum()
}

/// The line with which the file at `from` includes a header. A library's header is named as its library does, so that
/// it counts as the system's where it did before.
fn include_line(bundle: &Bundle, from: &[u8], header: FileId) -> Vec<u8> {
    let reach = bundle.reach();
    let mut operand = spell_include(from, &bundle.file(header).path);
    for (includer, index) in &reach.includers[header] {
        let file = bundle.file(*includer);
        let reference = &file.blob.scan().references[*index];
        let is_angled = matches!(reference.target, Target::Header { angled: true, next: false, .. });
        if is_angled && reach.targets[*includer][*index].len() == 1 {
            operand = file.text()[reference.operand.clone()].to_vec();
            break;
        }
    }
    [b"#include ", &operand[..], b"\n"].concat()
}
