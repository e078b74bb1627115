//! What `/proc` tells about a process or a thread.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use nix::libc;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::platform::processes;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Process(pub(super) libc::pid_t);

impl Process {
    pub(in crate::platform) fn with_id(id: u32) -> Process {
        Process(id as libc::pid_t)
    }

    pub(in crate::platform) fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    fn list(self, name: &str) -> Vec<BString> {
        let text = fs::read(self.entry(name)).unwrap_or_default();
        text.strip_suffix(b"\0").map_or(Vec::new(), |text| text.split_str("\0").map(Into::into).collect())
    }

    pub fn words(self) -> Vec<BString> {
        self.list("cmdline")
    }

    /// Each item has the form `NAME=value`.
    pub fn environment(self) -> Vec<BString> {
        self.list("environ")
    }

    pub fn folder(self) -> io::Result<PathBuf> {
        fs::read_link(self.entry("cwd"))
    }

    pub fn program(self) -> io::Result<PathBuf> {
        fs::read_link(self.entry("exe"))
    }

    /// The words of one line of its status, such as `PPid:`.
    pub(super) fn status(self, name: &str) -> Vec<String> {
        processes::status(&self.0.to_string(), name)
    }

    /// `None` if that is this process, or init.
    pub(super) fn parent(self) -> Option<Process> {
        let id = self.status("PPid:").first()?.parse().ok()?;
        (id > 1 && id != std::process::id() as libc::pid_t).then_some(Process(id))
    }

    /// The process itself, and then each one above it.
    pub fn with_ancestors(self) -> impl Iterator<Item = Process> {
        std::iter::successors(Some(self), |process| process.parent())
    }

    pub(super) fn living_threads(self) -> Vec<Process> {
        let names = fs::read_dir(self.entry("task")).into_iter().flatten().flatten();
        let threads = names.filter_map(|thread| Some(Process(thread.file_name().to_str()?.parse().ok()?)));
        threads.filter(|thread| thread.status("State:").first().is_some_and(|state| state != "Z")).collect()
    }

    pub(super) fn memory(self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(self.entry("mem")).ok()?.read_exact_at(&mut bytes, address).ok()?;
        Some(bytes)
    }

    /// The string that ends with a zero byte.
    pub(super) fn text_at(self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let count = File::open(self.entry("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        Some(bytes[..count].split_once_str("\0")?.0.to_vec())
    }

    pub(super) fn int_at(self, address: u64) -> Option<i32> {
        Some(i32::from_ne_bytes(self.memory(address, 4)?.try_into().ok()?))
    }

    pub(super) fn word_at(self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.memory(address, 8)?.try_into().ok()?))
    }

    pub fn kill_with_descendants(self) {
        for id in [self.0].into_iter().chain(processes::descendants(&self.0.to_string())) {
            let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
        }
    }
}
