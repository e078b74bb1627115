//! Workarounds that leave out some of the compiler's work: a pass, a level of optimisation, LTO or debug information.

use anyhow::Result;
use base::shell::words_of;
use bstr::{BString, ByteSlice};
use search::culprits::Answer;
use toolchain::optimiser::{CLANGS_SWITCHES, LIST_GCCS_SWITCHES, gccs_switches, lowers_only_the_level};
use toolchain::stages::Work;
use toolchain::validity::UNOPTIMISED;
use toolchain::{Role, Toolchain};

use super::{Remedy, Search, Trial, Workaround};
use crate::failure::wrong_code::fewest;
use crate::oracle::Reuse;
use crate::platform;
use crate::process::Invocation;
use crate::rewrite::{MakefileEdit, module_unit};
use crate::workspace::{Snapshot, Step};

/// One of the items that mends the bug by itself, found by halving.
pub(super) fn one_that_mends<T>(items: &[T], mends: impl Fn(&[T]) -> Result<bool>) -> Result<Option<&T>> {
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

fn can_go_down_to(level: u8) -> impl Fn(&Step) -> bool {
    move |step| lowers_only_the_level(step.line(), level)
}

impl Trial<'_> {
    fn step(&self, index: usize) -> &Step {
        &self.bundle.build().steps[index]
    }

    /// The sets of commands to give a flag to: those that fail, and then all for which it makes sense.
    fn suspects(&self, takes_it: &dyn Fn(&Step) -> bool) -> Vec<Vec<usize>> {
        let compiles = |step: &Step| !step.line().links() || step.compiles_c().is_some();
        let mut all = Vec::from_iter(0..self.bundle.build().steps.len());
        all.retain(|index| self.step(*index).needed && takes_it(self.step(*index)) && compiles(self.step(*index)));
        let mut sets = vec![all.iter().copied().filter(|step| self.fails_at(*step)).collect(), all];
        sets.retain(|set| !set.is_empty());
        sets.dedup();
        sets
    }

    fn with_flags(&self, steps: &[usize], flags: &str) -> Option<Snapshot> {
        let mut makefile_edit = MakefileEdit::new(self.bundle);
        for step in steps {
            makefile_edit.append(*step, words_of(flags.as_bytes()));
        }
        makefile_edit.finish_word_for_word()?.apply(&self.bundle.snapshot)
    }

    fn is_mended_by(&self, steps: &[usize], flags: &str) -> Result<bool> {
        self.with_flags(steps, flags).map_or(Ok(false), |tree| self.is_mended_in(&tree))
    }

    /// The first set of suspects that the flags mend the bug in.
    fn steps_mended_by(&self, flags: &str, takes_it: &dyn Fn(&Step) -> bool) -> Result<Option<Vec<usize>>> {
        for steps in self.suspects(takes_it) {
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
}

impl Search<'_> {
    /// From the least change to the greatest. A whole file at -O0 loses more than one function does.
    pub(super) fn with_less_work(&self) -> Result<Option<Workaround>> {
        let (probe, optimises) = (self.probe(), |step: &Step| step.does(Work::Optimisation));
        let guilty = probe.steps_mended_by(UNOPTIMISED, &optimises)?;
        let optimiser = guilty.as_ref().and_then(|steps| probe.step(steps[0]).action.toolchain);
        if let Some(toolchain) = optimiser.filter(|_| self.runs_a_program())
            && let Some(found) = self.with_a_shared_function_unoptimised(toolchain)?
        {
            return Ok(Some(found));
        }
        if let Some(steps) = &guilty {
            let switches = probe.switches(probe.step(steps[0]))?;
            if let Some(switch) = one_that_mends(&switches, |some| probe.is_mended_by(steps, &some.join(" ")))?
                && let Some(found) = self.with_flag(switch, &optimises)?
            {
                return Ok(Some(Workaround { remedy: Remedy::PassOff(switch.clone()), ..found }));
            }
        }
        for (flag, work) in [("-fno-lto", Work::LinkTimeOptimisation), ("-g0", Work::DebugInformation)] {
            if let Some(found) = self.with_flag(flag, &|step| step.does(work))? {
                return Ok(Some(found));
            }
        }
        if guilty.is_none() {
            return Ok(None);
        }
        for level in [2, 1] {
            if let Some(found) = self.with_flag(&format!("-O{level}"), &can_go_down_to(level))? {
                return Ok(Some(found));
            }
        }
        if let Some(toolchain) = optimiser
            && let Some(found) = self.with_a_function_unoptimised(toolchain)?
        {
            return Ok(Some(found));
        }
        self.with_flag(UNOPTIMISED, &can_go_down_to(0))
    }

    /// Gives a flag to as few commands as will do.
    fn with_flag(&self, flag: &str, takes_it: &dyn Fn(&Step) -> bool) -> Result<Option<Workaround>> {
        if let Some(result) = &self.result
            && result.steps_mended_by(flag, takes_it)?.is_none()
        {
            return Ok(None);
        }
        let original = &self.original;
        let Some(mut steps) = original.steps_mended_by(flag, takes_it)? else { return Ok(None) };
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
