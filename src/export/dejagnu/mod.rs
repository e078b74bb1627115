//! A group of files in the style of `gcc/testsuite/g++.dg/modules`.
//!
//! Its harness compiles `NAME_a`, `NAME_b` and so on in that order, each to assembly, and takes any output for a failure.

mod files;

use anyhow::{Context, Result, bail};
use base::path;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use toolchain::{Action, HeaderForm, Role, Toolchain, compiler, crash, diagnostics, driver, validity};

use super::case::{Case, Line};
use crate::analysis::FileId;
use crate::human::last_lines;
use crate::process::Exit;
use crate::workspace::Snapshot;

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
        bail!("a DejaGnu test runs GCC, and {} is not GCC; use --format lit", case.compiler_name);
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
    test.pin_standard();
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
                Role::Define | Role::Undefine | Role::Warning => true,
                Role::Other => !["-l", "-L", "-fsearch-include-path"].iter().any(|flag| words[0].starts_with_str(flag)),
                _ => false,
            };
            // The harness knows only this spelling.
            if arg.role == Role::Standard || arg.value == "-ansi" {
                flags.push(format!("-std={}", arg.value.replace("-ansi", "c++98").as_bstr()).into());
            } else if is_kept {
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
    fn pin_standard(&mut self) {
        let lacks_it = |unit: &Unit| !unit.flags.iter().any(|flag| flag.starts_with(b"-std="));
        if self.units.iter().any(lacks_it) {
            let standard = crate::failure::default_standard(&self.case.compiler, false);
            for unit in self.units.iter_mut().filter(|unit| lacks_it(unit)) {
                unit.flags.extend(standard.map(BString::from));
            }
        }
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
        let (names, mut flags) = (driver::warning_names(output), Vec::new());
        for name in &names {
            if !self.case.signature.text.contains(&format!("={name}]")) {
                flags.push(BString::from([b"-Wno-", &name[..]].concat()));
            }
        }
        // Some warnings have no flag of their own.
        if names.is_empty() && driver::warns(output) {
            flags.push(validity::NO_WARNINGS.into());
        }
        let mut has_changed = false;
        for flag in flags {
            for unit in self.units.iter_mut().filter(|unit| !unit.flags.contains(&flag)) {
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
}

impl Unit {
    fn file(&self) -> Option<FileId> {
        match self.input {
            Input::File(file) => Some(file),
            Input::SystemHeader(_) => None,
        }
    }
}
