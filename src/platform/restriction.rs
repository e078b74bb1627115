//! Giving up the right to change the machine, with Landlock and seccomp. Neither needs root.

use std::path::Path;

use anyhow::Result;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, path_beneath_rules,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Writing to these devices changes nothing, so it stays allowed.
const HARMLESS_DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

/// What a process may not do outside its own folder.
#[derive(Clone, Copy, PartialEq, Debug, serde::Serialize, serde::Deserialize)]
pub enum Restriction {
    /// It may neither delete nor rename.
    NoDeletion,
    /// It may not write at all.
    ReadOnly,
    /// It may not write at all, and has no network.
    Isolated,
}

impl Restriction {
    pub fn is_supported(self) -> bool {
        self.ruleset().is_ok()
    }

    /// Restricts this thread and all that it starts. That cannot be undone.
    pub fn apply(self, own_folder: &Path) -> Result<()> {
        let ruleset = self.ruleset()?.add_rule(PathBeneath::new(PathFd::new(own_folder)?, self.rights()))?;
        let ruleset = match self {
            // Landlock forbids links and moves between folders unless a rule allows them on both sides.
            Restriction::NoDeletion => ruleset.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?,
            _ => ruleset.add_rules(path_beneath_rules(HARMLESS_DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?,
        };
        ruleset.restrict_self()?;
        if self == Restriction::Isolated {
            forbid_network()?;
        }
        Ok(())
    }

    /// The rights that hold only in the own folder.
    fn rights(self) -> landlock::BitFlags<AccessFs> {
        match self {
            Restriction::NoDeletion => AccessFs::RemoveFile | AccessFs::RemoveDir | AccessFs::Refer,
            Restriction::ReadOnly | Restriction::Isolated => AccessFs::from_write(ABI::V3),
        }
    }

    fn ruleset(self) -> Result<RulesetCreated> {
        Ok(Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(self.rights())?.create()?)
    }
}

/// Landlock covers only some protocols, so no socket may be made but a local one.
fn forbid_network() -> Result<()> {
    let is_not_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let rules = [(libc::SYS_socket, vec![SeccompRule::new(vec![is_not_local])?])];
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
