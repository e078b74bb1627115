//! The test of `modshrink DIR`: make fails as it did at first, and the code is still valid.

use std::sync::OnceLock;

use bstr::ByteSlice;
use syntax::{DeclKind, name_of};

use super::subject::Subject;
use super::wrong_code::ProgramLimit;
use super::{
    Across, Blame, Control, Diagnosis, Failure, Guards, Kind, Location, Remembered, Signature, Symptom, Tracer,
    Warnings,
};
use crate::analysis::{Bundle, Class};
use crate::oracle::{Finished, Job, Reason, Session, Test, Verdict};
use crate::process::{Exit, Stop};

#[derive(Clone, Debug)]
pub struct Options {
    pub symptom: Symptom,
    pub good_compiler: Option<Control>,
    /// Whether the run goes on without a control or frames, and warnings do not count.
    pub allows_invalid: bool,
    /// What the bundle says about itself, and whether it was made with another compiler.
    pub remembered: Option<(Remembered, bool)>,
}

/// What is learned from the first builds.
pub struct Expectation {
    pub failure: Failure,
    pub tracer: Tracer,
    /// Whether the input defines the symbol that its link misses.
    keeps_a_body: bool,
    /// The warnings of the build that shows the bug, if they count. They reject a candidate at no cost.
    pub own_warnings: Option<Warnings>,
    /// Until they have been chosen, a candidate only has to show the bug.
    pub guards: OnceLock<Guards>,
    /// It is known once the guards are.
    pub blame: OnceLock<Blame>,
    /// Where a built program goes wrong, if that is known.
    pub location: Option<Location>,
    program_limit: ProgramLimit,
}

pub struct BuiltIn {
    pub options: Options,
    /// Set before the first test.
    pub expectation: OnceLock<Expectation>,
}

impl Expectation {
    pub fn new(failure: Failure, bundle: &Bundle) -> Expectation {
        let keeps_a_body = symbol_has_a_body(&failure.signature, bundle, None);
        Expectation {
            failure,
            tracer: Tracer::NotNeeded,
            keeps_a_body,
            own_warnings: None,
            guards: OnceLock::new(),
            blame: OnceLock::new(),
            location: None,
            program_limit: ProgramLimit::default(),
        }
    }

    /// Whether invalid code fails in this way too, and nothing guards against that.
    pub fn may_be_deserved(&self) -> bool {
        self.failure.signature.kind.needs_control() && self.control().is_none()
    }

    pub fn take(&self, diagnosis: Diagnosis) -> &Guards {
        self.blame.get_or_init(|| diagnosis.blame);
        self.guards.get_or_init(|| diagnosis.guards)
    }

    pub fn control(&self) -> Option<&Control> {
        self.guards.get()?.control.as_ref()
    }

    /// A candidate without `-w` may show the warnings that only the control has seen in the input.
    fn allows_warnings(&self, output: &[u8]) -> bool {
        let of_control = self.guards.get().and_then(|guards| guards.warnings.as_ref());
        self.own_warnings.is_none() || self.own_warnings.iter().chain(of_control).any(|known| known.allow(output))
    }
}

/// Whether the bundle defines the function or class that a link error is about, in the class that the error names.
/// `held` says which of the error's symbols that is, if not the first.
pub(super) fn symbol_has_a_body(error: &Signature, bundle: &Bundle, held: Option<&Subject>) -> bool {
    if error.kind != Kind::Link {
        return false;
    }
    let is_held = |symbol: &&Subject| held.is_none_or(|held| held.has_become(symbol, bundle.snapshot.renames()));
    let symbol = error.subjects.iter().find(is_held);
    let Some((name, scopes)) = symbol.and_then(|symbol| symbol.path.split_last()) else { return false };
    bundle.files_of(Class::Cpp).filter(|file| file.text().contains_str(name)).any(|file| {
        let source = file.source();
        let is_in_scope = |decl: &&syntax::Decl| {
            let class =
                decl.parent().map(|parent| &source.decls[parent]).filter(|parent| parent.kind == DeclKind::Class);
            let owner = decl.qualifier(source).or(class.and_then(syntax::Decl::name_token));
            let is_friend = source.find(decl.head()..decl.span().end, b"friend").is_some();
            match owner {
                Some(owner) if !is_friend => scopes.last().is_some_and(|scope| scope.as_bytes() == source.at(owner)),
                _ => !scopes.last().is_some_and(|scope| declares_class(bundle, scope.as_bytes())),
            }
        };
        let is_named =
            |decl: &&syntax::Decl| decl.name_token().is_some_and(|token| source.at(token) == name.as_bytes());
        source.decls.iter().filter(|decl| decl.body().is_some()).filter(is_named).any(|decl| is_in_scope(&decl))
    })
}

pub(super) fn declares_class(bundle: &Bundle, name: &[u8]) -> bool {
    bundle.files_of(Class::Cpp).filter(|file| file.text().contains_str(name)).any(|file| {
        let source = file.source();
        source.decls.iter().any(|decl| decl.kind == DeclKind::Class && decl.name(source) == Some(name_of(name)))
    })
}

impl BuiltIn {
    /// Why a build is not interesting, unless it fails as the input did.
    fn difference(&self, expected: &Expectation, build: &Finished, bundle: &Bundle) -> Option<Reason> {
        let found = Failure::of(build, &self.options.symptom, bundle);
        if found.as_ref().is_some_and(|found| self.is_the_bug(expected, found, bundle)) {
            return None;
        }
        let is_gone = build.exit == Exit::SUCCESS || expected.failure.is_passed_by(build, bundle);
        Some(if is_gone { Reason::BugIsGone } else { Reason::OtherFailure })
    }

    fn is_the_bug(&self, expected: &Expectation, found: &Failure, bundle: &Bundle) -> bool {
        let same_target = match (&expected.failure.target, &found.target) {
            (Some(old), Some(new)) => old == new || has_taken_the_place(old.as_bytes(), new.as_bytes(), bundle),
            (old, new) => old == new,
        };
        let held = &expected.failure.signature;
        same_target
            && expected.failure.architecture == found.architecture
            && held.is_same(&found.signature, Across::Edits(bundle.snapshot.renames()))
            && (!expected.keeps_a_body || symbol_has_a_body(&found.signature, bundle, held.subjects.first()))
    }
}

/// Whether the target that fails now stands for the one that did. It may have been renamed, or belong to a new graph.
fn has_taken_the_place(old_target: &[u8], new_target: &[u8], bundle: &Bundle) -> bool {
    // Short names are handed out anew, so the old one may now belong to an earlier target.
    let mut from_failure = bundle.build().makefile.jobs.iter().skip_while(|job| job.target != new_target);
    from_failure.all(|job| job.target != old_target)
}

impl Test for BuiltIn {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let bundle = Bundle::new(session.job.tree.clone(), Default::default());
        let Some(expected) = self.expectation.get() else { return Ok(Verdict::of(false)) };
        let Ok((tree, make)) = expected.tracer.build(&bundle, &self.options.symptom) else {
            return Ok(Verdict::Boring(Reason::OtherFailure));
        };
        let limit = &expected.program_limit;
        let build = session.run_as(&Job { tree, ..session.job.clone() }, &limit.on(make, &bundle))?;
        if let Some(reason) = self.difference(expected, &build, &bundle) {
            return Ok(Verdict::Boring(reason));
        }
        let keeps_the_evidence = expected.guards.get().is_none_or(|it| it.allow_failure(&bundle, &build.output));
        if !keeps_the_evidence || !expected.allows_warnings(&build.output) {
            return Ok(Verdict::Boring(Reason::Rejected));
        }
        // The guards cost more builds, so they come last. Only they can tell whether a program behaves as it should.
        let kind = expected.failure.signature.kind;
        let fails_to_build = matches!(kind, Kind::Diagnostic | Kind::Link) || kind.is_crash();
        if let Some(guards) = expected.guards.get().filter(|guards| guards.control.is_some())
            && !(fails_to_build && guards.only_compile() && session.skips_guards())
            && let Some(reason) = guards.objection(session, &bundle, (&self.options.symptom, &build.output), limit)?
        {
            return Ok(Verdict::Boring(reason));
        }
        Ok(Verdict::Interesting)
    }
}
