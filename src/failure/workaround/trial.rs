//! Whether a changed bundle is free of its bug.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::analysis::Bundle;
use crate::failure::diagnosis::{Until, repeated};
use crate::failure::observed::STEADINESS;
use crate::failure::wrong_code::ProgramLimit;
use crate::failure::{Across, Builder, Failure, Kind, Need, Question, Signature, Symptom};
use crate::oracle::{Finished, Reuse};
use crate::process::Invocation;
use crate::process::flaky::{Patience, Rate, first_sight, measure};
use crate::workspace::{Digest, Snapshot};

/// A crash that has been seen only a few times may still depend on chance.
const PROOFS_OF_AN_UNSTUDIED_CRASH: u32 = 3;

/// Runs a program on a copy of a tree.
pub type Build<'a> = &'a dyn Fn(&Snapshot, &Invocation, Reuse) -> Result<Arc<Finished>>;

impl Builder for Build<'_> {
    fn run(&mut self, tree: &Snapshot, program: &Invocation) -> Result<Arc<Finished>> {
        self(tree, program, Reuse::Shared)
    }
}

pub(super) struct Trial<'a> {
    pub bundle: &'a Bundle,
    pub build: Build<'a>,
    pub failure: Failure,
    pub question: Question,
    /// The cache would keep a compilation that has succeeded by chance, and may hide a bug.
    reuse: Reuse,
    rate: Rate,
    proofs: u32,
    limit: ProgramLimit,
    /// Whether each tree that has been tried is mended. The cache would still run its program again.
    answers: RefCell<FxHashMap<Digest, bool>>,
}

fn shows_a_bug(symptom: &Symptom, build: &Finished) -> bool {
    symptom.ends_the_wait(&(build.exit, build.output.clone()))
}

impl<'a> Trial<'a> {
    /// `known` is the rate of the bug, if a reduction has found that out.
    pub fn of_the_original(
        (bundle, symptom): &'a (Bundle, Symptom),
        known: Option<Rate>,
        build: Build<'a>,
    ) -> Result<Trial<'a>> {
        let make = symptom.make(bundle)?;
        let cold = || build(&bundle.snapshot, &make, Reuse::Cold);
        let mut run = build(&bundle.snapshot, &make, Reuse::Shared)?;
        let shows_at_once = shows_a_bug(symptom, &run);
        if !shows_at_once {
            run = first_sight(cold, |run| shows_a_bug(symptom, run))?.0;
        }
        let failure = Failure::read(&run, symptom, bundle)?;
        let question = Question::new(&failure, &run, bundle, symptom);

        let once_more = |_| Ok(Rate { hits: shows_a_bug(symptom, &*cold()?).into(), runs: 1 });
        let rate = match known {
            Some(rate) if shows_at_once || !rate.is_certain() => rate,
            None if shows_at_once && measure(STEADINESS, |rate| !rate.is_certain(), once_more)?.is_certain() => {
                Rate::default()
            }
            _ => measure(Patience::RATE, Rate::is_well_known, once_more)?.with_a_miss(),
        };
        let is_steady = rate.is_certain() || (shows_at_once && question.need == Need::WrongCode);
        let is_unstudied_crash = known.is_none() && matches!(question.need, Need::Crash { .. });
        let proofs = rate.attempts_to_be_sure().max(if is_unstudied_crash { PROOFS_OF_AN_UNSTUDIED_CRASH } else { 1 });
        let reuse = if is_steady { Reuse::Shared } else { Reuse::Cold };
        Ok(Trial {
            bundle,
            build,
            failure,
            question,
            reuse,
            rate,
            proofs,
            limit: ProgramLimit::default(),
            answers: RefCell::default(),
        })
    }

    /// `None` if the result does not show this bug, as after a reduction with a test of the user's own.
    pub fn of_its_result(&self, (bundle, symptom): &'a (Bundle, Symptom)) -> Result<Option<Trial<'a>>> {
        let Ok(make) = symptom.make(bundle) else { return Ok(None) };
        let is_settled = |run: &Arc<Finished>| self.rate.is_certain() || shows_a_bug(symptom, run);
        let (run, _) = first_sight(|| (self.build)(&bundle.snapshot, &make, self.reuse), is_settled)?;
        let Some(failure) = Failure::of(&run, symptom, bundle) else { return Ok(None) };
        let question = Question::new(&failure, &run, bundle, symptom);
        let both_run_a_program = question.need == Need::WrongCode && self.question.need == Need::WrongCode;
        let is_same = both_run_a_program || self.failure.signature.is_same(&failure.signature, Across::Machines);
        Ok(is_same.then(|| Trial {
            bundle,
            failure,
            question,
            limit: ProgramLimit::default(),
            answers: RefCell::default(),
            ..*self
        }))
    }

    pub fn fails_at(&self, step: usize) -> bool {
        self.failure.target.as_ref().is_some_and(|target| self.bundle.build().steps[step].job().target == *target)
    }

    /// How another version of the bundle fails. `None` if it builds, and shows no bug.
    pub fn failure_in(&self, tree: &Snapshot) -> Result<Option<Signature>> {
        let symptom = &self.question.symptom;
        let mut make = symptom.make(self.bundle)?;
        if self.question.need == Need::WrongCode {
            make = self.limit.on(make, self.bundle);
        }
        for _ in 0..self.rate.attempts() {
            let run = (self.build)(tree, &make, self.reuse)?;
            if shows_a_bug(symptom, &run) {
                let found = Failure::of(&run, symptom, self.bundle).map(|found| found.signature);
                return Ok(found.or_else(|| Signature::of(&run.output)).or(Some(Signature::new(Kind::Hang, ""))));
            }
            self.limit.learn_from([&*run]);
        }
        Ok(None)
    }

    pub fn is_mended_in(&self, tree: &Snapshot) -> Result<bool> {
        if let Some(answer) = self.answers.borrow().get(&tree.digest()) {
            return Ok(*answer);
        }
        let is_mended = self.failure_in(tree)?.is_none();
        self.answers.borrow_mut().insert(tree.digest(), is_mended);
        Ok(is_mended)
    }

    /// Builds from scratch, as the user would, and as often as a bug that depends on chance calls for.
    pub fn is_proved_in(&self, tree: &Snapshot) -> Result<bool> {
        let symptom = &self.question.symptom;
        let (mut make, mut later) = (symptom.make(self.bundle)?, Reuse::Cold);
        if self.question.need == Need::WrongCode {
            (make, later) = (repeated(make, Until::Failure), self.reuse);
        }
        for proof in 0..self.proofs {
            let run = (self.build)(tree, &make, if proof == 0 { Reuse::Cold } else { later })?;
            if shows_a_bug(symptom, &run) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
