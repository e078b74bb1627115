//! The ways in which one build may differ from another, and a build under them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use serde::Serialize;

use super::compare::Comparer;
use crate::analysis::Bundle;
use crate::failure::{self, with_compiler};
use crate::platform;
use crate::process::{Cancel, Exit, Limits, Stop, run_once, with_private_writes};
use crate::rewrite::MakefileEdit;
use crate::workspace::{Snapshot, disk};

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Factor {
    AddressLayout,
    Allocator,
    Time,
    Environment,
    Folder,
}

impl Factor {
    pub const ALL: [Factor; 5] =
        [Factor::Time, Factor::Folder, Factor::AddressLayout, Factor::Allocator, Factor::Environment];
}

/// The default is the baseline, in which all that can be held still is.
#[derive(Clone, Default)]
pub struct Variation {
    pub factors: Vec<Factor>,
    /// This number picks among the ways to vary each factor.
    pub round: u32,
    pub compiler: Option<BString>,
    pub flags: Vec<BString>,
}

/// The files that a build has made, by their paths from the top of the tree.
pub type Outputs = BTreeMap<Vec<u8>, Vec<u8>>;

pub struct Built {
    pub exit: Exit,
    pub printed: Vec<u8>,
    pub outputs: Outputs,
}

/// The time of all sources, and the baseline's date.
const EPOCH: u64 = 1_700_000_000;
/// Each of these settings makes glibc hand out blocks in another order.
const ALLOCATORS: [&str; 2] = [
    "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    "glibc.malloc.mmap_threshold=0:glibc.malloc.top_pad=0:glibc.malloc.mmap_max=2000",
];

impl Variation {
    pub fn of(factors: &[Factor], round: u32) -> Variation {
        Variation { factors: factors.to_vec(), round, ..Variation::default() }
    }

    /// Whether version strings and recorded command lines are bound to differ from the baseline's.
    pub fn changes_toolchain(&self) -> bool {
        self.compiler.is_some() || !self.flags.is_empty()
    }

    /// How the outputs of a build with this variation are compared with the baseline's.
    pub fn comparer<'a>(&self, cancel: &'a Cancel) -> Comparer<'a> {
        Comparer { across_toolchains: self.changes_toolchain(), cancel }
    }

    /// The bundle with the other compiler or the added flags in its Makefile.
    pub fn tree(&self, bundle: &Bundle) -> Result<Snapshot> {
        if let Some(compiler) = &self.compiler {
            return with_compiler(bundle, compiler);
        }
        if self.flags.is_empty() {
            return Ok(bundle.snapshot.clone());
        }
        let mut makefile_edit = MakefileEdit::new(bundle);
        for (index, step) in bundle.build().steps.iter().enumerate() {
            if let Some(last) = step.line().args.last() {
                let flags = self.flags.iter().flat_map(|flag| base::response_file::words(flag)).collect();
                makefile_edit.replace_arg(index, step.line().args.len() - 1, vec![step.text_of(last), flags]);
            }
        }
        let edit = makefile_edit.finish().filter(|edit| !edit.is_empty());
        edit.and_then(|edit| edit.apply(&bundle.snapshot)).context(
            "cannot add flags to this Makefile's commands; write each as a plain line: $(CXX) FLAGS -c FILE -o OUTPUT",
        )
    }

    fn environment(&self) -> Vec<(String, String)> {
        let round = self.round as usize;
        let mut env = Vec::new();
        let mut set = |name: &str, value: &str| env.push((name.to_owned(), value.to_owned()));
        // Each step moves the day, the hour, the minute and the second.
        const STEP: u64 = 24 * 3600 + 3600 + 60 + 1;
        let steps = if self.factors.contains(&Factor::Time) { 400 + u64::from(self.round) } else { 0 };
        // Compilers take `__DATE__` and `__TIME__` from this. A user who has set it has already stopped the clock.
        if std::env::var_os("SOURCE_DATE_EPOCH").is_none() {
            set("SOURCE_DATE_EPOCH", &(EPOCH + steps * STEP).to_string());
        }
        if self.factors.contains(&Factor::Allocator) {
            set("GLIBC_TUNABLES", ALLOCATORS[round % ALLOCATORS.len()]);
            set("MALLOC_PERTURB_", &(1 + round * 37 % 255).to_string());
        }
        if self.factors.contains(&Factor::Environment) {
            set("TZ", ["UTC-14", "UTC+11"][round % 2]);
            set("LC_ALL", ["POSIX", "C.UTF-8"][round % 2]);
            for name in ["USER", "LOGNAME", "HOSTNAME"] {
                set(name, &format!("other{round}"));
            }
            set("MODSHRINK_PADDING", &"x".repeat(1000 + 97 * round));
        }
        env
    }

    /// Builds `tree` from nothing below `home`, and goes on after a command has failed.
    pub fn build(&self, tree: &Snapshot, home: &Path, limits: Limits, cancel: &Cancel) -> Result<Built, Stop> {
        with_private_writes(limits.origin, || self.build_once(tree, home, limits, cancel))
    }

    fn build_once(&self, tree: &Snapshot, home: &Path, limits: Limits, cancel: &Cancel) -> Result<Built, Stop> {
        let elsewhere = self.factors.contains(&Factor::Folder);
        let top = home.join(if elsewhere { format!("elsewhere/{}", self.round) } else { "build".into() });
        let temp = home.join("tmp");
        let written_at = SystemTime::UNIX_EPOCH + Duration::from_secs(EPOCH);
        for root in tree.roots() {
            disk::write_root(tree, root, &top.join(platform::path(&root.path)), Some(written_at))?;
        }
        std::fs::create_dir_all(&temp)?;
        let mut make = failure::make(&Bundle::new(tree.clone(), Default::default()))
            .map_err(|error| Stop::Fault(error.to_string()))?;
        make.words.push("-k".into());
        make.env.extend(self.environment().into_iter().map(|(name, value)| (name.into(), OsString::from(value))));
        make.env.push(("CCACHE_DISABLE".into(), "1".into()));
        let fixed_addresses = !self.factors.contains(&Factor::AddressLayout) && platform::can_fix_address_layout();
        let limits = Limits { fixed_addresses, ..limits };
        let ran = run_once(&make.with_temp_folder(&temp).within(home), &top, limits, cancel, None);
        let outputs = outputs_in(&top, tree);
        disk::remove(&top)?;
        disk::remove(&temp)?;
        let (exit, printed) = ran?.into_pair();
        Ok(Built { exit, printed, outputs: outputs? })
    }
}

fn outputs_in(top: &Path, tree: &Snapshot) -> std::io::Result<Outputs> {
    let mut outputs = Outputs::new();
    for item in walkdir::WalkDir::new(top).into_iter().flatten().filter(|item| item.file_type().is_file()) {
        let name = &platform::bytes(item.path())[platform::bytes(top).len() + 1..];
        let content = std::fs::read(item.path())?;
        let is_litter = name.ends_with(b".timestamp")
            || name.ends_with_str("modules.idx")
            || base::path::file_name(name) == b"core";
        if !is_litter && tree.get(name).is_none_or(|entry| *entry.blob.bytes != *content) {
            outputs.insert(name.to_vec(), content);
        }
    }
    Ok(outputs)
}
