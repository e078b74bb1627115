//! The arguments of `modshrink graph`.

use std::path::PathBuf;

use anyhow::Result;

use super::confinement::ConfinementOptions;
use super::{bundle, open_preprocessed, print};
use crate::commands::views::Graph;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  modshrink graph repro --modules-only | dot -Tsvg > graph.svg")]
pub struct Arguments {
    /// A bundle
    dir: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Dot)]
    format: Format,
    /// Leave out files and includes
    #[arg(long)]
    modules_only: bool,
    #[command(flatten)]
    confinement: ConfinementOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Json,
}

pub fn run(arguments: Arguments) -> Result<u8> {
    arguments.confinement.apply()?;
    let graph = if arguments.modules_only {
        Graph::of_modules(&bundle::open(&arguments.dir)?)
    } else {
        Graph::of(&open_preprocessed(&arguments.dir)?)
    };
    print(match arguments.format {
        Format::Dot => graph.to_dot(),
        Format::Json => serde_json::to_string_pretty(&graph)? + "\n",
    });
    Ok(0)
}
