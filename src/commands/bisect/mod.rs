//! `modshrink bisect`: the [culprit search](search::culprits) on a user's command.

mod probe;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use regex::bytes::Regex;
use search::culprits::{Answer, Culprits, first_failing};

use crate::human::{clock, counted, last_lines};
use crate::oracle::{Job, Report, Reuse, Test, Verdict};
use crate::platform;
use crate::process::Interrupted;
use crate::process::flaky::{self, Patience, Rate};
use crate::runner::TestRunner;
use crate::workspace::Snapshot;
use probe::{Candidate, Probe, Symptom};

pub const PLACEHOLDER: &str = "{}";
/// A failure may come at once where a pass takes long. These are the least default timeouts of the run with nothing,
/// and of candidates until one has passed.
const FOR_NOTHING: Duration = Duration::from_secs(3600);
const UNTIL_A_PASS: Duration = Duration::from_secs(120);

pub struct Settings {
    pub command: Vec<OsString>,
    pub file_name: OsString,
    pub pattern: Option<Regex>,
    pub random_seed: Option<u64>,
    pub max_tests: Option<u32>,
    pub retries: Option<u16>,
}

pub struct Found {
    pub text: Vec<u8>,
    pub interrupted: bool,
}

#[derive(Debug)]
struct OutOfTests;

impl std::fmt::Display for OutOfTests {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("--max-tests is used up")
    }
}

pub struct Bisection<'a> {
    settings: Settings,
    runner: TestRunner<'a>,
    symptom: Symptom,
    /// More than one once the command is known to be flaky.
    attempts: u32,
    /// The default timeout is no shorter than this.
    least_timeout: Duration,
}

/// Whether a limit has ended the run.
fn has_no_end(report: &Report) -> bool {
    matches!(report.verdict, Verdict::CannotTell(_)) && report.runs.is_empty()
}

/// Undoes the decoding of a list, apart from its mark.
fn encode(text: Vec<u8>, encoding: &Encoding) -> Vec<u8> {
    if encoding == UTF_8 {
        return text;
    }
    let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    text.to_str_lossy().encode_utf16().flat_map(bytes).collect()
}

impl<'a> Bisection<'a> {
    pub fn new(settings: Settings, runner: TestRunner<'a>) -> Self {
        let symptom = settings.pattern.clone().map_or(Symptom::AnyFailure, Symptom::Output);
        Bisection {
            attempts: 1 + u32::from(settings.retries.unwrap_or(0)),
            settings,
            runner,
            symptom,
            least_timeout: Duration::ZERO,
        }
    }

    /// The command may print its list when the file is empty, or only when it is given none.
    pub fn list_from_output(&mut self, regex: &Regex) -> Result<Vec<u8>> {
        let command = self.settings.command.clone();
        let is_operand = |index: usize| command.get(index).is_some_and(|word| word == PLACEHOLDER);
        let stays = |(index, word): &(usize, &OsString)| {
            !(platform::bytes(word).contains_str(PLACEHOLDER)
                || (platform::bytes(word).starts_with(b"-") && is_operand(index + 1)))
        };
        let unrestricted: Vec<_> = command.iter().enumerate().filter(stays).map(|(_, word)| word.clone()).collect();
        let (mut longest, mut printed) = (Vec::new(), Vec::new());
        for command in [&command, &unrestricted].into_iter().filter(|words| words.first() == command.first()) {
            let report = self.runner.run(self.job_of(command, Candidate::Lines(Vec::new())))?;
            printed = report.runs.last().map(|run| run.output.clone()).unwrap_or_default();
            let mut seen = rustc_hash::FxHashSet::default();
            let matches = regex.captures_iter(&printed).filter_map(|found| found.get(1).or(found.get(0)));
            let lines: Vec<_> = matches
                .filter(|line| seen.insert(line.as_bytes()))
                .map(|line| [line.as_bytes(), b"\n"].concat())
                .collect();
            longest = std::cmp::max_by_key(lines, longest, Vec::len);
        }
        if longest.is_empty() {
            bail!(
                "nothing in the command's output matches --list-regex; is its debug output on? It printed:{}",
                last_lines(&printed)
            );
        }
        self.runner.progress.note(format!("the command's output lists {}", counted(longest.len(), "line")));
        Ok(longest.concat())
    }

    pub fn in_list(&mut self, saved: &[u8]) -> Result<Found> {
        let (encoding, mark) = Encoding::for_bom(saved).unwrap_or((UTF_8, 0));
        let text = crate::text::decode(saved)?;
        let lines: Vec<_> = text.lines_with_terminator().collect();
        if lines.is_empty() {
            bail!("the list is empty; it needs one item on each line");
        } else if text.contains(&0) {
            bail!("the list holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8");
        }
        let text_of = |set: &[usize]| {
            let mut text = bstr::concat(set.iter().map(|index| lines[*index]));
            text.extend(text.last().filter(|last| **last != b'\n').map(|_| b'\n'));
            text
        };
        let as_saved = |set: &[usize]| [&saved[..mark], &encode(text_of(set), encoding)].concat();
        let candidate_in =
            |utf16: bool, set: &[usize]| Candidate::Lines(if utf16 { as_saved(set) } else { text_of(set) });
        let mut best: Vec<_> = (0..lines.len()).collect();
        let check_ends = |hunt: &mut Self, utf16: bool| {
            hunt.check_ends(
                || candidate_in(utf16, &best),
                candidate_in(utf16, &[]),
                ["the whole list", "an empty list"],
            )
        };
        // PowerShell saves a list as UTF-16 whether or not the command can read that.
        let mut utf16 = encoding != UTF_8;
        match check_ends(self, utf16) {
            Err(error) if utf16 && !error.is::<Interrupted>() => {
                self.runner
                    .progress
                    .note("the command makes no sense of the list in UTF-16, so it gets the lines in UTF-8");
                utf16 = false;
                check_ends(self, utf16)?;
            }
            checked => checked?,
        }
        let candidate = |set: &[usize]| candidate_in(utf16, set);
        let ended = self.until_steady(|hunt| {
            let (width, seed) = (hunt.runner.resources.workers, hunt.settings.random_seed);
            let ask =
                |sets: &[Vec<usize>]| hunt.ask(sets.iter().map(|set| (counted(set.len(), "line"), candidate(set))));
            let mut culprits = Culprits::new(best.clone(), width, ask);
            let searched = seed.map_or(Ok(()), |seed| culprits.sample(seed)).and_then(|()| culprits.minimise());
            let surprised = culprits.surprised;
            best = culprits.best;
            searched?;
            hunt.turns_out_flaky(candidate(&best), surprised)
        });
        self.conclude(ended, format!("{} of {}", best.len(), counted(lines.len(), "line")), as_saved(&best))
    }

    pub fn in_numbers(&mut self, last: u64) -> Result<Found> {
        self.check_ends(|| Candidate::Number(last), Candidate::Number(0), [&last.to_string(), "0"])?;
        let mut best = last;
        let ended = self.until_steady(|hunt| {
            let (width, start) = (hunt.runner.resources.workers, best);
            let ask = |numbers: &[u64]| {
                let answers =
                    hunt.ask(numbers.iter().map(|number| (number.to_string(), Candidate::Number(*number))))?;
                for (number, _) in numbers.iter().zip(&answers).filter(|(_, answer)| **answer == Answer::Fails) {
                    best = best.min(*number);
                }
                Ok::<_, anyhow::Error>(answers)
            };
            let (passes, fails) = first_failing(0, start, width, ask)?;
            if fails - passes > 1 {
                hunt.runner.progress.note(format!(
                    "the command cannot tell between {passes} and {fails}, so the first to fail may be earlier"
                ));
            }
            hunt.turns_out_flaky(Candidate::Number(best), false)
        });
        self.conclude(ended, format!("the number {best}"), format!("{best}\n").into())
    }

    /// A flaky command has given false passes, so the search starts anew from what has failed.
    fn until_steady(&mut self, mut search: impl FnMut(&mut Self) -> Result<bool>) -> Result<()> {
        while search(self)? {}
        Ok(())
    }

    fn conclude(&mut self, ended: Result<()>, what: String, text: Vec<u8>) -> Result<Found> {
        let interrupted = ended.as_ref().is_err_and(|error| error.is::<Interrupted>());
        let cost = format!("{} in {}", counted(self.runs(), "run"), clock(self.runner.progress.elapsed()));
        self.runner.progress.note(match ended {
            Ok(()) => format!("found {what}, with {cost}"),
            Err(cause) if interrupted || cause.is::<OutOfTests>() => {
                format!("{cause} after {cost}; the best so far is {what}, which may not be the least")
            }
            Err(error) => return Err(error),
        });
        Ok(Found { text, interrupted })
    }

    fn runs(&self) -> u64 {
        self.runner.progress.stats.figures.tests
    }

    fn job_of(&self, command: &[OsString], candidate: Candidate) -> Job {
        let (symptom, file_name, scratch) =
            (self.symptom.clone(), self.settings.file_name.clone(), self.runner.scratch.path().into());
        let test: Arc<dyn Test> = Arc::new(Probe { command: command.into(), candidate, symptom, file_name, scratch });
        let mut job = self.runner.job(&Snapshot::new(Vec::new(), []), &test, Reuse::Unwatched);
        job.limits.time = self.runner.resources.timeout.unwrap_or(job.limits.time.max(self.least_timeout));
        Job { attempts: self.attempts, ..job }
    }

    fn job(&self, candidate: Candidate) -> Job {
        self.job_of(&self.settings.command, candidate)
    }

    fn ask(&mut self, candidates: impl Iterator<Item = (String, Candidate)>) -> Result<Vec<Answer>> {
        let (labels, jobs): (Vec<_>, Vec<_>) =
            candidates.map(|(label, candidate)| (label, self.job(candidate))).unzip();
        if self.settings.max_tests.is_some_and(|most| self.runs() + jobs.len() as u64 > most.into()) {
            bail!(OutOfTests);
        }
        let reports = self.runner.run_all(jobs)?;
        self.runner.test_time = Some(self.runner.slowest);
        if reports.iter().any(|report| report.verdict == Verdict::Boring) {
            self.least_timeout = Duration::ZERO;
        }
        if reports.iter().any(has_no_end) {
            let warning = "warning: a run was ended before it gave an answer, so the result may not be the least; raise --timeout or --memory-limit";
            self.runner.progress.note_once(warning.into());
        }
        let answer = |(label, report): (String, Report)| {
            let (answer, said) = match report.verdict {
                Verdict::Interesting => (Answer::Fails, "fails".into()),
                Verdict::Boring => (Answer::Passes, "passes".into()),
                Verdict::CannotTell(cause) | Verdict::Fault(cause) => {
                    (Answer::CannotTell, format!("cannot tell: {cause}"))
                }
            };
            self.runner.progress.step(&format!("{label}: {said}"));
            answer
        };
        Ok(labels.into_iter().zip(reports).map(answer).collect())
    }

    /// Learns from the whole what failing means, and makes sure that nothing at all does not fail.
    fn check_ends(&mut self, whole: impl Fn() -> Candidate, nothing: Candidate, names: [&str; 2]) -> Result<()> {
        self.symptom = self.settings.pattern.clone().map_or(Symptom::AnyFailure, Symptom::Output);
        self.runner.test_time = None;
        let printed = |report: &Report| last_lines(report.runs.last().map_or(&[], |run| &run.output));
        let (first, sighting) =
            flaky::first_sight(|| self.runner.run(self.job(whole())), |report| report.verdict != Verdict::Boring)?;
        match (&first.verdict, first.runs.last(), &self.symptom) {
            (Verdict::Interesting, Some(run), Symptom::AnyFailure) => self.symptom = Symptom::Exit(run.exit),
            (Verdict::Interesting, ..) => {}
            (Verdict::CannotTell(cause), None, Symptom::AnyFailure) if cause.contains("took over") => {
                self.symptom = Symptom::Hang
            }
            (Verdict::CannotTell(cause), ..) => {
                bail!("the command gives no answer with {}: {cause}. It printed:{}", names[0], printed(&first))
            }
            _ => bail!(
                "the command does not fail with {}, so there is nothing to find. If it fails by its output alone, pass --match. It printed:{}",
                names[0],
                printed(&first)
            ),
        }
        self.runner.test_time = Some(first.elapsed / first.attempts);
        let how = match &self.symptom {
            Symptom::Exit(exit) => exit.to_string(),
            Symptom::Output(pattern) => format!("output that matches {pattern}"),
            Symptom::AnyFailure | Symptom::Hang => "a timeout".into(),
        };
        self.runner.progress.note(format!("with {} the command fails, by {how}", names[0]));
        if !sighting.is_certain() {
            self.measure(&self.job(whole()))?;
        }
        self.least_timeout = FOR_NOTHING;
        let empty = self.runner.run(self.job(nothing))?;
        self.least_timeout = UNTIL_A_PASS;
        self.runner.test_time = Some(self.runner.slowest);
        if has_no_end(&empty) {
            bail!("the command does not come to an end with {}; raise --timeout or --memory-limit", names[1]);
        }
        if empty.verdict == Verdict::Interesting {
            bail!(
                "the command fails with {} too, so the cause lies elsewhere, or it takes that for no limit. Tell the two failures apart with --match. It printed:{}",
                names[1],
                printed(&empty)
            );
        }
        Ok(())
    }

    /// Runs the result again. If it is not steady, sets the attempts that its rate needs.
    fn turns_out_flaky(&mut self, result: Candidate, suspicious: bool) -> Result<bool> {
        if self.attempts > 1 || self.settings.retries.is_some() || self.settings.max_tests.is_some() {
            return Ok(false);
        }
        let job = self.job(result);
        if self.runner.always_passes(&job, Patience { runs: if suspicious { 12 } else { 2 }, time: Duration::MAX })? {
            return Ok(false);
        }
        self.measure(&job).map(|()| true)
    }

    /// For a job that has just been seen to pass when it should fail.
    fn measure(&mut self, job: &Job) -> Result<()> {
        let rate = self.runner.measure(job, Patience::RATE, Rate::is_well_known)?.with_a_miss();
        // One false pass sends a binary search astray, so it gets more attempts than a reduction's candidate.
        self.attempts = self.attempts.max(rate.attempts_to_be_sure());
        self.runner.progress.note(format!(
            "the command is flaky: it failed in {rate}. Each candidate gets up to {} runs",
            self.attempts
        ));
        Ok(())
    }
}
