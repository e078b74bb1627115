//! Everything that is particular to Linux.

mod confinement;
mod exit;
mod files;
mod hiding;
mod processes;
mod resources;
mod sockets;
mod terminal;
pub mod trace;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use confinement::{Confined, Denial, Rules};
pub use exit::Exit;
pub use files::*;
pub use hiding::with_folders_hidden;
pub use processes::*;
pub use resources::*;
pub use sockets::*;
pub use terminal::*;

pub fn bytes(text: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    text.as_ref().as_bytes()
}

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(os(bytes))
}
