//! A folder to work in, and the ways to run programs there.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const MODSHRINK: &str = env!("CARGO_BIN_EXE_modshrink");

/// Its `tmp` folder is the TMPDIR of all that runs in it.
pub struct Desk(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    pub fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        ["work", "tmp"].iter().for_each(|name| fs::create_dir(desk.0.path().join(name)).unwrap());
        desk
    }

    /// With `repro/` and `test.sh` of a case in the corpus.
    pub fn with_case(case: &str) -> Desk {
        let desk = Desk::new();
        run(desk.command(checkout("benches/corpus/make-bundle")).args([case, "."])).exits(0);
        desk
    }

    /// With the files of a listing: each starts with a line `//--- path`.
    pub fn with_files(listing: &str) -> Desk {
        let desk = Desk::new();
        for (name, text) in listing.split("//--- ").skip(1).filter_map(|part| part.split_once('\n')) {
            desk.write(name, text);
        }
        desk
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn temp(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let place = self.path(name);
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        if content.as_ref().starts_with(b"#!") {
            // A file that this process has open for writing may be inherited by another test's child, and cannot run then.
            let draft = self.0.path().join("draft");
            fs::write(&draft, content).unwrap();
            assert!(Command::new("cp").arg(draft).arg(&place).status().unwrap().success());
            fs::set_permissions(place, fs::Permissions::from_mode(0o755)).unwrap();
        } else {
            fs::write(place, content).unwrap();
        }
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(&name)).expect("the file should exist")).into()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The regular files below a folder, by their paths from it.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let top = self.path(folder);
        let files = walkdir::WalkDir::new(&top).into_iter().flatten().filter(|item| item.file_type().is_file());
        files
            .map(|item| (item.path().strip_prefix(&top).unwrap().to_string_lossy().into(), self.read(item.path())))
            .collect()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("TMPDIR", self.temp()).env_remove("MAKEFLAGS").stdin(Stdio::null());
        command
    }

    pub fn modshrink(&self, arguments: &[&str]) -> Ran {
        run(self.command(MODSHRINK).args(arguments))
    }

    /// `$MODSHRINK` is the binary.
    pub fn sh(&self, commands: &str) -> Ran {
        run(self.command("bash").args(["-c", commands]).env("MODSHRINK", MODSHRINK))
    }

    /// Whether a copy of the folder, named `repro`, passes `test.sh` in a new place.
    pub fn passes_test(&self, folder: &str) -> bool {
        let commands = r#"here=$PWD; cd "$(mktemp -d)" && cp -a "$here/$0" repro && "$here/test.sh"; status=$?; rm -rf "$PWD"; exit $status"#;
        run(self.command("bash").args(["-c", commands, folder])).status == Some(0)
    }
}

pub fn checkout(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into();
    Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "no {text:?} in stdout:\n{}\nor stderr:\n{}", self.stdout, self.stderr);
        self
    }
}
