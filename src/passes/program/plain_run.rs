//! Runs the built program without its folder, its variables and its arguments, or without one of its arguments.

use base::path;
use bstr::BString;
use makefile::quote_in_recipe;

use crate::analysis::Bundle;
use crate::analysis::programs::{Run, runs};
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(makefile) = &bundle.build().makefile_path else { return };
    // Any other launcher may be what ends a program that loops.
    for Run { command, word, program } in runs(bundle).into_iter().filter(Run::is_plain) {
        let words = Vec::from_iter(command.words.iter().map(|word| word.text.clone()));
        let Some(line) = command.line.as_ref().filter(|_| words.len() > 1) else { continue };
        let bare = BString::from([b"./", &path::relative(path::parent(makefile), &program)[..]].concat());
        let mut shorter = vec![vec![bare]];
        let can_go = |at: &usize| *at > word || (*at < word && words[*at].contains(&b'='));
        shorter.extend((0..words.len()).filter(can_go).map(|at| [&words[..at], &words[at + 1..]].concat()));
        shorter.dedup();
        for words in shorter {
            let text = bstr::join(" ", words.iter().map(|word| quote_in_recipe(word)));
            hints.push(MakefileEdit::replacement(bundle, line, &[b"\t", &text[..], b"\n"].concat()));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_test_loses_its_folder_variables_and_arguments() {
        let link = "app:\n\tcc a.c -o app\n//--- a.c\n";
        crate::passes::check::check(
            super::propose,
            &format!("//--- Makefile\ncheck: app\n\tenv -C tests A=b ../app --filter=one\n{link}"),
            &format!("//--- Makefile\ncheck: app\n\t./app\n{link}"),
        );
    }
}
