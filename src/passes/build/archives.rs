//! Links the members of a static library in its place, so that they can go one by one.

use base::path;
use bstr::{BString, ByteSlice};
use toolchain::Role;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let build = bundle.build();
    for job in build.makefile.jobs.iter().filter(|job| job.needed) {
        let ([command], Some(rule)) = (&job.commands[..], job.rule) else { continue };
        let [program, _, archive, members @ ..] = &command.words[..] else { continue };
        if !path::file_name(&program.text).split_str("-").any(|part| part == b"ar") || archive.text != job.target {
            continue;
        }
        let archive = path::join(&job.dir, &archive.text);
        let members_from = |dir: &[u8]| -> Vec<BString> {
            members.iter().map(|member| path::relative(dir, &path::join(&job.dir, &member.text)).into()).collect()
        };
        let mut makefile_edit = MakefileEdit::new(bundle);
        for (index, step) in build.steps.iter().enumerate() {
            // A link may name a library twice, but no object.
            let mut objects = members_from(&step.dir);
            for (place, arg) in step.line().args.iter().enumerate() {
                if arg.role == Role::Input && step.path_of(arg) == archive {
                    makefile_edit.replace_arg(index, place, vec![std::mem::take(&mut objects)]);
                }
            }
        }
        let Some(mut edit) = makefile_edit.spliced() else { continue };
        let names = bstr::join(" ", members_from(&job.dir).iter().filter_map(|member| makefile::quote_target(member)));
        for span in build.prerequisite_spans(&archive) {
            edit.extend(MakefileEdit::replacement(bundle, span, &names));
        }
        edit.extend(MakefileEdit::removal(bundle, &build.makefile.rules[rule].span));
        // Until it has gone, a wrong program cannot lose its needless objects.
        hints
            .push(edit)
            .frees(if bundle.context.wrong_code.is_some() { bundle.snapshot.size().nonblank } else { 0 })
            .alone();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_library_that_is_named_twice_gives_its_members_once() {
        let objects = "a.o:\n\tcc -c a.c\nb.o:\n\tcc -c b.c\n//--- a.c\n//--- b.c\n";
        crate::passes::check::check(
            super::propose,
            &format!(
                "//--- Makefile\napp: l.a\n\tcc l.a -lm l.a -o app\nl.a: a.o b.o\n\tar qcs l.a a.o b.o\n{objects}"
            ),
            &format!("//--- Makefile\napp: a.o b.o\n\tcc a.o b.o -lm -o app\n{objects}"),
        );
    }
}
