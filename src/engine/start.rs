//! From the command line to a search that can begin: the inputs, the first test, and the saved state.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use bstr::ByteSlice;
use globset::GlobSet;
use rayon::prelude::*;
use search::Memory;

use super::background::Background;
use super::config::Config;
use super::coordinator::Coordinator;
use super::first_test::{check_surroundings, first_test};
use super::input::{protection, with_its_compiler, without_stale_outputs};
use super::learn::{invariants, learn, learn_guards};
use super::news::News;
use super::own_headers::OutsideHeaders;
use super::publisher::{Publisher, Task};
use super::saved_run::{SavedRun, Setting};
use super::saving::Saver;
use super::searcher::Searcher;
use super::tester::Tester;
use super::totals::Beginning;
use crate::analysis::diagnostics::{errors_of, identity};
use crate::analysis::{Bundle, Class, Context, Protection, roots};
use crate::failure::{SavedFailure, SeenCommands, recorded_makefile};
use crate::oracle::{Report, Reuse, Verdict, count_errors};
use crate::platform::{self, Stamp};
use crate::process::{Exit, Origin, OutOfTime};
use crate::progress::{Event, Progress};
use crate::runner::TestRunner;
use crate::store::{Store, state_folder};
use crate::workspace::{Build, Digest, RecordedCommand, Snapshot, digest, disk};

const FIRST_TEST_GRACE: Duration = Duration::from_millis(1500);

/// All that is known once the input has passed its first test.
struct Start<'a> {
    tester: Tester<'a>,
    searcher: Searcher,
    background: Background,
    news: Receiver<News>,
    headers: OutsideHeaders,
    /// The input as it is on disk, with any old build outputs.
    loaded: Snapshot,
    beginning: Beginning,
    setting: Setting,
}

pub fn start<'a>(config: &'a Config, progress: &'a mut Progress) -> Result<Coordinator<'a>> {
    let layout = &config.layout;
    let is_new = !state_folder(layout.anchor()).exists();
    if let Some(output) = layout.output.as_ref().filter(|output| is_new && !disk::is_missing_or_empty(output)) {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let mut store = Store::open(layout.anchor(), layout.results.clone())?;
    if layout.output.is_some() {
        store.inputs = layout.inputs.iter().map(|(_, place)| place.clone()).collect();
    }
    let Start { tester, searcher, background, news, headers, loaded, beginning, setting } =
        match begin(config, &mut store, progress) {
            Ok(start) => start,
            Err(error) => {
                if is_new {
                    store.discard()?;
                }
                return Err(error);
            }
        };
    let publisher = Publisher::new(store, background.news.clone());
    publisher.order(Task::KeepOriginal { original: loaded.clone(), backup: layout.output.is_none() && !config.tidy });
    if layout.output.is_some() {
        publisher.order(Task::Publish(loaded.clone()));
    }
    let saver = Saver::new(publisher, setting, beginning, searcher.best(), loaded.digest());
    Ok(Coordinator::new(tester, searcher, saver, headers, background, news))
}

fn begin<'a>(config: &'a Config, store: &mut Store, progress: &'a mut Progress) -> Result<Start<'a>> {
    let layout = &config.layout;
    let mut saved: Option<SavedRun> = store.read_any_format(SavedRun::NAME, SavedRun::FORMAT, SavedRun::decode)?;
    let expected = store.read_any_format(SavedFailure::NAME, SavedFailure::FORMAT, SavedFailure::decode)?;
    for note in store.notes.drain(..) {
        progress.note(note);
    }
    let mut loaded = layout.with_modes_for_output(disk::load(&layout.inputs)?);
    layout.refuse_links_to_inputs(&loaded)?;
    let origin = loaded.digest();
    if layout.output.is_some()
        && saved
            .as_ref()
            .is_some_and(|saved| saved.setting.origin == origin && saved.setting.test == config.criterion.fingerprint)
    {
        loaded = store.load_published().unwrap_or(loaded);
    } else if layout.output.as_ref().is_some_and(|output| !disk::is_missing_or_empty(output)) {
        let earlier =
            store.load_published().context("the output cannot be saved; move it away, or choose another path")?;
        let number = store.history.add(&earlier)?;
        store.holds_other_work = true;
        progress.note(format!("starting anew; `modshrink history` has the earlier output as version {number}"));
    }
    store.known = layout.output.is_none().then_some(origin);
    for glob in &config.keep {
        let alone = Protection::new(&loaded, GlobSet::new([glob])?, Vec::new());
        if !loaded.entries().any(|(path, _)| alone.keeps(path)) {
            progress.note(format!("warning: --keep '{glob}' matches no file"));
        }
    }
    let protection = protection(config, &loaded)?;
    if let Some(script) = protection.scripts.all.iter().find(|script| !protection.keeps(script)) {
        progress.note(format!(
            "files that decide which commands run, such as {}, stay whole or go whole: a part of one might do harm",
            script.as_bstr()
        ));
    }
    let mut context = Context {
        protection,
        awaits_preprocessor: config.preprocessor,
        awaits_facts: config.facts,
        not_c: config.not_c,
        input_bytes: loaded.size().bytes,
        ..Context::default()
    };
    let bundle = without_stale_outputs(
        Bundle::new(with_its_compiler(config, loaded.clone())?, Arc::new(context.clone())),
        progress,
    );
    let beginning = super::totals::carry_on(store, &loaded, &bundle, progress)?;
    progress.tell(Event::Started(&bundle));

    let mut runner = TestRunner::new(&config.resources, bundle.build().makefile.shell.clone(), progress)?;
    // A run that knows nothing yet about its input can only fail, so the first test gets a moment more.
    runner.alarm.deadline = config.resources.deadline.map(|deadline| deadline + FIRST_TEST_GRACE);
    let mut reuse = if config.build_cache { Reuse::Shared } else { Reuse::Watched };
    let (sender, news) = super::news::channel(&runner);
    let mut background = Background::new(config, sender);
    if config.resources.workers > 1 {
        background.preprocess(config, &runner, &bundle);
        let warm = bundle.clone();
        rayon::spawn(move || {
            warm.files().par_iter().filter(|file| file.class == Class::Cpp).for_each(|file| _ = file.blob.scan())
        });
    }
    if let Some(built_in) = &config.criterion.built_in {
        let old = expected.filter(|old| old.options == config.criterion.fingerprint);
        let started = Instant::now();
        let expectation = learn(built_in, old.as_ref(), &bundle, reuse, &mut runner)?;
        // The first test repeats the builds that have just ended in time.
        runner.alarm.deadline = runner.alarm.deadline.map(|deadline| deadline.max(Instant::now() + started.elapsed()));
        let new = SavedFailure::of(&expectation, config.criterion.fingerprint);
        if let Some(old) = old.as_ref().filter(|old| !old.is_same_bug(&new)) {
            if saved.as_ref().is_some_and(|saved| saved.published == loaded.digest()) {
                bail!(
                    "the last run held another failure ({}); has the compiler changed? To reduce this one instead, remove {}",
                    old.description,
                    state_folder(layout.anchor()).join(SavedFailure::NAME).display()
                );
            }
            runner.progress.note(format!("the last run's failure is gone ({})", old.description));
        }
        if !old.is_some_and(|old| old.is_same_test(&new)) {
            saved = None;
        }
        store.write_format(SavedFailure::NAME, SavedFailure::FORMAT, &new)?;
        context.invariants = invariants(&expectation, &built_in.options, &bundle);
        built_in.expectation.get_or_init(|| expectation);
    }
    let (mut first, reliability) = first_test(config, &mut runner, &bundle, &mut reuse)?;
    if let Some(test) = &config.criterion.keep_valid {
        learn_guards(test, &first, &bundle, reuse, &mut runner)?;
        context.invariants.stays_valid = true;
        // The guards add to the time that a test takes, and to the files that it reads.
        runner.test_time = None;
        let job = reliability.for_confirmation(runner.job(&bundle.snapshot, &config.criterion.test, reuse));
        match runner.run(job) {
            Ok(guarded) if guarded.verdict == Verdict::Interesting => first = guarded,
            Ok(_) => {
                bail!("the input has passed the guards of --keep-valid once, and now fails them; is its program flaky?")
            }
            // The run will end at once, with an input that has passed the user's test.
            Err(error) if error.is::<OutOfTime>() => {}
            Err(error) => return Err(error),
        }
    }
    runner.usual_errors = Some(count_errors(&first.runs));
    runner.alarm.deadline = config.resources.deadline;
    runner.test_time = Some((first.elapsed / first.attempts).max(runner.slowest));
    check_surroundings(config, &first, reuse, &bundle, &mut runner)?;
    if let ([root], None) = (loaded.roots(), &bundle.build().makefile_path)
        && first.compilations().next().is_some()
    {
        store.write(
            SeenCommands::NAME,
            &SeenCommands { input: root.path.clone(), makefile: recorded_makefile(&first) },
        )?;
    }
    // Any later run of the test is a control's.
    let commands = first.runs.first().map_or(&[][..], |run| &run.compilations);
    let until_failure =
        commands.iter().position(|command| command.exit != Exit::SUCCESS).map_or(usize::MAX, |failed| failed + 1);
    let compiles = |command: &&crate::oracle::Compilation| {
        toolchain::compiler::parse(&command.words).is_some_and(|line| line.has(toolchain::Role::Input))
    };
    context.recorded = commands
        .iter()
        .take(until_failure)
        .filter(compiles)
        .map(|command| RecordedCommand { dir: command.dir.clone(), words: command.words.clone() })
        .collect();
    context.recorded_makefile = Build::find_makefile(&bundle.snapshot)
        .and_then(|path| bundle.snapshot.get(path))
        .map(|entry| entry.blob.digest);
    let runs_a_compiler = first.compilations().next().is_some() || !errors_of(&first).is_empty();
    context.awaits_facts &= runs_a_compiler;
    context.expected_errors = errors_of(&first).iter().map(identity).collect();
    let compilers = compilers_of(&first);
    let memory = saved.and_then(|saved| carry_on(config, saved, compilers, &loaded, runner.progress));
    let headers = OutsideHeaders::new(&first);
    let had_steps = !bundle.build().steps.is_empty();
    let bundle = bundle.with_context(Arc::new(context.clone()));
    let _ = bundle.report.set(Arc::new(first));
    if config.facts {
        context.logged_names = super::trace::logged_names(config, &mut runner, &bundle, reuse)?;
        context.is_in_a_library =
            !bundle.focus().complete && (roots::names_a_library(&bundle) || !context.logged_names.is_empty());
    }
    runner.origin = Origin::Candidate;
    let bundle = Arc::new(bundle.with_context(Arc::new(context)));
    if !had_steps {
        background.forget();
    }
    Ok(Start {
        tester: Tester { config, runner, reuse, reliability },
        searcher: Searcher::new(config, &bundle, memory)?,
        background,
        news,
        headers,
        loaded: loaded.without_views(),
        beginning,
        setting: Setting { test: config.criterion.fingerprint, compilers, origin },
    })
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

fn carry_on(
    config: &Config,
    saved: SavedRun,
    compilers: Digest,
    loaded: &Snapshot,
    progress: &mut Progress,
) -> Option<Memory> {
    let (note, memory) = if saved.setting.test != config.criterion.fingerprint {
        ("the test has changed since the last run, so its verdicts are dropped", None)
    } else if saved.setting.compilers != compilers {
        ("the compiler has changed since the last run, so its verdicts are dropped", None)
    } else if saved.published != loaded.digest() {
        (
            "the input has changed since the last run, so the hints that failed then are tried again",
            Some(saved.memory.only_verdicts()),
        )
    } else {
        ("carrying on from the last run", Some(saved.memory.resumed()))
    };
    progress.note(note);
    memory
}
