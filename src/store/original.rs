//! `INPUT.orig`, which is written once and never changed.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base::path;

use super::publish::holds_working_folder;
use super::swap::swap;
use super::{Store, with_suffix};
use crate::workspace::{Root, Snapshot, disk};

impl Store {
    /// Writes `INPUT.orig` for each input. An input that is no result of ours may be another bundle under an old
    /// name, so it gets `INPUT.orig.1` or a later name if that is taken.
    pub fn keep_original(&mut self, original: &Snapshot) -> Result<()> {
        let is_ours = self.history.versions.iter().any(|version| version.digest == original.digest());
        for (root, place) in &self.places {
            let first = with_suffix(place, ".orig");
            let mut backup = first.clone();
            let is_taken = |backup: &Path| fs::symlink_metadata(backup).is_ok();
            let mut number = 0;
            while is_taken(&backup) && !is_ours && !holds(&backup, original, root) {
                number += 1;
                backup = with_suffix(&first, &format!(".{number}"));
            }
            if !is_taken(&backup) {
                let staged = self.staging_place(place);
                let keeps_owners = self
                    .stage(original, root, place, &staged)
                    .and_then(|keeps_owners| fs::rename(staged, &backup).map(|()| keeps_owners))
                    .with_context(|| format!("cannot write {}; nothing was changed", backup.display()))?;
                // The copy takes the input's place, so that the backup is the original itself.
                if keeps_owners && !holds_working_folder(place) && holds(place, original, root) {
                    swap(&backup, place)?;
                }
            }
            if number > 0 {
                self.notes.push(format!(
                    "{} holds other content than this input, whose original is in {}",
                    first.display(),
                    backup.display()
                ));
            }
        }
        Ok(())
    }
}

/// Whether `place` holds just what the snapshot has under this root.
fn holds(place: &Path, snapshot: &Snapshot, root: &Root) -> bool {
    let Ok(found) = disk::load(&[(root.clone(), place.to_owned())]) else { return false };
    let is_inside = |name: &[u8]| *name == root.path || path::below(&root.path, name).is_some();
    let mut inside = snapshot.entries().filter(|(name, _)| is_inside(name));
    let has_all = found.entries().all(|(name, entry)| snapshot.get(name).is_some_and(|other| other.same(entry)));
    has_all && inside.all(|(name, _)| found.get(name).is_some())
}
