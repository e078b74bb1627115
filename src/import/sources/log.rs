//! The commands in a build log. Each line has had a shell of its own.

use std::sync::LazyLock;

use anyhow::Result;
use base::path;
use bstr::ByteSlice;
use regex::bytes::Regex;

use super::shell::Shell;
use crate::analysis::diagnostics::without_colour;
use crate::import::command::Listed;

/// What stands before a command, in any number and order.
static PREFIXES: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = [
        // A time, as in the logs of GitHub Actions, Azure and `ts`. GitLab puts the stream's number after it.
        r"(?:\d{4}-\d\d-\d\d[T ]|[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?:?(?: \d\d[OE]\+?)?",
        // `gh run view --log` has the job and the step before that.
        r"[^\t]+\t[^\t]+\t\S*\d{4}-\d\d-\d\dT\S+",
        // Ninja's and CMake's progress, Jenkins's time, and the name of a step.
        r"\[[ \d/%:.,TZs+-]+\]:?|\[[\w.-]+\]",
        // Docker's step and seconds.
        r"#\d+ \d+\.\d+",
        r"libtool: (?:compile|link):",
        // `sh -x`, and a pasted prompt.
        r"\++|\$",
    ];
    Regex::new(&format!(r"(?-u)^(?:\s*(?:{})\s)+", prefixes.join("|"))).expect("the pattern is valid")
});

static FOLDER_CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^(?:g?make|ninja)\S*: (Entering|Leaving) directory [`'](.*)'").expect("the pattern is valid")
});

pub fn changes_folders(text: &[u8]) -> bool {
    FOLDER_CHANGE.is_match(text)
}

pub fn commands(text: &[u8], dir: &[u8]) -> Result<Vec<Listed>> {
    let text = without_colour(text);
    let lines = text.lines().map(|line| PREFIXES.find(line).map_or(line, |prefix| &line[prefix.end()..]));
    let mut folders = Vec::<Vec<u8>>::new();
    let mut shell = Shell::for_log();
    for line in bstr::join("\n", lines).replace("\\\n", "").lines() {
        let current = folders.last().map_or(dir, Vec::as_slice);
        match FOLDER_CHANGE.captures(line) {
            Some(change) if &change[1] == b"Entering" => folders.push(path::join(current, &change[2])),
            Some(change) => {
                // Under `make -j`, folders are not left in the order in which they were entered.
                let left = folders.iter().rposition(|folder| *folder == change[2]);
                if let Some(index) = left.or(folders.len().checked_sub(1)) {
                    folders.remove(index);
                }
            }
            None => shell.read(line, current)?,
        }
    }
    Ok(shell.into_commands())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str) -> Vec<String> {
        commands(log.as_bytes(), b"/w").unwrap().iter().map(Listed::to_string).collect()
    }

    #[test]
    fn a_log_has_folders_and_messages() {
        let log = "make[1]: Entering directory '/b'\n[1/2] cd s && cc 1\nit's wrong\n+ cc 2\nmake[1]: Leaving directory '/b'\ncc 3";
        assert_eq!(read(log), ["/b/s: cc|1", "/b: cc|2", "/w: cc|3"]);
    }

    #[test]
    fn prefixes_go_from_each_line_of_a_command() {
        for prefix in [
            "2026-12-25T10:00:01.1234567Z ",
            "2026-12-25T10:00:01.123456Z 01O [3/9] ",
            "linux\tBuild\t2026-12-25T10:00:01.1Z ",
            "[2026-12-25T10:00:01.123Z] + ",
            "10:00:01  [ 50%] ",
            "#12 3.45 ",
            "libtool: compile:  ",
        ] {
            assert_eq!(read(&format!("{prefix}cc -c \\\r\n{prefix}a.c\r\n")), ["/w: cc|-c|a.c"], "{prefix}");
        }
    }

    #[test]
    fn automake_finds_a_source_in_another_folder() {
        assert_eq!(read("cc -c `test -f 'a.c' || echo '../s/'`a.c"), ["/w: cc|-c|../s/a.c"]);
    }
}
