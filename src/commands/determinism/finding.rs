//! What the comparisons have found, as text and as JSON.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::compare::Difference;
use super::variation::{Factor, Variation};
use crate::human::counted;

const FORMAT_VERSION: u32 = 1;
/// The text explains this many findings, and only names the rest.
const MAX_EXPLAINED: usize = 3;

/// What has to differ between two builds for an output to differ.
#[derive(Clone, Serialize)]
#[serde(tag = "trigger", rename_all = "kebab-case")]
pub enum Trigger {
    EveryRun,
    Surroundings {
        factor: Factor,
    },
    /// No single factor has shown the difference.
    Several,
    Compiler {
        compiler: String,
    },
    Flags {
        flags: Vec<String>,
    },
    Dir {
        dir: String,
    },
}

#[derive(Serialize)]
pub struct Finding {
    pub output: String,
    pub command: Option<String>,
    #[serde(flatten)]
    pub trigger: Trigger,
    #[serde(flatten)]
    pub(super) difference: Difference,
    #[serde(skip)]
    pub(super) path: Vec<u8>,
    #[serde(skip)]
    pub(super) variation: Variation,
}

#[derive(Serialize)]
pub struct Verdict {
    format_version: u32,
    pub deterministic: bool,
    pub builds: u32,
    pub outputs: usize,
    /// The outputs that differ while their inputs agree, in the order of the build.
    pub findings: Vec<Finding>,
    /// The outputs that differ because one of their inputs does.
    pub inherited: BTreeSet<String>,
}

impl Verdict {
    pub(super) fn new(outputs: usize) -> Verdict {
        Verdict {
            format_version: FORMAT_VERSION,
            deterministic: true,
            builds: 1,
            outputs,
            findings: Vec::new(),
            inherited: BTreeSet::new(),
        }
    }
}

impl Finding {
    fn explain(&self, out: &mut Formatter) -> fmt::Result {
        let Difference { section, symbol, block, record, offset, diff } = &self.difference;
        let details = [
            ("command", &self.command),
            ("section", section),
            ("symbol", symbol),
            ("block", block),
            ("record", record),
        ];
        for (label, value) in details {
            if let Some(value) = value {
                writeln!(out, "  {label}: {value}")?;
            }
        }
        if section.is_none() && block.is_none() {
            writeln!(out, "  offset: {offset}")?;
        }
        for line in diff {
            writeln!(out, "    {line}")?;
        }
        Ok(())
    }
}

impl Trigger {
    pub(super) fn is_of_the_surroundings(&self) -> bool {
        matches!(self, Trigger::EveryRun | Trigger::Surroundings { .. } | Trigger::Several)
    }
}

impl Display for Trigger {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Trigger::EveryRun if !crate::platform::can_fix_address_layout() => write!(
                out,
                "on every run: with a random number, a process id, the clock, or the address layout, which this machine \
                 cannot hold still. Docker can with --security-opt seccomp=unconfined"
            ),
            Trigger::EveryRun => {
                write!(out, "on every run, with nothing varied: a random number, a process id or the clock")
            }
            Trigger::Surroundings { factor: Factor::AddressLayout } => write!(out, "with the address layout"),
            Trigger::Surroundings { factor: Factor::Allocator } => write!(out, "with the allocator's behaviour"),
            Trigger::Surroundings { factor: Factor::Time } => write!(out, "with the time"),
            Trigger::Surroundings { factor: Factor::Environment } => write!(out, "with the environment"),
            Trigger::Surroundings { factor: Factor::Folder } => write!(out, "with the folder"),
            Trigger::Several => write!(out, "now and then, or only when several things vary together"),
            Trigger::Compiler { compiler } => write!(out, "with the compiler {compiler}"),
            Trigger::Flags { flags } => write!(out, "with {}", flags.join(" ")),
            Trigger::Dir { dir } => write!(out, "from the one in {dir}"),
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.deterministic {
            return writeln!(
                out,
                "No difference in {} over {}.",
                counted(self.outputs, "output"),
                counted(self.builds, "build")
            );
        }
        for (rank, finding) in self.findings.iter().enumerate() {
            writeln!(out, "{} differs {}.", finding.output, finding.trigger)?;
            if rank < MAX_EXPLAINED {
                finding.explain(out)?;
            }
        }
        let inherited: Vec<_> = self
            .inherited
            .iter()
            .filter(|output| self.findings.iter().all(|own| own.output != **output))
            .map(String::as_str)
            .collect();
        if !inherited.is_empty() {
            writeln!(out, "These only inherit a difference: {}", inherited.join(", "))?;
        }
        Ok(())
    }
}
