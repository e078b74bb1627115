//! Making folders unreadable for some programs, with Landlock.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

/// Does the work on a thread that, like all that it starts, can read no file below `hidden` unless it is below `shown`.
///
/// `None` if the kernel cannot do that.
pub fn with_folders_hidden<T: Send>(
    hidden: &[PathBuf],
    shown: &[PathBuf],
    work: impl FnOnce() -> T + Send,
) -> Option<T> {
    let mut readable = all_but(hidden);
    readable.extend_from_slice(shown);
    readable.extend(std::env::current_exe());
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| {
            read_only_below(&readable).ok()?;
            Some(work())
        });
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Landlock can only allow, so this lists what lies beside the way to each folder.
fn all_but(hidden: &[PathBuf]) -> Vec<PathBuf> {
    let hidden: Vec<_> = hidden.iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    let on_the_way: BTreeSet<&Path> = hidden.iter().flat_map(|folder| folder.ancestors()).collect();
    if on_the_way.is_empty() {
        return vec!["/".into()];
    }
    let mut others = Vec::new();
    for folder in on_the_way.iter().filter(|folder| !hidden.iter().any(|top| folder.starts_with(top))) {
        for item in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            // A rule for a link would hold for its target.
            let is_plain = item.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file());
            if is_plain && !on_the_way.contains(item.path().as_path()) {
                others.push(item.path());
            }
        }
    }
    others
}

fn read_only_below(readable: &[PathBuf]) -> Result<()> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    // Landlock forbids moves between folders unless a rule allows them.
    let ruleset = ruleset.handle_access(AccessFs::ReadFile | AccessFs::Refer)?.create()?;
    let ruleset = ruleset.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?;
    ruleset.add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?.restrict_self()?;
    Ok(())
}
