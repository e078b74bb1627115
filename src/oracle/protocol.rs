//! What the [shim](super::shim) and the [watch](super::watch) say to each other about one compiler command.
//!
//! The shim sends a [`Request`] and gets a [`Reply`]. If it has to run the command, it then sends the [`Outcome`], and
//! answers each [`FollowUp`].

use std::io::{self, Read, Write};

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::platform::Stream;
use crate::process::Exit;

/// This variable names the socket on which the watch listens.
pub const SOCKET: &str = "MODSHRINK_SOCKET";
/// This variable names the folder of links to this binary, which leads PATH.
pub const LINKS: &str = "MODSHRINK_LINKS";
/// This variable names the shell that make would have used.
pub const REAL_SHELL: &str = "MODSHRINK_SHELL";
/// The name of the link under which this binary acts as make's shell.
pub const SHELL_NAME: &str = "modshrink-shell";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub words: Vec<BString>,
    pub dir: BString,
    /// The compiler's file, or `None` if there is no such compiler.
    pub program: Option<BString>,
    pub env: Vec<(BString, BString)>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The outputs are in place, so the shim only prints and ends as the compiler once did.
    Replay(Outcome),
    /// The shim runs the compiler, with these further arguments and variables, through the fork server if there is one.
    Run { arguments: Vec<BString>, env: Vec<(BString, BString)>, fork_server: Option<BString> },
}

/// What the watch says after a command has run.
#[derive(Serialize, Deserialize)]
pub enum FollowUp {
    /// The shim runs the same compiler with these arguments, out of the test's sight, and sends its standard output.
    Ask(Vec<BString>),
    Done,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub exit: Exit,
    pub stdout: BString,
    pub stderr: BString,
}

pub fn send(mut stream: &Stream, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    stream.write_all(&[&(body.len() as u32).to_le_bytes()[..], &body].concat())
}

pub fn receive<T: DeserializeOwned>(mut stream: &Stream) -> io::Result<T> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut body = Vec::new();
    stream.take(u32::from_le_bytes(length).into()).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
