//! A bundle in the forms that others want. Each is replayed from its own bytes before it is handed over.

mod case;
mod directory;
mod lit;
mod markdown;
mod privacy;

use anyhow::Result;

use crate::workspace::Snapshot;
pub use case::Case;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Sources, a Makefile, and a `check` that passes where the bug is fixed
    Dir,
    /// One test in the style of clang/test/Modules
    Lit,
    /// An issue to paste
    Markdown,
    /// `dir` as a reproducible .tar.gz
    Tar,
}

pub enum Export {
    Folder(Snapshot),
    File(Vec<u8>),
}

pub fn export(case: &Case, format: Format) -> Result<Export> {
    Ok(match format {
        Format::Dir => Export::Folder(directory::folder(case)?),
        Format::Tar => Export::File(directory::archive(case)?),
        Format::Lit => Export::File(lit::test(case)?),
        Format::Markdown => Export::File(markdown::issue(case)?),
    })
}
