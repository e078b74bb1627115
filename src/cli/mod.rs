//! The command line: raw arguments become a resolved configuration here.

mod options;
mod reduce;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::run::Interrupted;

const FAILED: u8 = 1;
const INTERRUPTED: u8 = 130;

/// Reduces a compiler bug that needs C++ modules to a few readable lines.
#[derive(Parser)]
#[command(name = "modshrink", version, max_term_width = 110, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
#[command(override_usage = "modshrink [OPTIONS] TEST INPUT...\n       modshrink [OPTIONS] -c COMMANDS INPUT...")]
struct Cli {
    #[command(flatten)]
    reduce: reduce::Arguments,
}

const EXAMPLES: &str = "\
Examples:
  modshrink ./test.sh repro
  modshrink -c 'clang++ -c bug.ii 2>&1 | grep -q Assertion' bug.ii

Exit status: 0 done or limit reached, 1 failed, 2 wrong usage, 130 interrupted.";

pub fn main(words: Vec<OsString>) -> ExitCode {
    let cli = Cli::parse_from(words);
    match reduce::run(cli.reduce) {
        Ok(status) => ExitCode::from(status),
        Err(error) if error.is::<Interrupted>() => ExitCode::from(INTERRUPTED),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "modshrink: error: {error:#}");
            ExitCode::from(FAILED)
        }
    }
}

/// Ends with status 2, as for any other mistake on the command line.
fn wrong_usage(message: impl std::fmt::Display) -> ! {
    Cli::command().error(clap::error::ErrorKind::InvalidValue, message).exit()
}

/// A reader that has gone away is no error.
fn print(text: impl AsRef<[u8]>) {
    let _ = std::io::stdout().write_all(text.as_ref());
}
