//! `modshrink export`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::built_in::SymptomOptions;
use super::bundle::{Setup, saved_failure};
use super::confinement::ConfinementOptions;
use super::{locate_control, print, shell_word, wrong_usage};
use crate::export::{Case, Export, Format, Secrets, export, observe_without_environment, trim};
use crate::failure::{observe, with_expected_output};
use crate::human::note;
use crate::platform;
use crate::process::CommandRunner;
use crate::store::{audience, with_suffix};
use crate::workspace::disk;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink export repro -o bug.cpp
  modshrink export repro --format dejagnu -o pr12345
  modshrink export repro -o issue.md")]
pub struct Arguments {
    /// A folder with a Makefile that fails, or a file that has been reduced
    dir: PathBuf,
    /// [default: by the output's ending, such as .md, .cpp, .ll or .tar.gz]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// The file or folder to write
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Use this compiler in the place of the Makefile's
    #[arg(long, value_name = "CXX")]
    compiler: Option<PathBuf>,
    /// A compiler without the bug, which must pass the export [default: the reduction's control, or a newer one]
    #[arg(long, value_name = "CXX")]
    good_compiler: Option<PathBuf>,
    #[command(flatten)]
    symptom: SymptomOptions,
    /// Leave all in the export: this machine's paths, your user name and environment, comments and unread files
    #[arg(long)]
    keep_private: bool,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let Arguments { dir, format, output, compiler, good_compiler, symptom, keep_private, .. } = arguments;
    let Some(format) = format.or(Format::of_name(platform::bytes(&output))) else {
        wrong_usage(format!("the name {} stands for no format; pass --format", output.display()))
    };
    let setup = Setup::of(&dir, symptom.symptom(), compiler)?;
    let (symptom, bundle) = (setup.symptom.clone(), setup.open(&dir)?);
    let place = dir.canonicalize()?;
    let folder = std::path::absolute(&output)?.parent().and_then(|folder| folder.canonicalize().ok());
    if folder.as_ref().is_none_or(|folder| folder.starts_with(&place)) {
        bail!("cannot write {}; choose a path outside the bundle, in a folder that exists", output.display());
    }
    let is_taken = if format.is_folder() { !disk::is_missing_or_empty(&output) } else { output.is_dir() };
    if is_taken {
        bail!("the output {} exists; remove it, or choose another path", output.display());
    }
    let mut runner = CommandRunner::new(symptom.hang)?;
    let good_compiler = good_compiler.map(locate_control).transpose()?;
    let saved = saved_failure(&place);
    let control = good_compiler.as_ref().or(saved.as_ref().and_then(|saved| saved.control.as_ref()));
    let symptom = with_expected_output(&bundle, symptom, control, &runner)?;
    let secrets = if keep_private { Secrets::default() } else { Secrets::new(&bundle, &place) };
    let bug = match keep_private {
        true => observe(bundle, symptom, &runner)?,
        false => trim(observe_without_environment(bundle, symptom, &mut runner)?, &runner)?,
    };
    setup.compare(&bug.failure.signature);
    let source = |path: &[u8]| if place.is_file() { place.clone() } else { place.join(platform::path(path)) };
    let sources: Vec<_> = bug.bundle.files().iter().map(|file| source(&file.path)).collect();
    let case = Case::new(bug, secrets, good_compiler, saved.and_then(|saved| saved.control), &runner)?;
    match export(&case, format, platform::bytes(output.file_name().unwrap_or_default()))? {
        Export::Folder(tree) => audience::write_new_folder(&tree, &output, &sources)?,
        // It may be a pipe or a terminal.
        Export::File(bytes) if output.exists() && !output.is_file() => std::fs::write(&output, bytes)?,
        Export::File(bytes) => audience::write_whole(&output, &sources, |staged| {
            std::fs::write(staged, &bytes)?;
            set_aside(&output, &bytes)
        })?,
    }
    let mut verdict = format!("{}\n", case.blame.sentence());
    if let Some(compiler) = &case.good_compiler {
        verdict += &format!("It passes with {compiler}.\n");
    }
    print(format!(
        "Wrote {}. Replayed in a new folder, it shows: {}\n{verdict}",
        shell_word(&output),
        case.description()
    ));
    Ok(0)
}

/// An earlier export may have been edited since.
fn set_aside(output: &Path, new: &[u8]) -> std::io::Result<()> {
    if output.is_file() && std::fs::read(output).is_ok_and(|old| !old.is_empty() && old != new) {
        let mut names = (1..).map(|number| with_suffix(output, &format!(".~{number}~")));
        let backup = names.find(|name| !name.exists()).unwrap_or_default();
        std::fs::rename(output, &backup)?;
        note(format!("the old {} is kept as {}", output.display(), backup.display()));
    }
    Ok(())
}
