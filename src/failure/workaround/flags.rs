//! Workarounds that leave out some of the compiler's work: a pass, a level of optimisation, LTO or debug information.

use anyhow::Result;
use base::shell::words_of;
use bstr::{BString, ByteSlice};
use search::culprits::Answer;
use toolchain::optimiser::{CLANGS_SWITCHES, LIST_GCCS_SWITCHES, gccs_switches};
use toolchain::stages::Work;
use toolchain::validity::UNOPTIMISED;
use toolchain::{Role, Toolchain};

use super::{Remedy, Search, Trial, Workaround};
use crate::analysis::{Class, Declaration};
use crate::edit::Edit;
use crate::failure::wrong_code::{Function, fewest};
use crate::oracle::Reuse;
use crate::platform;
use crate::process::Invocation;
use crate::rewrite::{MakefileEdit, module_unit};
use crate::workspace::{Snapshot, Step};

/// One of the items that mends the bug by itself, found by halving.
fn one_that_mends<T>(items: &[T], mends: impl Fn(&[T]) -> Result<bool>) -> Result<Option<&T>> {
    if items.is_empty() || !mends(items)? {
        return Ok(None);
    }
    let (mut rest, mut has_mended) = (items, true);
    while rest.len() > 1 {
        let (first, second) = rest.split_at(rest.len() / 2);
        has_mended = mends(first)?;
        rest = if has_mended { first } else { second };
    }
    Ok((has_mended || mends(rest)?).then_some(&rest[0]))
}

impl Trial<'_> {
    fn step(&self, index: usize) -> &Step {
        &self.bundle.build().steps[index]
    }

    /// The compilations that do this work.
    fn steps_with(&self, work: Work) -> Vec<usize> {
        let has_work = |step: &Step| step.line().args.iter().any(|arg| Work::of(arg) == Some(work));
        let compiles = |step: &Step| !step.line().links() || step.compiles_c().is_some();
        let steps = self.bundle.build().steps.iter().enumerate();
        steps.filter(|(_, step)| step.needed && has_work(step) && compiles(step)).map(|(index, _)| index).collect()
    }

    /// The sets of those to give a flag to: the ones that fail, and then all.
    fn suspects(&self, work: Work) -> Vec<Vec<usize>> {
        let all = self.steps_with(work);
        let fails = |step: &usize| self.failure.target.as_ref().is_some_and(|it| self.step(*step).job().target == *it);
        let mut sets = vec![all.iter().copied().filter(fails).collect(), all];
        sets.retain(|set| !set.is_empty());
        sets.dedup();
        sets
    }

    fn with_flags(&self, steps: &[usize], flags: &str) -> Option<Snapshot> {
        let mut makefile_edit = MakefileEdit::new(self.bundle);
        for step in steps {
            makefile_edit.append(*step, words_of(flags.as_bytes()));
        }
        makefile_edit.spliced().or_else(|| makefile_edit.rewritten_word_for_word())?.apply(&self.bundle.snapshot)
    }

    fn is_mended_by(&self, steps: &[usize], flags: &str) -> Result<bool> {
        self.with_flags(steps, flags).map_or(Ok(false), |tree| self.is_mended_in(&tree))
    }

    /// The first set of suspects that the flags mend the bug in.
    fn steps_mended_by(&self, work: Work, flags: &str) -> Result<Option<Vec<usize>>> {
        for steps in self.suspects(work) {
            if self.is_mended_by(&steps, flags)? {
                return Ok(Some(steps));
            }
        }
        Ok(None)
    }

    fn switches(&self, step: &Step) -> Result<Vec<String>> {
        if step.action.toolchain == Some(Toolchain::Clang) {
            return Ok(CLANGS_SWITCHES.map(String::from).into());
        }
        let listing = |level: &str| {
            let words = [level].into_iter().chain(LIST_GCCS_SWITCHES).map(AsRef::as_ref);
            let gcc = Invocation::new([platform::os(step.program())].into_iter().chain(words));
            let gcc = Invocation { dir: step.dir.to_vec(), env: crate::failure::cheap_crashes(), ..gcc };
            anyhow::Ok((self.build)(&self.bundle.snapshot, &gcc, Reuse::Unwatched)?.output.to_str_lossy().into_owned())
        };
        Ok(gccs_switches(&listing("-O3")?, &listing(UNOPTIMISED)?))
    }

    fn with_unoptimised(&self, functions: &[Declaration], toolchain: Toolchain) -> Option<Snapshot> {
        let mut edit = Edit::default();
        for function in functions {
            function.leave_unoptimised(toolchain, &mut edit);
        }
        edit.apply(&self.bundle.snapshot)
    }
}

impl<'a> Search<'a> {
    /// From the least change to the greatest. A whole file at -O0 loses more than one function does.
    pub(super) fn with_less_work(&self) -> Result<Option<Workaround>> {
        let probe = self.probe();
        let guilty = probe.steps_mended_by(Work::Optimisation, UNOPTIMISED)?;
        let mut flags = Vec::new();
        if let Some(steps) = &guilty {
            let switches = probe.switches(probe.step(steps[0]))?;
            let switch = one_that_mends(&switches, |some| probe.is_mended_by(steps, &some.join(" ")))?;
            flags.extend(switch.map(|switch| (Work::Optimisation, switch.clone())));
        }
        flags.push((Work::LinkTimeOptimisation, "-fno-lto".into()));
        flags.push((Work::DebugInformation, "-g0".into()));
        if guilty.is_some() {
            flags.extend(self.lower_levels().into_iter().map(|level| (Work::Optimisation, level.into())));
        }
        for (work, flag) in flags {
            if let Some(found) = self.with_flag(work, &flag)? {
                return Ok(Some(found));
            }
        }
        let Some(steps) = guilty else { return Ok(None) };
        if let Some(toolchain) = probe.step(steps[0]).action.toolchain
            && let Some(found) = self.with_a_function_unoptimised(toolchain)?
        {
            return Ok(Some(found));
        }
        self.with_flag(Work::Optimisation, UNOPTIMISED)
    }

    fn lower_levels(&self) -> Vec<&'static str> {
        let steps = &self.original.bundle.build().steps;
        let has_any = |levels: &[&str]| steps.iter().any(|step| levels.iter().any(|level| step.has_flag(level)));
        if has_any(&["-O3", "-Ofast"]) {
            vec!["-O2", "-O1"]
        } else if has_any(&["-O2", "-Os", "-Oz"]) {
            vec!["-O1"]
        } else {
            Vec::new()
        }
    }

    /// Gives a flag to as few commands as will do.
    fn with_flag(&self, work: Work, flag: &str) -> Result<Option<Workaround>> {
        if let Some(result) = &self.result
            && result.steps_mended_by(work, flag)?.is_none()
        {
            return Ok(None);
        }
        let original = &self.original;
        let Some(mut steps) = original.steps_mended_by(work, flag)? else { return Ok(None) };
        if steps.len() > 1 {
            let steps_at = |places: &[usize]| Vec::from_iter(places.iter().map(|place| steps[*place]));
            // The search keeps what a property needs, and calls that property failing.
            let ask = |places: &[usize]| {
                let mends = !places.is_empty() && original.is_mended_by(&steps_at(places), flag)?;
                Ok(if mends { Answer::Fails } else { Answer::Passes })
            };
            steps = steps_at(&fewest(steps.len(), ask)?);
        }
        let Some(tree) = original.with_flags(&steps, flag) else { return Ok(None) };
        if !original.is_proved_in(&tree)? {
            return Ok(None);
        }
        let sources = Vec::from_iter(steps.iter().map(|step| self.source_of(original.step(*step)).to_string()));
        let commands = if steps.len() == 1 { "command that compiles" } else { "commands that compile" };
        let advice = format!("add {flag} at the end of the {commands} {}", sources.join(", "));
        Ok(Some(Workaround { remedy: Remedy::Flag(flag.into()), advice, tree }))
    }

    fn source_of(&self, step: &Step) -> BString {
        let bundle = self.original.bundle;
        let source = |input: Vec<u8>| module_unit(bundle, &input).or_else(|| Some(bundle.file(bundle.find(&input)?)));
        let names = Vec::from_iter(step.paths(Role::Input).filter_map(source).map(|file| self.name_of(file)));
        if names.is_empty() { step.job().target.clone() } else { bstr::join(" and ", names).into() }
    }

    fn with_a_function_unoptimised(&self, toolchain: Toolchain) -> Result<Option<Workaround>> {
        let is_the_users = self.is_the_users();
        let is_defined = |it: &Function| Function::all_in(it.file).any(|other| other.is(it));
        // Each pair has a function of the bundle that is searched, and that function in the original.
        let (trial, pairs): (_, Vec<(Function<'a>, Function<'a>)>) = match &self.origins {
            Some(origins) => {
                let pairs = origins.iter().map(|origin| (origin.kept, origin.original));
                let may_do = |(kept, original): &_| is_defined(kept) && is_defined(original);
                (self.probe(), pairs.filter(may_do).filter(|(_, original)| is_the_users(original.file)).collect())
            }
            None => {
                let files = self.original.bundle.files_of(Class::Cpp).filter(|file| is_the_users(file));
                (&self.original, files.flat_map(Function::all_in).map(|function| (function, function)).collect())
            }
        };
        let mends = |some: &[(Function, Function)]| {
            let functions = Vec::from_iter(some.iter().map(|(searched, _)| *searched));
            trial.with_unoptimised(&functions, toolchain).map_or(Ok(false), |tree| trial.is_mended_in(&tree))
        };
        let Some((_, function)) = one_that_mends(&pairs, mends)? else { return Ok(None) };
        let Some(tree) = self.original.with_unoptimised(&[*function], toolchain) else { return Ok(None) };
        let advice =
            format!("leave {} unoptimised, at {}:{}", function.name(), self.name_of(function.file), function.line());
        Ok(self.original.is_proved_in(&tree)?.then_some(Workaround {
            remedy: Remedy::UnoptimisedFunction,
            advice,
            tree,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_finds_an_item_that_mends_alone_and_no_half_of_a_pair() {
        let items = Vec::from_iter(0..13);
        for wanted in 0..13 {
            assert_eq!(one_that_mends(&items, |some| Ok(some.contains(&wanted))).unwrap(), Some(&wanted));
        }
        assert_eq!(one_that_mends(&items, |some| Ok(some.contains(&2) && some.contains(&9))).unwrap(), None);
    }
}
