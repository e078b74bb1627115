//! A regression test as a folder, and the archive of one.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use makefile::quote_in_recipe;

use super::case::Case;
use super::check;
use crate::analysis::Bundle;
use crate::failure::with_compiler;
use crate::human::last_lines;
use crate::platform;
use crate::process::Exit;
use crate::rewrite::MakefileEdit;
use crate::workspace::{Entry, Kind, Snapshot, disk};

const CHECK: &[u8] = b"check";
/// The archive's one folder.
const TOP: &str = "bug";

pub fn folder(case: &Case) -> Result<Snapshot> {
    let script = Entry::new(Kind::File { mode: 0o755 }, check::script(case));
    let tree = with_variable_compiler(case)?
        .changed(&[], vec![(CHECK.into(), script)])
        .context("the bundle has a `check` of its own; rename that")?;
    replay(case, &tree)?;
    Ok(tree)
}

/// The bundle with a Makefile that takes `CXX` from make's arguments and from the environment.
pub(super) fn with_variable_compiler(case: &Case) -> Result<Snapshot> {
    const MARKER: &str = "/modshrink/c++";
    let bundle = &case.bundle;
    let rewriting =
        if bundle.build().makefile.is_list_of_commands() { MakefileEdit::new(bundle).rewritten() } else { None };
    let plain = rewriting.and_then(|edit| edit.apply(&bundle.snapshot)).unwrap_or(bundle.snapshot.clone());
    let marked = Bundle::new(with_compiler(&Bundle::new(plain, Default::default()), MARKER)?, Default::default());
    let default = quote_in_recipe(&case.compiler_name).replace("#", "\\#");
    let heading = [b"ifeq ($(origin CXX),default)\nCXX = ", &default[..], b"\nendif\n"].concat();
    let file = |(name, entry): (&crate::workspace::TreePath, &Entry)| {
        if !marked.build().is_make_source(name) {
            return (name.clone(), entry.clone());
        }
        let text = base::without_bom(&entry.blob.bytes);
        let is_definition = |line: &&[u8]| {
            line.trim_start().starts_with(b"CXX")
                && line.trim_end().ends_with(MARKER.as_bytes())
                && !line.contains_str("CXX_")
        };
        let rest =
            bstr::concat(text.lines_with_terminator().filter(|line| !is_definition(line))).replace(MARKER, "$(CXX)");
        (name.clone(), entry.with_text([&heading[..], &rest].concat()))
    };
    Ok(Snapshot::new(bundle.snapshot.roots().to_vec(), marked.snapshot.entries().map(file)))
}

fn replay(case: &Case, tree: &Snapshot) -> Result<()> {
    case.replay(tree, b"unset CXX; ./check")?;
    // A user's shell has none of the variables that make a crash cheap.
    let (exit, output) = case.run_script(tree, b"unset CXX; ./check", Vec::new())?;
    if exit != Exit::Code(1) {
        bail!(
            "`check` does not know the bug, and ends with {exit}; use --format markdown. It printed:{}",
            last_lines(&output)
        );
    }
    if let Some(good) = &case.good_compiler {
        let (exit, output) = case.run_script(tree, b"./check", vec![("CXX".into(), platform::os(good).into())])?;
        if exit != Exit::SUCCESS {
            bail!(
                "`check` fails with {good}, which builds the bundle; name the compiler in one variable of the Makefile, CXX = ... It printed:{}",
                last_lines(&output)
            );
        }
    }
    Ok(())
}

/// It holds no time and no owner, so the same bundle gives the same bytes.
pub fn archive(case: &Case) -> Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (name, entry) in folder(case)?.entries() {
        let name = std::path::Path::new(TOP).join(platform::path(name));
        let mut header = tar::Header::new_gnu();
        let (kind, mode, content) = match entry.kind {
            Kind::File { mode } => {
                (tar::EntryType::Regular, if mode & 0o100 == 0 { 0o644 } else { 0o755 }, &entry.blob.bytes[..])
            }
            Kind::Symlink => (tar::EntryType::Symlink, 0o777, &[][..]),
            Kind::EmptyFolder => (tar::EntryType::Directory, 0o755, &[][..]),
        };
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(content.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        // Make takes the first second of 1970 for a file that does not exist.
        header.set_mtime(1_000_000_000);
        match entry.kind {
            Kind::Symlink => builder.append_link(&mut header, name, platform::path(&entry.blob.bytes))?,
            _ => builder.append_data(&mut header, name, content)?,
        }
    }
    let bytes = builder.into_inner()?.finish()?;
    let unpacked = case.runner.new_folder()?;
    tar::Archive::new(GzDecoder::new(&bytes[..])).unpack(&unpacked)?;
    replay(case, &disk::load_folder(&unpacked.join(TOP))?)?;
    Ok(bytes)
}
