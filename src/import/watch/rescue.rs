//! Keeping the folder of a failed command, which the build may remove before it ends.
//!
//! A green build has failed commands too, so a folder is saved only when it is in danger: before `rm` gets it, or
//! before a failure reaches a program that may remove by itself what it has made.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use base::path;
use bstr::{BString, ByteSlice};
use tempfile::TempDir;
use toolchain::{Argument, Role, flags};
use walkdir::WalkDir;

use crate::import::command::{Command, Listed, absolute};
use crate::import::mirror::mirror;
use crate::platform;

/// So many failures and folders are remembered. The earlier ones of a build that has gone on were probes.
const MAX_REMEMBERED: usize = 16;
/// Saving for the sake of a mere suspicion may take this long, and this share of the build's time.
const ALLOWANCE: (Duration, f64) = (Duration::from_secs(1), 0.01);
/// A file's times come from a clock that lags by up to this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);

struct Failure {
    /// Its source or its program. A probe deletes that, and then counts no more.
    file: PathBuf,
    /// Its folder, and all that it names.
    places: Vec<PathBuf>,
}

pub struct Rescue {
    start: (Instant, SystemTime),
    spent: Duration,
    failures: VecDeque<Failure>,
    /// Each folder as an archive in a file without a name, and whether no command has failed since.
    saved: VecDeque<(PathBuf, File, bool)>,
}

impl Rescue {
    pub fn new() -> Rescue {
        let start = (Instant::now(), SystemTime::now() - CLOCK_LAG);
        Rescue { start, spent: Duration::ZERO, failures: VecDeque::new(), saved: VecDeque::new() }
    }

    pub fn note_failure(&mut self, listed: &Listed) {
        let whole = |name: &[u8]| platform::path(&absolute(&listed.dir, name)).to_owned();
        let mut places = vec![whole(b".")];
        let file = match Command::compilers(listed).first() {
            Some(command) => {
                places.extend(command.args.iter().filter_map(Argument::path).map(whole));
                command.values(Role::Input).next().map(|input| whole(input))
            }
            // The build may have linked this program.
            None => Some(whole(&listed.words[0])).filter(|file| self.is_new(file)),
        };
        let Some(file) = file else { return };
        places.push(file.clone());
        self.failures.truncate(MAX_REMEMBERED);
        self.failures.push_front(Failure { file, places });
        for (_, _, is_current) in &mut self.saved {
            *is_current = false;
        }
    }

    fn is_new(&self, place: &Path) -> bool {
        place.metadata().and_then(|found| found.created()).is_ok_and(|birth| birth >= self.start.1)
    }

    fn places(&self) -> impl Iterator<Item = &PathBuf> {
        self.failures.iter().filter(|failure| failure.file.exists()).flat_map(|failure| &failure.places)
    }

    /// Acts on a program that is about to run.
    pub fn before(&mut self, listed: &Listed) {
        let removes = match (path::file_name(&listed.words[0]), &listed.words[1..]) {
            (b"rm", _) => true,
            (b"cmake", [mode, action, ..]) => mode == "-E" && (action == "rm" || action == "remove_directory"),
            _ => false,
        };
        if !removes || self.failures.is_empty() {
            return;
        }
        for operand in &listed.words[1..] {
            let folder = platform::path(&absolute(&listed.dir, operand)).to_owned();
            if !operand.is_empty() && folder.is_dir() && self.places().any(|place| place.starts_with(&folder)) {
                self.save(folder);
            }
        }
    }

    /// Saves the folders of the failed commands that this build has made.
    pub fn save_new_folders(&mut self) {
        if self.spent > ALLOWANCE.0 + self.start.0.elapsed().mul_f64(ALLOWANCE.1) {
            return;
        }
        let is_new_folder = |folder: &&Path| folder.is_dir() && self.is_new(folder);
        let tops = self.places().filter_map(|place| place.ancestors().filter(is_new_folder).last());
        for top in tops.map(PathBuf::from).collect::<Vec<_>>() {
            self.save(top);
        }
    }

    fn save(&mut self, folder: PathBuf) {
        if self.saved.iter().any(|(other, _, is_current)| *is_current && folder.starts_with(other)) {
            return;
        }
        let started = Instant::now();
        // Without the archive, the failure is only reported as lost.
        if let Ok(archive) = archive_of(&folder) {
            self.saved.retain(|(other, ..)| !other.starts_with(&folder));
            self.saved.truncate(MAX_REMEMBERED);
            self.saved.push_front((folder, archive, true));
        }
        self.spent += started.elapsed();
    }

    /// The folder itself if it is gone, or else the outermost parts of it that have gone with a failure's place.
    fn lost_parts(&self, folder: &Path) -> BTreeSet<PathBuf> {
        if !folder.exists() {
            return BTreeSet::from([folder.to_owned()]);
        }
        let places = self.failures.iter().flat_map(|failure| &failure.places).filter(|place| place.starts_with(folder));
        places.filter_map(|place| place.ancestors().take_while(|it| !it.exists()).last()).map(PathBuf::from).collect()
    }

    /// Unpacks the folders that are gone into a mirror of their surroundings, and moves the commands there.
    pub fn restore(self, commands: &mut [Listed]) -> io::Result<Option<TempDir>> {
        if self.saved.iter().all(|(folder, ..)| self.lost_parts(folder).is_empty()) {
            return Ok(None);
        }
        let restored = tempfile::tempdir()?;
        platform::make_private(restored.path())?;
        let (root, mut folders) = (restored.path().canonicalize()?, Vec::new());
        // The latest copy of a folder comes first, and counts.
        for (folder, archive, _) in &self.saved {
            // The mirror has links into the user's folders, so nothing is unpacked there.
            let unpacked = tempfile::tempdir_in(&root)?;
            let (copy, mut archive) = (unpacked.path().join("copy"), BufReader::new(archive));
            archive.rewind()?;
            tar::Archive::new(archive).unpack(&copy)?;
            for lost in self.lost_parts(folder) {
                let part = copy.join(lost.strip_prefix(folder).unwrap_or(&lost));
                let around = lost.ancestors().find(|place| place.is_dir()).unwrap_or(&lost);
                if part.is_dir() && !part.is_symlink() {
                    let place = mirror(&root, around)?.join(lost.strip_prefix(around).unwrap_or(&lost));
                    fs::create_dir_all(place.parent().unwrap_or(&root))?;
                    if !place.exists() {
                        fs::rename(part, place)?;
                    }
                    folders.push(platform::bytes(&lost).to_vec());
                }
            }
        }
        for command in commands {
            move_command(command, &folders, platform::bytes(&root));
        }
        Ok(Some(restored))
    }
}

/// It leaves out what a compiler has made, as a replay makes that again.
fn archive_of(folder: &Path) -> io::Result<File> {
    let is_compiled = |file: &Path| {
        let name = platform::bytes(file);
        flags::is_precompiled(name)
            || flags::is_gcc_module(name)
            || matches!(path::extension(name), b"a" | b"o" | b"obj")
            || platform::is_elf(file)
    };
    let mut archive = tar::Builder::new(BufWriter::new(tempfile::tempfile()?));
    archive.follow_symlinks(false);
    for item in WalkDir::new(folder).into_iter().filter_entry(|item| item.file_name() != ".git").flatten() {
        let kind = item.file_type();
        let is_a_plain_file = kind.is_file() && !is_compiled(item.path());
        if kind.is_dir() || kind.is_symlink() || is_a_plain_file {
            let name = Path::new(".").join(item.path().strip_prefix(folder).unwrap_or(item.path()));
            match archive.append_path_with_name(item.path(), name) {
                // Other jobs of the build go on meanwhile.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                other => other?,
            }
        }
    }
    Ok(archive.into_inner()?.into_inner()?)
}

/// A command in a folder above one of them moves too, as its relative paths may lead there.
fn move_command(command: &mut Listed, folders: &[Vec<u8>], root: &[u8]) {
    let is_within = |folder: &[u8], file: &[u8]| platform::path(file).starts_with(platform::path(folder));
    if folders.iter().any(|folder| is_within(folder, &command.dir) || is_within(&command.dir, folder)) {
        command.dir.splice(..0, root.iter().copied());
    }
    for word in command.words.iter_mut().chain(command.env.iter_mut().map(|(_, value)| value)) {
        let moved = |piece: &[u8]| {
            let (flag, name) = piece.split_at(piece.find_byte(b'/').unwrap_or(piece.len()));
            let is_inside = folders.iter().any(|it| is_within(it, name.trim_end_with(|end| "=,:".contains(end))));
            let starts_here = flag.is_empty() || flag.starts_with(b"-");
            if starts_here && is_inside { [flag, root, name].concat() } else { piece.to_vec() }
        };
        *word = BString::from(bstr::concat(word.split_inclusive(|byte| b"=,:".contains(byte)).map(moved)));
    }
}
