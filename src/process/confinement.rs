//! The one confinement of all that runs from a bundle. It belongs to the whole process, so that no command can forget it.
//!
//! A program starts with only its own folder. When it tries to change something else, it is ended. If that folder can
//! be made private, it is so for all later programs, and the program runs again. So ordinary tests pay for no mounts.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use super::run::run_supervised;
use super::{Cancel, Invocation, Limits, NO_TIME_LIMIT, Stop};
use crate::platform::{Denial, Rules};
use crate::sync::lock;

/// A test that names a new place in each run would otherwise be repeated for ever.
const MAX_REPEATS: usize = 16;

const RUN_UNCONFINED: &str = "Pass --no-confine to run commands with all your rights";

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

/// Whether tests have a view of the files that other processes do not share.
pub fn has_own_mounts() -> bool {
    lock(&CONFINEMENT).rules.as_ref().is_some_and(Rules::need_mounts)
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
    let denial = Denial::Change { path: first.clone(), only_appends: true };
    confinement.knows_logs = true;
    // A folder that has to be private for another reason will become so again.
    for folder in rules.private.clone() {
        if private_logs.iter().any(|log| Path::new(log).starts_with(&folder)) {
            forget_below(rules, Path::new(&folder));
        }
    }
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

/// The rules under which the call does no harm, or the same ones if there are none.
fn widen(rules: Rules, denial: &Denial, origin: Origin) -> Rules {
    let is_original = origin == Origin::Original;
    let wider = match denial {
        Denial::Change { path, .. } if rules.logs.contains(path) || is_special(Path::new(path)) => return rules,
        Denial::Change { path, .. } => with_private(rules.clone(), Path::new(path)),
        Denial::Mount => Some(Rules { may_mount: true, ..rules.clone() }),
        Denial::Trace => None,
    };
    match (wider.filter(can_confine), denial) {
        (Some(wider), _) => wider,
        (None, Denial::Change { path, only_appends: true }) if is_original => {
            Rules { logs: [rules.logs, vec![path.clone()]].concat(), ..rules }
        }
        (None, _) => rules,
    }
}

/// A private pipe or device would lead nowhere.
fn is_special(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| !(found.is_file() || found.is_dir() || found.is_symlink()))
}

/// The next step that makes a change private: first its folder, then a copy of the entry itself.
fn with_private(mut rules: Rules, path: &Path) -> Option<Rules> {
    let folder = path.parent()?;
    if !rules.private.iter().any(|known| known == folder) {
        // The overlay of this folder covers those inside it, unless they are rebuilt for their copies.
        let has_copies = |inner: &OsString| rules.copied.iter().any(|entry| Path::new(entry).starts_with(inner));
        rules.private.retain(|inner| !Path::new(inner).starts_with(folder) || has_copies(inner));
        rules.private.push(folder.into());
        rules.private.sort();
    } else if path.symlink_metadata().is_ok() && !rules.copied.iter().any(|known| known == path) {
        forget_below(&mut rules, path);
        rules.copied.push(path.into());
    } else {
        return None;
    }
    Some(rules)
}

fn forget_below(rules: &mut Rules, top: &Path) {
    for paths in [&mut rules.private, &mut rules.copied] {
        paths.retain(|inner| !Path::new(inner).starts_with(top));
    }
}

fn can_confine(rules: &Rules) -> bool {
    let (program, limits) = (Invocation::new(["true"]), Limits::time(NO_TIME_LIMIT));
    run_supervised(&program, Path::new("/"), limits, Some(rules.clone()), &Cancel::default(), None).is_ok()
}

/// What to tell a user whose command cannot go on without the call.
pub fn explain(denial: &Denial) -> String {
    let (cause, remedy) = match denial {
        Denial::Change { path, .. } => (
            "outside its scratch folder, and this machine cannot make that private",
            format!(
                "Let it write to its working folder or to $TMPDIR, or allow the change with {} or --no-confine",
                allowing(Path::new(path).parent().unwrap_or(Path::new(path)))
            ),
        ),
        Denial::Mount => ("as containers do, and this machine cannot confine that", RUN_UNCONFINED.into()),
        Denial::Trace => (
            "as debuggers and LeakSanitizer do, but on this machine the confinement traces it already",
            format!("{RUN_UNCONFINED}, or set ASAN_OPTIONS=detect_leaks=0"),
        ),
    };
    format!("a command tries to {denial}, {cause}. Nothing was changed. {remedy}")
}

fn allowing(folder: &Path) -> String {
    format!("--allow-write {}", base::shell::quote(crate::platform::bytes(folder)))
}

/// How the confinement may have made a command fail that works by hand, and the remedy. It is empty without one.
pub fn as_a_cause() -> String {
    let Some(rules) = rules_for(Origin::Original) else { return String::new() };
    let mut text = "\nIf it works by hand, the confinement may be the cause.".to_owned();
    if rules.is_offline {
        text += " With --isolate a command has no network.";
    }
    if !rules.private.is_empty() {
        let flags: Vec<_> = rules.private.iter().map(|folder| allowing(Path::new(folder))).collect();
        text += &format!(
            " A command sees a private copy of each folder that it changes, which no server shares; try {}.",
            flags.join(" ")
        );
    }
    text + &format!(" Programs such as sudo gain no rights. {RUN_UNCONFINED}.")
}
