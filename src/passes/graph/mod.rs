//! Passes that cut a big build down while the modules of its first test are cached.
//!
//! They need neither expanded macros nor libclang, and read only the files near the failure.

mod culprit;
pub mod layers;
pub mod least_header;
pub mod narrow_module;
pub mod needed_modules;
mod shapes;
pub mod small_graph;

use bstr::BString;
use toolchain::module_kind::general_arguments;

use crate::analysis::{Bundle, Class, File, FileId};
use crate::workspace::Step;

/// The last step stands in where the test's compilers could not be watched.
fn failing_step(bundle: &Bundle) -> Option<usize> {
    let last = || bundle.failure().and(bundle.build().steps.iter().rposition(|step| step.needed));
    crate::analysis::diagnostics::failing_step(bundle).or_else(last)
}

/// The arguments with which a new command can take the place of the failing one, and find the headers of all modules.
/// `None` if the build must stay as it is.
fn general_words(bundle: &Bundle, failing: &Step) -> Option<Vec<BString>> {
    let build = bundle.build();
    // A new build would drop what the user has protected.
    let is_protected = |file: &File| file.class != Class::Opaque && bundle.context.protection.is_marked(&file.path);
    if failing.line().links() || failing.job().rule.is_none() || bundle.files().iter().any(is_protected) {
        return None;
    }
    let mut arguments = general_arguments(&failing.texts())?;
    for other in build.steps.iter().filter(|other| other.makes_module && other.dir == failing.dir) {
        for folder in general_arguments(&other.texts())?.into_iter().filter(|it| it.is_search_folder()) {
            if !arguments.contains(&folder) {
                arguments.push(folder);
            }
        }
    }
    Some(arguments.into_iter().flat_map(|argument| argument.words).collect())
}

/// The non-blank bytes of a header and all that it includes.
fn bytes_with_includes(bundle: &Bundle, header: FileId) -> u64 {
    bundle.reach().closure([header], |_| true).into_iter().map(|file| bundle.file(file).blob.nonblank).sum()
}
