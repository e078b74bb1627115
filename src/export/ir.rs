//! A crash of the optimiser or the back end as a lit test in LLVM's IR, reduced by `llvm-reduce`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use base::shell::quote;
use bstr::{BString, ByteSlice};
use toolchain::llvm::{self, Stage};
use toolchain::{Argument, Toolchain, compiler, crash, driver};
use walkdir::WalkDir;

use super::case::{Case, Line};
use crate::failure::{Compiler, Kind, Signature, cheap_crashes};
use crate::human::{last_lines, note};
use crate::platform;
use crate::process::{Exit, Invocation, programs};
use crate::workspace::disk;

const REDUCER: &str = "llvm-reduce";
const INPUT: &str = "modshrink-input.ll";
const REDUCED: &str = "modshrink-reduced.ll";

/// A copy of the bundle in which all commands before the failing one have run.
struct Workbench<'a> {
    case: &'a Case<'a>,
    folder: PathBuf,
    /// The folder with the programs of the compiler's own release.
    tools: PathBuf,
}

pub fn test(case: &Case) -> Result<Vec<u8>> {
    if case.toolchain != Some(Toolchain::Clang) || !case.signature.kind.is_crash() {
        bail!("only a crash of Clang's optimiser or back end has a form in IR; use --format lit, dir or markdown");
    }
    let mut lines = case.lines().context("the Makefile has more than plain commands; reduce the bundle first")?;
    let failing = lines.pop().context("the Makefile runs no command")?;
    let bench = Workbench { case, folder: case.runner.new_folder()?, tools: tools_of(case)? };
    disk::write_tree(&case.bundle.snapshot, &bench.folder)?;
    for line in &lines {
        bench.run(&line.words)?;
    }
    let mut found = None;
    for (file, stage) in bench.candidates(&failing)? {
        if found.is_none() && bench.shows_the_crash(&stage, &file)?.is_some() {
            found = Some((file, stage));
        }
    }
    let (file, stage) = found.context("neither opt nor llc shows this crash on the IR; use --format lit")?;
    note(format!("{} shows the crash; reducing its input with {REDUCER}", stage.tool));
    bench.reduce(&stage, &file)?;
    let stage = if stage.tool == "opt" { bench.single_pass(&stage)?.unwrap_or(stage) } else { stage };
    bench.drop_unused_declarations(&stage)?;

    let text = render(case, &stage, &llvm::without_origin(&fs::read(bench.folder.join(REDUCED))?));
    fs::write(bench.folder.join(REDUCED), &text)?;
    bench
        .shows_the_crash(&stage, REDUCED.as_bytes())?
        .context("the reduced IR does not show the crash; use --format lit")?;
    Ok(text)
}

fn tools_of(case: &Case) -> Result<PathBuf> {
    let compiler = programs::real_file(&case.compiler)
        .with_context(|| format!("there is no compiler {}; install it", case.compiler))?;
    let folder = compiler.parent().unwrap_or(&compiler).to_owned();
    if let Some(missing) = ["opt", "llc", REDUCER].into_iter().find(|tool| !folder.join(tool).exists()) {
        let version = Compiler::ask(case.compiler.clone(), case.runner).version;
        let major = version.split('.').next().unwrap_or_default();
        bail!(
            "there is no {missing} beside {}; install LLVM's tools, which Debian has as llvm-{major}",
            compiler.display()
        );
    }
    Ok(folder)
}

impl Workbench<'_> {
    fn run(&self, words: &[BString]) -> Result<(Exit, Vec<u8>)> {
        let invocation =
            Invocation { env: cheap_crashes(), ..Invocation::new(words.iter().map(|word| platform::os(word))) };
        self.case.runner.run(&invocation, &self.folder)
    }

    fn tool(&self, name: &str) -> BString {
        platform::bytes(&self.tools.join(name)).into()
    }

    fn words(&self, stage: &Stage) -> Vec<BString> {
        [vec![self.tool(stage.tool)], stage.flags.clone()].concat()
    }

    /// The files of IR on the way to the crash, each with the stage that comes after it.
    fn candidates(&self, failing: &Line) -> Result<Vec<(BString, Stage)>> {
        let mut words = failing.words.clone();
        if compiler::family(&words[0]).is_some() {
            words[0].clone_from(&self.case.compiler);
        }
        let (args, line) = (Argument::all_of(&words), compiler::parse(&words));
        let mut found = Vec::new();
        if line.is_some() {
            let (level, flags) = (llvm::level(&args).unwrap_or('0'), llvm::own_flags(&args));
            let [raw, optimised] = ["modshrink-raw.ll", "modshrink-optimised.ll"];
            for file in [raw, optimised] {
                self.run(&[&words[..1], &llvm::emitting(&args, file == optimised, file)].concat())?;
            }
            found.extend(Stage::pipelines("default", level, &flags).into_iter().map(|stage| (raw.into(), stage)));
            found.push((optimised.into(), Stage::llc(level, &flags)));
        }
        if line.as_ref().is_none_or(|line| line.links()) {
            words.push(llvm::saving_temporaries(line.is_some()));
            self.run(&words)?;
            let level = llvm::level(&args).unwrap_or('2');
            // A linker leaves those files beside its output, or beside each object.
            let files = WalkDir::new(&self.folder).sort_by(|one, other| other.file_name().cmp(one.file_name()));
            for file in files.into_iter().flatten() {
                let name = platform::bytes(file.path().strip_prefix(&self.folder)?);
                found.extend(llvm::stages_after(name, level).into_iter().map(|stage| (name.into(), stage)));
            }
        }
        Ok(found)
    }

    /// What the stage prints, if it crashes as the compiler has. Its frames are others, as it is another program.
    fn shows_the_crash(&self, stage: &Stage, file: &[u8]) -> Result<Option<String>> {
        let run = self.run(&[self.words(stage), vec![file.into()]].concat())?;
        let bug = &self.case.signature;
        let is_same = |found: Signature| {
            let same_pass = found.pass.is_none() || bug.pass.is_none() || found.pass == bug.pass;
            found.kind == bug.kind && (bug.kind == Kind::Crash || found.text == bug.text) && same_pass
        };
        Ok(Signature::of_run(&run).is_some_and(is_same).then(|| crash::plain_text(&run.1)))
    }

    /// Leaves the result as [`REDUCED`].
    fn reduce(&self, stage: &Stage, file: &[u8]) -> Result<()> {
        let printed = self.shows_the_crash(stage, file)?.unwrap_or_default();
        let command = bstr::join(" ", self.words(stage).iter().map(|word| quote(word)));
        let mut script = format!("#!/bin/sh\noutput=$({} \"$1\" 2>&1) && exit 1\n", command.as_bstr());
        let signature = Signature::of_run(&(Exit::Code(1), printed.clone().into()));
        let innermost = signature.iter().flat_map(Signature::functions).take(1).filter(|name| printed.contains(name));
        for words in crash::lasting_words(&printed).into_iter().chain(crash::running_pass(&printed)).chain(innermost) {
            script += &format!("case $output in *{}*) ;; *) exit 1 ;; esac\n", quote(words.as_bytes()));
        }
        fs::write(self.folder.join("modshrink-test"), script)?;
        let _ = fs::remove_file(self.folder.join(REDUCED));
        // It keeps the form of its input, which may be bitcode.
        self.run(&[self.tool("opt"), "-S".into(), file.into(), "-o".into(), INPUT.into()])?;
        let arguments = ["--test=/bin/sh", "--test-arg=modshrink-test", "-o", REDUCED, INPUT].map(BString::from);
        let (exit, output) = self.run(&[&[self.tool(REDUCER)][..], &arguments].concat())?;
        if !self.folder.join(REDUCED).exists() {
            bail!("{REDUCER} ended with {exit}; use --format lit. It printed:{}", last_lines(&output));
        }
        Ok(())
    }

    /// The one pass of a pipeline that crashes, with the module that it was given reduced anew.
    fn single_pass(&self, stage: &Stage) -> Result<Option<Stage>> {
        const BEFORE: &str = "modshrink-before.ll";
        let with = |flags: &[&str]| {
            self.run(
                &[self.words(stage), flags.iter().chain([&REDUCED]).map(|flag| BString::from(*flag)).collect()]
                    .concat(),
            )
        };
        // Old releases print no module, and the pass may not need those before it.
        match llvm::dumped_module(&with(&llvm::DUMP_ON_CRASH)?.1) {
            Some(module) => fs::write(self.folder.join(BEFORE), module)?,
            None => _ = fs::copy(self.folder.join(REDUCED), self.folder.join(BEFORE))?,
        }
        for name in llvm::passes_of(&with(&[llvm::PRINT_PIPELINE])?.1) {
            let single = Stage::opt(&name, &stage.flags[2..]);
            if self.shows_the_crash(&single, BEFORE.as_bytes())?.is_some() {
                self.reduce(&single, BEFORE.as_bytes())?;
                return Ok(Some(single));
            }
        }
        Ok(None)
    }

    /// Old releases of the reducer leave those.
    fn drop_unused_declarations(&self, stage: &Stage) -> Result<()> {
        self.run(&[
            self.tool("opt"),
            llvm::DROP_UNUSED.into(),
            "-S".into(),
            REDUCED.into(),
            "-o".into(),
            INPUT.into(),
        ])?;
        if self.shows_the_crash(stage, INPUT.as_bytes())?.is_some() {
            fs::rename(self.folder.join(INPUT), self.folder.join(REDUCED))?;
        }
        Ok(())
    }
}

fn render(case: &Case, stage: &Stage, module: &[u8]) -> Vec<u8> {
    let flags = bstr::join(" ", stage.flags.iter().map(|flag| quote(flag).replace("%", "%%")));
    let mut text = format!("; Regression test for this {}\n", case.title().replace("RUN:", "RUN"));
    if let Some(pass) = &case.signature.pass {
        text += &format!("; It happens in the pass {pass}.\n");
    }
    if let Some(triple) = llvm::triple_of(module) {
        text += &format!("; REQUIRES: {}-registered-target\n", driver::back_end(triple).as_bstr());
    }
    text += &format!("; RUN: {} {} < %s\n\n", stage.tool, flags.as_bstr());
    case.secrets.hide(&[text.as_bytes(), module, b"\n"].concat())
}
