//! modshrink reduces compiler bugs that need C++ modules. `docs/architecture.md` is the map.

mod advice;
mod analysis;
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

/// Runs the program. It also serves as a test's supervisor, as a compiler's shim, as a meter and as the indexer.
pub fn main(words: Vec<OsString>) -> ExitCode {
    if words.first().is_some_and(|name| name == process::supervisor::NAME) {
        return process::supervisor::main(&words[1..]).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if words.get(1).is_some_and(|word| word == analysis::facts::INDEXER) {
        return analysis::facts::act_as_indexer(&words[2..]).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if words.get(1).is_some_and(|word| word == analysis::facts::CHECKER) {
        return analysis::facts::act_as_checker().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if words.get(1).is_some_and(|word| word == process::meter::METER) {
        process::meter::main(&words[2..]).unwrap_or(process::Exit::Code(127)).repeat();
    }
    oracle::shim::take_over(&words);
    cli::main(words)
}
