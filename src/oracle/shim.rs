//! This binary in the place of a compiler during a test.
//!
//! The shim only reports and obeys: the [watch](super::watch) in the main process decides whether a
//! command runs or is replayed. If anything goes wrong, the real program runs as if we were not there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::BString;

use super::protocol::{FollowUp, LINKS, Outcome, Reply, Request, SOCKET, receive, send};
use crate::platform::{self, Stream};
use crate::process::{Capped, Exit, programs};

/// Takes over the process if it was started through one of our links.
pub fn take_over(words: &[OsString]) {
    let Some(links) = std::env::var_os(LINKS) else { return };
    let Some(name) = words.first().and_then(|word| Path::new(word).file_name()) else { return };
    if toolchain::compiler::family(platform::bytes(name)).is_some() {
        let program = if Path::new(&words[0]).starts_with(&links) { name } else { &words[0] };
        act_as_compiler(&[&[program.to_owned()], &words[1..]].concat(), Path::new(&links));
    }
}

pub(super) fn give_up(program: &OsStr, error: io::Error) -> ! {
    let _ = writeln!(io::stderr(), "{}: {error}", program.display());
    std::process::exit(127)
}

pub(super) fn act_as_compiler(words: &[OsString], links: &Path) -> ! {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let search = std::env::join_paths(std::env::split_paths(&search).filter(|dir| dir != links)).unwrap_or_default();
    let dir = std::env::current_dir().unwrap_or_default();
    let first = which::which_in(&words[0], Some(&search), &dir).ok();
    let behind_a_cache = first.as_ref().and_then(|first| programs::behind_a_cache(first, Some(search.clone()), &dir));
    // A compiler looks for its own files by its name, which must not lead it to a link to ccache.
    let name = behind_a_cache.as_deref().map_or(&*words[0], Path::as_os_str);
    let program = behind_a_cache.clone().or(first);
    let compiler = || {
        let mut command = Command::new(program.as_deref().unwrap_or(Path::new(&words[0])));
        platform::name_program(&mut command, name).env("PATH", &search);
        command
    };
    let mut command = compiler();
    command.args(&words[1..]);
    let outcome = match ask(words, &dir, program.clone()) {
        Ok((_, Reply::Replay(outcome))) => {
            let _ = io::stdout().write_all(&outcome.stdout);
            let _ = io::stdout().flush();
            let _ = io::stderr().write_all(&outcome.stderr);
            outcome
        }
        Ok((stream, Reply::Run { arguments, env, fork_server })) => {
            command.args(arguments.iter().map(|word| platform::os(word)));
            command.envs(env.iter().map(|(name, value)| (platform::os(name), platform::os(value))));
            let forked = fork_server.and_then(|socket| run_forked(platform::path(&socket), name, &command).ok());
            let outcome = forked.map_or_else(|| run_and_copy(&mut command), Ok);
            let outcome = outcome.unwrap_or_else(|error| give_up(&words[0], error));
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

fn text(text: &OsStr) -> BString {
    platform::bytes(text).into()
}

fn ask(words: &[OsString], dir: &Path, program: Option<PathBuf>) -> io::Result<(Stream, Reply)> {
    let stream = platform::at_socket(Path::new(&std::env::var_os(SOCKET).unwrap_or_default()), Stream::connect)?;
    let request = Request {
        words: words.iter().map(|word| text(word)).collect(),
        dir: text(dir.as_os_str()),
        program: program.map(|program| text(program.as_os_str())),
        env: std::env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect(),
    };
    send(&stream, &request)?;
    let reply = receive(&stream)?;
    Ok((stream, reply))
}

fn run_and_copy(command: &mut Command) -> io::Result<Outcome> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (stdout, stderr) = tee_both(child.stdout.take(), child.stderr.take());
    Ok(Outcome { stdout, stderr, exit: child.wait()?.into() })
}

/// Lets a fork server do what the command would, under this name.
fn run_forked(socket: &Path, name: &OsStr, command: &Command) -> io::Result<Outcome> {
    let words: Vec<_> = [name].into_iter().chain(command.get_args()).map(text).collect();
    let mut env: BTreeMap<_, _> = std::env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect();
    env.extend(command.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))));
    let dir = std::env::current_dir()?;
    let (header, body) = toolchain::fork_server::request(platform::bytes(&dir), &words, &Vec::from_iter(env));

    let mut server = platform::at_socket(socket, Stream::connect)?;
    let ((stdout, their_stdout), (stderr, their_stderr)) = (io::pipe()?, io::pipe()?);
    platform::send_with_files(&server, &header, &[io::stdin().as_fd(), their_stdout.as_fd(), their_stderr.as_fd()])?;
    drop((their_stdout, their_stderr));
    server.write_all(&body)?;
    let (stdout, stderr) = tee_both(Some(stdout), Some(stderr));
    let mut status = [0; 4];
    server.read_exact(&mut status)?;
    Ok(Outcome { stdout, stderr, exit: Exit::of_wait_status(i32::from_ne_bytes(status)) })
}

fn tee_both(stdout: Option<impl Read + Send + 'static>, stderr: Option<impl Read>) -> (BString, BString) {
    let stdout = std::thread::spawn(|| tee(stdout, io::stdout()));
    let stderr = tee(stderr, io::stderr());
    (stdout.join().unwrap_or_default(), stderr)
}

/// Passes a stream on, and returns a copy. A reader that leaves early, as `grep -q` does, does not cut the copy short.
fn tee(from: Option<impl Read>, mut to: impl Write) -> BString {
    let mut copy = Capped::default();
    let mut buffer = [0; 1 << 14];
    if let Some(mut from) = from {
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = to.write_all(&buffer[..length]).and_then(|()| to.flush());
            copy.push(&buffer[..length]);
        }
    }
    copy.into_bytes().into()
}
