//! Giving up the right to change files, for this thread and all that it starts. That cannot be undone.

use std::path::Path;

use anyhow::Result;
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

use super::HARMLESS_DEVICES;

pub fn forbid_changes(except: &[&Path]) -> Result<()> {
    let rights = AccessFs::from_write(ABI::V3);
    // The first version of Landlock forbids all moves between folders, so it does not count.
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::from_write(ABI::V2))?.set_compatibility(CompatLevel::BestEffort);
    let ruleset = ruleset.handle_access(rights)?.create()?;
    ruleset
        .add_rules(path_beneath_rules(except, rights))?
        .add_rules(path_beneath_rules(HARMLESS_DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?
        .restrict_self()?;
    Ok(())
}
