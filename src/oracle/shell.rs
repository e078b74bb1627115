//! This binary as make's shell. It hands each plain compiler command to the [shim](super::shim), and all others to the
//! Makefile's own shell. If asked, it measures each command, or ends one that hangs, or does either for the built programs.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::Result;
use bstr::{BString, ByteSlice};

use super::protocol::{LINKS, REAL_SHELL, SHELL_NAME};
use super::shim::{act_as_compiler, give_up};
use crate::platform;
use crate::process::{Exit, Invocation};

/// The first argument with which it measures or limits. The second is the limit in seconds, or [`NO_LIMIT`].
const METER: &str = "--act-as-shell";
const NO_LIMIT: &str = "none";
/// This variable is set for the commands that are measured or limited.
pub(super) const IS_METERED: &str = "MODSHRINK_METERED";
const REPORT: &str = "modshrink has measured: ";
/// The limit for the built programs, and then their names, each on a line.
pub(super) const PROGRAMS: &str = "MODSHRINK_PROGRAMS";
const PROGRAM_REPORT: &str = "modshrink has timed the program: ";
const STEP: Duration = Duration::from_millis(20);

/// What one command has used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub peak_bytes: f64,
}

/// Makes a `make` end each command at the limit. Without a limit, it prints each command's [`Usage`].
pub fn metered(mut make: Invocation, limit: Option<Duration>, real_shell: &str) -> Result<Invocation> {
    let program = base::shell::quote(platform::bytes(&std::env::current_exe()?));
    let limit = limit.map_or(NO_LIMIT.into(), |limit| limit.as_secs_f64().to_string());
    make.words.push(format!("SHELL={program} {METER} {limit}").into());
    make.env.push((REAL_SHELL.into(), real_shell.into()));
    Ok(make)
}

/// Makes a watched `make` end each command that runs one of these programs at the limit. Without one, it prints their times.
pub fn with_limit_for_programs(mut make: Invocation, programs: &[Vec<u8>], limit: Option<Duration>) -> Invocation {
    let limit = limit.map_or(NO_LIMIT.into(), |limit| limit.as_secs_f64().to_string());
    let names = programs.iter().map(|program| base::path::file_name(program));
    make.env
        .push((PROGRAMS.into(), platform::os(&bstr::join("\n", [limit.as_bytes()].into_iter().chain(names))).into()));
    make
}

pub fn times_of_programs(output: &[u8]) -> impl Iterator<Item = Duration> {
    output.lines().filter_map(|line| seconds(line.split_once_str(PROGRAM_REPORT)?.1))
}

fn seconds(text: &[u8]) -> Option<Duration> {
    Duration::try_from_secs_f64(text.to_str().ok()?.parse().ok()?).ok()
}

/// One for each command of a [`metered`] build, in order.
pub fn usages(output: &[u8]) -> Vec<Usage> {
    let read = |line: &[u8]| {
        let (seconds, bytes) = line.split_once_str(REPORT)?.1.to_str().ok()?.split_once(' ')?;
        Some(Usage { cpu_seconds: seconds.parse().ok()?, peak_bytes: bytes.parse().ok()? })
    };
    output.lines().filter_map(read).collect()
}

/// Takes over the process if make has started it as its shell.
pub fn take_over(words: &[OsString]) {
    let links = std::env::var_os(LINKS);
    let links = links.as_deref().map(Path::new);
    match (words, links) {
        ([_, flag, limit, arguments @ ..], _) if flag == METER => {
            run_metered(seconds(platform::bytes(limit)), arguments, links)
        }
        ([program, arguments @ ..], Some(links)) if Path::new(program).ends_with(SHELL_NAME) => run(arguments, links),
        _ => {}
    }
}

fn run(arguments: &[OsString], links: &Path) -> ! {
    // Make calls its shell with `-c` and one line.
    if let [_, line] = arguments
        && let Some(words) = base::shell::simple_command(platform::bytes(line))
        && toolchain::compiler::parse(&words).is_some_and(|command| command.program == 0)
    {
        act_as_compiler(&words.iter().map(|word| platform::os(word).to_owned()).collect::<Vec<_>>(), links);
    }
    let mut shell = real_shell();
    shell.args(arguments);
    let setting = std::env::var_os(PROGRAMS).unwrap_or_default();
    let mut lines = platform::bytes(&setting).lines();
    if let (Some(limit), [_, line]) = (lines.next(), arguments)
        && only_runs_one_of(&Vec::from_iter(lines), platform::bytes(line))
    {
        let ended = shell.spawn().and_then(|child| match seconds(limit) {
            Some(limit) => wait_within(child, limit),
            None => wait_and_time(child),
        });
        ended.unwrap_or_else(|error| give_up(shell.get_program(), error)).repeat()
    }
    let error = platform::become_process(&mut shell);
    give_up(shell.get_program(), error)
}

/// A line that compiles too has no usual time, as the cache may have answered for it.
fn only_runs_one_of(programs: &[&[u8]], line: &[u8]) -> bool {
    let words = base::shell::words_of(line);
    let is_a_program = |word: &BString| word.contains(&b'/') && programs.contains(&base::path::file_name(word));
    let builds = |word: &BString| toolchain::compiler::family(word).is_some() || makefile::is_make(word);
    words.iter().any(is_a_program) && !words.iter().any(builds)
}

fn wait_and_time(mut child: Child) -> std::io::Result<Exit> {
    let started = Instant::now();
    let exit = child.wait()?.into();
    let time = started.elapsed().max(platform::cpu_times().1);
    let _ = writeln!(std::io::stderr(), "{PROGRAM_REPORT}{}", time.as_secs_f64());
    Ok(exit)
}

fn real_shell() -> Command {
    let setting = std::env::var(REAL_SHELL).unwrap_or_default();
    let mut words = setting.split_whitespace();
    let mut shell = Command::new(words.next().unwrap_or("/bin/sh"));
    shell.args(words);
    shell
}

/// The command runs in a child, as only that can be measured and ended as a whole.
fn run_metered(limit: Option<Duration>, arguments: &[OsString], links: Option<&Path>) -> ! {
    let mut shell = links.map_or_else(real_shell, |links| Command::new(links.join(SHELL_NAME)));
    let ended = shell.args(arguments).env(IS_METERED, "1").spawn().and_then(|child| match limit {
        Some(limit) => wait_within(child, limit),
        None => wait_and_report(child),
    });
    ended.unwrap_or_else(|error| give_up(shell.get_program(), error)).repeat()
}

fn wait_and_report(mut child: Child) -> std::io::Result<Exit> {
    let exit = child.wait()?.into();
    let (seconds, bytes) = (platform::cpu_times().1.as_secs_f64(), platform::peak_memory_of_children());
    let _ = writeln!(std::io::stderr(), "{REPORT}{seconds} {bytes}");
    Ok(exit)
}

/// The time in which a command waits for a core is the machine's doing, so only its work and its sleep count.
fn wait_within(mut child: Child, limit: Duration) -> std::io::Result<Exit> {
    const POLLS_IN_A_STEP: u32 = 10;
    let mut asleep = Duration::ZERO;
    loop {
        for _ in 0..POLLS_IN_A_STEP {
            std::thread::sleep(STEP / POLLS_IN_A_STEP);
            if let Some(status) = child.try_wait()? {
                return Ok(status.into());
            }
        }
        let (cpu, is_runnable) = platform::activity_of_descendants();
        if !is_runnable {
            asleep += STEP;
        }
        if cpu + asleep >= limit {
            platform::kill_descendants(child.id());
            return Ok(Exit::TIMED_OUT);
        }
    }
}
