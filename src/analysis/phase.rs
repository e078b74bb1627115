//! Which kind of step a reduction takes next.

use super::Bundle;
use super::dependencies::LiveSlice;
use super::roots::names_a_library;

/// A big bundle goes through these in their order. A small one is edited from the start.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Phase {
    /// The modules of the first build are cached. A new build is tried, of a few of them or of tiny new ones.
    /// A wrong program gets a shorter run, and loses the objects that this does not need.
    Graph,
    /// The user's code in a wrong program loses all that the bug does not need, so that less of its libraries is used.
    Prune,
    /// The build is taken apart from the top, one layer of files at a time.
    Layers,
    /// The code of the last commands is edited too, where that may free much of what they import.
    Source,
    /// Files give way to what the preprocessor has made of them.
    Expand,
    /// libclang says what each name refers to.
    Read,
    /// Most declarations seem to be needless, and go in one step.
    Slice,
    /// That step has failed, so a binary search finds what it has missed.
    Search,
    /// Most declarations are needed. Edits cut the references that keep them so.
    Trim,
    /// All passes compete.
    Edit {
        /// How often the fine passes have run out of hints, and were shown more of the code.
        width: u32,
        /// The size at which slices have failed. They get another try at half of that.
        unsliced_size: Option<u64>,
    },
}

/// The fine passes then see 400 GB.
const MAX_WIDTH: u32 = 12;

/// What the next phase depends on.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    /// In non-blank bytes.
    pub size: u64,
    /// Whether the fine passes see all the code.
    pub is_in_focus: bool,
    pub has_modules: bool,
    /// Whether a built program goes wrong.
    pub is_a_program: bool,
    /// Whether the compiler has named a place or a declaration in a library. Only the first phase asks.
    pub is_in_a_library: bool,
    /// Whether the macros are gone, and a graph of the declarations fits into memory.
    pub can_be_sliced: bool,
    pub is_expansion_hopeless: bool,
    pub has_facts: bool,
    pub is_mostly_dead: bool,
    pub live_slice: LiveSlice,
    /// Whether the phase has no hint left, and no knowledge is on its way.
    pub has_stalled: bool,
}

impl Situation {
    pub fn of(bundle: &Bundle) -> Situation {
        let (context, is_in_focus) = (&bundle.context, bundle.focus().complete);
        let dependencies = if is_in_focus { None } else { bundle.known_dependencies() };
        Situation {
            size: bundle.snapshot.size().nonblank,
            is_in_focus,
            has_modules: bundle.module_count() > 0,
            is_a_program: context.wrong_code.is_some(),
            is_in_a_library: context.phase == Phase::Graph
                && (!context.logged_names.is_empty() || names_a_library(bundle)),
            can_be_sliced: bundle.can_be_sliced(),
            is_expansion_hopeless: context.lessons.is_expansion_hopeless(),
            has_facts: !context.facts.is_awaited(),
            is_mostly_dead: dependencies.is_some_and(|known| known.dead_bytes > known.live.size()),
            live_slice: context.lessons.live_slice.unwrap_or_default(),
            has_stalled: false,
        }
    }
}

impl Default for Phase {
    fn default() -> Phase {
        Phase::Edit { width: 0, unsliced_size: None }
    }
}

impl Phase {
    /// The phase for this situation, which may lie several steps ahead.
    pub fn next(self, mut situation: Situation) -> Phase {
        let mut phase = self;
        loop {
            let next = phase.step(situation);
            if next == phase {
                return phase;
            }
            (phase, situation.has_stalled) = (next, false);
        }
    }

    fn step(self, now: Situation) -> Phase {
        let without_slices = Phase::Edit { width: 0, unsliced_size: Some(now.size) };
        match self {
            Phase::Edit { .. } if now.is_in_focus => self,
            _ if now.is_in_focus => Phase::default(),
            Phase::Graph | Phase::Layers if now.has_modules && !now.has_stalled => self,
            Phase::Graph if now.is_a_program && !now.has_stalled => self,
            Phase::Graph if now.is_in_a_library => Phase::Layers,
            Phase::Graph if now.is_a_program => Phase::Prune,
            // The edits of the user's code may still cut all libraries loose, with their macros.
            Phase::Graph => Phase::default(),
            Phase::Prune if now.has_stalled => Phase::default(),
            Phase::Layers if now.has_modules => Phase::Source,
            Phase::Layers => Phase::Expand,
            Phase::Source if now.has_stalled => Phase::Expand,
            Phase::Expand if now.can_be_sliced => Phase::Read,
            // The wider edits include the slices that go by the code as it is written.
            Phase::Expand if now.is_expansion_hopeless => Phase::Edit { width: 1, unsliced_size: Some(now.size) },
            Phase::Read if now.has_facts => Phase::Slice,
            Phase::Read | Phase::Slice | Phase::Search | Phase::Trim if !now.can_be_sliced => without_slices,
            Phase::Slice | Phase::Search if !now.is_mostly_dead => Phase::Trim,
            Phase::Slice if now.live_slice != LiveSlice::Untried => Phase::Search,
            Phase::Search if now.live_slice == LiveSlice::Untried => Phase::Slice,
            Phase::Expand | Phase::Slice | Phase::Search if now.has_stalled => without_slices,
            Phase::Trim if now.is_mostly_dead => Phase::Slice,
            Phase::Trim if now.has_stalled => Phase::Edit { width: 1, unsliced_size: Some(now.size) },
            Phase::Edit { unsliced_size, .. }
                if now.can_be_sliced && unsliced_size.is_none_or(|size| now.size * 2 <= size) =>
            {
                Phase::Read
            }
            Phase::Edit { width, unsliced_size } if now.has_stalled && width < MAX_WIDTH => {
                Phase::Edit { width: width + 1, unsliced_size }
            }
            _ => self,
        }
    }

    /// Whether a big step is at hand, which would make the tests of most other edits void.
    pub fn is_preparing(self) -> bool {
        !matches!(self, Phase::Trim | Phase::Edit { .. })
    }

    /// Whether the modules of the first build are to stay as they are. Nothing reads the whole bundle meanwhile.
    pub fn keeps_the_cache(self) -> bool {
        matches!(self, Phase::Graph | Phase::Prune | Phase::Layers | Phase::Source)
    }

    /// Whether the bundle is expected to shrink by slices, and not by cutting its libraries loose.
    pub fn relies_on_slices(self) -> bool {
        matches!(self, Phase::Slice | Phase::Search | Phase::Trim)
    }

    pub fn width(self) -> u32 {
        if let Phase::Edit { width, .. } = self { width } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(width: u32, unsliced_size: Option<u64>) -> Phase {
        Phase::Edit { width, unsliced_size }
    }

    #[test]
    fn a_bug_in_a_library_goes_from_the_graph_to_the_edits() {
        let mut now = Situation { size: 1000, has_modules: true, is_in_a_library: true, ..Situation::default() };
        let mut phase = Phase::Graph;
        let mut after = |change: fn(&mut Situation)| {
            change(&mut now);
            phase = phase.next(now);
            now.has_stalled = false;
            phase
        };
        assert_eq!(after(|_| {}), Phase::Graph);
        assert_eq!(after(|now| now.has_stalled = true), Phase::Layers);
        assert_eq!(after(|now| now.has_stalled = true), Phase::Source);
        assert_eq!(after(|now| now.has_stalled = true), Phase::Expand);
        assert_eq!(after(|now| now.can_be_sliced = true), Phase::Read);
        assert_eq!(after(|now| (now.has_facts, now.is_mostly_dead) = (true, true)), Phase::Slice);
        assert_eq!(after(|now| now.live_slice = LiveSlice::LostTheBug), Phase::Search);
        assert_eq!(after(|now| now.live_slice = LiveSlice::Untried), Phase::Slice);
        assert_eq!(after(|now| now.is_mostly_dead = false), Phase::Trim);
        assert_eq!(after(|now| now.is_mostly_dead = true), Phase::Slice);
        assert_eq!(after(|now| now.is_in_focus = true), Phase::default());
    }

    #[test]
    fn slices_that_have_failed_wait_until_the_bundle_has_halved() {
        let now = Situation {
            size: 1000,
            can_be_sliced: true,
            has_facts: true,
            is_mostly_dead: true,
            ..Situation::default()
        };
        let stalled = Situation { has_stalled: true, ..now };
        assert_eq!(Phase::Slice.next(stalled), edit(0, Some(1000)));
        assert_eq!(edit(0, Some(1000)).next(stalled), edit(1, Some(1000)));
        assert_eq!(edit(1, Some(1000)).next(Situation { size: 501, ..now }), edit(1, Some(1000)));
        assert_eq!(edit(1, Some(1000)).next(Situation { size: 500, ..now }), Phase::Slice);
    }

    #[test]
    fn an_expansion_that_keeps_losing_the_bug_gives_way_to_the_wider_edits() {
        let now = Situation { size: 1000, ..Situation::default() };
        assert_eq!(Phase::Expand.next(now), Phase::Expand);
        assert_eq!(Phase::Expand.next(Situation { is_expansion_hopeless: true, ..now }), edit(1, Some(1000)));
    }

    /// No situation makes the steps go in a circle, and stalls always end in the widest edits.
    #[test]
    fn every_situation_comes_to_rest() {
        for bits in 0..1 << 9 {
            let bit = |place: u32| bits >> place & 1 == 1;
            let now = Situation {
                size: 1000,
                is_in_focus: bit(0),
                has_modules: bit(1),
                is_a_program: bit(8),
                is_in_a_library: bit(2),
                can_be_sliced: bit(3),
                is_expansion_hopeless: bit(7),
                has_facts: true,
                is_mostly_dead: bit(4),
                live_slice: [LiveSlice::Untried, LiveSlice::LostTheBug, LiveSlice::DidNotCompile][(bits >> 5) % 3],
                has_stalled: true,
            };
            let last = (0..2 * MAX_WIDTH).fold(Phase::Graph, |phase, _| phase.next(now));
            assert_eq!(last.width(), if now.is_in_focus { 0 } else { MAX_WIDTH }, "{bits:b}");
        }
    }
}
