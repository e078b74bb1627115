//! Which failed commands a build has gone past, as it does with a probe for a feature.

use base::path;
use bstr::{BString, ByteSlice};
use makefile::is_make;
use toolchain::compiler;

use crate::import::command::{Command, Listed, Status};

/// When a program ran, by the count of the build's events, and below which others.
pub struct Run {
    pub started: usize,
    pub ended: Option<usize>,
    /// The indices of the programs above it, the nearest first.
    pub callers: Vec<usize>,
    /// Whether it starts nothing more after a failure that counts.
    pub stops_at_a_failure: bool,
}

/// `flags` is the value of `MAKEFLAGS` that the program was given.
pub fn stops_at_a_failure(words: &[BString], flags: &[u8]) -> bool {
    let goes_on = |word: &[u8]| match word.strip_prefix(b"-") {
        Some(long) if long.starts_with(b"-") => long.starts_with(b"-keep-going") || long.starts_with(b"-jobs"),
        Some(b"j1") | None => false,
        Some(letters) => letters.iter().take_while(|letter| !b"CfIoW".contains(letter)).any(|it| b"kj".contains(it)),
    };
    // The first word of the variable has the short options, without a dash.
    let dashed = [b"-", flags].concat();
    let mut options = words[1..].iter().map(|word| &word[..]).chain(dashed.fields());
    is_shell(&words[0]) || (is_make(&words[0]) && !options.any(goes_on))
}

pub fn is_shell(program: &[u8]) -> bool {
    matches!(path::file_name(program), b"sh" | b"bash" | b"dash" | b"zsh" | b"ksh")
}

/// The status of each command, where one that has failed may turn out not to have failed the build.
pub fn statuses(commands: &[(&Listed, &Run)]) -> Vec<Status> {
    let failed: Vec<_> = commands.iter().filter(|(listed, _)| listed.status == Status::Failed).collect();
    let status = |(listed, run): &(&Listed, &Run)| {
        if listed.status != Status::Failed {
            return listed.status;
        }
        let later = failed.iter().filter(|(_, other)| run.ended.is_some_and(|ended| other.started >= ended));
        let outputs: Vec<_> = Command::compilers(listed).iter().flat_map(Command::outputs).collect();
        let names_an_output =
            |word: &BString| outputs.iter().any(|file| path::file_name(file) == path::file_name(word));
        let misses_an_output = |other: &Listed| {
            let inputs = other.words.iter().zip(&other.words[1..]).filter(|(before, _)| *before != "-o");
            inputs.map(|(_, word)| word).any(names_an_output)
        };
        if later.clone().any(|(other, _)| misses_an_output(other)) {
            return Status::Failed;
        }
        if run.callers.iter().any(|caller| commands[*caller].0.status == Status::Passed) {
            return Status::Tolerated;
        }
        let follows_it = |other: &Run| {
            let common = run.callers.iter().find(|caller| other.callers.contains(caller));
            common.is_some_and(|caller| commands[*caller].1.stops_at_a_failure)
        };
        let successors: Vec<_> = later.filter(|(_, other)| follows_it(other)).collect();
        if successors.is_empty() {
            Status::Failed
        } else if successors.iter().any(|(other, _)| compiler::parse(&other.words).is_some()) {
            Status::Superseded
        } else {
            Status::Tolerated
        }
    };
    commands.iter().map(status).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn make_goes_on_with_k_or_several_jobs_however_they_are_given() {
        let stops = |line: &str, flags: &str| {
            stops_at_a_failure(&Vec::from_iter(line.split(' ').map(BString::from)), flags.as_bytes())
        };
        for (line, flags) in
            [("make -sk", ""), ("make -j8", ""), ("make --keep-going", ""), ("make", "ks"), ("make", " -j2")]
        {
            assert!(!stops(line, flags), "{line}, {flags}");
        }
        for (line, flags) in [("make -s -j1 check", ""), ("make -Cwork", "s"), ("/bin/sh -c k", "k")] {
            assert!(stops(line, flags), "{line}, {flags}");
        }
    }
}
