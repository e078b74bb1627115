//! The one confinement of all that runs from a bundle. It belongs to the whole process, so that no command can forget it.
//!
//! A program starts with only its own folder. When it tries to change something else, it is ended. If that folder can
//! be made private, it is so for all later programs, and the program runs again. So ordinary tests pay for no mounts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use super::run::run_supervised;
use super::{Cancel, Invocation, Limits, NO_TIME_LIMIT, Stop};
use crate::platform::{Denial, Rules};
use crate::sync::lock;

/// A test that names a new place in each run would otherwise be repeated for ever.
const MAX_REPEATS: usize = 16;

/// Whose code a program runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The user has typed the command, so it runs as it is.
    User,
    /// It tests the original input. Its logs and its memory are the measure for candidates.
    Original,
    Candidate,
}

struct Confinement {
    /// `None` with `--no-confine`.
    rules: Option<Rules>,
    knows_logs: bool,
    /// The most memory that a test of the original has used.
    peak_memory: u64,
}

static CONFINEMENT: LazyLock<Mutex<Confinement>> =
    LazyLock::new(|| Mutex::new(Confinement { rules: Some(Rules::default()), knows_logs: false, peak_memory: 0 }));

/// Sets what the user allows.
pub fn confine(rules: Option<Rules>) {
    lock(&CONFINEMENT).rules = rules;
}

/// The memory limit of a candidate. One that has several modules in one unit may well need more than the original.
pub fn default_memory_limit() -> u64 {
    4 * lock(&CONFINEMENT).peak_memory + (1 << 30)
}

pub fn has_private_folders() -> bool {
    lock(&CONFINEMENT).rules.as_ref().is_some_and(|rules| !rules.private.is_empty())
}

pub fn is_offline() -> bool {
    lock(&CONFINEMENT).rules.as_ref().is_some_and(|rules| rules.is_offline)
}

pub(super) fn rules_for(origin: Origin) -> Option<Rules> {
    if origin == Origin::User { None } else { lock(&CONFINEMENT).rules.clone() }
}

/// Takes what a test of the original has done. The files to which it has only appended become real logs, and it must
/// then run again, so that they lack nothing.
pub(super) fn learn_from_original(peak_memory: u64, private_logs: Vec<OsString>) -> Result<(), Stop> {
    let confinement = &mut *lock(&CONFINEMENT);
    confinement.peak_memory = confinement.peak_memory.max(peak_memory);
    let (Some(rules), Some(first), false) = (&mut confinement.rules, private_logs.first(), confinement.knows_logs)
    else {
        return Ok(());
    };
    let denial = Denial { path: first.clone(), only_appends: true };
    confinement.knows_logs = true;
    // A folder that has to be private for another reason will become so again.
    rules.private.retain(|folder| !private_logs.iter().any(|log| Path::new(log).starts_with(folder)));
    rules.logs.extend(private_logs);
    Err(Stop::Denied(denial))
}

/// Repeats `run` for as long as it is denied something that can be made harmless. It must start afresh each time.
pub fn with_private_writes<T>(origin: Origin, mut run: impl FnMut() -> Result<T, Stop>) -> Result<T, Stop> {
    for _ in 0..MAX_REPEATS {
        let before = rules_for(origin);
        let denial = match run() {
            Err(Stop::Denied(denial)) => denial,
            other => return other,
        };
        // The lock makes other workers wait for this decision.
        let mut confinement = lock(&CONFINEMENT);
        if confinement.rules == before {
            confinement.rules = before.clone().map(|rules| widen(rules, &denial, origin));
        }
        if confinement.rules == before {
            return Err(Stop::Denied(denial));
        }
    }
    run()
}

/// The rules under which the change does no harm, or the same ones if there are none.
fn widen(mut rules: Rules, denial: &Denial, origin: Origin) -> Rules {
    let path = Path::new(&denial.path);
    // An overlay has pipes and devices of its own, which lead nowhere.
    let is_special =
        path.symlink_metadata().is_ok_and(|found| !(found.is_file() || found.is_dir() || found.is_symlink()));
    if is_special || rules.logs.contains(&denial.path) {
        return rules;
    }
    if let Some(folder) = path.parent().filter(|folder| !rules.private.iter().any(|top| folder.starts_with(top)))
        && can_be_private(folder)
    {
        rules.private.retain(|inner| !Path::new(inner).starts_with(folder));
        rules.private.push(folder.into());
    } else if denial.only_appends && origin == Origin::Original {
        rules.logs.push(denial.path.clone());
    }
    rules
}

fn can_be_private(folder: &Path) -> bool {
    let rules = Rules { private: vec![folder.into()], ..Rules::default() };
    let limits = Limits::time(NO_TIME_LIMIT);
    run_supervised(&Invocation::new(["true"]), &PathBuf::from("/"), limits, Some(rules), &Cancel::default(), None)
        .is_ok()
}

/// What to tell a user whose command cannot go on without the change.
pub fn explain(denial: &Denial) -> String {
    let path = Path::new(&denial.path);
    let folder = base::shell::quote(crate::platform::bytes(path.parent().unwrap_or(path)));
    format!(
        "a command tries to change {}, outside its scratch folder, and this machine cannot make that private. Nothing \
         was changed. Let it write to its working folder or to $TMPDIR, or allow the change with --allow-write {folder} \
         or --no-confine",
        path.display()
    )
}
