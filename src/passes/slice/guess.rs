//! One slice, which is mended for as long as the compiler's errors say how.

use decl_graph::Closure;
use search::Probe;
use search::culprits::Answer;

use super::removal::{removal, removal_of_code, takes_directives};
use super::repair::Repairs;
use crate::analysis::Bundle;
use crate::analysis::dependencies::{Lessons, LiveSlice};
use crate::edit::Edit;
use crate::passes::{Inquiry, Tested};

/// What follows if a guess loses the bug.
#[derive(Clone, Copy)]
pub enum IfWrong {
    /// It keeps all that is live, so the bug needs something that nothing names.
    Search,
    /// It rests on facts that are renewed, so it is tried again once much has changed.
    Wait,
    /// It is not made again under this key.
    Forget(u64),
}

pub struct Guess {
    closure: Closure,
    /// What it changes besides.
    addition: Edit,
    if_wrong: IfWrong,
    /// `None` while it waits for a test.
    answer: Option<Answer>,
    is_running: bool,
    repairs: Repairs,
    /// The size of the bundle, if its last test has met errors that it could not mend.
    broken_at: Option<u64>,
    /// Set once it has failed in this way without the needless directives, and is tried with them.
    without_directives: Option<Answer>,
}

impl Guess {
    pub fn new(closure: Closure, if_wrong: IfWrong) -> Guess {
        Guess {
            closure,
            addition: Edit::default(),
            if_wrong,
            answer: None,
            is_running: false,
            repairs: Repairs::default(),
            broken_at: None,
            without_directives: None,
        }
    }

    pub fn with(self, addition: Edit) -> Guess {
        Guess { addition, ..self }
    }
}

impl Inquiry for Guess {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        if self.answer.is_some() || std::mem::replace(&mut self.is_running, true) {
            return None;
        }
        let remove = if self.without_directives.is_some() { removal_of_code } else { removal };
        let mut edit = remove(base, &self.closure);
        edit.extend(self.addition.clone());
        Some((0, edit))
    }

    fn report(&mut self, base: &Bundle, probe: Probe, answer: Answer, tested: Option<Tested>) {
        self.is_running = false;
        if self.repairs.mend(probe, &mut self.closure, base, answer, tested) {
            return;
        }
        let is_broken = answer == Answer::CannotTell && tested.is_some_and(|tested| !tested.errors.is_empty());
        self.broken_at = is_broken.then(|| base.snapshot.size().nonblank);
        // No search among declarations could find an include or a macro that is missing.
        let may_miss_a_directive = answer != Answer::Fails
            && matches!(self.if_wrong, IfWrong::Search)
            && takes_directives(base)
            && base.context.lessons.keeps_directives.is_none();
        if may_miss_a_directive && self.without_directives.is_none() {
            self.without_directives = Some(answer);
        } else {
            self.answer = Some(answer);
        }
    }

    fn lesson(&mut self) -> Option<Lessons> {
        let mut lesson = Lessons { implied: self.repairs.helpful_keys(self.closure.graph()), ..Lessons::default() };
        let answer = self.answer?;
        lesson.keeps_directives =
            self.without_directives.map(|before| answer != before && answer != Answer::CannotTell);
        match (answer, self.if_wrong) {
            (Answer::Passes, IfWrong::Search) => lesson.live_slice = Some(LiveSlice::LostTheBug),
            (Answer::CannotTell, IfWrong::Search) => lesson.live_slice = Some(LiveSlice::DidNotCompile),
            (Answer::Passes, IfWrong::Forget(key)) => _ = lesson.wrong_guesses.insert(key),
            (_, IfWrong::Forget(key)) if let Some(size) = self.broken_at => _ = lesson.broken_guesses.insert(key, size),
            _ if lesson.implied.is_empty() && lesson.keeps_directives.is_none() => return None,
            _ => {}
        }
        Some(lesson)
    }
}
