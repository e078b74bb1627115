//! Writes what is to be sent, from a finished reduction.

use anyhow::Result;
use toolchain::Toolchain;

use crate::caught::{Folders, PAGE};
use crate::export::{Case, Export, Format, export};
use crate::human::note;
use crate::process::Interrupted;
use crate::store::audience;
use crate::workspace::disk;

/// All of it comes from `case`, which has nothing private. An export that cannot be made is left out.
pub fn publish(case: &Case, page: String, folders: &Folders) -> Result<()> {
    // DIR itself is closed to those who cannot read the sources.
    let write = |name: &str, content: Export| {
        let place = folders.public.join(name);
        disk::remove(&place)?;
        match content {
            Export::Folder(tree) => audience::write_new_folder(&tree, &place, &[]),
            Export::File(bytes) => audience::write_whole(&place, &[], |staged| std::fs::write(staged, bytes)),
        }
    };
    write("repro", Export::Folder(case.public_bundle()?))?;
    write(PAGE, Export::File(page.into()))?;
    let test = match case.toolchain {
        _ if case.is_of_a_tool || case.symptom.memory.is_some() || case.doubt().is_some() => None,
        Some(Toolchain::Gcc) => Some((Format::Dejagnu, "bug")),
        _ => Some((Format::Lit, "bug.cpp")),
    };
    for (format, name) in [(Format::Markdown, "bug.md")].into_iter().chain(test) {
        match export(case, format, name.as_bytes()) {
            Ok(content) => write(name, content)?,
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => note(format!("{name} is left out: {error:#}")),
        }
    }
    folders.mark_the_report_as_whole()
}
