//! Keeps one branch of an `#if`, or none, and removes include guards.

use syntax::{conditionals, include_guard};

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::{Hints, odds};
use crate::rewrite::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut found = Vec::new();
    for file in bundle.sources() {
        let (text, scan) = (file.text(), file.blob.scan());
        let guard = include_guard(text, scan, file.source());
        if let Some(guard) = guard {
            let mut edit = Edit::default();
            for directive in guard.iter() {
                cut(&mut edit, file, directive.range.clone());
            }
            let once = bundle.reach().includers[file.id].len() <= 1 || !bundle.reach().owners[file.id].is_empty();
            if !once && bundle.focus().complete {
                let mut shorter = edit.clone();
                shorter.patches.remove(0);
                shorter.replace(&file.path, guard[0].range.clone(), "#pragma once");
                found.push((odds::DOUBTFUL, shorter));
            }
            // A bug may need the guard's macro and not its test.
            if bundle.focus().complete {
                let mut only_macro = Edit::default();
                cut(&mut only_macro, file, guard[0].range.clone());
                cut(&mut only_macro, file, guard[2].range.clone());
                found.push((odds::VERY_UNLIKELY, only_macro));
            }
            // Without their guards, the headers of a library take many times as long to fail.
            if once || bundle.focus().complete {
                found.push((if once { odds::VERY_LIKELY } else { odds::DOUBTFUL }, edit));
            }
        }
        let observed = bundle.context.preprocessed.of(file);
        for conditional in conditionals(text, scan).iter().rev().skip(usize::from(guard.is_some())) {
            let [first, .., last] = conditional.directives[..] else { continue };
            let live = |branch: &[&include_graph::Directive]| {
                observed.map(|observed| observed.any_live(branch[0].line + 1..branch[1].line))
            };
            let mut none = Edit::default();
            cut(&mut none, file, first.range.start..last.range.end);
            let empty = text[first.range.end..last.range.start].trim_ascii().is_empty();
            let is_dead = empty || conditional.directives.windows(2).all(|branch| live(branch) == Some(false));
            found.push((if is_dead { odds::VERY_LIKELY } else { odds::DOUBTFUL }, none));
            for branch in conditional.directives.windows(2).filter(|branch| !empty && live(branch) != Some(false)) {
                let mut edit = Edit::default();
                cut(&mut edit, file, first.range.start..branch[0].range.end);
                cut(&mut edit, file, branch[1].range.start..last.range.end);
                found.push((if live(branch) == Some(true) { odds::USUAL } else { odds::UNLIKELY }, edit));
            }
        }
    }
    found.sort_by_key(|(odds, _): &(f32, _)| std::cmp::Reverse(odds.to_bits()));
    for (odds, edit) in found {
        hints.push(edit).odds(odds);
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn one_branch_stays() {
        check(propose, "#ifdef A\nint a;\n#elif B\nint b;\n#else\nint c;\n#endif\n", "int b;");
        check(propose, "#ifndef G\n#define G\nint a;\n#endif\n", "int a;");
        check(propose, "#ifndef G\n#define G\n#endif\n", "#define G\n");
    }
}
