//! Finds a part that the bug needs although nothing names it, by a binary search over slices that all compile.
//!
//! Each probe keeps the shallow slice and a prefix of the suspects, with all that they need. So each that shows the bug
//! is a reduction, and the suspect at the end of the shortest is needed.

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
    if !super::has_a_library(bundle, dependencies) || (dependencies.dead_bytes > live && !misses_a_part) {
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
    /// The closures of the running probes, by the lengths of their prefixes.
    running: BTreeMap<Probe, Closure>,
    /// The probes that have been mended, and wait for another test.
    mended: Vec<Probe>,
    repairs: Repairs,
}

impl Search {
    fn new(bundle: &Bundle) -> Search {
        let suspects = Suspects::new(bundle);
        let bisection = Bisection::new(suspects.list.len(), suspects.likely_lengths());
        Search { suspects, bisection, running: BTreeMap::new(), mended: Vec::new(), repairs: Repairs::default() }
    }

    fn culprit(&self) -> Option<Part> {
        self.bisection.culprit().map(|place| self.suspects.list[place])
    }
}

impl Inquiry for BinaryReduction {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        let search = self.search.get_or_insert_with(|| Search::new(base));
        search.mended.retain(|length| search.bisection.is_open(*length));
        if let Some(length) = search.mended.pop() {
            return Some((length, removal(base, &search.running[&length])));
        }
        let length = search.bisection.next_length()?;
        let mut closure = search.suspects.closure(base, length);
        search.repairs.apply_helpful(&mut closure);
        let edit = removal(base, &closure);
        search.running.insert(length, closure);
        Some((length, edit))
    }

    fn report(&mut self, base: &Bundle, length: Probe, answer: Answer, tested: Option<Tested>) {
        let Some(search) = &mut self.search else { return };
        let Some(mut closure) = search.running.remove(&length) else { return };
        if search.repairs.mend(length, &mut closure, base, answer, tested) {
            search.running.insert(length, closure);
            search.mended.push(length);
        } else {
            search.bisection.answer(length, answer);
        }
    }

    fn wants(&self, length: Probe) -> bool {
        self.search.as_ref().is_some_and(|search| search.bisection.is_open(length))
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
