//! Hints that take several tests, as each answer decides what to try next.

use tuning::schedule::OUTDATED_RATIO;

use super::culprits::Answer;
use super::fold::rebase_over;
use super::schedule::HintKind;
use super::{Notice, Obstacle, Origin, Problem, Rebased, Search};

/// An inquiry's own number for one of its tests.
pub type Probe = usize;

/// A search beside the hints. All its edits are made for the state on which it began.
pub trait Inquiry<P: Problem>: Send {
    /// It is asked for as long as workers are free. `None` while no probe is running ends the inquiry.
    fn next(&mut self, base: &P::State) -> Option<(Probe, P::Edit)>;

    /// `tested` is the candidate with what its test has left, unless the answer was known without one.
    fn report(&mut self, base: &P::State, probe: Probe, answer: Answer, tested: Option<(&P::State, &P::Evidence)>);

    /// Whether a running probe can still tell it anything.
    fn wants(&self, probe: Probe) -> bool;

    /// Whether this probe becomes the state if it shows the bug. Otherwise it only answers a question, and the edits
    /// of later probes need not apply on top of it.
    fn is_a_result(&self, probe: Probe) -> bool;

    /// What it has found out for later inquiries. It is asked once, at its end.
    fn lesson(&mut self) -> Option<P::Lesson>;
}

pub(super) struct Running<P: Problem> {
    inquiry: Box<dyn Inquiry<P>>,
    pub pass: usize,
    kind: HintKind,
    base: P::State,
    /// The length of the log at its base.
    pub log_place: usize,
    /// The bytes that its hint has promised, and those that its probes have removed.
    worth: u64,
    gain: u64,
    /// What has made its last probe fail.
    obstacles: Vec<Obstacle>,
    /// How many probes it has made.
    probes: usize,
}

/// One probe under test.
#[derive(Clone, Copy)]
pub(super) struct Probing {
    /// The id of the inquiry's hint.
    pub hint: u64,
    pub pass: usize,
    pub probe: Probe,
    pub is_first: bool,
    pub is_a_result: bool,
}

impl<P: Problem> Search<P> {
    pub(super) fn begin_inquiry(
        &mut self,
        (hint, worth): (u64, u64),
        pass: usize,
        kind: HintKind,
        inquiry: Box<dyn Inquiry<P>>,
    ) {
        self.busy.insert(hint);
        let (base, log_place) = (self.current.clone(), self.log_end());
        self.inquiries.push((
            hint,
            Running { inquiry, pass, kind, base, log_place, worth, gain: 0, obstacles: Vec::new(), probes: 0 },
        ));
    }

    /// The next probe of the oldest inquiry that has one, as an edit to the current state.
    pub(super) fn next_probe(&mut self) -> Option<(Origin<P>, P::Edit)> {
        let mut index = 0;
        while let Some((hint, running)) = self.inquiries.get_mut(index) {
            let hint = *hint;
            let Some((probe, edit)) = running.inquiry.next(&running.base) else {
                if self.probes_of(hint).next().is_some() {
                    index += 1
                } else {
                    self.end_inquiry(index)
                }
                continue;
            };
            running.probes += 1;
            let probing = Probing {
                hint,
                pass: running.pass,
                probe,
                is_first: running.probes == 1,
                is_a_result: running.inquiry.is_a_result(probe),
            };
            let log_place = running.log_place;
            match rebase_over::<P>(&edit, self.since(log_place)) {
                Rebased::Whole(edit) | Rebased::Partial(edit) => return Some((Origin::Probe(probing), edit)),
                // The current state is no larger than the probe, and it fails.
                Rebased::Done => self.answer(probing, Answer::Fails, None),
            }
        }
        None
    }

    fn probes_of(&self, hint: u64) -> impl Iterator<Item = (u64, Probe)> {
        self.running.iter().filter_map(move |(ticket, trial)| match &trial.origin {
            Origin::Probe(probing) if probing.hint == hint => Some((*ticket, probing.probe)),
            _ => None,
        })
    }

    /// Tells an inquiry about one probe, and cancels the others that this has made needless.
    pub(super) fn answer(&mut self, probing: Probing, answer: Answer, tested: Option<(&P::State, &P::Evidence)>) {
        let others: Vec<_> = self.probes_of(probing.hint).collect();
        let Some((_, running)) = self.inquiries.iter_mut().find(|(hint, _)| *hint == probing.hint) else { return };
        running.inquiry.report(&running.base, probing.probe, answer, tested);
        if let Some((candidate, evidence)) = tested
            && answer != Answer::Fails
        {
            running.obstacles = self.problem.obstacles(&running.base, candidate, evidence);
        }
        for (ticket, _) in others.into_iter().filter(|(_, probe)| !running.inquiry.wants(*probe)) {
            self.running.remove(&ticket);
            self.notices.push(Notice::Cancel(ticket));
        }
    }

    pub(super) fn count_win(&mut self, probing: Probing, gain: u64) {
        for (_, running) in self.inquiries.iter_mut().filter(|(hint, _)| *hint == probing.hint) {
            running.gain += gain;
        }
    }

    fn end_inquiry(&mut self, index: usize) {
        let (hint, mut running) = self.inquiries.remove(index);
        if running.probes > 0 {
            // Many tests for a few bytes are no success, if thousands were promised.
            let share = (running.gain as f32 / running.worth.max(1) as f32).sqrt().min(1.0);
            self.schedule.passes[running.pass].stats_mut(running.kind).count_share(share);
        }
        self.release(running.pass, &[hint]);
        // Even after a win, the same hint has nothing more to give until much has changed.
        let mark = self.memory.fail(hint, self.now);
        if running.gain > 0 {
            mark.failures = 0;
        } else {
            self.memory.obstacles.insert(hint, std::mem::take(&mut running.obstacles));
        }
        if let Some(lesson) = running.inquiry.lesson() {
            self.problem.learn(lesson);
            self.refresh();
        }
    }

    /// Drops the inquiries whose base others have made far smaller.
    pub(super) fn drop_overtaken_inquiries(&mut self) {
        let size = self.now.size;
        let is_overtaken = |running: &Running<P>| running.gain == 0 && P::size(&running.base) > size * OUTDATED_RATIO;
        while let Some(index) = self.inquiries.iter().position(|(_, running)| is_overtaken(running)) {
            let (hint, running) = self.inquiries.remove(index);
            for (ticket, _) in self.probes_of(hint).collect::<Vec<_>>() {
                self.running.remove(&ticket);
                self.notices.push(Notice::Cancel(ticket));
            }
            self.release(running.pass, &[hint]);
        }
    }
}
