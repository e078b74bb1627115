//! Local sockets, and waiting for any of several files.

use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};

/// Binds or connects to a socket, whose path may be too long for an address.
pub fn at_socket<T>(socket: &Path, open: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(socket.parent().unwrap_or(socket))?;
    open(Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(socket.file_name().unwrap_or_default()))
}

/// Sends a short message, and copies of the descriptors with it.
pub fn send_with_files(stream: &Stream, message: &[u8], files: &[BorrowedFd; 3]) -> io::Result<()> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut room);
    control.push(SendAncillaryMessage::ScmRights(files));
    sendmsg(stream, &[IoSlice::new(message)], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Holds a path against all other processes that claim it, for as long as the result lives. It leaves no file.
pub fn claim(place: &Path) -> io::Result<Listener> {
    let name = format!("modshrink-{:x}", xxhash_rust::xxh3::xxh3_128(super::bytes(place)));
    Listener::bind_addr(&SocketAddr::from_abstract_name(name)?)
}

/// Waits at most `limit`, and says which of the files can be read without blocking.
pub fn readable(files: &[BorrowedFd], limit: Duration) -> Vec<bool> {
    let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(*file, PollFlags::POLLIN)).collect();
    let done = poll(&mut polled, limit.as_millis().min(60_000) as u16).is_ok();
    polled.iter().map(|file| done && file.any() == Some(true)).collect()
}
