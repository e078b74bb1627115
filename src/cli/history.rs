//! `modshrink history`

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{print, shell_word};
use crate::human::{clock, counted, human_bytes};
use crate::store::{History, Layout, Store, attributes, audience, state_folder, with_suffix};
use crate::workspace::disk;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  modshrink history repro                       List the versions
  modshrink history repro --restore 3           Go back to one
  modshrink history repro --restore 3 -o older  Look at one, and leave repro alone")]
pub struct Arguments {
    /// As they were given to the run; or its --output
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Put this version in the place of INPUT. What is there now becomes a version too
    #[arg(long, value_name = "N")]
    restore: Option<u32>,
    /// Write that version here instead
    #[arg(short, long, value_name = "PATH", requires = "restore")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { inputs, restore, output } = arguments;
    let layout = Layout::new(&inputs, None)?;
    let name = shell_word(&inputs[0]);
    if !state_folder(layout.anchor()).is_dir() {
        bail!(
            "{name} has no history, as there is no {name}.modshrink; name the input of an earlier run, or its --output"
        );
    }
    let history = History::of(layout.anchor())?;
    let Some(number) = restore else {
        for version in &history.versions {
            let age = clock(version.saved_at.elapsed().unwrap_or_default());
            let size = version.size;
            print(format!(
                "{:>4}  {age:>9} ago  {:>10}  {}\n",
                version.number,
                human_bytes(size.bytes),
                counted(size.files, "file")
            ));
        }
        print(format!("To go back: modshrink history {name} --restore N\n"));
        return Ok(0);
    };
    let version = history.load(number)?;
    let sources = layout.sources();
    match (output, version.roots()) {
        (Some(output), _) if output.exists() => {
            bail!("the output {} exists; remove it, or choose another path", output.display())
        }
        (Some(output), [only]) => {
            let models = [layout.anchor().to_owned(), with_suffix(layout.anchor(), ".orig")];
            audience::write_whole(&output, &sources, |staged| {
                disk::write_root(&version, only, staged, None)?;
                attributes::copy_modes(&models, staged)
            })?
        }
        (Some(output), _) => audience::write_new_folder(&version, &output, &sources)?,
        (None, roots) if roots.len() != inputs.len() => {
            bail!("that run had {}; name them all in the same order, or use -o", counted(roots.len(), "input"))
        }
        (None, roots) => {
            let places = roots.iter().cloned().zip(layout.inputs.iter().map(|(_, place)| place.clone())).collect();
            let mut store = Store::open(layout.anchor(), places)?;
            store.history.add(&store.load_published()?)?;
            store.publish(&version)?;
            store.clear_retired()?;
        }
    }
    print(format!(
        "Restored version {number}: {} in {}.\n",
        human_bytes(version.size().bytes),
        counted(version.size().files, "file")
    ));
    Ok(0)
}
