//! Giving up rights, for this thread and all that it starts. That cannot be undone.

use anyhow::Result;
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{HARMLESS_DEVICES, Rules};

/// The first version of Landlock forbids all moves between folders, so it does not count.
pub fn is_supported() -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_write(ABI::V2)).and_then(Ruleset::create).is_ok()
}

pub fn forbid_changes(rules: &Rules) -> Result<()> {
    let rights = AccessFs::from_write(ABI::V3);
    let ruleset = Ruleset::default().handle_access(rights)?.create()?;
    let ruleset = ruleset.add_rules(path_beneath_rules(rules.writable.iter().chain(&rules.private), rights))?;
    ruleset
        .add_rules(path_beneath_rules(HARMLESS_DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?
        .restrict_self()?;
    Ok(())
}

/// Landlock covers only some protocols, so no socket may be made but a local one.
pub fn forbid_network() -> Result<()> {
    let is_not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let rules = [(libc::SYS_socket, vec![SeccompRule::new(vec![is_not_local])?])];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
