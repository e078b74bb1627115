//! A folder to work in, and the ways to run programs there.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::libc;

pub const MODSHRINK: &str = env!("CARGO_BIN_EXE_modshrink");

/// Its `tmp` folder is the TMPDIR of all that runs in it.
pub struct Workdir(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workdir {
    pub fn new() -> Workdir {
        let dir = Workdir(tempfile::tempdir().unwrap());
        for name in ["work", "tmp"].iter() {
            fs::create_dir(dir.0.path().join(name)).unwrap();
        }
        dir
    }

    /// With `repro/` and `test.sh` of a case in the corpus.
    pub fn with_case(case: &str) -> Workdir {
        let dir = Workdir::new();
        run(dir.command(checkout("benches/corpus/make-bundle")).args([case, "."])).exits(0);
        dir
    }

    /// With the files of a listing: each starts with a line `//--- path`.
    pub fn with_files(listing: &str) -> Workdir {
        let dir = Workdir::new();
        for (name, text) in listing.split("//--- ").skip(1).filter_map(|part| part.split_once('\n')) {
            dir.write(name, text);
        }
        dir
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
        // Under `nohup` or in the background, the tests inherit ignored signals, which some of them send.
        let restore_signals = || {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                // SAFETY: The default action runs no code of ours.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: The closure makes only calls that are allowed after a fork.
        unsafe { command.pre_exec(restore_signals) };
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
    let ran = Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) };
    assert_no_panic(&ran.stdout);
    assert_no_panic(&ran.stderr);
    ran
}

/// A run goes on after a pass has panicked, so only its output tells.
fn assert_no_panic(printed: &str) {
    assert!(!printed.contains("panicked at"), "{printed}");
}

impl Drop for Workdir {
    fn drop(&mut self) {
        self.check_log();
    }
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

/// Two header modules whose last command fails on `boom`, with any compiler.
pub const BROKEN_MODULES: &str = "\
//--- repro/Makefile
CXX = clang++-19
FLAGS = -fmodules -fno-implicit-modules -isystem sys
main.o: main.cc a.pcm
\t$(CXX) $(FLAGS) -fmodule-file=a.pcm -c main.cc -o main.o
a.pcm: a.cppmap
\t$(CXX) $(FLAGS) -fmodule-name=a -xc++ -Xclang -emit-module -c a.cppmap -o a.pcm
//--- repro/a.cppmap
module a { header \"a.h\" export * }
//--- repro/a.h
#include <limit.h>
int unrelated();
//--- repro/sys/limit.h
const int limit = 7;
int other();
//--- repro/main.cc
#include \"a.h\"
static_assert(limit != 7, \"boom\");
//--- test.sh
#!/bin/sh
make -s -C repro > build.log 2>&1
grep -q \"requirement 'limit != 7': boom\" build.log && [ \"$(grep -c error: build.log)\" = 1 ] && test -f repro/a.pcm
";

impl Workdir {
    /// With `repro/a.txt` and `repro/b.txt` of numbered lines, of which `test.sh` needs two. It runs `prelude` first.
    pub fn with_lines(prelude: &str) -> Workdir {
        let dir = Workdir::new();
        for (name, numbers) in [("a", 100..140), ("b", 140..180)] {
            dir.write(format!("repro/{name}.txt"), numbers.map(|number| format!("line{number}\n")).collect::<String>());
        }
        dir.write(
            "test.sh",
            format!("#!/bin/bash\n{prelude}\ngrep -qs line117 repro/a.txt && grep -qs line163 repro/b.txt\n"),
        );
        dir
    }

    /// All files below a folder as one text, without blank space.
    pub fn squeezed(&self, folder: &str) -> String {
        self.files(folder).values().flat_map(|text| text.split_whitespace()).collect()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        self.start_logged(self.command(MODSHRINK).args(arguments))
    }

    pub fn start_sh(&self, commands: &str) -> Running {
        self.start_logged(self.command("bash").args(["-c", commands]).env("MODSHRINK", MODSHRINK))
    }

    fn start_logged(&self, command: &mut Command) -> Running {
        self.check_log();
        let log = fs::File::create(self.0.path().join("log")).unwrap();
        Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    fn check_log(&self) {
        if !std::thread::panicking() && self.0.path().join("log").exists() {
            assert_no_panic(&self.log());
        }
    }

    /// What the last of the started runs has printed.
    pub fn log(&self) -> String {
        self.read(self.0.path().join("log"))
    }

    /// Whether any process still has this folder's TMPDIR, or one below it.
    pub fn has_processes(&self) -> bool {
        let mark = format!("TMPDIR={}", self.temp().display());
        let environments =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|item| fs::read(item.path().join("environ")).ok());
        environments.into_iter().any(|environment| String::from_utf8_lossy(&environment).contains(&mark))
    }
}

/// A process that ends with the test.
pub struct Running(pub std::process::Child);

impl Running {
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.0.id())]).status().unwrap().success()
        );
    }

    pub fn status(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) && self.0.kill().is_ok() {
            // A server that leads a group has helpers, which would outlive it.
            let _ = Command::new("bash").args(["-c", &format!("kill -9 -- -{}", self.0.id())]).output();
        }
        let _ = self.0.wait();
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
