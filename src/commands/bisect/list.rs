//! The search for the fewest lines of a list with which the command fails.

use std::ffi::OsString;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use search::culprits::Culprits;

use super::probe::Candidate;
use super::{Bisection, Found, PLACEHOLDER};
use crate::human::{counted, last_lines};
use crate::{platform, text};

/// The user's list. A set of its lines is given by their indices, in order.
struct List<'a> {
    saved: &'a [u8],
    /// The decoded lines, with their endings.
    lines: Vec<&'a [u8]>,
    /// Whether they were saved with CR alone. The command gets them with LF.
    has_cr_endings: bool,
}

impl List<'_> {
    fn text_of(&self, set: &[usize]) -> Vec<u8> {
        let mut text = bstr::concat(set.iter().map(|index| self.lines[*index]));
        if !text.is_empty() && !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        text
    }

    fn as_saved(&self, set: &[usize]) -> Vec<u8> {
        let text = self.text_of(set);
        text::encode_like(&if self.has_cr_endings { text.replace("\n", "\r") } else { text }, self.saved)
    }

    fn candidate(&self, set: &[usize]) -> Candidate {
        Candidate::Lines(self.text_of(set))
    }

    fn all(&self) -> Vec<usize> {
        (0..self.lines.len()).collect()
    }
}

impl Bisection<'_> {
    /// The command may print its list when the file is empty, or only when it is given none. The longer list counts.
    pub fn list_from_output(&mut self, regex: &Regex) -> Result<Vec<u8>> {
        let command = self.settings.command.clone();
        let mut longest = Vec::new();
        let mut printed = Vec::new();
        for words in [&command, &without_the_list(&command)] {
            // If the program's own name holds the placeholder, there is nothing left to run.
            if words.first() != command.first() {
                continue;
            }
            let report = self.runner.run(self.job_of(words, Candidate::Lines(Vec::new())))?;
            printed = report.runs.last().map(|run| run.output.clone()).unwrap_or_default();
            let lines = distinct_matches(regex, &printed);
            if lines.len() > longest.len() {
                longest = lines;
            }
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
        let decoded = text::decode(saved)?;
        if decoded.is_empty() {
            bail!("the list is empty; it needs one item on each line");
        }
        if decoded.contains(&0) {
            bail!("the list holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8");
        }
        let has_cr_endings = !decoded.contains(&b'\n') && decoded.contains(&b'\r');
        let decoded = if has_cr_endings { decoded.replace("\r", "\n") } else { decoded };
        let list = List { saved, lines: decoded.lines_with_terminator().collect(), has_cr_endings };
        self.check_ends(|| list.candidate(&list.all()), list.candidate(&[]), ["the whole list", "an empty list"])?;
        let mut best = list.all();
        let ended = self.minimise(&list, &mut best);
        let what = format!("{} of {}", best.len(), counted(list.lines.len(), "line"));
        self.conclude(ended, what, list.as_saved(&best))
    }

    /// `best` holds the fewest lines that have failed, also if the search ends with an error.
    fn minimise(&mut self, list: &List, best: &mut Vec<usize>) -> Result<()> {
        let workers = self.runner.resources.workers;
        let random_seed = self.settings.random_seed;
        loop {
            let ask = |sets: &[Vec<usize>]| {
                self.ask(sets.iter().map(|set| (counted(set.len(), "line"), list.candidate(set))))
            };
            let mut culprits = Culprits::new(best.clone(), workers, ask);
            let searched = match random_seed {
                Some(seed) => culprits.sample(seed).and_then(|()| culprits.minimise()),
                None => culprits.minimise(),
            };
            let is_suspicious = culprits.surprised;
            *best = culprits.best;
            searched?;
            // A flaky command has given false passes, so the search starts anew from what has failed.
            if !self.turns_out_flaky(list.candidate(best), is_suspicious)? {
                return Ok(());
            }
        }
    }
}

/// The command without the words that hold the placeholder, and without an option whose operand that is.
fn without_the_list(command: &[OsString]) -> Vec<OsString> {
    let mut words = Vec::new();
    for (index, word) in command.iter().enumerate() {
        let text = platform::bytes(word);
        let is_its_option = text.starts_with(b"-") && command.get(index + 1).is_some_and(|next| next == PLACEHOLDER);
        if !is_its_option && !text.contains_str(PLACEHOLDER) {
            words.push(word.clone());
        }
    }
    words
}

/// Each match, or its first group, as a line.
fn distinct_matches(regex: &Regex, output: &[u8]) -> Vec<Vec<u8>> {
    let mut seen = FxHashSet::default();
    let mut lines = Vec::new();
    for found in regex.captures_iter(output).filter_map(|found| found.get(1).or(found.get(0))) {
        if seen.insert(found.as_bytes()) {
            lines.push([found.as_bytes(), b"\n"].concat());
        }
    }
    lines
}
