//! The first test: whether the input is interesting, how reliably, and how much help the test can bear.

use std::time::Duration;

use anyhow::{Result, bail};
use bstr::BString;
use rustc_hash::FxHashSet;

use super::config::Config;
use super::not_interesting::not_interesting;
use crate::analysis::Bundle;
use crate::oracle::{Job, NoAnswer, Report, Reuse, Ticket, Verdict};
use crate::platform;
use crate::process::flaky::Patience;
use crate::process::{Origin, OutOfTime};
use crate::runner::TestRunner;
use crate::runner::reliability::Reliability;
use crate::technique::Technique;
use crate::workspace::{Entry, Snapshot, TreePath};

/// With so many bytes of headers outside the bundle, those are what a test spends its time on.
const MANY_HOST_BYTES: u64 = 1_000_000;

/// A test whose whole build takes less is repeated at once. A slower one that is flaky shows that at the first confirmation.
const QUICK_TEST: Duration = Duration::from_millis(700);
/// So many runs tell a steady test from chance.
const FEW_RUNS: u32 = 4;
/// A test that has failed once needs more passes to count as steady.
const RUNS_AFTER_A_MISS: Patience = Patience::runs(8);

/// Runs the test with the cache. If it fails, finds out whether the input, the cache or chance is to blame.
pub fn first_test(
    config: &Config,
    runner: &mut TestRunner,
    bundle: &Bundle,
    reuse: &mut Reuse,
) -> Result<(Report, Reliability)> {
    let test = &config.criterion.test;
    let tree = &bundle.snapshot;
    let ticket = runner.submit_own(runner.job(tree, test, *reuse));
    let checks_empty = !config.allow_empty && config.criterion.built_in.is_none();
    let probe = if checks_empty { Some(runner.submit_own(probe_job(config, runner, bundle))) } else { None };
    let first = runner.collect(ticket, Duration::MAX)?;
    if let Verdict::Fault(cause) = &first.verdict {
        bail!("{cause}");
    }
    runner.refuse_denial(&first)?;
    let passed = first.verdict == Verdict::Interesting;
    let elapsed = first.elapsed;
    if passed {
        runner.test_time = Some(elapsed.max(runner.slowest));
        runner.alarm.deadline = config.resources.deadline;
    }
    let checked = check_probe(config, runner, bundle, probe, &first).and_then(|()| {
        if !passed || elapsed.max(runner.slowest) >= QUICK_TEST {
            return Ok(passed);
        }
        // The built-in test has seen the bug while it learned it, and once more for any frames.
        let learned = config.criterion.built_in.as_ref().and_then(|test| test.expectation.get());
        let runs = FEW_RUNS - learned.map_or(0, |it| if it.failure.signature.frames.is_empty() { 1 } else { 2 });
        runner.always_passes(&runner.job(tree, test, *reuse), Patience::runs(runs))
    });
    match checked {
        Ok(false) => {}
        Ok(true) => return Ok((first, Reliability::default())),
        // The run will end at once, with an input that is known to pass.
        Err(error) if passed && error.is::<OutOfTime>() => return Ok((first, Reliability::default())),
        Err(error) => return Err(error),
    }
    let cold = runner.job(tree, test, Reuse::Cold);
    let plain = if matches!(first.verdict, Verdict::CannotTell(_)) { first } else { runner.run(cold.clone())? };
    let steady = plain.verdict == Verdict::Interesting && runner.always_passes(&cold, RUNS_AFTER_A_MISS)?;
    let mut reliability = Reliability::default();
    if !steady {
        let studied = if plain.verdict.is_boring() || plain.verdict == Verdict::Interesting {
            Reliability::study(runner, &cold, Patience::RATE.time)?
        } else {
            None
        };
        let Some(studied) = studied else {
            let farm = super::farm_check::explain(runner, bundle)?;
            bail!("{farm}{}", not_interesting(config, &plain));
        };
        reliability = studied;
    }
    Ok((pass_with_most_reuse(config, runner, tree, reliability, reuse)?, reliability))
}

/// Lowers `reuse` until an input that passes in a new folder also passes in a worker's.
fn pass_with_most_reuse(
    config: &Config,
    runner: &mut TestRunner,
    tree: &Snapshot,
    reliability: Reliability,
    reuse: &mut Reuse,
) -> Result<Report> {
    let most_first = [Reuse::Shared, Reuse::PerWorker, Reuse::Watched, Reuse::Unwatched];
    for fallback in most_first.into_iter().skip_while(|fallback| fallback != reuse) {
        let mut job = reliability.for_confirmation(runner.job(tree, &config.criterion.test, fallback));
        job.successes = 1;
        let report = runner.run(job)?;
        if report.verdict == Verdict::Interesting {
            if fallback == Reuse::Unwatched
                || (fallback == Reuse::Watched && config.techniques.has(Technique::BuildCache))
            {
                runner.progress.note("the test fails when the build cache stands in for its compiler, so every test builds everything, which is slower");
            }
            *reuse = fallback;
            return Ok(report);
        }
    }
    bail!(
        "the test passes in a new folder and fails in a used one; it must not depend on the folder's name or on the times of files"
    )
}

fn probe_job(config: &Config, runner: &TestRunner, bundle: &Bundle) -> Job {
    let mut job = runner.job(&emptied(bundle), &config.criterion.test, Reuse::Cold);
    job.limits.origin = Origin::Candidate;
    job
}

/// Waits for the test on empty input, but no longer than for any other candidate.
fn check_probe(
    config: &Config,
    runner: &mut TestRunner,
    bundle: &Bundle,
    probe: Option<Ticket>,
    first: &Report,
) -> Result<()> {
    let Some(probe) = probe else { return Ok(()) };
    let limit = runner.timeout_for(first.elapsed);
    let mut verdict = runner.collect(probe, limit)?.verdict;
    // It may have come to a log before the first test did.
    if matches!(verdict, Verdict::CannotTell(NoAnswer::Denied(_))) {
        let again = runner.submit_own(probe_job(config, runner, bundle));
        verdict = runner.collect(again, limit)?.verdict;
    }
    match verdict {
        Verdict::Interesting => {
            check_surroundings(config, first, Reuse::Cold, bundle, runner)?;
            bail!(
                "the test also passes when all input files are empty, so reducing would leave nothing. Does it read the input by an \
                 absolute path? It must use the copy in its working folder. If this is intended, pass --allow-empty"
            );
        }
        Verdict::CannotTell(_) => {
            runner.progress.note("the test gives no answer on empty input, which counts as failing")
        }
        Verdict::Boring(_) | Verdict::Fault(_) => {}
    }
    Ok(())
}

pub fn check_surroundings(
    config: &Config,
    first: &Report,
    reuse: Reuse,
    bundle: &Bundle,
    runner: &mut TestRunner,
) -> Result<()> {
    let outside: FxHashSet<&BString> = first.outside_reads().collect();
    if let Some(original) =
        outside.into_iter().filter(|name| config.layout.in_tree(platform::path(name)).is_some()).min()
    {
        bail!(
            "the build reads {original} by its absolute path, so it would not see the reduced copy; make the paths in the Makefile and the test relative"
        );
    }
    let from_the_host = first.outside_reads().filter(|name| !toolchain::is_own_header(name)).collect::<FxHashSet<_>>();
    let bytes: u64 =
        from_the_host.iter().filter_map(|name| platform::path(name).metadata().ok()).map(|file| file.len()).sum();
    if bytes >= MANY_HOST_BYTES && bundle.build().makefile_path.is_some() {
        runner.progress.note(format!(
            "the build reads {} of this machine's headers, which cannot be reduced; `modshrink import -o NEW -C DIR -- make -B` copies them in",
            crate::human::human_bytes(bytes)
        ));
    }
    let goes_uncached = matches!(reuse, Reuse::Shared | Reuse::PerWorker)
        && bundle.build().module_count() > 0
        && first.compilations().next().is_none();
    if goes_uncached && config.resources.farm.is_none() {
        runner.progress.note("the test runs its compiler by a full path and past our make shell, so the build cache cannot apply and tests are slower; call the compiler by name, or drop SHELL= from make's arguments");
    }
    Ok(())
}

/// A tree with all files emptied. Protected ones are no exception, as the bug may lie wholly in them. But if the test calls
/// scripts of the input, they stay whole, as one may set what the other deletes.
fn emptied(bundle: &Bundle) -> Snapshot {
    let tree = &bundle.snapshot;
    let scripts = &bundle.context.protection.scripts;
    let keeps_scripts = !scripts.called_by_test.is_empty();
    let blank = |(path, entry): (&TreePath, &Entry)| {
        let stays = entry.text().is_none() || (keeps_scripts && scripts.all.contains(path));
        (path.clone(), if stays { entry.clone() } else { entry.with_text(Vec::new()) })
    };
    Snapshot::new(tree.roots().to_vec(), tree.entries().map(blank))
}
