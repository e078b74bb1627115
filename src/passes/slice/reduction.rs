//! Finds a part that the bug needs although nothing names it, by a binary search over slices that all compile.
//!
//! Each probe keeps the shallow slice and a prefix of the suspects, with all that they need. So each that shows the bug
//! is a reduction, and the suspect at the end of the shortest is needed.
//!
//! Most of a long prefix is needless, and makes each probe dear. So once the culprit is known to lie in a short stretch,
//! that stretch moves to the front, and the search starts again.

use std::collections::BTreeMap;

use decl_graph::{Closure, Part};
use search::culprits::Answer;
use search::{Bisection, Probe};

use super::removal::removal;
use super::repair::Repairs;
use super::suspects::Suspects;
use crate::analysis::Bundle;
use crate::analysis::dependencies::{Lessons, LiveSlice, PartKey};
use crate::edit::Edit;
use crate::passes::{Hints, Inquiry, Tested};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some((dependencies, odds)) = super::dependencies(bundle) else { return };
    // Until the slice of all that is live has been tried, and has left nothing or has failed, that is quicker.
    let (live, misses_a_part) =
        (dependencies.live.size(), bundle.context.lessons.live_slice.unwrap_or_default() != LiveSlice::Untried);
    let awaits_the_live_slice = dependencies.dead_bytes > live && !misses_a_part;
    if !super::has_a_library(bundle, dependencies) || awaits_the_live_slice {
        return;
    }
    // The culprit is taken to lie halfway, and each probe to keep that much.
    let kept = if misses_a_part { live } else { dependencies.shallow().size().midpoint(live) };
    let probes = dependencies.graph().ids().len().max(2).ilog2();
    let hint = super::push(bundle, hints, kept, BinaryReduction::default());
    hint.cost = hint.cost.map(|cost| cost * u64::from(probes) / 2);
    hint.odds(odds).known_as(bundle.context.lessons.needed.len());
}

#[derive(Default)]
pub struct BinaryReduction {
    /// It is made for the first probe.
    search: Option<Search>,
}

struct Search {
    suspects: Suspects,
    bisection: Bisection,
    /// The running probes, each with the length of its prefix.
    running: BTreeMap<Probe, (usize, Closure)>,
    probes: Probe,
    /// The probes that have been mended, and wait for another test.
    mended: Vec<Probe>,
    /// The bytes that each prefix with an answer has kept.
    sizes: BTreeMap<usize, u64>,
    repairs: Repairs,
}

impl Search {
    fn new(bundle: &Bundle) -> Search {
        let suspects = Suspects::new(bundle);
        Search {
            bisection: Bisection::new(suspects.list.len(), suspects.likely_lengths()),
            suspects,
            running: BTreeMap::new(),
            probes: 0,
            mended: Vec::new(),
            sizes: BTreeMap::new(),
            repairs: Repairs::default(),
        }
    }

    fn culprit(&self) -> Option<Part> {
        self.bisection.culprit().map(|place| self.suspects.list[place])
    }

    /// Whether the suspects before the open stretch are a good part of each probe, and far more than that stretch.
    fn has_a_dear_prefix(&self) -> bool {
        let open = self.bisection.open();
        let size = |length: usize| self.sizes.get(&length).copied();
        let (Some(front), Some(passing), Some(failing)) =
            (size(self.suspects.front()), size(open.start.saturating_sub(1)), size(open.end))
        else {
            return false;
        };
        let (prefix, stretch) = (passing.saturating_sub(front), failing.saturating_sub(passing));
        !open.is_empty() && open.start > self.suspects.front() && prefix > failing / 4 && stretch < prefix / 4
    }

    fn move_the_open_stretch_to_the_front(&mut self) {
        let (front, open) = (self.suspects.front(), self.bisection.open());
        self.suspects.move_to_the_front(open.start - 1..open.end);
        self.bisection = Bisection::new(open.end, self.suspects.likely_lengths());
        self.bisection.answer(front, Answer::Passes);
        self.sizes.retain(|length, _| *length <= front || *length == open.end);
        self.running.clear();
    }
}

impl Inquiry for BinaryReduction {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        let search = self.search.get_or_insert_with(|| Search::new(base));
        while let Some(probe) = search.mended.pop() {
            if let Some((_, closure)) =
                search.running.get(&probe).filter(|(length, _)| search.bisection.is_open(*length))
            {
                return Some((probe, removal(base, closure)));
            }
        }
        let length = search.bisection.next_length()?;
        let mut closure = search.suspects.closure(base, length);
        search.repairs.apply_helpful(&mut closure);
        let edit = removal(base, &closure);
        search.probes += 1;
        search.running.insert(search.probes, (length, closure));
        Some((search.probes, edit))
    }

    fn report(&mut self, base: &Bundle, probe: Probe, answer: Answer, tested: Option<Tested>) {
        let Some(search) = &mut self.search else { return };
        let Some((length, mut closure)) = search.running.remove(&probe) else { return };
        if search.repairs.mend(probe, &mut closure, base, answer, tested) {
            search.running.insert(probe, (length, closure));
            search.mended.push(probe);
            return;
        }
        search.bisection.answer(length, answer);
        if answer != Answer::CannotTell {
            search.sizes.insert(length, closure.size());
        }
        if search.has_a_dear_prefix() {
            search.move_the_open_stretch_to_the_front();
        }
    }

    fn wants(&self, probe: Probe) -> bool {
        let Some(search) = &self.search else { return false };
        search.running.get(&probe).is_some_and(|(length, _)| search.bisection.is_open(*length))
    }

    fn lesson(&mut self) -> Option<Lessons> {
        let search = self.search.as_ref()?;
        let graph = &search.suspects.graph;
        let needed = search.culprit().map(|part| PartKey::of(graph, part)).into_iter().collect();
        Some(Lessons {
            needed,
            implied: search.repairs.helpful_keys(graph),
            live_slice: Some(LiveSlice::Untried),
            ..Lessons::default()
        })
    }
}
