//! Opens what a command is pointed at: a bundle with what it remembers, or a reduced file with the commands of its run.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::BString;

use super::locate_compiler;
use crate::analysis::Bundle;
use crate::failure::{Remembered, SavedFailure, SeenCommands, Symptom, with_compiler, with_known_compilers};
use crate::human::note;
use crate::process::CommandRunner;
use crate::rewrite::fresh_bundle;
use crate::workspace::{Entry, RECORD_OF_THE_BUG, Root, Snapshot, TreePath, disk};
use crate::{platform, store};

fn seen_commands(place: &Path) -> Option<SeenCommands> {
    store::peek(&place.canonicalize().ok()?, SeenCommands::NAME)
}

fn has_a_makefile(tree: &Snapshot) -> bool {
    crate::workspace::Build::find_makefile(tree).is_some()
}

fn below(makefile: Vec<u8>, input: &Snapshot) -> Snapshot {
    let files = input.entries().map(|(path, entry)| (path.clone(), entry.clone()));
    Snapshot::new(vec![Root::WHOLE_TREE], files.chain([(b"Makefile"[..].into(), Entry::file(makefile))]))
}

/// A version from the history of `place`. One without a Makefile gets the commands that its test was seen to run.
pub fn with_a_makefile(version: Snapshot, place: &Path) -> Snapshot {
    match seen_commands(place) {
        Some(seen) if !has_a_makefile(&version) => below(seen.makefile, &version),
        _ => version,
    }
}

/// Reads a bundle, without what an earlier build has left in it.
pub fn open(place: &Path) -> Result<Bundle> {
    let folder = if place.is_file() { None } else { Some(disk::load_folder(place)?) };
    let tree = match (folder, seen_commands(place)) {
        (Some(tree), seen) if seen.is_none() || has_a_makefile(&tree) => tree,
        (_, seen) => {
            let SeenCommands { input, makefile } = seen.with_context(|| {
                format!("no run has seen a compiler build {}; reduce it without --tidy, or put it into a folder with a Makefile", place.display())
            })?;
            below(makefile, &disk::load(&[(Root { path: input, is_folder: place.is_dir() }, place.into())])?)
        }
    };
    let record: TreePath = RECORD_OF_THE_BUG.as_bytes().into();
    Ok(fresh_bundle(tree.get(&record).and_then(|_| tree.changed(&[&record], Vec::new())).unwrap_or(tree)))
}

/// The command line's word on a bundle's bug, completed by the bundle's own.
pub struct Setup {
    pub symptom: Symptom,
    /// It takes the place of the Makefile's.
    pub compiler: Option<BString>,
    /// The bundle's record and whether this is another compiler, unless the command line names another bug.
    pub remembered: Option<(Remembered, bool)>,
}

impl Setup {
    pub fn of(place: &Path, symptom: Symptom, compiler: Option<PathBuf>) -> Result<Setup> {
        let mut compiler = compiler.map(locate_compiler).transpose()?;
        let Some(remembered) = Remembered::read(place)? else {
            return Ok(Setup { symptom, compiler, remembered: None });
        };
        let (runner, bundle) = (CommandRunner::new(None)?, open(place)?);
        let is_installed = |program: &&BString| which::which(platform::os(program)).is_ok();
        if let (None, Some(own)) = (&compiler, bundle.build().compiler().filter(|own| !is_installed(own))) {
            let twin = remembered.installed_twin(&runner);
            let twin = twin.with_context(|| {
                format!("there is no {own}, nor another compiler of its release; name one with --compiler")
            })?;
            note(format!("there is no {own}, so {twin} takes its place"));
            compiler = Some(twin);
        }
        let used = bundle.build().failing_tool().or(compiler.as_ref()).or(bundle.build().compiler());
        let remark = used.and_then(|program| remembered.remark_on_compiler(program, &runner));
        if let Some(remark) = &remark {
            note(remark);
        }
        if !symptom.is_plain() {
            return Ok(Setup { symptom, compiler, remembered: None });
        }
        Ok(Setup { symptom: remembered.symptom()?, compiler, remembered: Some((remembered, remark.is_some())) })
    }

    pub fn open(&self, place: &Path) -> Result<Bundle> {
        self.prepared(open(place)?)
    }

    /// The bundle with commands that can be edited, and with the compiler to use.
    pub fn prepared(&self, mut bundle: Bundle) -> Result<Bundle> {
        if let Some(tree) = with_known_compilers(&bundle, &self.symptom)? {
            bundle = Bundle::new(tree, Default::default());
        }
        match &self.compiler {
            Some(compiler) => Ok(Bundle::new(with_compiler(&bundle, compiler)?, Default::default())),
            None => Ok(bundle),
        }
    }

    /// Tells the user if the bundle was made for another failure than this.
    pub fn compare(&self, found: &crate::failure::Signature) {
        if let Some(remark) = self.remembered.as_ref().and_then(|(remembered, _)| remembered.remark_on_failure(found)) {
            note(remark);
        }
    }
}

/// The failure that the last reduction of the bundle has held. `place` is canonical.
pub fn saved_failure(place: &Path) -> Option<SavedFailure> {
    store::peek_any_format(place, SavedFailure::NAME, SavedFailure::FORMAT, SavedFailure::decode)
}
