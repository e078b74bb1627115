//! A group of files in the style of `gcc/testsuite/g++.dg/modules`.
//!
//! Its harness compiles `NAME_a`, `NAME_b` and so on in that order, each to assembly, and takes any output for a failure.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use base::path;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use include_graph::Target;
use toolchain::{Action, HeaderForm, Role, Toolchain, compiler, crash, diagnostics, driver};

use super::case::{Case, Line};
use crate::analysis::FileId;
use crate::edit::rewrite;
use crate::human::last_lines;
use crate::process::Exit;
use crate::workspace::{Entry, Root, Snapshot};

/// What the harness adds unless a file has `dg-options`.
const DEFAULT_FLAGS: &str = "-pedantic-errors -Wno-long-long";
/// The harness replaces this by the folder of the test.
const SOURCE_FOLDER: &str = "[srcdir]";

#[derive(Clone)]
enum Input {
    File(FileId),
    /// A header unit that is made from a header of the system.
    SystemHeader(BString),
}

/// One file that the harness compiles.
#[derive(Clone)]
struct Unit {
    input: Input,
    is_header: bool,
    flags: Vec<BString>,
    /// The headers of `-include`.
    forced: Vec<FileId>,
    /// The lines that have errors of their own before the compiler crashes.
    error_lines: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Goal {
    Compile,
    Link,
    Run,
}

#[derive(Clone)]
struct Test<'a> {
    case: &'a Case<'a>,
    name: String,
    units: Vec<Unit>,
    goal: Goal,
    has_default_flags: bool,
}

pub fn test(case: &Case, folder: &[u8]) -> Result<Snapshot> {
    if case.toolchain != Some(Toolchain::Gcc) {
        bail!("a DejaGnu test runs GCC, and {} is none; use --format lit", case.compiler_name);
    }
    let lines = case
        .lines()
        .context("the Makefile has more than plain commands; reduce the bundle first, or use --format dir")?;
    let mut test =
        Test { case, name: test_name(folder), units: Vec::new(), goal: Goal::Compile, has_default_flags: true };
    for line in &lines {
        test.add(line)?;
    }
    if test.units.is_empty() || test.units.len() > 26 {
        bail!("the harness takes 1 to 26 units, and this has {}; reduce the bundle first", test.units.len());
    }
    test.pin_standard()?;
    let test = test.tolerated()?.with_fewest_flags()?;
    case.replay(&test.as_installed(), &test.script(&case.compiler))?;
    if let Some(output) = test.complaint_of_good_compiler()? {
        bail!(
            "the test fails with the good compiler too, so it was not written; use --format dir. It printed:{}",
            last_lines(&output)
        );
    }
    Ok(test.tree(""))
}

/// In the harness, `_` and a letter mark the members of a group.
fn test_name(folder: &[u8]) -> String {
    let name: String =
        folder.iter().map(|byte| if byte.is_ascii_alphanumeric() { char::from(*byte) } else { '-' }).collect();
    if name.trim_matches('-').is_empty() { "bug".into() } else { name.trim_matches('-').into() }
}

impl<'a> Test<'a> {
    fn add(&mut self, line: &Line) -> Result<()> {
        let bundle = &self.case.bundle;
        let Some(parsed) = compiler::parse(&line.words) else {
            if line.words.first().is_some_and(|program| program.starts_with(b"./")) {
                self.goal = Goal::Run;
            }
            return Ok(());
        };
        let action = Action::of(&parsed, None);
        if action.header.as_ref().is_some_and(|header| header.form == HeaderForm::Precompiled) {
            bail!("g++.dg/modules has no form for a precompiled header; use --format dir");
        }
        if parsed.links() && action.header.is_none() && self.goal < Goal::Link {
            self.goal = Goal::Link;
        }
        let is_header = action.header.is_some();
        let mut flags: Vec<BString> = if is_header { vec!["-fmodule-header".into()] } else { Vec::new() };
        for arg in &parsed.args {
            let words = &line.words[arg.words.clone()];
            let is_kept = match arg.role {
                Role::ModuleOption => toolchain::Mapper::of_flag(&arg.value).is_none(),
                Role::Define | Role::Undefine | Role::Standard | Role::Warning => true,
                Role::Other => !["-l", "-L", "-fsearch-include-path"].iter().any(|flag| words[0].starts_with_str(flag)),
                _ => false,
            };
            if is_kept {
                flags.push(bstr::join(" ", words).into());
            }
        }
        let find = |name: &[u8]| bundle.find(&path::join(self.case.home(), name));
        let forced: Vec<_> = parsed.values(Role::ForcedInclude).filter_map(|name| find(name)).collect();
        for name in parsed.values(Role::Input).filter(|input| toolchain::is_source(input)) {
            let input = match line.header.or(find(name)) {
                Some(file) => Input::File(file),
                None if is_header => Input::SystemHeader(name.clone()),
                None => bail!("the bundle lacks the source {name}; use --format dir"),
            };
            self.units.push(Unit {
                input,
                is_header,
                flags: flags.clone(),
                forced: forced.clone(),
                error_lines: Vec::new(),
            });
        }
        Ok(())
    }

    /// Without `-std` in its first file, a test is run in several standards.
    fn pin_standard(&mut self) -> Result<()> {
        let lacks_it = |unit: &Unit| !unit.flags.iter().any(|flag| flag.starts_with(b"-std="));
        if self.units.iter().any(lacks_it) {
            let script = [&quote(&self.case.compiler)[..], b" ", driver::PRINT_MACROS.as_bytes()].concat();
            let (_, macros) = self.case.run_script(&self.tree(""), &script, Vec::new())?;
            let standard = driver::default_standard(&macros);
            for unit in self.units.iter_mut().filter(|unit| lacks_it(unit)) {
                unit.flags.extend(standard.map(BString::from));
            }
        }
        Ok(())
    }

    /// The test with what it takes for the harness to accept all but the bug.
    fn tolerated(mut self) -> Result<Test<'a>> {
        let mut output = Vec::new();
        for has_default_flags in [true, false] {
            self.has_default_flags = has_default_flags;
            let mut test = self.clone();
            // Each round gets as far as the first unit that the harness rejects.
            for _ in 0..=test.units.len() {
                output = test.case.try_script(&test.as_installed(), &test.script(&test.case.compiler))?.0;
                output.extend(test.complaint_of_good_compiler()?.unwrap_or_default());
                if !test.silence_warnings(&output) {
                    break;
                }
            }
            test.expect_errors(&output);
            if test.works()? {
                return Ok(test);
            }
        }
        bail!(
            "in the harness's form the build does not show `{}`, or not that alone; reduce the bundle first, or use --format dir. It printed:{}",
            self.case.signature,
            last_lines(&output)
        )
    }

    /// Says whether any flag was added.
    fn silence_warnings(&mut self, output: &[u8]) -> bool {
        let mut has_changed = false;
        for name in driver::warning_names(output) {
            let flag = BString::from([b"-Wno-", &name[..]].concat());
            let is_the_bug = self.case.signature.text.contains(&format!("={name}]"));
            for unit in self.units.iter_mut().filter(|unit| !is_the_bug && !unit.flags.contains(&flag)) {
                unit.flags.push(flag.clone());
                has_changed = true;
            }
        }
        has_changed
    }

    fn expect_errors(&mut self, output: &[u8]) {
        if !self.case.signature.crashes_on_invalid_code() {
            return;
        }
        let text = crash::plain_text(output);
        let own_errors =
            text.lines().filter(|line| !crash::is_reported(line.as_bytes())).collect::<Vec<_>>().join("\n");
        for error in diagnostics::parse(own_errors.as_bytes()) {
            let is_its_file = |index: &usize| path::file_name(&error.file) == self.file_name(*index).as_bytes();
            if let Some(index) = (0..self.units.len()).find(is_its_file) {
                let line = error.line.saturating_sub(self.heading(index).lines().count());
                self.units[index].error_lines.push(line);
            }
        }
    }

    /// First the flags that no unit needs go, then those that only some do.
    fn with_fewest_flags(mut self) -> Result<Test<'a>> {
        let is_optional = |flag: &BString| !flag.starts_with(b"-std=") && flag != "-fmodule-header";
        let mut flags: Vec<_> = self.units.iter().flat_map(|unit| unit.flags.clone()).filter(is_optional).collect();
        flags.sort();
        flags.dedup();
        let all = 0..self.units.len();
        for flag in flags {
            for units in [all.clone()].into_iter().chain(all.clone().map(|index| index..index + 1)) {
                let mut fewer = self.clone();
                if !fewer.units[units.clone()].iter().any(|unit| unit.flags.contains(&flag)) {
                    continue;
                }
                for unit in &mut fewer.units[units] {
                    unit.flags.retain(|other| *other != flag);
                }
                if fewer.works()? {
                    self = fewer;
                }
            }
        }
        let is_plain = |flag: &&BString| flag.split_str(" ").all(|word| quote(word) == word);
        match self.units.iter().flat_map(|unit| &unit.flags).find(|flag| !is_plain(flag)) {
            Some(flag) => bail!("the bug needs the flag {flag}, which Tcl would misread; use --format dir"),
            None => Ok(self),
        }
    }

    fn works(&self) -> Result<bool> {
        let (output, shows_the_bug) = self.case.try_script(&self.as_installed(), &self.script(&self.case.compiler))?;
        Ok(shows_the_bug && !driver::warns(&output) && self.complaint_of_good_compiler()?.is_none())
    }

    fn complaint_of_good_compiler(&self) -> Result<Option<Vec<u8>>> {
        let Some(good) = &self.case.good_compiler else { return Ok(None) };
        let (exit, output) =
            self.case.run_script(&self.as_installed(), &self.script(good), crate::failure::cheap_crashes())?;
        Ok(if exit == Exit::SUCCESS && !driver::warns(&output) { None } else { Some(output) })
    }

    fn file_name(&self, unit: usize) -> String {
        let extension = if self.units[unit].is_header { 'H' } else { 'C' };
        format!("{}_{}.{extension}", self.name, char::from(b'a' + unit as u8))
    }

    /// The headers that are only included, with their new names.
    fn textual_headers(&self) -> BTreeMap<FileId, String> {
        let bundle = &self.case.bundle;
        let compiled: Vec<_> = self.units.iter().filter_map(Unit::file).collect();
        let roots = compiled.iter().chain(self.units.iter().flat_map(|unit| &unit.forced)).copied();
        let mut headers = bundle.reach().closure(roots, |_| true);
        headers.retain(|file| !compiled.contains(file));
        headers.sort_unstable();
        let name = |index: usize| match headers.len() {
            1 => format!("{}.h", self.name),
            _ => format!("{}-{}.h", self.name, index + 1),
        };
        headers.iter().enumerate().map(|(index, file)| (*file, name(index))).collect()
    }

    fn flags(&self, unit: &Unit) -> Vec<u8> {
        let headers = self.textual_headers();
        let forced = unit.forced.iter().filter_map(|file| headers.get(file));
        let forced = forced.map(|name| BString::from(format!("-include {SOURCE_FOLDER}/{name}")));
        // `-fmodule-header` switches modules on by itself.
        let is_implied = |flag: &&BString| unit.is_header && (*flag == "-fmodules" || *flag == "-fmodules-ts");
        bstr::join(" ", unit.flags.iter().filter(|flag| !is_implied(flag)).cloned().chain(forced))
    }

    fn heading(&self, index: usize) -> String {
        let unit = &self.units[index];
        let mut text = String::new();
        if index == 0 {
            text += &format!("// {}\n", self.case.heading().replace("dg-", "dg "));
            text += match self.goal {
                Goal::Compile => "",
                Goal::Link => "// { dg-module-do link }\n",
                Goal::Run => "// { dg-module-do run }\n",
            };
        }
        let directive = if self.has_default_flags { "dg-additional-options" } else { "dg-options" };
        text += &format!("// {{ {directive} \"{}\" }}\n", self.flags(unit).as_bstr());
        let module = unit.file().and_then(|file| self.case.bundle.file(file).blob.scan().module.as_ref());
        let module = module.filter(|module| module.importable).map(|module| module.name.to_string());
        // The harness deletes only the compiled modules that it is told of.
        if let Some(name) = if unit.is_header { Some("{}".into()) } else { module } {
            let has_errors = self.case.signature.crashes_on_invalid_code() && index + 1 == self.units.len();
            text += &format!("// {{ dg-module-cmi {}{name} }}\n", if has_errors { "!" } else { "" });
        }
        text + "\n"
    }

    /// A file of the bundle, with the new names in its includes and imports.
    fn content(&self, id: FileId, headers: &BTreeMap<FileId, String>) -> Vec<u8> {
        let bundle = &self.case.bundle;
        let file = bundle.file(id);
        let mut changes = Vec::new();
        for (reference, targets) in file.blob.scan().references.iter().zip(&bundle.reach().targets[id]) {
            let Target::Header { name, .. } = &reference.target else { continue };
            let unit = self.units.iter().position(|unit| match &unit.input {
                Input::File(file) => targets.contains(file),
                Input::SystemHeader(header) => header == name,
            });
            let new_name = unit.map(|unit| self.file_name(unit));
            if let Some(new_name) = new_name.or(targets.iter().find_map(|target| headers.get(target).cloned())) {
                changes.push((reference.operand.clone(), format!("\"{new_name}\"").into_bytes()));
            }
        }
        let text = rewrite(file.text(), 0..file.text().len(), changes);
        // DejaGnu would run a directive in the user's text as Tcl.
        let directive = regex::bytes::Regex::new(r"\{([ \t]+)dg-").expect("the pattern is valid");
        directive.replace_all(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&text), &b"{${1}dg_"[..]).into_owned()
    }

    /// The files, each with this before its name.
    fn tree(&self, prefix: &str) -> Snapshot {
        let headers = self.textual_headers();
        let mut files: Vec<_> = headers.iter().map(|(id, name)| (name.clone(), self.content(*id, &headers))).collect();
        for (index, unit) in self.units.iter().enumerate() {
            let content = match &unit.input {
                Input::File(id) => self.content(*id, &headers),
                Input::SystemHeader(name) => format!("#include <{name}>\n").into(),
            };
            let mut text = self.heading(index).into_bytes();
            for (number, line) in (1..).zip(content.lines()) {
                text.extend(line);
                text.extend(if unit.error_lines.contains(&number) { "  // { dg-error \"\" }\n" } else { "\n" }.bytes());
            }
            files.push((self.file_name(index), text));
        }
        let entry = |(name, text): (String, _)| (format!("{prefix}{name}").as_bytes().into(), Entry::file(text));
        Snapshot::new(vec![Root::WHOLE_TREE], files.into_iter().map(entry))
    }

    /// The harness runs in another folder than the one with the tests.
    fn as_installed(&self) -> Snapshot {
        self.tree("modules/")
    }

    /// The commands that the harness would run.
    fn script(&self, compiler: &[u8]) -> Vec<u8> {
        let compiler = quote(compiler);
        let defaults = if self.has_default_flags { DEFAULT_FLAGS } else { "" };
        let mut text = String::from("set -e\n");
        let mut linked = String::new();
        for (index, unit) in self.units.iter().enumerate() {
            let name = self.file_name(index);
            let flags = self.flags(unit);
            let flags = flags.split_str(" ").filter(|word| !word.is_empty()).map(|word| {
                match word.strip_prefix(SOURCE_FOLDER.as_bytes()) {
                    Some(rest) => [b"\"$PWD\"/modules", rest].concat().into(),
                    None => quote(word),
                }
            });
            let flags = BString::from(bstr::join(" ", flags));
            text += &format!("{compiler} \"$PWD\"/modules/{name} {defaults} {flags} -S -o {name}.s\n");
            if !unit.is_header {
                linked += &format!(" {name}.s");
            }
        }
        if self.goal >= Goal::Link {
            text += &format!("{compiler}{linked} -o test.exe\n");
        }
        if self.goal == Goal::Run {
            text += "./test.exe\n";
        }
        text.into()
    }
}

impl Unit {
    fn file(&self) -> Option<FileId> {
        match self.input {
            Input::File(file) => Some(file),
            Input::SystemHeader(_) => None,
        }
    }
}
