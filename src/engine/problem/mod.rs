//! Bundles, passes and edits, put in the terms of the search.

mod evidence;
mod guard;
mod inherit;
mod obstacles;
mod panics;
mod renames;
mod sweep;
mod value;

use std::sync::Arc;

use search::culprits::Answer;
use search::{Hint, Obstacle, Policy, Probe, Problem, Rebased};
use tuning::worth::BUILDS_BEFORE_A_SLICE;

use crate::analysis::dependencies::Lessons;
use crate::analysis::diagnostics::locate;
use crate::analysis::{Bundle, Context, Phase, Situation};
use crate::edit::{Action, Edit};
use crate::passes::{Hints, Inquiry, Pass, Tested};
use crate::sync::unless_it_panics;
use crate::technique::Technique;
pub use evidence::Evidence;
use panics::Panics;

#[derive(Clone)]
pub struct Reduction {
    pub passes: Vec<Pass>,
    pub context: Arc<Context>,
    pub panics: Arc<Panics>,
}

impl Reduction {
    pub fn new(passes: Vec<Pass>, context: Arc<Context>) -> Reduction {
        Reduction { passes, context, panics: Arc::default() }
    }

    pub fn update_context(&mut self, change: impl FnOnce(&mut Context)) {
        change(Arc::make_mut(&mut self.context));
    }

    fn step(&self, from: &Bundle, edit: &Edit) -> Option<Bundle> {
        let same_build = edit
            .patches
            .iter()
            .all(|(path, action)| matches!(action, Action::Splice(..)) && !from.build().is_make_source(path));
        let mut snapshot = edit.apply(&from.snapshot)?;
        let renamed = renames::in_edit(from, edit);
        if !renamed.is_empty() {
            snapshot = snapshot.with_renames(from.snapshot.renames().followed_by(&renamed));
        }
        Some(from.successor(snapshot, self.context.clone(), same_build))
    }

    fn candidate(&self, before: &Bundle, edit: &Edit) -> Option<(Arc<Bundle>, Vec<Edit>)> {
        let mut steps = vec![self.allowed(before, edit.clone())];
        let mut after = self.step(before, &steps[0])?;
        if guard::opens_an_endless_cycle(before, &after) {
            return None;
        }
        if self.context.techniques.has(Technique::Sweep) && sweep::may_cut_loose(before, &after, &steps[0]) {
            for sweep in [sweep::modules, sweep::files] {
                let edit = self.allowed(&after, sweep(before, &after));
                if !edit.is_empty()
                    && let Some(swept) = self.step(&after, &edit)
                {
                    after = swept;
                    steps.push(edit);
                }
            }
        }
        // A probe that only asks a question may outgrow the input, and the polish may not.
        let (old, new) = (before.snapshot.size(), after.snapshot.size());
        let outgrows_the_input = new.bytes > old.bytes.max(self.context.input_bytes) && new.nonblank >= old.nonblank;
        if outgrows_the_input && !self.context.phase.is_preparing() {
            return None;
        }
        // A large candidate is looked at only if it passes its test, as parsing it takes a good part of one.
        if before.focus().complete && after.defects().exceed(before.defects()) {
            return None;
        }
        if guard::changes_other_commands(before, &after) {
            return None;
        }
        Some((Arc::new(after), steps))
    }

    /// The hints of a pass that are allowed, each with its worth, its cost and its chance.
    fn appraised_hints(&self, index: usize, bundle: &Bundle) -> Vec<Hint<Self>> {
        let pass = &self.passes[index];
        let mut proposals = Hints::within_memory(pass.name, bundle);
        (pass.propose)(bundle, &mut proposals);
        let protection = &self.context.protection;
        let mut hints = Vec::new();
        for mut proposal in proposals.list {
            let is_empty = proposal.inquiry.is_none() && proposal.edit.is_empty();
            let is_allowed =
                proposal.edit.patches.iter().all(|(path, action)| protection.allows(&bundle.snapshot, path, action));
            if is_empty || !is_allowed {
                continue;
            }
            let guarded = |inquiry| Box::new(Inquiring { inquiry, pass: index, panics: self.panics.clone() }) as _;
            let inquiry = proposal.inquiry.take().map(guarded);
            hints.push(value::appraise(bundle, pass, proposal, inquiry));
        }
        if self.context.techniques.has(Technique::OwnCodeFirst) {
            value::put_own_code_first(bundle, pass, &mut hints);
        }
        hints
    }

    /// A new view of the bundle, unless it has the present context and the phase stays.
    fn enter_next_phase(&mut self, bundle: &Arc<Bundle>, has_stalled: bool) -> Option<Arc<Bundle>> {
        let is_outdated = !Arc::ptr_eq(&bundle.context, &self.context);
        let bundle = if is_outdated { self.view(bundle) } else { bundle.clone() };
        let now = unless_it_panics(|| Situation::of(&bundle)).unwrap_or_default();
        let phase = self.context.phase.next(Situation { has_stalled, ..now });
        if phase == self.context.phase {
            return is_outdated.then_some(bundle);
        }
        self.update_context(|context| context.phase = phase);
        Some(self.view(&bundle))
    }

    fn allowed(&self, bundle: &Bundle, mut edit: Edit) -> Edit {
        edit.patches.retain(|(path, action)| self.context.protection.allows(&bundle.snapshot, path, action));
        edit
    }
}

impl Problem for Reduction {
    type State = Arc<Bundle>;
    type Edit = Edit;
    type Evidence = Evidence;
    type Lesson = Lessons;
    type Rank = (u64, u64, u64);

    fn passes(&self) -> Vec<Policy> {
        self.passes.iter().map(|pass| pass.policy).collect()
    }

    fn hints(&self, index: usize, bundle: &Arc<Bundle>) -> Vec<Hint<Self>> {
        let pass = &self.passes[index];
        let phase = self.context.phase;
        let is_its_phase = pass.prepares.contains(&phase) || (!phase.is_preparing() && !pass.only_prepares);
        // These two phases can be long, so they admit any edit that makes the builds ahead cheaper.
        let may_pay_its_way = !pass.only_prepares && matches!(phase, Phase::Source | Phase::Search);
        if !(is_its_phase || may_pay_its_way) || (pass.spares_programs && self.context.wrong_code.is_some()) {
            return Vec::new();
        }
        let mut hints = self.panics.guard(index, || self.appraised_hints(index, bundle)).unwrap_or_default();
        if !is_its_phase {
            hints.retain(|hint| pays_before_a_slice(bundle, pass, hint));
        }
        hints
    }

    fn merge(edits: &[&Edit]) -> (Edit, Vec<bool>) {
        Edit::merge(edits)
    }

    fn rebase(edit: &Edit, done: &Edit) -> Rebased<Edit> {
        edit.rebase(done)
    }

    fn apply(&self, before: &Arc<Bundle>, edit: &Edit) -> Option<(Arc<Bundle>, Vec<Edit>)> {
        unless_it_panics(|| self.candidate(before, edit))?
    }

    fn size(bundle: &Arc<Bundle>) -> u64 {
        bundle.snapshot.size().nonblank
    }

    fn rank(bundle: &Arc<Bundle>) -> Self::Rank {
        // It takes a few bytes to stop a command after its front end, and they pay.
        const WORTH_OF_STOPPING: u64 = toolchain::compiler::SYNTAX_ONLY.len() as u64;
        let size = bundle.snapshot.size();
        let stops = bundle.build().steps.last().is_some_and(|step| step.line().has(toolchain::Role::SyntaxOnly));
        (size.nonblank + if stops { 0 } else { WORTH_OF_STOPPING }, bundle.snapshot.len() as u64, size.bytes)
    }

    fn key(bundle: &Arc<Bundle>) -> u128 {
        bundle.snapshot.digest()
    }

    fn broken_places(candidate: &Arc<Bundle>, evidence: &Evidence) -> Vec<u64> {
        let places = evidence.errors.iter().filter_map(|error| locate(candidate, error));
        unless_it_panics(|| places.map(|(file, _)| syntax::name_of(&candidate.file(file).path)).collect())
            .unwrap_or_default()
    }

    fn obstacles(&self, bundle: &Arc<Bundle>, candidate: &Arc<Bundle>, evidence: &Evidence) -> Vec<Obstacle> {
        unless_it_panics(|| obstacles::of(bundle, candidate, evidence)).unwrap_or_default()
    }

    fn has_part(bundle: &Arc<Bundle>, part: u64) -> bool {
        bundle.fingerprints().has(part)
    }

    fn inherit(&self, bundle: &Arc<Bundle>, candidate: &Arc<Bundle>, steps: &[Edit]) {
        inherit::report(bundle, candidate, steps);
    }

    fn view(&self, bundle: &Arc<Bundle>) -> Arc<Bundle> {
        Arc::new(bundle.with_context(self.context.clone()))
    }

    /// No later phase would make up for the steps of one that prepares.
    fn go_back_to(&mut self, bundle: &Arc<Bundle>) -> Arc<Bundle> {
        if bundle.context.phase.is_preparing() {
            self.update_context(|context| context.phase = bundle.context.phase);
        }
        self.view(bundle)
    }

    fn learn(&mut self, lesson: Lessons) {
        self.update_context(|context| {
            let lessons = Arc::make_mut(&mut context.lessons);
            lessons.needed.extend(lesson.needed);
            lessons.implied.extend(lesson.implied);
            lessons.wrong_guesses.extend(lesson.wrong_guesses);
            lessons.broken_guesses.extend(lesson.broken_guesses);
            lessons.keeps_directives = lesson.keeps_directives.or(lessons.keeps_directives);
            lessons.live_slice = lesson.live_slice.or(lessons.live_slice);
        });
    }

    fn is_preparing(&self) -> bool {
        self.context.phase.is_preparing()
    }

    /// The guards of a program take several builds, which is more than most steps that they might void.
    fn allows_assumptions(&self) -> bool {
        !self.is_preparing() || self.context.wrong_code.is_some()
    }

    fn awaits_knowledge(&self, bundle: &Arc<Bundle>) -> bool {
        let Context { phase, preprocessed, facts, .. } = &*self.context;
        !phase.keeps_the_cache() && (preprocessed.is_awaited() || (facts.is_awaited() && bundle.can_be_sliced()))
    }

    fn review(&mut self, bundle: &Arc<Bundle>) -> Option<Arc<Bundle>> {
        self.enter_next_phase(bundle, false)
    }

    fn widen(&mut self, bundle: &Arc<Bundle>) -> Option<Arc<Bundle>> {
        self.enter_next_phase(bundle, !self.awaits_knowledge(bundle))
    }
}

/// Whether a hint is expected to save more than it costs, by making the builds that lead to a slice cheaper.
fn pays_before_a_slice(bundle: &Bundle, pass: &Pass, hint: &Hint<Reduction>) -> bool {
    let share = (hint.worth as f64 / bundle.snapshot.size().nonblank.max(1) as f64).min(1.0);
    let chance = f64::from((pass.policy.prior * hint.odds).min(1.0));
    let expected_saving = chance * share * BUILDS_BEFORE_A_SLICE * bundle.costs().of_share(1.0) as f64;
    !hint.bulk && expected_saving > hint.cost as f64
}

struct Inquiring {
    inquiry: Box<dyn Inquiry>,
    pass: usize,
    panics: Arc<Panics>,
}

impl search::Inquiry<Reduction> for Inquiring {
    fn next(&mut self, base: &Arc<Bundle>) -> Option<(Probe, Edit)> {
        self.panics.guard(self.pass, || self.inquiry.next(base))?
    }

    fn report(&mut self, base: &Arc<Bundle>, probe: Probe, answer: Answer, tested: Option<(&Arc<Bundle>, &Evidence)>) {
        let mut errors = tested.map(|(_, evidence)| evidence.errors.clone()).unwrap_or_default();
        // A crash of the compiler is no error that the code could be mended for.
        errors.retain(|error| !error.is_internal);
        let tested = tested.map(|(candidate, evidence)| Tested {
            candidate,
            errors: &errors,
            is_screened: evidence.is_screened,
        });
        self.panics.guard(self.pass, || self.inquiry.report(base, probe, answer, tested));
    }

    fn wants(&self, probe: Probe) -> bool {
        self.inquiry.wants(probe)
    }

    fn is_a_result(&self, probe: Probe) -> bool {
        self.inquiry.is_a_result(probe)
    }

    fn lesson(&mut self) -> Option<Lessons> {
        self.inquiry.lesson()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    #[test]
    fn only_a_phase_that_prepares_comes_back_with_its_state() {
        let (now, earlier) = (Phase::Edit { width: 2, unsliced_size: None }, Phase::default());
        for (then, expected) in [(Phase::Graph, Phase::Graph), (Phase::Prune, Phase::Prune), (earlier, now)] {
            let context = |phase| Arc::new(Context { phase, ..Context::default() });
            let tested = Arc::new(Bundle::new(Snapshot::from_listing("//--- a.c\n"), context(then)));
            assert_eq!(Reduction::new(Vec::new(), context(now)).go_back_to(&tested).context.phase, expected);
        }
    }
}
