//! Sorts many failed builds by their bugs, and reduces one build of each bug.

mod groups;
mod page;
mod summary;

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use crate::caught::{Folders, LOG, Record, finish_in_a_child};
use crate::failure::Menders;
use crate::human::{counted, first_line, note};
use crate::platform;
use crate::process::{Cancel, Interrupted, OutOfTime};
use groups::Group;
use summary::{Skipped, Summary};

/// Each turn of a reduction begins with builds of all that is left, so shorter ones would get nowhere.
const SHORTEST_TURN: Duration = Duration::from_secs(60);

pub struct Settings<'a> {
    /// The folder for the page and the JSON.
    pub output: PathBuf,
    pub deadline: Option<Instant>,
    pub reduces: bool,
    /// The options that each reduction gets.
    pub options: Vec<OsString>,
    pub find_menders: &'a dyn Fn(&Folders) -> Result<Menders>,
}

impl Settings<'_> {
    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }
}

struct Build {
    folders: Folders,
    record: Record,
}

/// Returns the table, and whether a signal has cut the work short.
pub fn triage(named: &[PathBuf], settings: &Settings) -> Result<(String, bool)> {
    let (builds, skipped) = read_all(named, &settings.output);
    for Skipped { folder, reason } in &skipped {
        skip(Path::new(folder), reason);
    }
    ensure!(!builds.is_empty(), "there is no build to sort; name folders of `modshrink catch --no-reduce`");
    let write = |groups: &[Group]| Summary::new(groups, &skipped).write(&settings.output);
    let mut groups = groups::by_identity(&builds);
    write(&groups)?;
    note(format!("{} with {}", counted(builds.len(), "build"), counted(groups.len(), "signature")));

    let mut ending = groups::join_doubtful(&mut groups, settings);
    write(&groups)?;
    if ending.is_ok() && settings.reduces {
        ending = reduce_each(&groups, settings, || write(&groups));
    }
    let is_interrupted = ending.as_ref().is_err_and(|error| error.is::<Interrupted>());
    match ending {
        Err(error) if is_interrupted || error.is::<OutOfTime>() => {
            note("the work was cut short; the same command carries on from here")
        }
        other => other?,
    }
    note(format!("the page is {}", settings.output.join(summary::PAGE).display()));
    Ok((Summary::new(&groups, &skipped).table(), is_interrupted))
}

fn skip(folder: &Path, reason: &str) {
    let reason = reason.split(". Nothing was changed").next().unwrap_or_default();
    note(format!("{} is skipped: {reason}", folder.display()));
}

/// A pattern of the shell names each DIR and its `DIR.private`, and later the output too.
fn read_all(named: &[PathBuf], output: &Path) -> (Vec<Build>, Vec<Skipped>) {
    let (mut builds, mut skipped) = (Vec::new(), Vec::new());
    let mut seen = BTreeSet::from_iter(output.canonicalize().ok());
    for folder in named {
        let public = Folders::named(folder).map_or(folder.clone(), |folders| folders.public);
        if seen.insert(public.canonicalize().unwrap_or(public.clone())) {
            match read(folder) {
                Ok(build) => builds.push(build),
                Err(error) => {
                    skipped.push(Skipped { folder: public.display().to_string(), reason: first_line(&error) })
                }
            }
        }
    }
    (builds, skipped)
}

fn read(folder: &Path) -> Result<Build> {
    let folders = Folders::named(folder)?;
    let record = folders.record()?;
    ensure!(
        folders.latest_bundle().join("Makefile").is_file(),
        "its bundle is gone, or has no Makefile; run `modshrink catch` on the build again"
    );
    Ok(Build { folders, record })
}

/// The largest groups come first. Each gets its share of the time left, and another turn if time is left after that.
fn reduce_each(groups: &[Group], settings: &Settings, show: impl Fn() -> Result<()>) -> Result<()> {
    let needs_a_reduction = |samples: &&[&Build]| {
        samples.first().is_some_and(|build| build.record.can_be_reduced && build.folders.has_the_code())
    };
    let mut waiting: VecDeque<_> = groups.iter().map(Group::samples).filter(needs_a_reduction).collect();
    let stop = Cancel::default();
    while let Some(samples) = waiting.pop_front() {
        let Build { folders, record } = samples[0];
        let left = settings.time_left();
        ensure!(left != Some(Duration::ZERO), OutOfTime);
        let turn = left.map(|left| (left / (waiting.len() as u32 + 1)).max(SHORTEST_TURN).min(left));
        note(format!("reducing {}", folders.public.display()));
        let (started, log) = (Instant::now(), folders.private.join(LOG));
        let mut options = vec![platform::os(&[b"--output=", platform::bytes(&folders.public)].concat()).into()];
        options.extend(record.options.iter().map(|option| platform::os(option).into()));
        options.extend(settings.options.iter().cloned());
        finish_in_a_child(&options, turn.map(|turn| started + turn), &stop, Some(platform::create_private(&log)?))?;
        show()?;
        ensure!(!stop.fired(), Interrupted);
        if !folders.has_the_code() {
            continue;
        }
        // A run that has used less than half of its turn was not ended by the clock.
        if turn.is_some_and(|turn| started.elapsed() > turn / 2) {
            waiting.push_back(samples);
        } else if !folders.has_a_whole_report() {
            let text = std::fs::read(&log)?;
            let cause = text.lines().find_map(|line| line.strip_prefix(b"modshrink: error: "));
            skip(&folders.public, &cause.map_or(format!("see {}", log.display()), |it| it.to_str_lossy().into()));
            if needs_a_reduction(&&samples[1..]) {
                waiting.push_front(&samples[1..]);
            }
        }
    }
    Ok(())
}
