//! From the command line to a search that can begin: the inputs, the first test, and the saved state.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::background::Background;
use super::coordinator::{Coordinator, Start};
use super::learn::learn;
use super::publisher::{Publisher, SAVED_RUN, SavedRun, Task};
use super::reliability::{Rate, Reliability};
use super::{Config, Lab, emptied};
use crate::analysis::diagnostics::errors_of;
use crate::analysis::{Bundle, Class, Context, Protection};
use crate::failure::Expectation;
use crate::oracle::{Exit, Report, Reuse, Verdict};
use crate::passes::tools::stale_outputs;
use crate::platform::{self, Stamp};
use crate::progress::{Event, Progress, last_lines};
use crate::search::Memory;
use crate::store::{Store, state_folder};
use crate::workspace::{Build, Digest, RecordedCommand, Snapshot, digest, disk};

/// The record of what the built-in test holds on to.
const EXPECTATION: &str = "signature";
/// How long a failing first test is repeated, in case the bug is flaky.
const PATIENCE: Duration = Duration::from_secs(6);

pub fn start<'a>(config: &'a Config, progress: &'a mut Progress) -> Result<Coordinator<'a>> {
    let layout = &config.layout;
    let is_new = !state_folder(layout.anchor()).exists();
    if let Some(output) = layout.output.as_ref().filter(|output| is_new && !disk::is_missing_or_empty(output)) {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let mut store = Store::open(layout.anchor(), layout.results.clone())?;
    match begin(config, &mut store, progress) {
        Ok(start) => {
            let publisher = Publisher::new(store, start.lab.outbox.clone());
            publisher.order(Task::KeepOriginal {
                original: start.loaded.clone(),
                backup: layout.output.is_none() && !config.tidy,
            });
            layout.output.is_some().then(|| publisher.order(Task::Publish(start.loaded.clone())));
            Ok(Coordinator::new(config, start, publisher))
        }
        Err(error) => {
            is_new.then(|| store.discard()).transpose()?;
            Err(error)
        }
    }
}

fn begin<'a>(config: &Config, store: &mut Store, progress: &'a mut Progress) -> Result<Start<'a>> {
    let (layout, test) = (&config.layout, &config.criterion.test);
    let mut saved: Option<SavedRun> = store.read(SAVED_RUN)?;
    let expected: Option<(Digest, Expectation)> = store.read(EXPECTATION)?;
    store.notes.drain(..).for_each(|note| progress.note(note));
    let mut loaded = disk::load(&layout.inputs)?;
    let origin = loaded.digest();
    if layout.output.is_some()
        && saved.as_ref().is_some_and(|saved| saved.origin == origin && saved.test == config.criterion.fingerprint)
    {
        loaded = store.load_published().unwrap_or(loaded);
    } else if let (Some(_), Ok(earlier)) = (&layout.output, store.load_published()) {
        (earlier.len() > 0).then(|| store.history.add(&earlier)).transpose()?;
    }
    let script = config.criterion.file.as_ref().and_then(|file| layout.in_tree(file));
    let protection = Protection::new(&loaded, config.keep.clone(), script.into_iter().map(Into::into).collect());
    let mut context =
        Context { protection, awaits_preprocessor: config.preprocessor, not_c: config.not_c, ..Context::default() };
    let bundle = without_stale_outputs(Bundle::new(loaded.clone(), Arc::new(context.clone())), progress);
    progress.tell(Event::Started(&bundle));

    let mut lab = Lab::new(&config.resources, bundle.build().makefile.shell.clone(), progress)?;
    let mut reuse = if config.build_cache { Reuse::Shared } else { Reuse::Watched };
    let mut background = Background::new(config);
    if config.resources.workers > 1 {
        background.preprocess(config, &lab, &bundle);
        let warm = bundle.clone();
        rayon::spawn(move || {
            warm.files().par_iter().filter(|file| file.class == Class::Cpp).for_each(|file| _ = file.blob.scan())
        });
    }
    if let Some(built_in) = &config.criterion.built_in {
        let old = expected.filter(|(options, _)| *options == config.criterion.fingerprint).map(|(_, old)| old);
        let new = learn(built_in, old.clone(), &bundle, reuse, &mut lab)?;
        saved = saved.filter(|_| old.as_ref() == Some(&new));
        store.write(EXPECTATION, &(config.criterion.fingerprint, &new))?;
        built_in.expectation.get_or_init(|| new);
    }
    let (first, reliability) = first_test(config, &mut lab, &bundle, &mut reuse)?;
    lab.test_time = Some((first.elapsed / first.attempts).max(lab.slowest));
    check_surroundings(config, &first, reuse, &bundle, &mut lab)?;
    if !config.allow_empty
        && config.criterion.built_in.is_none()
        && lab.run(reliability.for_search(lab.job(&emptied(&bundle.snapshot), test, Reuse::Cold)))?.verdict
            == Verdict::Interesting
    {
        bail!(
            "the test also passes when all input files are empty, so reducing would leave nothing. Does it read the input by an \
             absolute path? It must use the copy in its working folder. If this is intended, pass --allow-empty"
        );
    }

    let until_failure =
        first.compilations().position(|command| command.exit != Exit::SUCCESS).map_or(usize::MAX, |failed| failed + 1);
    let compiles = |command: &&crate::oracle::Compilation| {
        makefile::compiler::parse(&command.words).is_some_and(|line| line.has(makefile::Role::Input))
    };
    context.recorded = first
        .compilations()
        .take(until_failure)
        .filter(compiles)
        .map(|command| RecordedCommand { dir: command.dir.clone(), words: command.words.clone() })
        .collect();
    context.recorded_makefile = Build::find_makefile(&bundle.snapshot)
        .and_then(|path| bundle.snapshot.get(path))
        .map(|entry| entry.blob.digest);
    context.expected_errors = errors_of(&first).iter().map(|error| error.identity()).collect();
    let compilers = compilers_of(&first);
    let memory = saved.map(|saved| carry_on(config, saved, compilers, &loaded, lab.progress)).unwrap_or_default();
    let outside = first.outside_reads().cloned().collect();
    let had_steps = !bundle.build().steps.is_empty();
    let bundle = Arc::new(bundle.with_context(Arc::new(context)));
    let _ = bundle.report.set(Arc::new(first));
    if !had_steps {
        background.forget();
    }
    Ok(Start { lab, loaded, bundle, background, reuse, reliability, memory, outside, compilers, origin })
}

/// A file that a rule makes would pass for up to date, and stand in for the build.
fn without_stale_outputs(bundle: Bundle, progress: &mut Progress) -> Arc<Bundle> {
    let (build, edit) = (bundle.build(), stale_outputs(&bundle));
    let loaded = build.steps.iter().filter(|step| step.needed).flat_map(|step| step.paths(makefile::Role::ModuleFile));
    if let Some(orphan) = loaded.filter(|file| build.makefile.exact && build.producer(file).is_none()).min() {
        progress.note(format!(
            "no rule makes {}, so the code inside it cannot be reduced; add the command that built it",
            orphan.as_bstr()
        ));
    }
    match edit.apply(&bundle.snapshot).filter(|_| !edit.is_empty()) {
        Some(fresh) => {
            progress.note(format!(
                "left out {} old build outputs, such as {}",
                edit.patches.len(),
                edit.patches[0].0.as_bstr()
            ));
            Arc::new(Bundle::new(fresh, bundle.context.clone()))
        }
        None => Arc::new(bundle),
    }
}

/// Runs the test with the cache. If it fails, finds out whether the input, the cache or chance is to blame.
fn first_test(config: &Config, lab: &mut Lab, bundle: &Bundle, reuse: &mut Reuse) -> Result<(Report, Reliability)> {
    let (test, tree) = (&config.criterion.test, &bundle.snapshot);
    let first = lab.run(lab.job(tree, test, *reuse))?;
    let mut reliability = Reliability::default();
    if first.verdict == Verdict::Interesting {
        // A quick test is worth repeating now. A slow one that is flaky shows that at the first confirmation.
        let quick = first.elapsed < Duration::from_millis(700);
        if !quick || Rate::measure(lab, &lab.job(tree, test, *reuse), 4, PATIENCE, |_| false)?.is_certain() {
            return Ok((first, reliability));
        }
    }
    let cold = lab.job(tree, test, Reuse::Cold);
    let plain = if matches!(first.verdict, Verdict::CannotTell(_)) { first } else { lab.run(cold.clone())? };
    let steady = plain.verdict == Verdict::Interesting
        && Rate::measure(lab, &cold, 8, PATIENCE, |rate| !rate.is_certain())?.is_certain();
    if !steady {
        let studied = if plain.verdict == Verdict::Boring || plain.verdict == Verdict::Interesting {
            Reliability::study(lab, &cold, PATIENCE)?
        } else {
            None
        };
        let Some(studied) = studied else {
            let on_farm = config.resources.farm.is_some().then(|| super::farm_check::explain(lab, bundle));
            bail!("{}{}", on_farm.transpose()?.unwrap_or_default(), not_interesting(config, &plain));
        };
        reliability = studied;
    }
    for fallback in [Reuse::Shared, Reuse::PerWorker, Reuse::Watched, Reuse::Untouched]
        .into_iter()
        .skip_while(|fallback| fallback != reuse)
    {
        let mut job = reliability.for_confirmation(lab.job(tree, test, fallback));
        job.successes = 1;
        let report = lab.run(job)?;
        if report.verdict == Verdict::Interesting {
            if fallback == Reuse::Untouched || (fallback == Reuse::Watched && config.build_cache) {
                lab.progress.note("the test fails when the build cache stands in for its compiler, so every test builds everything, which is slower");
            }
            *reuse = fallback;
            return Ok((report, reliability));
        }
    }
    bail!(
        "the test passes in a new folder and fails in a used one; it must not depend on the folder's name or on the times of files"
    )
}

fn not_interesting(config: &Config, report: &Report) -> String {
    let mut text = match (&report.verdict, report.runs.last()) {
        (Verdict::CannotTell(cause), _) => {
            format!("the first test gave no answer: {cause}; raise --timeout or --memory-limit")
        }
        (_, Some(run)) => format!("the input is not interesting: the test ended with {}, and must exit 0", run.exit),
        (_, None) => "the input is not interesting".into(),
    };
    for (title, output) in report
        .runs
        .last()
        .into_iter()
        .flat_map(|run| [("Its output", &run.output), ("Errors in the files that it wrote", &run.logs)])
    {
        text += &if output.is_empty() { String::new() } else { format!("\n{title}:{}", last_lines(output)) };
    }
    let quote = |text: &[u8]| makefile::shell::quote(text).to_string();
    text += "\nNothing was changed. To repeat it by hand:\n    cd \"$(mktemp -d)\"";
    for (root, place) in &config.layout.inputs {
        let folder = include_graph::path::parent(&root.path);
        let make_folder = if folder.is_empty() { String::new() } else { format!("mkdir -p {} && ", quote(folder)) };
        text += &format!(
            "\n    {make_folder}cp -RT {} {}",
            quote(platform::bytes(place)),
            quote(&[b"./", &root.path[..]].concat())
        );
    }
    if !config.layout.test_dir.is_empty() {
        text += &format!("\n    mkdir -p {0} && cd {0}", quote(&config.layout.test_dir));
    }
    text + &format!("\n    {}; echo $?", config.criterion.command)
}

fn check_surroundings(config: &Config, first: &Report, reuse: Reuse, bundle: &Bundle, lab: &mut Lab) -> Result<()> {
    let outside: FxHashSet<&BString> = first.outside_reads().collect();
    if let Some(original) =
        outside.into_iter().filter(|name| config.layout.in_tree(platform::path(name)).is_some()).min()
    {
        bail!(
            "the build reads {original} by its absolute path, so it would not see the reduced copy; make the paths in the Makefile and the test relative"
        );
    }
    let goes_uncached = matches!(reuse, Reuse::Shared | Reuse::PerWorker)
        && bundle.build().module_count() > 0
        && first.compilations().next().is_none();
    if goes_uncached && config.resources.farm.is_some() {
        lab.progress.note("each test is one action on the farm, and builds every module; `modshrink DIR` with a plain Makefile lets the farm's cache answer for unchanged ones");
    } else if goes_uncached {
        lab.progress.note("the test runs its compiler by a full path and past our make shell, so the build cache cannot apply and tests are slower; call the compiler by name, or drop SHELL= from make's arguments");
    }
    Ok(())
}

fn compilers_of(first: &Report) -> Digest {
    let programs: std::collections::BTreeSet<_> =
        first.compilations().map(|command| &command.program).filter(|program| program.starts_with(b"/")).collect();
    let stamps = programs
        .into_iter()
        .filter_map(|program| std::fs::metadata(platform::path(program)).ok())
        .map(|metadata| Stamp::of_content(&metadata).to_bytes());
    digest(&stamps.flatten().collect::<Vec<_>>())
}

fn carry_on(config: &Config, saved: SavedRun, compilers: Digest, loaded: &Snapshot, progress: &mut Progress) -> Memory {
    let (note, memory) = if saved.test != config.criterion.fingerprint {
        ("the test has changed since the last run, so its verdicts are dropped", Memory::default())
    } else if saved.compilers != compilers {
        ("the compiler has changed since the last run, so its verdicts are dropped", Memory::default())
    } else if saved.published != loaded.digest() {
        (
            "the input has changed since the last run, so the hints that failed then are tried again",
            saved.memory.only_verdicts(),
        )
    } else {
        ("carrying on from the last run", saved.memory.resumed())
    };
    progress.note(note);
    memory
}
