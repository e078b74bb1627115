//! Writing a lit test, and reading it back as lit would.

use std::sync::LazyLock;

use anyhow::Result;
use base::path;
use base::shell::quote;
use bstr::ByteSlice;
use regex::bytes::Regex;
use toolchain::{Argument, Role, driver, lit};

use super::run::{Program, Run};
use super::{Check, Test};
use crate::export::case::Case;
use crate::export::directory::with_variable_compiler;
use crate::process::Exit;
use crate::workspace::{Entry, Kind, Root, Snapshot, TreePath};

const SETUP: [&str; 3] = ["rm -rf %t", "mkdir -p %t", "split-file %s %t"];
/// Put before each line of a file in which `split-file` would find a separator.
const SHIELD: &str = "> ";
const MAX_COLUMNS: usize = 80;
/// A test that links or runs a program needs the host's tools.
const NEEDS_THE_HOST: &str = "native, system-linux";

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE|CHECK):|(END)\.").expect("the pattern is valid")
});

/// A `RUN` line, as the pieces between which it may be broken.
type Pieces = Vec<Vec<u8>>;

pub fn escaped(word: &[u8]) -> Vec<u8> {
    quote(word).replace("%", "%%")
}

/// The C++ driver would take a C file for C++.
fn driver_name(case: &Case) -> &'static str {
    if toolchain::compiler::cl::is_program(&case.compiler_name) {
        "%clang_cl"
    } else if driver::is_cxx_driver(&case.compiler_name) {
        "%clangxx"
    } else {
        "%clang"
    }
}

impl Test<'_> {
    pub fn text(&self) -> Vec<u8> {
        let mut commands: Vec<_> = self.runs.iter().map(|run| self.pieces(run)).collect();
        if self.case.signature.crashes_on_invalid_code()
            && let Some(last) = commands.last_mut()
        {
            last.insert(0, "not".into());
        }
        render(self.case, &self.files(), self.requirement(), self.changes_folder, &commands)
    }

    /// Headers and maps come first, and then the sources in the order of their commands.
    fn files(&self) -> Vec<(TreePath, Entry)> {
        let bundle = &self.case.bundle;
        let sources = bundle.snapshot.entries().filter(|(name, _)| !bundle.build().is_make_source(name));
        let mut files: Vec<_> = sources.map(|(name, entry)| (name.clone(), entry.clone())).collect();
        files.sort_by_key(|(name, _)| {
            self.runs.iter().position(|run| run.source(self.case).is_some_and(|own| own == name[..]))
        });
        for (name, entry) in &mut files {
            let text = &entry.blob.bytes[..];
            match &self.check {
                Check::Silence(source) if *source == name[..] => {
                    let code = base::without_bom(text);
                    *entry = entry.with_text([b"// expected-no-diagnostics\n", code].concat());
                }
                Check::Symbol(check) if check.file == name[..] => {
                    *entry = entry.with_text([text.trim_end(), b"\n\n", check.directive().as_bytes()].concat());
                }
                _ => {}
            }
        }
        files
    }

    fn requirement(&self) -> Option<String> {
        if self.runs.iter().any(Run::links) {
            return Some(NEEDS_THE_HOST.into());
        }
        let triple = self.runs.iter().filter(|run| run.needs_back_end()).find_map(Run::triple)?;
        Some(format!("{}-registered-target", driver::back_end(&triple).as_bstr()))
    }

    fn pieces(&self, run: &Run) -> Pieces {
        let mut pieces: Pieces = match run.program {
            Program::FrontEnd => vec!["%clang_cc1".into()],
            Program::Driver => vec![driver_name(self.case).into()],
            Program::Other => Vec::new(),
        };
        pieces.extend(run.args.iter().map(|arg| self.spelled(arg)));
        if !run.pipe.is_empty() {
            pieces.push(run.pipe.trim().to_vec());
        } else if run.value(Role::Output).is_some_and(|output| output == "-") {
            // Nothing reads this output.
            pieces.retain(|piece| piece != b"-o -");
            pieces.push(if self.changes_folder { "-o out.ll" } else { "-o %t/out.ll" }.into());
        }
        pieces
    }

    fn spelled(&self, arg: &Argument) -> Vec<u8> {
        let mut words: Vec<_> = arg.words.iter().map(|word| escaped(word)).collect();
        if !self.changes_folder
            && let (Some(name), Some(written), Some(last)) = (path_in_test(arg), arg.words.last(), words.last_mut())
        {
            let flag = &written[..written.len() - name.len()];
            *last = if flag.is_empty() { Vec::new() } else { escaped(flag) };
            last.extend(in_folder(name));
        }
        words.join(&b' ')
    }
}

/// The end of an argument that is sure to name a file or folder of the test.
fn path_in_test(arg: &Argument) -> Option<&[u8]> {
    let name = arg.path()?;
    if matches!(arg.role, Role::Other | Role::ModuleOption) || name.starts_with(b"/") { None } else { Some(name) }
}

fn in_folder(name: &[u8]) -> Vec<u8> {
    match &path::join(b"", name)[..] {
        [] => b"%t".to_vec(),
        name => [b"%t/", &escaped(name)[..]].concat(),
    }
}

/// The test for a build that only make can run.
pub fn with_make(case: &Case) -> Result<Vec<u8>> {
    let tree = with_variable_compiler(case)?;
    let files: Vec<_> = tree.entries().map(|(name, entry)| (name.clone(), entry.clone())).collect();
    let make = vec![format!("make -s CXX='{}' -C", driver_name(case)).into(), in_folder(case.home())];
    Ok(render(case, &files, Some(NEEDS_THE_HOST.into()), false, &[make]))
}

fn render(
    case: &Case,
    files: &[(TreePath, Entry)],
    requirement: Option<String>,
    changes_folder: bool,
    commands: &[Pieces],
) -> Vec<u8> {
    let mut setup: Vec<Vec<u8>> = SETUP.map(Into::into).into();
    let mut parts = Vec::new();
    for (name, entry) in files {
        let content = &entry.blob.bytes;
        let command = |start: &[u8], name: &[u8]| [start, b" ", &in_folder(name)].concat();
        match entry.kind {
            Kind::EmptyFolder => setup.push(command(b"mkdir -p", name)),
            Kind::Symlink => {
                setup.push(command(b"mkdir -p", path::parent(name)));
                setup.push(command(&[b"ln -s ", &escaped(content)[..]].concat(), name));
            }
            Kind::File { mode } => {
                let shield = if content.lines().any(|line| lit::part_name(line).is_some()) { SHIELD } else { "" };
                if !shield.is_empty() {
                    setup.push(command(format!("sed -i 's/^{SHIELD}//'").as_bytes(), name));
                }
                if mode & 0o100 != 0 {
                    setup.push(command(b"chmod +x", name));
                }
                parts.extend([b"\n//--- ", &name[..], b"\n"].concat());
                for line in content.lines() {
                    parts.extend([shield.as_bytes(), line, b"\n"].concat());
                }
            }
        }
    }
    if changes_folder {
        setup.push("cd %t".into());
    }
    let title = case.heading();
    let mut text =
        [b"// Regression test for this ", &DIRECTIVE.replace_all(title.as_bytes(), &b"$1$2"[..])[..], b"\n//\n"]
            .concat();
    if let Some(requirement) = requirement {
        text.extend(format!("// REQUIRES: {requirement}\n//\n").bytes());
    }
    text.extend(setup.into_iter().flat_map(|command| run_line(&[command])));
    text.extend(b"//\n");
    text.extend(commands.iter().flat_map(|command| run_line(command)));
    // Lit reads no directive after this, so the files below it may say anything.
    if DIRECTIVE.find_iter(&parts).any(|found| found.as_bytes() != b"CHECK:") {
        text.extend(b"// END.\n");
    }
    [text, parts].concat()
}

fn run_line(pieces: &[Vec<u8>]) -> Vec<u8> {
    let mut text = b"// RUN:".to_vec();
    let mut line_start = 0;
    for (index, piece) in pieces.iter().enumerate() {
        let continuation = if index + 1 == pieces.len() { "" } else { " \\" };
        if index > 1 && text.len() - line_start + 1 + piece.len() + continuation.len() > MAX_COLUMNS {
            text.extend(b" \\\n");
            line_start = text.len();
            text.extend(b"// RUN:  ");
        }
        text.extend([b" ", &piece[..]].concat());
    }
    text.push(b'\n');
    text
}

/// The files and the script that lit would make of a test. What would go to FileCheck is printed.
pub fn as_lit_reads(case: &Case, text: &[u8], compiler: &[u8]) -> (Snapshot, Vec<u8>) {
    let program = quote(compiler).to_vec();
    let table = [
        ("clang_cc1", [&program[..], b" ", &lit::front_end_flags(&quote(&case.own_headers(compiler)))].concat()),
        ("clang_cl", [&program[..], b" ", toolchain::compiler::cl::DRIVER_MODE.as_bytes()].concat()),
        ("clangxx", program.clone()),
        ("clang", program),
        ("t", b"\"$t\"".to_vec()),
    ];
    let mut script = b"set -e\nt=$PWD/t\nnot() { \"$@\" && return 1; [ $? = 1 ]; }\n".to_vec();
    for command in lit::commands(text).iter().skip(SETUP.len()) {
        let command = command.split_once_str(" | FileCheck ").map_or(&command[..], |(command, _)| command);
        // Only our own substitutions are in the text.
        script.extend(lit::substitute(command, &table).unwrap_or("false".into()));
        script.push(b'\n');
    }
    let files =
        lit::parts(text).into_iter().map(|(name, content)| ([b"t/", name].concat().into(), Entry::file(content)));
    (Snapshot::new(vec![Root::WHOLE_TREE], files), script)
}

pub fn run(case: &Case, text: &[u8], compiler: &[u8]) -> Result<(Exit, Vec<u8>)> {
    let (tree, script) = as_lit_reads(case, text, compiler);
    case.run_script(&tree, &script, crate::failure::cheap_crashes())
}
