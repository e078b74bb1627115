//! A bundle in the forms that others want. Each is replayed from its own bytes before it is handed over.

mod case;
mod check;
mod dejagnu;
mod directory;
mod ir;
mod lit;
mod markdown;
mod paste;
mod privacy;
mod trim;

use anyhow::{Result, bail};

use crate::workspace::Snapshot;
pub use case::Case;
pub use privacy::Secrets;
pub use trim::{observe_without_environment, trim};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Sources, a Makefile, and a `check` for `git bisect run`
    Dir,
    /// One test in the style of clang/test/Modules
    Lit,
    /// A folder with one test in the style of gcc/testsuite/g++.dg/modules, named after that folder
    Dejagnu,
    /// A lit test in LLVM's IR, for a crash of the optimiser or the back end
    Ir,
    /// An issue to paste
    Markdown,
    /// `dir` as a reproducible .tar.gz
    Tar,
}

impl Format {
    /// The format that the name of a file stands for.
    pub fn of_name(name: &[u8]) -> Option<Format> {
        match base::path::extension(name) {
            b"md" => Some(Format::Markdown),
            b"c" | b"cc" | b"cpp" | b"cppm" => Some(Format::Lit),
            b"ll" => Some(Format::Ir),
            b"gz" | b"tgz" => Some(Format::Tar),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Format::Dir | Format::Dejagnu)
    }
}

pub enum Export {
    Folder(Snapshot),
    File(Vec<u8>),
}

/// `name` is the last part of the output's path.
pub fn export(case: &Case, format: Format, name: &[u8]) -> Result<Export> {
    let has_no_test_form = case.is_of_a_tool || case.symptom.memory.is_some() || case.symptom.output.is_some();
    if matches!(format, Format::Lit | Format::Dejagnu) && has_no_test_form {
        bail!(
            "a compiler's test suite has no form for a tool's bug, a limit on memory or a compared output; use --format dir or markdown"
        );
    }
    Ok(match format {
        Format::Dir => Export::Folder(directory::folder(case)?),
        Format::Tar => Export::File(directory::archive(case)?),
        Format::Lit => Export::File(lit::test(case)?),
        Format::Dejagnu => Export::Folder(dejagnu::test(case, name)?),
        Format::Ir => Export::File(ir::test(case)?),
        Format::Markdown => Export::File(markdown::issue(case)?),
    })
}
