//! `modshrink TEST INPUT...`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use globset::Glob;
use search::Settings;
use toolchain::{Toolchain, flags};
use tuning::assumptions::MAX_UNGUARDED_STEPS;

use super::advice::AdviceOptions;
use super::built_in::BuiltInOptions;
use super::confinement::ConfinementOptions;
use super::cvise::{self, CviseOptions};
use super::farm::FarmOptions;
use super::options::{LogLevel, TestOptions, seconds, share};
use super::{INTERRUPTED, print, wrong_usage};
use crate::commands::views::{self, Heading, summary};
use crate::engine::{self, Config, Criterion, Ending, Outcome};
use crate::failure::Party;
use crate::oracle::Script;
use crate::passes::{PASSES, Pass};
use crate::platform;
use crate::process::{Alarm, CommandRunner};
use crate::progress::Figures;
use crate::store::{Layout, audience};
use crate::technique::{Technique, Techniques};

#[derive(Args)]
pub struct Arguments {
    /// A folder with a Makefile. Or a test that exits 0 while they are interesting, then files and folders
    #[arg(value_name = "DIR | TEST INPUT")]
    paths: Vec<PathBuf>,
    /// Use these shell commands as the test
    #[arg(short, long, value_name = "COMMANDS")]
    commands: Option<OsString>,
    /// The shell for -c
    #[arg(long, default_value = "bash", value_name = "PROGRAM")]
    shell: OsString,
    #[command(flatten)]
    built_in: BuiltInOptions,
    #[command(flatten)]
    shrinking: Shrinking,
    #[command(flatten)]
    tests: TestOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Reducing")]
pub struct Shrinking {
    /// Write the result here, and leave INPUT alone
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Stop after this long, with the best result
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Stop once this share of the bytes is gone, such as 0.9
    #[arg(long, value_name = "SHARE", value_parser = share)]
    stopping_threshold: Option<f64>,
    /// Accept a test that passes on empty input
    #[arg(long)]
    pub allow_empty: bool,
    /// List the passes, and exit
    #[arg(long)]
    list_passes: bool,
    /// Print each change; the d key toggles this
    #[arg(long)]
    print_diff: bool,
    /// Keep no INPUT.orig, and no INPUT.modshrink unless it holds earlier runs or your edits
    #[arg(long)]
    tidy: bool,
    /// Write a page with the size curve, the module graph and the result
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Let all running tests end before any verdict counts, to count the rounds of more workers than there are cores
    #[arg(long, hide_short_help = true)]
    lock_step: bool,
    /// Ignore the s and d keys
    #[arg(long)]
    skip_key_off: bool,
    #[command(flatten)]
    pub searching: Searching,
    #[command(flatten)]
    cvise: CviseOptions,
    /// Set where standard output holds another command's findings.
    #[arg(skip)]
    pub summary_to_stderr: bool,
}

/// The options of a reduction that `catch` takes too.
#[derive(Args)]
#[command(next_help_heading = "Reducing")]
pub struct Searching {
    /// Leave the files that match untouched
    #[arg(long, value_name = "GLOB", value_parser = Glob::new)]
    keep: Vec<Glob>,
    /// Keep identifiers, and the paths of the files and targets that remain
    #[arg(long)]
    no_rename: bool,
    /// Build everything for every test
    #[arg(long)]
    no_build_cache: bool,
    /// Vary the order of the search
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Switch passes off, or techniques of the search
    #[arg(long, visible_alias = "remove-pass", value_name = "NAME", value_delimiter = ',')]
    without: Vec<String>,
    /// Write the run's figures as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    advice: AdviceOptions,
    #[command(flatten)]
    pub farm: FarmOptions,
    #[command(flatten)]
    pub confinement: ConfinementOptions,
}

pub struct Reduced {
    pub outcome: Outcome,
    pub figures: Figures,
}

impl Reduced {
    pub fn status(&self) -> u8 {
        if self.outcome.ending == Ending::Interrupted { INTERRUPTED } else { 0 }
    }
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { paths, commands, shell, built_in, shrinking, tests } = arguments;
    if shrinking.list_passes {
        print(PASSES.iter().map(|pass| format!("{:<21}{}\n", pass.name, pass.summary)).collect::<String>());
        return Ok(0);
    }
    shrinking.searching.confinement.apply()?;
    let (file, inputs) = match (&commands, &paths[..]) {
        (Some(_), [_, ..]) => (None, &paths[..]),
        (None, [test, _, ..]) => (Some(test.clone()), &paths[1..]),
        (None, [folder]) if !folder.is_file() => {
            let layout = Layout::new(&paths, shrinking.output.as_deref())?;
            let criterion = built_in.criterion(folder, shrinking.searching.farm.is_used())?;
            return Ok(shrinking.reduce(layout, criterion, &tests)?.status());
        }
        _ => wrong_usage("name a folder with a Makefile, or a test and at least one input"),
    };
    built_in.check_beside_a_script();
    let layout = Layout::new(inputs, shrinking.output.as_deref())?;
    let script = match &file {
        Some(file) => Script::file(file, layout.test_dir.clone())?,
        None => Script::commands(shell, commands.unwrap_or_default(), layout.test_dir.clone()),
    };
    let criterion = Criterion {
        fingerprint: script.fingerprint,
        command: script.command_line(),
        file,
        compiler: None,
        test: Arc::new(script),
        built_in: None,
        keep_valid: None,
    };
    Ok(shrinking.reduce(layout, built_in.guarded(criterion)?, &tests)?.status())
}

impl Searching {
    /// Ends the program if an option names what is not there.
    pub fn check(&self) {
        for name in &self.without {
            let is_a_pass = PASSES.iter().any(|pass| pass.name == *name) || cvise::our_passes(name).is_some();
            if !is_a_pass && Technique::from_str(name, false).is_err() {
                let techniques = Technique::value_variants().iter().filter_map(Technique::to_possible_value);
                let techniques: Vec<_> = techniques.map(|value| value.get_name().to_owned()).collect();
                wrong_usage(format!(
                    "there is no pass `{name}`; --list-passes names them, and the techniques are {}",
                    techniques.join(", ")
                ));
            }
        }
    }

    fn techniques(&self) -> Techniques {
        let mut techniques = Techniques::default();
        for technique in self.without.iter().filter_map(|name| Technique::from_str(name, false).ok()) {
            techniques.switch_off(technique);
        }
        if self.no_build_cache {
            techniques.switch_off(Technique::BuildCache);
        }
        techniques
    }

    fn passes(&self) -> Vec<Pass> {
        let mut passes = PASSES.to_vec();
        passes.retain(|pass| self.has(pass.name) && !(pass.renames && self.no_rename));
        // The last pass would rename what these two were told to leave.
        if !self.has("rename") || !self.has("rename-files") {
            passes.retain(|pass| pass.name != "last-names");
        }
        // It is a search over slices.
        if !self.has("slice") {
            passes.retain(|pass| pass.name != "binary-reduction");
        }
        passes
    }

    fn has(&self, name: &str) -> bool {
        self.without.iter().all(|off| off != name && !cvise::our_passes(off).is_some_and(|ours| ours.contains(&name)))
    }
}

impl Shrinking {
    /// For another command, which says itself what comes next.
    pub fn plain(searching: Searching, time_limit: Option<Duration>) -> Shrinking {
        Shrinking {
            output: None,
            time_limit,
            stopping_threshold: None,
            allow_empty: false,
            list_passes: false,
            print_diff: false,
            tidy: false,
            report: None,
            lock_step: false,
            skip_key_off: false,
            searching,
            cvise: CviseOptions::default(),
            summary_to_stderr: true,
        }
    }

    /// Runs the reduction, and prints its summary.
    pub fn reduce(&self, layout: Layout, criterion: Criterion, tests: &TestOptions) -> Result<Reduced> {
        let searching = &self.searching;
        searching.check();
        self.cvise.explain(&searching.without);
        let own = [&searching.stats, &self.report, &tests.log_file].into_iter().flatten().cloned();
        layout.refuse_inside(own.chain(platform::OWN_OUTPUTS.map(PathBuf::from)))?;
        let (mut passes, advisers) = (searching.passes(), searching.advice.advisers()?);
        passes.extend(advisers.iter().map(|adviser| Pass::advised(adviser.name())));
        let mut techniques = searching.techniques();
        if self.cvise.not_c {
            techniques.switch_off(Technique::Facts);
        }
        let mut resources = tests.resources(platform::cores());
        resources.incremental_sandboxes = techniques.has(Technique::SandboxReuse);
        resources.forks_compilers = techniques.has(Technique::ForkServer);
        resources.deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let (farm, patience) = (searching.farm.clone(), tests.patience);
        resources.farm = Alarm::new(resources.deadline)?.run(move || farm.connect(patience))??;
        if resources.farm.is_some() && searching.confinement.isolate {
            wrong_usage("--isolate cannot be used with --remote, as a farm confines its actions itself");
        }
        let log_level = if self.cvise.debug { LogLevel::Debug } else { tests.log_level };
        let mut progress = TestOptions { log_level, ..tests.clone() }.progress(resources.workers, self.print_diff)?;
        // A run that is refused, say because another one holds the input, must leave that one's files as they are.
        let create = |path: &PathBuf| {
            let opened = std::fs::File::options().create(true).append(true).open(path);
            opened.with_context(|| format!("cannot write {}", path.display()))
        };
        let stats = searching.stats.as_ref().map(create).transpose()?;
        let report = self.report.as_ref().map(create).transpose()?;
        // These two may quote the input.
        for file in [&self.report, &tests.log_file].into_iter().flatten().filter(|file| file.is_file()) {
            audience::restrict(file, file, &layout.sources())?;
        }
        let config = Config {
            passes,
            advisers,
            also_interesting: self.cvise.also_interesting,
            not_c: self.cvise.not_c,
            search: Settings {
                workers: resources.workers,
                seed: searching.seed,
                assume: techniques.has(Technique::Assume),
                unguarded_steps: if techniques.has(Technique::LateGuards) { MAX_UNGUARDED_STEPS } else { 0 },
                by_yield: techniques.has(Technique::Yield),
                blame: techniques.has(Technique::Blame),
                remember: techniques.has(Technique::Memory),
                obstacles: techniques.has(Technique::Obstacles),
                infer: techniques.has(Technique::Inference),
                tiered_guards: false,
                retry: true,
                cancel: techniques.has(Technique::Cancel),
            },
            techniques,
            keep: searching.keep.iter().cloned().chain(cvise::kept_files(&searching.without)).collect(),
            allow_empty: self.allow_empty,
            enough: self.stopping_threshold,
            tidy: self.tidy,
            lock_step: self.lock_step,
            keys: !self.skip_key_off,
            layout,
            criterion,
            resources,
        };
        let outcome = engine::reduce(&config, &mut progress);
        progress.stats.figures.remote = config.resources.farm.as_ref().map(|farm| farm.traffic());
        let figures = progress.stats.finish(config.passes.iter().map(|pass| pass.name));
        if let Some(file) = stats
            && (outcome.is_ok() || figures.last_run.tests > 0)
        {
            overwrite(file, &serde_json::to_vec(figures)?).context("cannot write the statistics")?;
        }
        let outcome = outcome?;
        let summary = summary(&outcome, figures, !searching.no_rename);
        if self.summary_to_stderr {
            let _ = std::io::stderr().write_all(summary.as_bytes());
        } else {
            print(summary + &next_step(&config, &outcome));
        }
        if let Some(file) = report {
            let heading = Heading::of_the_run(&outcome, version_text(&outcome));
            let page = views::report(&outcome, figures, heading, !self.tidy);
            overwrite(file, page.as_bytes()).context("cannot write the report")?;
        }
        Ok(Reduced { outcome, figures: figures.clone() })
    }
}

/// What the result's compiler says that it is.
fn version_text(outcome: &Outcome) -> String {
    let ask = |compiler: &[u8]| {
        CommandRunner::new(None)?.output(&[platform::os(compiler), flags::PRINT_VERSION.as_ref()], ".".as_ref())
    };
    let text = outcome.result.build().compiler().and_then(|compiler| ask(compiler).ok()).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().next().unwrap_or_default().into()
}

fn overwrite(mut file: std::fs::File, content: &[u8]) -> std::io::Result<()> {
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    file.write_all(content)
}

fn next_step(config: &Config, outcome: &Outcome) -> String {
    let place = config.layout.anchor();
    let here = std::env::current_dir().unwrap_or_default();
    let name =
        super::shell_word(place.strip_prefix(here).ok().filter(|name| name.iter().next().is_some()).unwrap_or(place));
    let build = outcome.result.build();
    let built_in = config.criterion.built_in.as_ref().map(|test| &test.options);
    let options = built_in
        .filter(|options| options.remembered.is_none())
        .map_or(String::new(), |options| options.symptom.options());
    let runs_a_tool = build.steps.last().is_some_and(|step| step.line().tool_separator().is_some());
    // No test suite has a form for these.
    let has_no_form = runs_a_tool || built_in.is_some_and(|options| options.symptom.memory.is_some());
    let is_unconfirmed = outcome.blame.as_ref().is_some_and(|blame| blame.party != Party::Compiler);
    let output = match build.steps.last().and_then(|step| step.action.toolchain) {
        _ if has_no_form || is_unconfirmed => "--format markdown -o bug.md",
        Some(Toolchain::Clang) => "--format lit -o bug.cpp",
        Some(Toolchain::Gcc) if outcome.result.module_count() > 0 => "--format dejagnu -o bug",
        _ => "--format markdown -o bug.md",
    };
    let has_failed = |report: &Arc<crate::oracle::Report>| {
        report.compilations().any(|command| command.exit != platform::Exit::SUCCESS)
    };
    let can_be_exported = config.layout.inputs.len() == 1
        && (built_in.is_some() || outcome.result.report.get().is_none_or(has_failed))
        && (build.makefile_path.is_some() || !(config.tidy || build.steps.is_empty()));
    match outcome.ending {
        Ending::Finished if can_be_exported => format!("Next: modshrink export {name}{options} {output}\n"),
        Ending::Finished => String::new(),
        Ending::LimitReached | Ending::Interrupted => "Next: the same command carries on from here.\n".into(),
    }
}
