//! `modshrink determinism`: builds that should agree, and the command at which they stop doing so.

mod compare;
mod finding;
mod keep;
mod origin;
mod tools;
mod variation;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use bstr::{BString, ByteSlice};
use search::culprits::{Answer, Culprits};

use crate::analysis::Bundle;
use crate::failure::failed_target;
use crate::human::{last_lines, note};
use crate::platform;
use crate::process::{CommandRunner, Exit, Interrupted, as_error};
use compare::Comparer;
pub use finding::{Finding, Trigger, Verdict};
pub use keep::KeepsDiffering;
use origin::{Origins, command_of, origins};
use variation::{Built, Factor, Outputs, Variation};

/// What to compare the bundle's own build with.
pub struct Comparisons {
    pub runs: u32,
    pub compilers: Vec<BString>,
    pub flags: Vec<BString>,
    pub dirs: Vec<PathBuf>,
}

/// How often a factor is varied alone before it counts as harmless.
const ROUNDS: u32 = 2;

/// The builds so far, and what they have shown.
struct Comparison<'a> {
    bundle: &'a Bundle,
    runner: &'a CommandRunner,
    home: PathBuf,
    baseline: Built,
    verdict: Verdict,
}

pub fn compare_builds(bundle: &Bundle, comparisons: &Comparisons, runner: &CommandRunner) -> Result<Verdict> {
    crate::failure::make(bundle)?;
    let home = runner.new_folder()?;
    let baseline =
        Variation::default().build(&bundle.snapshot, &home, runner.limits, &runner.cancel).map_err(as_error)?;
    if baseline.outputs.is_empty() {
        bail!(
            "the build makes no files, so there is nothing to compare; mend the Makefile. It printed:{}",
            last_lines(&baseline.printed)
        );
    }
    if let Some((target, _)) = failed_target(&baseline.printed) {
        note(format!("{target} fails to build; comparing the outputs that do"));
    }
    let verdict = Verdict::new(baseline.outputs.len());
    let mut comparison = Comparison { bundle, runner, home, baseline, verdict };
    comparison.vary_surroundings(comparisons.runs)?;
    for compiler in &comparisons.compilers {
        let variation = Variation { compiler: Some(compiler.clone()), ..Variation::default() };
        let outputs = comparison.build(&variation)?;
        comparison.report(&outputs, &variation, |_| true, Trigger::Compiler { compiler: compiler.to_string() });
    }
    comparison.bisect_flags(&comparisons.flags)?;
    for dir in &comparisons.dirs {
        comparison.compare_with(dir)?;
    }
    // A comparison that was cut short may have missed a difference, or its place.
    if runner.cancel.fired() {
        bail!(Interrupted);
    }
    Ok(comparison.verdict)
}

/// An output that only one of the builds has made differs too.
fn differing(bundle: &Bundle, first: &Outputs, second: &Outputs, comparer: Comparer) -> Origins {
    let differs = |name: &&Vec<u8>| match (first.get(*name), second.get(*name)) {
        (Some(one), Some(other)) if comparer.across_toolchains => comparer.compare(one, other).is_some(),
        (one, other) => one != other,
    };
    let names = first.keys().chain(second.keys().filter(|name| !first.contains_key(*name)));
    origins(bundle, names.filter(differs).cloned())
}

impl Comparison<'_> {
    fn build(&mut self, variation: &Variation) -> Result<Outputs> {
        let tree = variation.tree(self.bundle)?;
        let built = variation.build(&tree, &self.home, self.runner.limits, &self.runner.cancel).map_err(as_error)?;
        self.verdict.builds += 1;
        if variation.changes_toolchain()
            && built.exit != Exit::SUCCESS
            && built.outputs.len() < self.baseline.outputs.len()
        {
            bail!(
                "the other compiler or flags do not build the bundle, so there is nothing to compare. The build \
                 printed:{}",
                last_lines(&built.printed)
            );
        }
        let mut outputs = built.outputs;
        // A toolchain that gets further than the baseline has nothing to be compared with there.
        if variation.changes_toolchain() {
            outputs.retain(|name, _| self.baseline.outputs.contains_key(name));
        }
        Ok(outputs)
    }

    fn differing(&self, outputs: &Outputs, variation: &Variation) -> Origins {
        differing(self.bundle, &self.baseline.outputs, outputs, variation.comparer(&self.runner.cancel))
    }

    fn is_explained(&self, output: &[u8]) -> bool {
        self.verdict.findings.iter().any(|finding| finding.path == output)
    }

    fn vary_surroundings(&mut self, runs: u32) -> Result<()> {
        let mut unsteady = Vec::new();
        for round in 0..runs.saturating_sub(1) {
            let variation = Variation::of(&Factor::ALL, round);
            let outputs = self.build(&variation)?;
            let caused = self.differing(&outputs, &variation).caused;
            if !caused.is_empty() {
                unsteady.push((caused, outputs, variation));
            }
        }
        if unsteady.is_empty() {
            return Ok(());
        }
        note("the builds differ; varying one thing at a time");
        // A program that reads the clock itself shows that only in another second.
        std::thread::sleep(Duration::from_secs(1));
        let alone = (0..ROUNDS).flat_map(|round| {
            Factor::ALL.map(|factor| (Variation::of(&[factor], round), Trigger::Surroundings { factor }))
        });
        for (variation, trigger) in [(Variation::default(), Trigger::EveryRun)].into_iter().chain(alone) {
            if unsteady.iter().flat_map(|(caused, ..)| caused).all(|output| self.is_explained(output)) {
                break;
            }
            let outputs = self.build(&variation)?;
            self.report(&outputs, &variation, |_| true, trigger);
        }
        for (caused, outputs, variation) in unsteady {
            self.report(&outputs, &variation, |output| caused.iter().any(|own| own == output), Trigger::Several);
        }
        let order = origins(self.bundle, self.verdict.findings.iter().map(|finding| finding.path.clone()));
        self.verdict.findings.sort_by_key(|finding| {
            order.caused.iter().position(|output| *output == finding.path).unwrap_or(usize::MAX)
        });
        Ok(())
    }

    fn bisect_flags(&mut self, flags: &[BString]) -> Result<()> {
        let with = |chosen: &[usize]| Variation {
            flags: chosen.iter().map(|index| flags[*index].clone()).collect(),
            ..Variation::default()
        };
        let mut answer = |chosen: &Vec<usize>| -> Result<Answer> {
            let outputs = self.build(&with(chosen))?;
            let caused = self.differing(&outputs, &with(chosen)).caused;
            Ok(if caused.iter().all(|output| self.is_explained(output)) { Answer::Passes } else { Answer::Fails })
        };
        // Each round finds flags that make a difference together, and leaves the rest for the next.
        let mut rest: Vec<_> = (0..flags.len()).collect();
        let mut groups = Vec::new();
        while !rest.is_empty() && answer(&rest)? == Answer::Fails {
            let mut culprits = Culprits::new(rest.clone(), 1, |sets: &[Vec<usize>]| {
                sets.iter().map(&mut answer).collect::<Result<_>>()
            });
            culprits.minimise()?;
            rest.retain(|flag| !culprits.best.contains(flag));
            groups.push(with(&culprits.best));
        }
        let unsteady: Vec<_> = self.verdict.findings.iter().map(|finding| finding.path.clone()).collect();
        for variation in groups {
            let outputs = self.build(&variation)?;
            let flags = variation.flags.iter().map(BString::to_string).collect();
            self.report(
                &outputs,
                &variation,
                |output| !unsteady.iter().any(|known| known == output),
                Trigger::Flags { flags },
            );
        }
        Ok(())
    }

    fn compare_with(&mut self, dir: &Path) -> Result<()> {
        let read = |name: &Vec<u8>| Some((name.clone(), std::fs::read(dir.join(platform::path(name))).ok()?));
        let found: Outputs = self.baseline.outputs.keys().filter_map(read).collect();
        match self.baseline.outputs.keys().find(|name| !found.contains_key(*name)) {
            Some(name) if found.is_empty() => bail!(
                "{} holds none of the outputs, such as {}; name a copy of the bundle in which make has run",
                dir.display(),
                name.as_bstr()
            ),
            Some(name) => note(format!(
                "{} lacks some outputs, such as {}; those are not compared",
                dir.display(),
                name.as_bstr()
            )),
            None => {}
        }
        let outputs = self.baseline.outputs.clone().into_iter().chain(found).collect();
        self.report(&outputs, &Variation::default(), |_| true, Trigger::Dir { dir: dir.display().to_string() });
        Ok(())
    }

    /// An output that varies on its own says nothing about another compiler or folder, so it is named once.
    fn report(&mut self, outputs: &Outputs, variation: &Variation, wanted: impl Fn(&[u8]) -> bool, trigger: Trigger) {
        let Origins { caused, inherited } = self.differing(outputs, variation);
        let varies = |output: &[u8], findings: &[Finding]| {
            findings.iter().any(|known| known.path == output && known.trigger.is_of_the_surroundings())
        };
        for path in caused.into_iter().filter(|output| wanted(output)) {
            if !varies(&path, &self.verdict.findings) {
                let [first, second] =
                    [&self.baseline.outputs, outputs].map(|build| build.get(&path).map_or(&[][..], Vec::as_slice));
                self.verdict.findings.push(Finding {
                    output: path.to_str_lossy().into(),
                    command: command_of(self.bundle, &path),
                    trigger: trigger.clone(),
                    difference: variation.comparer(&self.runner.cancel).compare(first, second).unwrap_or_default(),
                    variation: variation.clone(),
                    path,
                });
            }
        }
        self.verdict.inherited.extend(inherited.iter().map(|output| output.to_str_lossy().into()));
        self.verdict.deterministic = self.verdict.findings.is_empty();
    }
}
