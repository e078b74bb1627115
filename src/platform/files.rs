//! Modes, owners and stamps of files, and the calls that make a change to them atomic and durable.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use nix::unistd::AccessFlags;

pub use std::os::unix::fs::symlink;

/// A name for the working folder that is the same in every sandbox.
pub const ANY_WORKING_FOLDER: &str = "/proc/self/cwd";

/// Paths that lead to wherever this process prints.
pub const OWN_OUTPUTS: [&str; 2] = ["/proc/self/fd/1", "/proc/self/fd/2"];

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o777
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Opens up a folder that a test has closed, so that it can be emptied.
pub fn unlock_folder(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

/// Closes a folder to all but its owner.
pub fn make_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Creates or empties a file that only the owner of its folder may read.
pub fn create_private(file: &Path) -> io::Result<File> {
    let created = File::options().write(true).create(true).truncate(true).mode(0o600).open(file)?;
    // Only root may give a file away, and for others the folder is their own.
    let _ = copy_owner(&file.parent().unwrap_or(file).metadata()?, file);
    Ok(created)
}

/// Gives `place` the owner and the group of `model`. Links are not followed.
pub fn copy_owner(model: &Metadata, place: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(place)?;
    if (found.uid(), found.gid()) == (model.uid(), model.gid()) {
        return Ok(());
    }
    // A user who may not give a file away may still be in its group.
    let _ = copy_group(model, place);
    std::os::unix::fs::lchown(place, Some(model.uid()), Some(model.gid()))
}

/// What all names of a regular file share, if it has several.
pub fn identity_if_linked(metadata: &Metadata) -> Option<(u64, u64)> {
    (metadata.is_file() && metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
}

pub fn group(metadata: &Metadata) -> u32 {
    metadata.gid()
}

pub fn copy_group(model: &Metadata, place: &Path) -> io::Result<()> {
    std::os::unix::fs::lchown(place, None, Some(model.gid()))
}

const ACL: &str = "system.posix_acl_access";

pub fn has_acl(place: &Path) -> bool {
    xattr::get(place, ACL).is_ok_and(|acl| acl.is_some())
}

/// Gives `place` the ACL and the other attributes of `model`, as far as its file system takes them, and no ACL that it
/// has inherited. A file keeps its mode.
pub fn copy_extended_attributes(model: Option<&Path>, place: &Path) -> io::Result<()> {
    let before = fs::symlink_metadata(place)?;
    let _ = xattr::remove(place, ACL);
    let Some(model) = model else { return Ok(()) };
    for name in xattr::list(model).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(model, &name) {
            let _ = xattr::set(place, &name, &value);
        }
    }
    if before.is_file() && has_acl(place) { fs::set_permissions(place, before.permissions()) } else { Ok(()) }
}

/// Whether files can be made and removed in the folder.
pub fn may_change(folder: &Path) -> bool {
    nix::unistd::access(folder, AccessFlags::W_OK | AccessFlags::X_OK).is_ok()
}

/// When the content was last changed. A time of modification alone may have been copied from another machine.
pub fn last_change(metadata: &Metadata) -> SystemTime {
    let (seconds, nanoseconds) =
        (metadata.mtime(), metadata.mtime_nsec()).min((metadata.ctime(), metadata.ctime_nsec()));
    SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds as u32)
}

/// Whether a file is a compiled program, library or object, and not a script.
pub fn is_elf(file: &Path) -> bool {
    let mut start = [0; 4];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"\x7fELF"
}

pub fn on_one_device(first: &Metadata, second: &Metadata) -> bool {
    first.dev() == second.dev()
}

/// Whether a file belongs to the user who runs this process.
pub fn is_ours(metadata: &Metadata) -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == metadata.uid())
}

/// A summary of a file's metadata that changes whenever the file does.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Stamp {
    inode: u64,
    size: u64,
    mode: u32,
    /// Both times are in seconds and nanoseconds.
    modified: [i64; 2],
    changed: [i64; 2],
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        Stamp {
            inode: metadata.ino(),
            size: metadata.len(),
            mode: metadata.mode(),
            modified: [metadata.mtime(), metadata.mtime_nsec()],
            changed: [metadata.ctime(), metadata.ctime_nsec()],
        }
    }

    /// A stamp that stays the same when the file gets a new hard link.
    pub fn of_content(metadata: &Metadata) -> Stamp {
        Stamp { changed: [0, 0], ..Stamp::of(metadata) }
    }

    /// A saved run holds a digest of these bytes, so their layout must stay.
    pub fn to_bytes(self) -> Vec<u8> {
        let identity = [self.inode as i64, self.size as i64, self.mode.into()];
        [&identity[..], &self.modified, &self.changed].concat().into_iter().flat_map(i64::to_le_bytes).collect()
    }
}

/// Swaps two paths in one step.
pub fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    Ok(renameat2(AT_FDCWD, first, AT_FDCWD, second, RenameFlags::RENAME_EXCHANGE)?)
}

pub fn flush_file_system(of: &Path) -> io::Result<()> {
    Ok(nix::unistd::syncfs(File::open(of)?)?)
}

/// A file system that does not tell counts as having room.
pub fn free_bytes(on: &Path) -> u64 {
    nix::sys::statvfs::statvfs(on).map_or(u64::MAX, |status| status.blocks_available() * status.fragment_size())
}

/// It is read from the folder, without a look at the file.
pub fn inode(entry: &fs::DirEntry) -> u64 {
    std::os::unix::fs::DirEntryExt::ino(entry)
}
