//! Removes a Makefile's comments, unused variables and source prerequisites.

use base::path;

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

/// Prerequisites that are modules stay: `make -j` needs them.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let makefile = &bundle.build().makefile;
    let unused = makefile.variables.iter().filter(|variable| !variable.referenced).map(|variable| &variable.span);
    for span in makefile.comments.iter().chain(unused) {
        hints.push(MakefileEdit::removal(bundle, span));
    }
    for job in &makefile.jobs {
        let is_input =
            |name: &[u8]| job.commands.iter().flat_map(|command| &command.words).any(|word| word.text == name);
        for word in job.prerequisites.iter().filter(|word| !is_input(&word.text)) {
            let is_source =
                bundle.find(&path::join(&job.dir, &word.text)).is_some_and(|id| bundle.file(id).class != Class::Opaque);
            if is_source && let Some(span) = &word.span {
                hints.push(MakefileEdit::removal(bundle, span));
            }
        }
    }
}
