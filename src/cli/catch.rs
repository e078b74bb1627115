//! `modshrink catch`

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::built_in::SymptomOptions;
use super::confinement::ConfinementOptions;
use super::locate_control;
use super::options::seconds;
use crate::commands::catch::{Settings, catch};
use crate::process::Exit;

#[derive(clap::Args)]
#[command(override_usage = "modshrink catch -o DIR [OPTIONS] -- BUILD...")]
#[command(after_help = "\
Examples:
  modshrink catch -o bug -- cmake --build build
  modshrink catch -o bug --time-limit 900 -- make -B -j8

The exit status is that of the build.")]
pub struct Arguments {
    /// Your own build command. It runs as it is, and its output passes through
    #[arg(last = true, required = true)]
    build: Vec<OsString>,
    /// The folder to create if the build meets a compiler's bug
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Take no longer than this once the build has ended
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Tests to run at once [default: all cores]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// A compiler without the bug, with any flags
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    #[command(flatten)]
    symptom: SymptomOptions,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let Arguments { build, output, time_limit, jobs, good_compiler, symptom, confinement } = arguments;
    let mut options = confinement.words();
    options.extend(good_compiler.iter().flat_map(|compiler| ["--good-compiler".into(), compiler.into()]));
    let control = good_compiler.map(locate_control).transpose()?;
    let settings = Settings { output, time_limit, jobs, control, options };
    Ok(match catch(build, symptom.symptom(), &settings)? {
        Exit::Code(code) => code as u8,
        Exit::Signal(signal) => 128 + signal as u8,
    })
}
