//! Rewrites the Makefile in a plain form.

use crate::analysis::Bundle;
use crate::edit::Action;
use crate::passes::{Hints, odds};
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(edit) = MakefileEdit::new(bundle).rewritten() else { return };
    hints.push(edit.clone()).alone();
    // The script may call a target by name, such as `clean`, and need it only to exist.
    let jobs = bundle.build().makefile.jobs.iter();
    let others: Vec<_> = jobs
        .filter(|job| !job.needed && !job.target.starts_with(b"."))
        .filter_map(|job| makefile::quote_target(&job.target))
        .collect();
    let mut with_others = edit;
    if !others.is_empty()
        && let Some((_, Action::Splice(_, text))) = with_others.patches.first_mut()
    {
        text.extend([b"\n", &bstr::join(" ", others)[..], b":\n"].concat());
        hints.push(with_others).odds(odds::DOUBTFUL).alone();
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn variables_and_patterns_are_resolved() {
        check(
            propose,
            "//--- Makefile\nO = m.o\nall: $(O)\n%.o: %.cc\n\tg++ -c $< -o $@\n//--- m.cc\n",
            "//--- Makefile\nCXX = g++\nm.o: m.cc\n\t$(CXX) -c $< -o $@\n//--- m.cc\n",
        );
    }
}
