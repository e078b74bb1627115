//! This binary in the place of a compiler, or of make's shell, during a test.
//!
//! The shim only reports and obeys: the [watch](super::watch) in the main process decides whether a
//! command runs or is replayed. If anything goes wrong, the real program runs as if we were not there.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::platform::{self, Stream};
use crate::process::{Capped, Exit};

pub(super) const SOCKET: &str = "MODSHRINK_SOCKET";
/// The folder of links to this binary, which leads PATH.
pub(super) const LINKS: &str = "MODSHRINK_LINKS";
/// The shell that make would have used.
pub(super) const REAL_SHELL: &str = "MODSHRINK_SHELL";
pub(super) const SHELL_NAME: &str = "modshrink-shell";

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub words: Vec<BString>,
    pub dir: BString,
    /// `None` if there is no such compiler.
    pub program: Option<BString>,
    pub env: Vec<(BString, BString)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Replay(Outcome),
    Run { arguments: Vec<BString>, env: Vec<(BString, BString)> },
}

/// What the watch says after a command has run.
#[derive(Serialize, Deserialize)]
pub(super) enum FollowUp {
    /// The shim runs the same compiler with these arguments, out of the test's sight, and sends its standard output.
    Ask(Vec<BString>),
    Done,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Outcome {
    pub exit: Exit,
    pub stdout: BString,
    pub stderr: BString,
}

pub(super) fn send(mut stream: &Stream, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&(body.len() as u32).to_le_bytes()[..], &body].concat())
}

pub(super) fn receive<T: DeserializeOwned>(mut stream: &Stream) -> io::Result<T> {
    let (mut length, mut body) = ([0; 4], Vec::new());
    stream.read_exact(&mut length)?;
    stream.take(u32::from_le_bytes(length).into()).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}

/// Takes over the process if it was started through one of our links.
pub fn take_over(words: &[OsString]) {
    let (Some(links), Some(name)) =
        (std::env::var_os(LINKS), words.first().and_then(|word| Path::new(word).file_name()))
    else {
        return;
    };
    if name == SHELL_NAME {
        act_as_shell(&words[1..], Path::new(&links));
    } else if toolchain::compiler::family(platform::bytes(name)).is_some() {
        let program = if Path::new(&words[0]).starts_with(&links) { name } else { &words[0] };
        act_as_compiler(&[&[program.to_owned()], &words[1..]].concat(), Path::new(&links));
    }
}

fn act_as_shell(arguments: &[OsString], links: &Path) -> ! {
    let line = arguments.last().filter(|_| arguments.len() == 2);
    if let Some(words) = line.and_then(|line| base::shell::simple_command(platform::bytes(line)))
        && toolchain::compiler::parse(&words).is_some_and(|command| command.program == 0)
    {
        act_as_compiler(&words.iter().map(|word| platform::os(word).to_owned()).collect::<Vec<_>>(), links);
    }
    let shell = std::env::var(REAL_SHELL).unwrap_or_default();
    let mut shell = shell.split_whitespace();
    let program = shell.next().unwrap_or("/bin/sh");
    give_up(program.as_ref(), platform::become_process(Command::new(program).args(shell).args(arguments)))
}

fn give_up(program: &OsStr, error: io::Error) -> ! {
    let _ = writeln!(io::stderr(), "{}: {error}", program.display());
    std::process::exit(127)
}

fn act_as_compiler(words: &[OsString], links: &Path) -> ! {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let search = std::env::join_paths(std::env::split_paths(&search).filter(|dir| dir != links)).unwrap_or_default();
    let dir = std::env::current_dir().unwrap_or_default();
    let program = which::which_in(&words[0], Some(&search), &dir).ok();
    let compiler = || {
        let mut command = Command::new(program.as_deref().unwrap_or(Path::new(&words[0])));
        platform::name_program(&mut command, &words[0]).env("PATH", &search);
        command
    };
    let mut command = compiler();
    command.args(&words[1..]);
    let asked = ask(words, &dir, program.clone());
    let outcome = match asked {
        Ok((_, Reply::Replay(outcome))) => {
            let _ = (
                io::stdout().write_all(&outcome.stdout),
                io::stdout().flush(),
                io::stderr().write_all(&outcome.stderr),
            );
            outcome
        }
        Ok((stream, Reply::Run { arguments, env })) => {
            command.args(arguments.iter().map(|word| platform::os(word)));
            command.envs(env.iter().map(|(name, value)| (platform::os(name), platform::os(value))));
            let outcome = run_and_copy(&mut command).unwrap_or_else(|error| give_up(&words[0], error));
            // The test must not touch the outputs before the watch has stored them.
            let _ = send(&stream, &outcome).and_then(|()| follow_up(&stream, compiler));
            outcome
        }
        Err(_) => give_up(&words[0], platform::become_process(&mut command)),
    };
    outcome.exit.repeat()
}

fn follow_up(stream: &Stream, compiler: impl Fn() -> Command) -> io::Result<()> {
    while let FollowUp::Ask(arguments) = receive(stream)? {
        let answer = compiler().args(arguments.iter().map(|word| platform::os(word))).stdin(Stdio::null()).output();
        send(stream, &BString::from(answer.map(|answer| answer.stdout).unwrap_or_default()))?;
    }
    Ok(())
}

fn ask(words: &[OsString], dir: &Path, program: Option<PathBuf>) -> io::Result<(Stream, Reply)> {
    let text = |text: &OsStr| BString::from(platform::bytes(text));
    let stream = platform::at_socket(Path::new(&std::env::var_os(SOCKET).unwrap_or_default()), Stream::connect)?;
    let request = Request {
        words: words.iter().map(|word| text(word)).collect(),
        dir: text(dir.as_os_str()),
        program: program.map(|program| text(program.as_os_str())),
        env: std::env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect(),
    };
    send(&stream, &request)?;
    receive(&stream).map(|reply| (stream, reply))
}

fn run_and_copy(command: &mut Command) -> io::Result<Outcome> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let stdout = std::thread::spawn(|| tee(stdout, io::stdout()));
    let stderr = tee(stderr, io::stderr());
    Ok(Outcome { stdout: stdout.join().unwrap_or_default(), stderr, exit: child.wait()?.into() })
}

/// A reader that leaves early, as `grep -q` does, does not cut the copy short.
fn tee(from: Option<impl Read>, mut to: impl Write) -> BString {
    let (mut copy, mut buffer) = (Capped::default(), [0; 1 << 14]);
    if let Some(mut from) = from {
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = to.write_all(&buffer[..length]).and_then(|()| to.flush());
            copy.push(&buffer[..length]);
        }
    }
    copy.into_bytes().into()
}
