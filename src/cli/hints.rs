//! `modshrink hints`

use std::path::PathBuf;

use anyhow::Result;

use super::{open_preprocessed, print, wrong_usage};
use crate::advice::format;
use crate::passes::{Hints, PASSES};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  modshrink hints repro --pass includes")]
pub struct Arguments {
    /// A bundle
    dir: PathBuf,
    /// One of those that --list-passes names
    #[arg(long, value_name = "NAME")]
    pass: String,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    let Some(pass) = PASSES.iter().find(|pass| pass.name == arguments.pass) else {
        wrong_usage(format!("there is no pass `{}`; `modshrink --list-passes` names them", arguments.pass));
    };
    let (bundle, mut hints) = (open_preprocessed(&arguments.dir)?, Hints::default());
    (pass.propose)(&bundle, &mut hints);
    // A hint that learns from the compiler's errors is shown by its first try.
    let edits = hints.list.into_iter().filter_map(|hint| match hint.repair {
        Some(mut repair) if hint.edit.is_empty() => repair.next(&bundle, None),
        _ => Some(hint.edit),
    });
    print(format::write(edits.filter(|edit| !edit.is_empty())));
    Ok(0)
}
