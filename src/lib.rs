//! modshrink reduces compiler bugs that need C++ modules. `docs/architecture.md` is the map.

mod advice;
mod analysis;
mod caught;
mod cli;
mod commands;
mod edit;
mod engine;
mod export;
mod failure;
mod farm;
mod human;
mod import;
mod oracle;
mod passes;
mod platform;
mod process;
mod progress;
mod rewrite;
mod runner;
mod store;
mod sync;
mod technique;
mod text;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

/// Runs the program. It also serves as a test's supervisor, as libclang's host, as a tracer, as make's shell and as a
/// compiler's shim.
pub fn main(words: Vec<OsString>) -> ExitCode {
    if words.first().is_some_and(|name| name == process::supervisor::NAME) {
        return process::supervisor::main(&words[1..]).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if words.get(1).is_some_and(|word| word == analysis::facts::READER) {
        return analysis::facts::act_as_reader().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if let Err(error) = import::data_files::take_over(&words) {
        eprintln!("modshrink: cannot run the program: {error}");
        return ExitCode::FAILURE;
    }
    oracle::shell::take_over(&words);
    oracle::shim::take_over(&words);
    cli::main(words)
}
