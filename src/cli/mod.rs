//! The command line: raw arguments become a resolved configuration here.

mod advice;
mod bisect;
mod built_in;
mod bundle;
mod catch;
mod confinement;
mod cvise;
mod determinism;
mod export;
mod farm;
mod graph;
mod hints;
mod history;
mod import;
mod manual;
mod options;
mod reduce;
mod triage;
mod versions;
mod workaround;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use bstr::BString;
use clap::{CommandFactory, Parser, Subcommand};

use crate::analysis::preprocess::preprocess;
use crate::analysis::{Bundle, Context};
use crate::failure::Control;
use crate::platform;
use crate::process::{CommandRunner, Interrupted};

const FAILED: u8 = 1;
const INTERRUPTED: u8 = Interrupted::STATUS;

/// Reduces a compiler bug that needs C++ modules to a few readable lines.
#[derive(Parser)]
#[command(name = "modshrink", version, max_term_width = 110, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true, override_usage = USAGE)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    reduce: reduce::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Run a build, and turn any compiler bug that stops it into a report
    Catch(Box<catch::Arguments>),
    /// Find the least change that gets a build past its compiler's bug
    Workaround(workaround::Arguments),
    /// Sort many failed builds by their bugs, and reduce one build of each
    Triage(triage::Arguments),
    /// Make a self-contained bundle from a failing build
    Import(import::Arguments),
    /// Write a bundle as a test for LLVM or GCC, a script for bisecting, an issue or an archive
    Export(export::Arguments),
    /// Tell which compilers have a bundle's bug
    Versions(versions::Arguments),
    /// Print a bundle's modules, files and includes
    Graph(graph::Arguments),
    /// List the earlier versions of an input, or go back to one
    History(history::Arguments),
    /// Print the edits that one pass would try, as JSON lines
    Hints(hints::Arguments),
    /// Find the fewest lines of a list with which a command still fails
    Bisect(bisect::Arguments),
    /// Find the command whose output differs from build to build
    Determinism(Box<determinism::Arguments>),
    /// Print the man page, or completions for a shell
    Manual(manual::Arguments),
}

const USAGE: &str = "\
modshrink [OPTIONS] DIR
       modshrink [OPTIONS] TEST INPUT...
       modshrink [OPTIONS] -c COMMANDS INPUT...
       modshrink COMMAND ...";

const EXAMPLES: &str = "\
Examples:
  modshrink catch -o bug -- ninja -C build        From a failing build to a report, in one step
  modshrink import -o repro -- ninja -C build     Make a bundle from a failing build
  modshrink repro                                 Reduce it, keeping the failure that make shows
  modshrink export repro -o bug.cpp               Turn the result into a regression test
  modshrink ./test.sh repro                       Reduce with a script of your own
  modshrink -c 'clang++ -c bug.ii 2>&1 | grep -q Assertion' bug.ii

Exit status: 0 done or limit reached, 1 failed, 2 wrong usage, 130 interrupted.";

pub fn main(words: Vec<OsString>) -> ExitCode {
    if let Some(first) = words.get(1).and_then(|word| word.to_str())
        && let Some(meant) = mistyped_command(first)
    {
        wrong_usage(format!("there is no command or file `{first}`; did you mean `modshrink {meant}`?"));
    }
    let cli = Cli::parse_from(&words);
    let status = match cli.command {
        None => reduce::run(cli.reduce),
        Some(Command::Catch(arguments)) => catch::run(*arguments, &words),
        Some(Command::Workaround(arguments)) => workaround::run(arguments),
        Some(Command::Triage(arguments)) => triage::run(arguments, &words),
        Some(Command::Import(arguments)) => import::run(arguments),
        Some(Command::Export(arguments)) => export::run(arguments),
        Some(Command::Versions(arguments)) => versions::run(arguments),
        Some(Command::Graph(arguments)) => graph::run(arguments),
        Some(Command::Bisect(arguments)) => bisect::run(arguments),
        Some(Command::Determinism(arguments)) => determinism::run(*arguments),
        Some(Command::History(arguments)) => history::run(arguments),
        Some(Command::Hints(arguments)) => hints::run(arguments),
        Some(Command::Manual(arguments)) => manual::run(arguments),
    };
    match status {
        Ok(status) => ExitCode::from(status),
        Err(error) if error.is::<Interrupted>() => ExitCode::from(INTERRUPTED),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "modshrink: error: {}", in_full(&error));
            ExitCode::from(FAILED)
        }
    }
}

/// An error of the system that nothing has explained on its way up still gets a subject and a remedy.
fn in_full(error: &anyhow::Error) -> String {
    match error.chain().next().and_then(|top| top.downcast_ref::<std::io::Error>()) {
        Some(bare) if bare.raw_os_error().is_some() => {
            let remedy = crate::process::remedy_for(bare)
                .unwrap_or("Check that you may read the input, and may write to the output's folder and to TMPDIR");
            format!("the system has refused a call of modshrink's own: {bare}. {remedy}")
        }
        _ => format!("{error:#}"),
    }
}

/// The command that a first word is close to. Any other word would be taken for a test or a folder.
fn mistyped_command(word: &str) -> Option<String> {
    const MAX_MISTAKES: usize = 2;
    if word.starts_with('-') || std::path::Path::new(word).exists() || which::which(word).is_ok() {
        return None;
    }
    let command = Cli::command();
    let distances = command.get_subcommands().map(|known| (strsim::damerau_levenshtein(word, known.get_name()), known));
    let (distance, closest) = distances.min_by_key(|(distance, _)| *distance)?;
    if (1..=MAX_MISTAKES).contains(&distance) { Some(closest.get_name().into()) } else { None }
}

/// A bundle with what the preprocessor has to tell.
fn open_preprocessed(folder: &std::path::Path) -> anyhow::Result<Bundle> {
    let bundle = bundle::open(folder)?;
    let runner = CommandRunner::new(None)?;
    let preprocessed =
        crate::analysis::Knowledge::of(preprocess(&bundle, &runner.new_folder()?, platform::cores(), &runner.cancel));
    anyhow::ensure!(!runner.cancel.fired(), Interrupted);
    Ok(bundle.with_context(Context { preprocessed, ..Context::default() }.into()))
}

/// The name by which a compiler can be run from any folder.
fn locate_compiler(compiler: PathBuf) -> anyhow::Result<BString> {
    if which::which(&compiler).is_err() {
        anyhow::bail!("there is no compiler {}; install it, or give its path", compiler.display());
    }
    let name = if compiler.components().count() > 1 { std::path::absolute(compiler)? } else { compiler };
    Ok(platform::bytes(&name).into())
}

/// What `--good-compiler` names: a compiler, and any flags after it.
fn locate_control(text: PathBuf) -> anyhow::Result<Control> {
    let words = base::shell::words_of(platform::bytes(&text));
    match &words[..] {
        [compiler, flags @ ..] if !flags.is_empty() && which::which(&text).is_err() && flags[0].starts_with(b"-") => {
            Ok(Control::CompilerWithFlags(locate_compiler(platform::path(compiler).into())?, flags.to_vec()))
        }
        _ => Ok(Control::Compiler(locate_compiler(text)?)),
    }
}

/// A path as one would type it.
fn shell_word(path: &std::path::Path) -> BString {
    base::shell::quote(platform::bytes(path))
}

/// Ends with status 2, as for any other mistake on the command line.
fn wrong_usage(message: impl std::fmt::Display) -> ! {
    Cli::command().error(clap::error::ErrorKind::InvalidValue, message).exit()
}

/// A reader that has gone away is no error.
fn print(text: impl AsRef<[u8]>) {
    let _ = std::io::stdout().write_all(text.as_ref());
}
