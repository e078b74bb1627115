//! Bundles, passes and edits, put in the terms of the search.

mod guard;
mod inherit;
mod obstacles;
mod panics;
mod renames;
mod sweep;
mod value;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use search::culprits::Answer;
use search::{Hint, Obstacle, Policy, Probe, Problem, Rebased};

use super::sampling::Sampling;
use crate::analysis::dependencies::Lessons;
use crate::analysis::diagnostics::{Diagnostic, complaints, identity, missing_definitions, new_errors};
use crate::analysis::{Bundle, Context, Phase, Situation};
use crate::edit::{Action, Edit};
use crate::oracle::Report;
use crate::passes::{Hints, Inquiry, Pass, Proposal, Tested};
use crate::sync::unless_it_panics;
use crate::technique::Technique;
use panics::Panics;

#[derive(Clone)]
pub struct Reduction {
    pub passes: Vec<Pass>,
    pub context: Arc<Context>,
    pub panics: Arc<Panics>,
    pub(super) precheck: Arc<Sampling>,
}

impl Reduction {
    pub fn new(passes: Vec<Pass>, context: Arc<Context>) -> Reduction {
        let precheck = Arc::new(Sampling::new(context.techniques.has(Technique::Precheck)));
        Reduction { passes, context, panics: Arc::default(), precheck }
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
        let is_broken = self.precheck.is_on()
            && (guard::breaks_syntax(before, &after, &steps[0]) || guard::loses_a_declaration(before, &after));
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
        // A sample is known by the candidate that is tested, so this waits for the sweep.
        if is_broken && !self.precheck.spares(after.snapshot.digest()) {
            return None;
        }
        // The polish must not outgrow the input. A probe that only asks a question may.
        let (old, new) = (before.snapshot.size(), after.snapshot.size());
        let outgrows_the_input = new.bytes > old.bytes.max(self.context.input_bytes) && new.nonblank >= old.nonblank;
        if outgrows_the_input && !self.context.phase.is_preparing() {
            return None;
        }
        // A large candidate is looked at only if it passes its test, as parsing it takes a good part of one.
        let has_new_defect = before.focus().complete && after.defects().exceed(before.defects());
        (!has_new_defect && !guard::changes_other_commands(before, &after)).then(|| (Arc::new(after), steps))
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
    type Evidence = Report;
    type Lesson = Lessons;
    type Rank = (u64, u64, u64);

    fn passes(&self) -> Vec<Policy> {
        self.passes.iter().map(|pass| pass.policy).collect()
    }

    fn hints(&self, index: usize, bundle: &Arc<Bundle>) -> Vec<Hint<Self>> {
        let pass = &self.passes[index];
        let phase = self.context.phase;
        let waits = phase.is_preparing() && !pass.prepares.contains(&phase);
        let is_out_of_phase = pass.only_prepares && !pass.prepares.contains(&phase);
        if is_out_of_phase || (waits && !matches!(phase, Phase::Source | Phase::Search)) {
            return Vec::new();
        }
        let allowed = |edit: &Edit| {
            edit.patches.iter().all(|(path, action)| self.context.protection.allows(&bundle.snapshot, path, action))
        };
        // An edit of a library that compiles seldom keeps what a program does, so the user's code comes first.
        let puts_off_bulk = pass.prepares.is_empty()
            && !pass.policy.all_at_once
            && self.context.techniques.has(Technique::OwnCodeFirst)
            && bundle.fails_at_run_time();
        let list = || {
            let mut hints = Hints::within_memory(pass.name, bundle);
            (pass.propose)(bundle, &mut hints);
            let usable = hints
                .list
                .into_iter()
                .filter(|hint| (hint.inquiry.is_some() || !hint.edit.is_empty()) && allowed(&hint.edit));
            let hint = |mut proposal: Proposal| {
                let guarded = |inquiry| Box::new(Inquiring { inquiry, pass: index, panics: self.panics.clone() }) as _;
                let inquiry = proposal.inquiry.take().map(guarded);
                let mut hint =
                    value::appraise(bundle, pass, proposal, self.context.techniques.has(Technique::Worth), inquiry);
                if hint.bulk && puts_off_bulk {
                    hint.odds *= crate::passes::odds::LAST_RESORT.powi(2);
                }
                hint
            };
            usable.map(hint).filter(|hint| !waits || pays_before_a_slice(bundle, pass, hint)).collect()
        };
        self.panics.guard(index, list).unwrap_or_default()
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

    fn complaints(&self, candidate: &Arc<Bundle>, report: &Report) -> FxHashSet<u64> {
        complaints(candidate, &new_errors(report, &self.context.expected_errors))
    }

    fn obstacles(&self, bundle: &Arc<Bundle>, candidate: &Arc<Bundle>, report: &Report) -> Vec<Obstacle> {
        unless_it_panics(|| obstacles::of(bundle, candidate, report)).unwrap_or_default()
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
    // Expanding the macros costs a build and its control, reading costs one more, and the first slices about two.
    const BUILDS_AHEAD: f64 = 5.0;
    let share = (hint.worth as f64 / bundle.snapshot.size().nonblank.max(1) as f64).min(1.0);
    let chance = f64::from((pass.policy.prior * hint.odds).min(1.0));
    !hint.bulk && chance * share * BUILDS_AHEAD * bundle.costs().of_share(1.0) as f64 > hint.cost as f64
}

fn errors_to_mend(base: &Bundle, answer: Answer, report: &Report) -> Vec<Diagnostic> {
    let mut errors = new_errors(report, &base.context.expected_errors);
    if answer == Answer::CannotTell {
        errors.extend(missing_definitions(report));
    }
    if report.is_screened() {
        errors.retain(|error| !base.context.facts.errors.contains(&identity(error)));
    }
    // A crash of the compiler is no error that the code could be mended for.
    errors.retain(|error| !error.is_internal);
    errors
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

    fn report(&mut self, base: &Arc<Bundle>, probe: Probe, answer: Answer, tested: Option<(&Arc<Bundle>, &Report)>) {
        let errors = tested.map(|(_, report)| errors_to_mend(base, answer, report)).unwrap_or_default();
        let tested =
            tested.map(|(candidate, report)| Tested { candidate, errors: &errors, is_screened: report.is_screened() });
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
