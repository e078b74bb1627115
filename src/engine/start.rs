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
use super::checkpoint::Checkpoint;
use super::config::Config;
use super::control_choice::{ControlChoice, choose_now};
use super::coordinator::Coordinator;
use super::findings::Findings;
use super::first_test::{check_surroundings, first_test};
use super::input::{protection, with_its_makefile, without_stale_outputs};
use super::learn::{fails_as_saved, held_flags, invariants, learn, learn_guards, learn_wrong_code};
use super::news::News;
use super::outcome::Outcome;
use super::own_headers::OutsideHeaders;
use super::publisher::Publisher;
use super::saved_run::{SavedRun, Setting};
use super::saving::Saver;
use super::searcher::Searcher;
use super::tester::Tester;
use super::totals::Beginning;
use crate::analysis::diagnostics::{errors_of, identity};
use crate::analysis::{Bundle, Class, Context, Knowledge, Phase, Protection};
use crate::failure::{BuiltIn, Expectation, Need, Question, SavedFailure, SeenCommands, recorded_makefile};
use crate::oracle::{Report, Reuse, Verdict, count_errors};
use crate::platform::{self, Stamp};
use crate::process::{Exit, Origin, OutOfTime};
use crate::progress::{Event, Progress};
use crate::runner::TestRunner;
use crate::store::{Store, state_folder};
use crate::technique::Technique;
use crate::workspace::{Build, Digest, RecordedCommand, Renames, Snapshot, digest, disk};

const FIRST_TEST_GRACE: Duration = Duration::from_millis(1500);

/// All that is known once the input has passed its first test.
pub struct Start<'a> {
    pub tester: Tester<'a>,
    pub searcher: Searcher,
    pub background: Background,
    pub news: Receiver<News>,
    pub headers: OutsideHeaders,
    pub control_choice: Option<ControlChoice>,
}

/// What is read from the disk before any test.
struct Loaded {
    /// The input as it is there, with any old build outputs.
    on_disk: Snapshot,
    input: Arc<Bundle>,
    origin: Digest,
    saved: Option<SavedRun>,
    failure: Option<SavedFailure>,
    /// A better result, which the last run had no time to publish.
    checkpoint: Option<Snapshot>,
    beginning: Beginning,
}

pub fn reduce(config: &Config, progress: &mut Progress) -> Result<Outcome> {
    let layout = &config.layout;
    let is_new = !state_folder(layout.anchor()).exists();
    if let Some(output) = layout.output.as_ref().filter(|output| is_new && !disk::is_missing_or_empty(output)) {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let mut store = Store::open(layout.anchor(), layout.results.clone())?;
    if layout.output.is_some() {
        store.inputs = layout.inputs.iter().map(|(_, place)| place.clone()).collect();
    }
    let started = load(config, &mut store, progress).and_then(|loaded| {
        let (start, setting) = begin(config, &loaded, &store, progress)?;
        Ok((start, setting, loaded))
    });
    let (start, setting, Loaded { on_disk, input, beginning, .. }) = match started {
        Ok(started) => started,
        Err(error) => {
            store.discard_if_new()?;
            return Err(error);
        }
    };
    let publisher = Publisher::new(store, start.background.news.clone());
    let best = start.searcher.best();
    let input = if best.snapshot.digest() == input.snapshot.digest() { best.clone() } else { input };
    let saver = Saver::new(publisher, config, setting, beginning, &input, on_disk.without_views());
    drop((input, on_disk));
    Coordinator::new(start, saver).run()
}

fn load(config: &Config, store: &mut Store, progress: &mut Progress) -> Result<Loaded> {
    let layout = &config.layout;
    let saved: Option<SavedRun> = store.read_any_format(SavedRun::NAME, SavedRun::FORMAT, SavedRun::decode)?;
    let checkpoint: Option<Checkpoint> =
        store.read_any_format(Checkpoint::NAME, Checkpoint::FORMAT, Checkpoint::decode)?;
    let findings: Option<Findings> = store.read(Findings::NAME)?;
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
    let findings = findings.filter(|findings| findings.published == loaded.digest()).unwrap_or_default();
    let loaded = loaded.with_renames(Renames::after(findings.first_names.clone()));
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
    let context = Context {
        protection,
        techniques: config.techniques,
        not_c: config.not_c,
        input_bytes: loaded.size().bytes,
        ..Context::default()
    };
    let input =
        without_stale_outputs(with_its_makefile(config, Bundle::new(loaded.clone(), Arc::new(context)))?, progress);
    let beginning = super::totals::carry_on(store, &loaded, &input, findings, progress)?;
    progress.tell(Event::Started(&input));
    Ok(Loaded {
        checkpoint: checkpoint.and_then(|checkpoint| checkpoint.restore(config.criterion.fingerprint, &loaded)),
        failure: expected.filter(|old| old.options == config.criterion.fingerprint),
        on_disk: loaded,
        input,
        origin,
        saved,
        beginning,
    })
}

/// The checkpoint of the last run, if that still shows its bug, and else the input.
fn first_bundle(config: &Config, loaded: &Loaded, reuse: Reuse, runner: &mut TestRunner) -> Result<Arc<Bundle>> {
    let Some(checkpoint) = &loaded.checkpoint else { return Ok(loaded.input.clone()) };
    let bundle = Arc::new(Bundle::new(checkpoint.clone(), loaded.input.context.clone()));
    let passes = match (&config.criterion.built_in, &loaded.failure) {
        (Some(built_in), Some(old)) => fails_as_saved(built_in, old, &bundle, reuse, runner)?,
        (Some(_), None) => false,
        (None, _) => runner.run(runner.job(checkpoint, &config.criterion.test, reuse))?.verdict == Verdict::Interesting,
    };
    if !passes {
        return Ok(loaded.input.clone());
    }
    runner.progress.note("carrying on from the best result of the last run, which it had no time to confirm");
    runner.progress.tell(Event::Shrunk { before: &loaded.input, after: &bundle });
    Ok(bundle)
}

/// Learns the failure for the built-in test. Its control is chosen at once only where no test could do without.
fn learn_failure(
    built_in: &BuiltIn,
    loaded: &Loaded,
    bundle: &Arc<Bundle>,
    context: &mut Context,
    reuse: Reuse,
    runner: &mut TestRunner,
) -> Result<(Expectation, Option<Question>)> {
    let (old, started) = (loaded.failure.as_ref(), Instant::now());
    let (mut expectation, mut question) = learn(built_in, old, bundle, reuse, runner)?;
    if question.need == Need::WrongCode {
        context.wrong_code = Some(learn_wrong_code(&mut expectation, &mut question, bundle, reuse, runner)?.into());
    }
    let mut left_to_choose = None;
    // The verdicts of the last run count only under its control. Nothing but its guards makes a program's failure a bug.
    if question.earlier.is_some() || question.need == Need::WrongCode {
        expectation.take(choose_now(question, bundle, reuse, runner)?);
    } else {
        left_to_choose = Some(question);
    }
    // The first test repeats the builds that have just ended in time.
    runner.alarm.deadline = runner.alarm.deadline.map(|deadline| deadline.max(Instant::now() + started.elapsed()));
    Ok((expectation, left_to_choose))
}

fn begin<'a>(
    config: &'a Config,
    loaded: &Loaded,
    store: &Store,
    progress: &'a mut Progress,
) -> Result<(Start<'a>, Setting)> {
    let (mut saved, mut context) = (loaded.saved.as_ref(), Context::clone(&loaded.input.context));
    let mut runner = TestRunner::new(&config.resources, loaded.input.build().makefile.shell.clone(), progress)?;
    // A run that knows nothing yet about its input can only fail, so the first test gets a moment more.
    runner.alarm.deadline = config.resources.deadline.map(|deadline| deadline + FIRST_TEST_GRACE);
    let mut reuse = if config.techniques.has(Technique::BuildCache) { Reuse::Shared } else { Reuse::Watched };
    let (sender, news) = super::news::channel(&runner);
    let bundle = first_bundle(config, loaded, reuse, &mut runner)?;
    if config.resources.workers > 1 {
        let warm = bundle.clone();
        rayon::spawn(move || {
            warm.files().par_iter().filter(|file| file.class == Class::Cpp).for_each(|file| _ = file.blob.scan())
        });
    }
    let mut question = None;
    if let Some(built_in) = &config.criterion.built_in {
        let (expectation, left_to_choose) = learn_failure(built_in, loaded, &bundle, &mut context, reuse, &mut runner)?;
        question = left_to_choose;
        let old = loaded.failure.as_ref();
        let new = SavedFailure::of(&expectation, config.criterion.fingerprint);
        if let Some(old) = old.filter(|old| !old.is_same_bug(&new)) {
            if saved.is_some_and(|saved| saved.published == loaded.on_disk.digest()) {
                bail!(
                    "the last run held another failure ({}); has the compiler changed? To reduce this one instead, remove {}",
                    old.description,
                    state_folder(config.layout.anchor()).join(SavedFailure::NAME).display()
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
        context.invariants.held_flags = held_flags(test.guards.get(), &bundle);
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
    if let ([root], None) = (loaded.on_disk.roots(), &bundle.build().makefile_path)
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
    if config.techniques.has(Technique::Facts) && runs_a_compiler {
        context.facts = Knowledge::awaited();
    }
    if config.techniques.has(Technique::Preprocessor) {
        context.preprocessed = Knowledge::awaited();
    }
    context.phase = Phase::Graph;
    context.expected_errors = errors_of(&first).iter().map(identity).collect();
    let compilers = compilers_of(&first);
    let memory = saved.and_then(|saved| carry_on(config, saved, compilers, &loaded.on_disk, runner.progress));
    let headers = OutsideHeaders::new(&first);
    let bundle = bundle.with_context(Arc::new(context.clone()));
    let _ = bundle.report.set(Arc::new(first));
    if config.techniques.has(Technique::Facts) {
        context.logged_names = super::trace::logged_names(config, &mut runner, &bundle, reuse)?;
    }
    runner.origin = Origin::Candidate;
    let bundle = Arc::new(bundle.with_context(Arc::new(context)));
    let start = Start {
        tester: Tester { config, runner, reuse, reliability },
        searcher: Searcher::new(config, &bundle, memory)?,
        background: Background::new(config, sender),
        news,
        headers,
        control_choice: question.map(|question| ControlChoice::new(question, bundle.without_views())),
    };
    Ok((start, Setting { test: config.criterion.fingerprint, compilers, origin: loaded.origin }))
}

fn compilers_of(first: &Report) -> Digest {
    // A control is not part of each run's first test.
    let commands = first.runs.iter().take(1).flat_map(|run| &run.compilations);
    let programs: std::collections::BTreeSet<_> =
        commands.map(|command| &command.program).filter(|program| program.starts_with(b"/")).collect();
    let stamps = programs
        .into_iter()
        .filter_map(|program| std::fs::metadata(platform::path(program)).ok())
        .map(|metadata| Stamp::of_content(&metadata).to_bytes());
    digest(&stamps.flatten().collect::<Vec<_>>())
}

fn carry_on(
    config: &Config,
    saved: &SavedRun,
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
            Some(saved.memory.clone().only_verdicts()),
        )
    } else {
        ("carrying on from the last run", Some(saved.memory.clone().resumed()))
    };
    progress.note(note);
    memory
}
