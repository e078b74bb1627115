//! Builds in which some commands are those of the failing build, and all others those of a good one.

use std::sync::Arc;

use anyhow::Result;
use bstr::BString;
use search::culprits::{Answer, Culprits};
use toolchain::stages::Work;
use toolchain::{Role, Toolchain, validity};

use super::ProgramLimit;
use super::values::printed_in;
use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::failure::diagnosis::{Until, repeated};
use crate::failure::replace_compiler::driver_like;
use crate::failure::{Builder, Control, Question, Signature};
use crate::oracle::Finished;
use crate::process::{Exit, Invocation};
use crate::rewrite::MakefileEdit;
use crate::workspace::{Snapshot, Step};

pub(super) struct Mixer<'a> {
    pub bundle: &'a Bundle,
    pub question: &'a Question,
    pub builder: &'a mut dyn Builder,
    /// What a good command runs. Without one, it is the same command without `-O`.
    good_compiler: Option<&'a BString>,
    /// The steps that a good build changes.
    suspects: Vec<usize>,
    /// Those of them that have to stay as they are for the program to fail.
    pub bad: Vec<usize>,
    limit: ProgramLimit,
}

/// What one build changes beyond the mix.
#[derive(Default)]
pub(super) struct Change {
    pub code: Edit,
    /// Words for the end of some steps' commands.
    pub flags: Vec<(usize, Vec<BString>)>,
}

/// The fewest of so many items with which the program fails, given that it does with all and does not with none.
pub(in crate::failure) fn fewest(count: usize, mut ask: impl FnMut(&[usize]) -> Result<Answer>) -> Result<Vec<usize>> {
    let ask = |sets: &[Vec<usize>]| sets.iter().map(|set| ask(set)).collect::<Result<Vec<_>>>();
    let mut culprits = Culprits::new((0..count).collect(), 1, ask);
    // Two binary searches would take more builds than it does to ask for each item.
    if count <= 2 * (count.max(1).ilog2() as usize + 2) {
        culprits.drop_what_can_go()?;
    } else {
        culprits.minimise()?;
    }
    Ok(culprits.best)
}

impl<'a> Mixer<'a> {
    /// `None` if no good build is known, or if the program ends by chance.
    pub fn with_the_objects_found(
        bundle: &'a Bundle,
        question: &'a Question,
        builder: &'a mut dyn Builder,
    ) -> Result<Option<Mixer<'a>>> {
        let limit = ProgramLimit::default();
        let mut mixer =
            Mixer { bundle, question, builder, good_compiler: None, suspects: Vec::new(), bad: Vec::new(), limit };
        if !mixer.find_a_good_build()? {
            return Ok(None);
        }
        let suspects = mixer.suspects.clone();
        let steps_at = |places: &[usize]| Vec::from_iter(places.iter().map(|place| suspects[*place]));
        let places = fewest(suspects.len(), |places| mixer.ask_with(&steps_at(places), Change::default()))?;
        mixer.bad = steps_at(&places);
        let Some(tree) = mixer.tree(&mixer.bad, Change::default()) else { return Ok(None) };
        let always_fails = mixer.builder.run(&tree, &repeated(mixer.make()?, Until::Success))?.exit != Exit::SUCCESS;
        Ok(always_fails.then_some(mixer))
    }

    fn find_a_good_build(&mut self) -> Result<bool> {
        // No compiler reads the modules of another.
        let named = self.question.good_compiler.as_ref().and_then(Control::compiler);
        let other = named.filter(|_| self.bundle.module_count() == 0);
        for good_compiler in [None].into_iter().chain(other.map(Some)) {
            let steps = &self.bundle.build().steps;
            let is_suspect = |step: &Step| {
                let compiles = step.line().values(Role::Input).any(|input| toolchain::is_source(input));
                step.needed && compiles && (good_compiler.is_some() || step.does(Work::Optimisation))
            };
            self.good_compiler = good_compiler;
            self.suspects = (0..steps.len()).filter(|step| is_suspect(&steps[*step])).collect();
            let Some(tree) = self.tree(&[], Change::default()).filter(|_| !self.suspects.is_empty()) else { continue };
            let build = self.builder.run(&tree, &repeated(self.make()?, Until::Failure))?;
            if build.exit == Exit::SUCCESS {
                self.limit.learn_from([&*build]);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The same mix of a bundle with other code.
    pub fn of<'b>(&'b mut self, bundle: &'b Bundle) -> Mixer<'b> {
        let (suspects, bad, limit) = (self.suspects.clone(), self.bad.clone(), self.limit.clone());
        Mixer {
            bundle,
            question: self.question,
            builder: self.builder,
            good_compiler: self.good_compiler,
            suspects,
            bad,
            limit,
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = &'a Step> {
        let bundle = self.bundle;
        self.bad.iter().map(move |step| &bundle.build().steps[*step])
    }

    /// That of the bad steps, if they all optimise.
    pub fn optimiser(&self) -> Option<Toolchain> {
        let mut toolchains = self.steps().map(|step| step.action.toolchain.filter(|_| step.does(Work::Optimisation)));
        let first = toolchains.next()?;
        if toolchains.all(|other| other == first) { first } else { None }
    }

    /// The same words for each bad step.
    pub fn flags_for_all(&self, words: &[BString]) -> Vec<(usize, Vec<BString>)> {
        self.bad.iter().map(|step| (*step, words.to_vec())).collect()
    }

    fn make(&self) -> Result<Invocation> {
        Ok(self.limit.on(self.question.symptom.make(self.bundle)?, self.bundle))
    }

    fn tree(&self, bad: &[usize], Change { mut code, flags }: Change) -> Option<Snapshot> {
        let mut makefile_edit = MakefileEdit::new(self.bundle);
        for index in self.suspects.iter().copied().filter(|step| !bad.contains(step)) {
            let step = &self.bundle.build().steps[index];
            if let Some(compiler) = self.good_compiler {
                makefile_edit.replace_program(index, driver_like(step.program(), compiler));
                continue;
            }
            for (place, arg) in step.line().args.iter().enumerate() {
                if Work::of(arg) == Some(Work::Optimisation) {
                    makefile_edit.drop_arg(index, place);
                }
            }
        }
        for (step, words) in flags {
            makefile_edit.append(step, words);
        }
        code.extend(makefile_edit.finish_word_for_word()?);
        code.apply(&self.bundle.snapshot)
    }

    /// Builds and runs a mix. `None` if its Makefile cannot be written.
    pub fn run(&mut self, bad: &[usize], change: Change) -> Result<Option<Arc<Finished>>> {
        let make = self.make()?;
        self.tree(bad, change).map(|tree| self.builder.run(&tree, &make)).transpose()
    }

    /// The lines that the recorder prints in a mix, and whether the build or the program has failed. The output is not
    /// compared, as it has more than the input's.
    pub fn record(&mut self, bad: &[usize], code: Edit) -> Result<(Vec<Vec<String>>, bool)> {
        let (bundle, reach) = (self.bundle, self.bundle.reach());
        let changed = Vec::from_iter(code.patches.iter().filter_map(|(path, _)| bundle.id_of(path)));
        let reads_it = |step: &usize| reach.compiled_by(*step).iter().any(|file| changed.contains(file));
        let flags = (0..reach.roots.len()).filter(reads_it).map(|step| (step, vec![validity::NO_WARNINGS.into()]));
        let Some(tree) = self.tree(bad, Change { code, flags: flags.collect() }) else { return Ok((Vec::new(), true)) };
        let build = self.builder.run(&tree, &self.limit.relaxed().on(crate::failure::make(bundle)?, bundle))?;
        Ok((printed_in(&build.output), build.exit != Exit::SUCCESS))
    }

    fn ask_with(&mut self, bad: &[usize], change: Change) -> Result<Answer> {
        Ok(self.run(bad, change)?.map_or(Answer::CannotTell, |build| answer(&build)))
    }

    /// Whether the program still fails when only the bad steps stay as they are, apart from this change.
    pub fn ask(&mut self, change: Change) -> Result<Answer> {
        self.ask_with(&self.bad.clone(), change)
    }
}

/// Wrong code may fail in another way when it is optimised differently, so any failure of the program counts.
pub(super) fn answer(build: &Finished) -> Answer {
    let has_built = build.compilations.iter().all(|command| command.exit == Exit::SUCCESS);
    match build.exit {
        Exit::SUCCESS => Answer::Passes,
        _ if has_built && Signature::is_of_a_program(&build.output) => Answer::Fails,
        _ => Answer::CannotTell,
    }
}
