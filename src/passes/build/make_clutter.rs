//! Removes a Makefile's comments, unused variables and source prerequisites.

use base::path;

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

/// Prerequisites that are modules stay: `make -j` needs them.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let makefile = &bundle.build().makefile;
    let is_exported = |name| makefile.jobs.iter().flat_map(|job| &job.exports).any(|(exported, _)| exported == name);
    let unused = makefile.variables.iter().filter(|variable| !variable.referenced || is_exported(&variable.name));
    let unused = unused.map(|variable| &variable.span);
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

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_header_goes_from_the_prerequisites() {
        check(
            propose,
            "//--- Makefile\nm.o: m.cc a.h\n\tg++ -c m.cc\n//--- a.h\n//--- m.cc\n",
            "//--- Makefile\nm.o: m.cc\n\tg++ -c m.cc\n//--- a.h\n//--- m.cc\n",
        );
    }

    #[test]
    fn a_used_variable_stays() {
        check_none(propose, "//--- Makefile\nF = -O2\nm.o:\n\tg++ $(F) -c m.cc\n//--- m.cc\n");
    }
}
