//! The arguments of `modshrink bisect`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use super::options::TestOptions;
use super::{INTERRUPTED, print, wrong_usage};
use crate::commands::bisect::{Bisection, PLACEHOLDER, Settings};
use crate::platform;
use crate::process::Origin;
use crate::runner::TestRunner;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("space").required(true), after_help = "\
Examples:
  modshrink bisect --list functions.txt -- ./jit --only={} program
  modshrink bisect --count 500 -- sh -c 'clang -O2 -mllvm -opt-bisect-limit={} a.c && ./a.out'

COMMAND runs in the current folder, one at a time unless -n is given. Exit 125 from it means \"cannot tell\".")]
pub struct Arguments {
    /// The lines to choose from. {} stands for a file with some of them
    #[arg(long, value_name = "FILE", group = "space")]
    list: Option<PathBuf>,
    /// Take the lines from COMMAND's own output: each match, or its first group
    #[arg(long, value_name = "REGEX", value_parser = by_line, group = "space")]
    list_regex: Option<Regex>,
    /// Find the first number up to N that fails. {} stands for the number
    #[arg(long, value_name = "N", group = "space")]
    count: Option<u64>,
    /// Write the result here [default: standard output]
    #[arg(short, long, value_name = "RESULT")]
    output: Option<PathBuf>,
    /// A run fails if its output matches [default: if it ends as with the whole list]
    #[arg(long = "match", value_name = "REGEX", value_parser = by_line)]
    pattern: Option<Regex>,
    #[arg(long, value_enum, default_value_t = Strategy::Prefix, conflicts_with = "count")]
    strategy: Strategy,
    /// For the random strategy
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Stop after this many runs, with the best result
    #[arg(long, value_name = "N")]
    max_tests: Option<u32>,
    /// Run a candidate up to this many more times before it counts as passing [default: as a measured rate needs]
    #[arg(long, value_name = "N")]
    retries: Option<u16>,
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    tests: TestOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Strategy {
    /// Binary search over prefixes
    Prefix,
    /// Random halves first
    Random,
}

fn by_line(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { list, list_regex, count, output, pattern, strategy, seed, max_tests, retries, command, tests } =
        arguments;
    if !command.iter().any(|word| platform::bytes(word).contains_str(PLACEHOLDER)) {
        wrong_usage(
            "COMMAND has no {}, so it would never see a candidate; put {} where it takes the list or the number",
        );
    }
    if let Some(output) = &output {
        check_output(output, list.as_deref())?;
    }
    let resources = tests.resources(1);
    let mut progress = tests.progress(resources.workers, false)?;
    let file_name = list.as_ref().and_then(|list| list.file_name()).unwrap_or("list.txt".as_ref()).into();
    let random_seed = (strategy == Strategy::Random).then_some(seed);
    let settings = Settings { command, file_name, pattern, random_seed, max_tests, retries };
    let mut runner = TestRunner::new(&resources, None, &mut progress)?;
    runner.origin = Origin::User;
    let mut bisection = Bisection::new(settings, runner);
    let found = if let Some(list) = list {
        let saved = std::fs::read(&list).with_context(|| format!("cannot read the list {}", list.display()))?;
        bisection.in_list(&saved)?
    } else if let Some(regex) = list_regex {
        let listed = bisection.list_from_output(&regex)?;
        bisection.in_list(&listed)?
    } else {
        bisection.in_numbers(count.unwrap_or(0))?
    };
    match output {
        Some(output) => write_result(&output, &found.text)?,
        None => print(&found.text),
    }
    Ok(if found.interrupted { INTERRUPTED } else { 0 })
}

/// Finds out before the search what would keep its result from being written.
fn check_output(output: &Path, list: Option<&Path>) -> Result<()> {
    if let Some(list) = list
        && let Ok(existing) = output.canonicalize()
        && list.canonicalize().is_ok_and(|list| list == existing)
    {
        bail!("the result would overwrite the list; choose another path for -o");
    }
    if output.is_dir() || !std::path::absolute(output)?.parent().is_some_and(Path::is_dir) {
        bail!("cannot write {}; name a file in a folder that exists", output.display());
    }
    Ok(())
}

/// A result that cannot be written is printed, so that it is not lost.
fn write_result(output: &Path, text: &[u8]) -> Result<()> {
    let written = std::fs::write(output, text);
    if written.is_err() {
        print(text);
    }
    written.with_context(|| format!("cannot write {}", output.display()))
}
