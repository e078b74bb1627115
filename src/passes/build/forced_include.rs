//! Moves a header that only `-include` names into the source.

use toolchain::Role;

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::{MakefileEdit, content_for, forget_file};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    let steps = &bundle.build().steps;
    for header in bundle.sources().filter(|file| bundle.reach().includers[file.id].is_empty()) {
        let mut makefile_edit = MakefileEdit::new(bundle);
        let mut hosts = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let names_it = |arg: &toolchain::Arg| {
                arg.role == Role::ForcedInclude && bundle.find(&step.path_of(arg)) == Some(header.id)
            };
            // An earlier header of that command may come first, so only the last can move.
            let last = step.line().args.iter().rposition(|arg| arg.role == Role::ForcedInclude);
            if let Some(place) = last.filter(|place| names_it(&step.line().args[*place])) {
                makefile_edit.drop_arg(index, place);
                hosts.extend(step.paths(Role::Input).filter_map(|input| bundle.find(&input)));
            }
        }
        hosts.sort();
        hosts.dedup();
        hosts.retain(|host| *host != header.id && bundle.file(*host).class == Class::Cpp);
        if hosts.is_empty() {
            continue;
        }
        let Some(mut edit) = makefile_edit.finish() else {
            continue;
        };
        for host in hosts.into_iter().map(|id| bundle.file(id)) {
            let start =
                host.blob.scan().global_fragment.as_ref().map_or(base::bom_length(host.text()), |line| line.end);
            let gap: &[u8] = if host.blob.scan().global_fragment.is_some() { b"\n" } else { b"" };
            edit.replace(&host.path, start..start, [gap, &content_for(bundle, header, host), b"\n"].concat());
        }
        // The Makefile may have been written anew, without the header among its prerequisites.
        let (edit, _) = crate::edit::Edit::merge(&[&edit, &forget_file(bundle, header)]);
        hints.push(edit).frees(header.blob.nonblank).known_as(&header.path).alone();
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn the_header_and_its_flag_go() {
        check(
            propose,
            "//--- Makefile\na.o:\n\tclang++ -Xclang -include -Xclang p.h -c a.cc\n//--- a.cc\nA a;\n//--- p.h\nstruct A {};\n",
            "//--- Makefile\na.o:\n\tclang++ -c a.cc\n//--- a.cc\nstruct A {};\nA a;\n",
        );
    }
}
