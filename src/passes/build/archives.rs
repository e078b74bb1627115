//! Links the members of a static or a shared library in its place, so that they can go one by one.

use base::path;
use bstr::BString;
use makefile::Job;
use toolchain::{Role, link};

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let build = bundle.build();
    for (index, job) in build.makefile.jobs.iter().enumerate().filter(|(_, job)| job.needed) {
        let (Some(members), Some(rule)) = (members_of(bundle, index, job), job.rule) else { continue };
        let library = path::join(&job.dir, &job.target);
        let members_from =
            |dir: &[u8]| -> Vec<BString> { members.iter().map(|member| path::relative(dir, member).into()).collect() };
        let mut makefile_edit = MakefileEdit::new(bundle);
        for (index, step) in build.steps.iter().enumerate() {
            // A link may name a library twice, but no object.
            let mut objects = members_from(&step.dir);
            for (place, arg) in step.line().args.iter().enumerate() {
                if arg.role == Role::Input && step.path_of(arg) == library {
                    makefile_edit.replace_arg(index, place, vec![std::mem::take(&mut objects)]);
                }
            }
        }
        let Some(mut edit) = makefile_edit.spliced().filter(|edit| !edit.is_empty()) else { continue };
        let names = bstr::join(" ", members_from(&job.dir).iter().filter_map(|member| makefile::quote_target(member)));
        for span in build.prerequisite_spans(&library) {
            edit.extend(MakefileEdit::replacement(bundle, span, &names));
        }
        edit.extend(MakefileEdit::removal(bundle, &build.makefile.rules[rule].span));
        // Until it has gone, a wrong program cannot lose its needless objects.
        let frees = if bundle.context.wrong_code.is_some() { bundle.snapshot.size().nonblank } else { 0 };
        hints.push(edit).frees(frees).known_as(library);
    }
}

/// The paths of its objects, if the job only makes a library of them.
fn members_of(bundle: &Bundle, index: usize, job: &Job) -> Option<Vec<Vec<u8>>> {
    let [command] = &job.commands[..] else { return None };
    if let Some(step) = bundle.build().steps.iter().find(|step| step.job == index) {
        let members = Vec::from_iter(step.paths(Role::Input));
        let is_shared = command.words.iter().any(|word| word.text == "-shared");
        return (is_shared && members.iter().all(|member| link::is_object(member))).then_some(members);
    }
    let [program, _, archive, members @ ..] = &command.words[..] else { return None };
    let members = members.iter().map(|member| path::join(&job.dir, &member.text));
    (link::is_archiver(&program.text) && archive.text == job.target).then(|| members.collect())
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

    #[test]
    fn a_shared_library_gives_its_objects() {
        let object = "a.o:\n\tcc -c a.c\n//--- a.c\n";
        crate::passes::check::check(
            super::propose,
            &format!("//--- Makefile\napp: l.so\n\tcc l.so -o app\nl.so: a.o\n\tcc -shared a.o -o l.so\n{object}"),
            &format!("//--- Makefile\napp: a.o\n\tcc a.o -o app\n{object}"),
        );
    }
}
