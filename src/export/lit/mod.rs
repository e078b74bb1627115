//! One file in the style of `clang/test/Modules`.
//!
//! The build becomes a list of `run`s. This file finds the simplest list that still shows the bug, `symbol` replaces a
//! link by a look at the IR, and `text` writes the test and reads it back as lit would.

mod run;
mod symbol;
mod text;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use bstr::{BString, ByteSlice};
use search::culprits::{Answer, Culprits};
use toolchain::{Argument, Role, Toolchain, driver};

use super::case::{Case, Line};
use crate::failure::Kind;
use crate::human::{last_lines, note};
use crate::process::Exit;
use run::{Jobs, Program, Run};
use symbol::SymbolCheck;

#[derive(Clone)]
struct Test<'a> {
    case: &'a Case<'a>,
    runs: Vec<Run>,
    /// Whether the commands run in `%t`. If not, each path starts with it.
    changes_folder: bool,
    check: Check,
}

/// What the test asks for, besides commands that succeed.
#[derive(Clone)]
enum Check {
    Nothing,
    /// The last command prints no diagnostic. This is its source.
    Silence(BString),
    Symbol(SymbolCheck),
}

pub fn test(case: &Case) -> Result<Vec<u8>> {
    if case.toolchain != Some(Toolchain::Clang) {
        bail!("a lit test runs Clang, and {} is not Clang; use --format dejagnu, dir or markdown", case.compiler_name);
    }
    let fits = |name: &[u8]| !name.contains(&b'\n') && name.trim() == name;
    if let Some((name, _)) = case.bundle.snapshot.entries().find(|(name, entry)| entry.blob.is_binary() || !fits(name))
    {
        bail!("a lit test cannot hold the file {:?}; use --format tar", name.as_bstr());
    }
    let Some(mut lines) = case.lines() else {
        note("the Makefile has more than plain commands, so the test runs make; a finished reduction has none");
        return proven(case, text::with_make(case)?);
    };
    lines.retain(|line| line.words.first().is_none_or(|program| program != "echo"));
    let test = simplest_form(case, &lines)?.with_cheapest_action()?.with_fewest_flags()?.with_triple(&lines)?;
    let test = test.try_instead(Test { changes_folder: false, ..test.clone() })?;
    match test.check {
        // The replay of a symbol's check is `works`, which has held for each step so far.
        Check::Symbol(_) => Ok(test.text()),
        _ => {
            let plain = proven(case, test.text())?;
            match test.with_verify()? {
                Some(test) => Ok(test.text()),
                None if case.run_succeeds() => {
                    bail!("`-verify` does not tell this output from a good compiler's; use --format dir")
                }
                None => Ok(plain),
            }
        }
    }
}

fn simplest_form<'a>(case: &'a Case<'a>, lines: &[Line]) -> Result<Test<'a>> {
    let test_of = |runs| Test { case, runs, changes_folder: true, check: Check::Nothing };
    let jobs = lines.iter().map(|line| Jobs::of(case, line)).collect::<Result<Vec<_>>>()?;
    let front_end = |with_objects, with_defaults| {
        test_of(jobs.iter().flat_map(|jobs| jobs.runs(with_objects, with_defaults)).collect())
    };
    if case.signature.kind == Kind::Link {
        for with_defaults in [false, true] {
            if let Some(test) = symbol::test(front_end(true, with_defaults), lines)? {
                return Ok(test);
            }
        }
    } else if jobs.iter().all(|jobs| !jobs.links) {
        // Few bugs need the object of a module's interface, or the many flags that the driver adds on its own.
        for (with_objects, with_defaults) in [(false, false), (true, false), (false, true), (true, true)] {
            let test = front_end(with_objects, with_defaults);
            if test.works()? {
                return Ok(test);
            }
        }
    }
    note("the front end alone does not show the bug, so the test uses the driver");
    let test = test_of(lines.iter().map(|line| Run::of(&line.words)).collect());
    proven(case, test.text())?;
    Ok(test)
}

impl<'a> Test<'a> {
    /// Whether it shows the bug, and the good compiler passes it.
    fn works(&self) -> Result<bool> {
        let text = self.text();
        if let Check::Symbol(check) = &self.check {
            return check.tells_the_bug(self.case, &text);
        }
        let (tree, script) = text::as_lit_reads(self.case, &text, &self.case.compiler);
        Ok(self.case.try_script(&tree, &script)?.1 && complaint_of_good_compiler(self.case, &text)?.is_none())
    }

    fn try_instead(&self, other: Test<'a>) -> Result<Test<'a>> {
        Ok(if other.works()? { other } else { self.clone() })
    }

    /// A test that makes no object runs on any build of Clang.
    fn with_cheapest_action(self) -> Result<Test<'a>> {
        for action in ["-fsyntax-only", "-emit-llvm"] {
            let mut cheaper = self.clone();
            let Some(last) = cheaper.runs.last_mut().filter(|last| last.has_flag("-emit-obj")) else { break };
            last.replace_action(action, if action == "-emit-llvm" { Some("-") } else { None });
            // No command but a link reads an object.
            let mut fewer = cheaper.clone();
            fewer.runs.retain(|run| !run.has_flag("-emit-obj") || run.has(Role::ModuleOutput));
            if fewer.runs.len() < cheaper.runs.len() && fewer.works()? {
                return Ok(fewer);
            } else if cheaper.works()? {
                return Ok(cheaper);
            }
        }
        Ok(self)
    }

    /// First the flags that no command needs go, then those that only some do.
    fn with_fewest_flags(mut self) -> Result<Test<'a>> {
        // Without the flags that lead to the test's own headers, the driver would find the host's.
        let snapshot = &self.case.bundle.snapshot;
        let is_own_folder = |arg: &Argument| {
            arg.is_search_folder()
                && arg.role != Role::PrebuiltModulePath
                && snapshot.has_folder(&base::path::join(b"", &arg.value))
        };
        let has_own_headers = self.runs.iter().flat_map(|run| &run.args).any(is_own_folder);
        let may_go = |program: Program, arg: &Argument| {
            let finds_headers = is_own_folder(arg) || (has_own_headers && arg.role == Role::NoStandardIncludes);
            arg.is_optional() && !(program == Program::Driver && finds_headers)
        };
        for by_command in [false, true] {
            let key = |index: usize, arg: &Argument| (if by_command { index } else { 0 }, arg.words.clone());
            let mut flags = BTreeSet::new();
            for (index, run) in self.runs.iter().enumerate() {
                flags.extend(run.args.iter().filter(|arg| may_go(run.program, arg)).map(|arg| key(index, arg)));
            }
            let flags = Vec::from_iter(flags);
            let with = |kept: &[usize]| {
                let mut fewer = self.clone();
                for (index, run) in fewer.runs.iter_mut().enumerate() {
                    let program = run.program;
                    run.args
                        .retain(|arg| !may_go(program, arg) || kept.iter().any(|flag| flags[*flag] == key(index, arg)));
                }
                fewer
            };
            let answer = |kept: &Vec<usize>| Ok(if with(kept).works()? { Answer::Fails } else { Answer::Passes });
            if answer(&Vec::new())? == Answer::Fails {
                return Ok(with(&[]));
            }
            let ask = |sets: &[Vec<usize>]| sets.iter().map(answer).collect::<Result<_>>();
            let mut culprits = Culprits::new((0..flags.len()).collect(), 1, ask);
            // Binary search pays only where most flags can go.
            if by_command || flags.len() < 24 {
                culprits.drop_what_can_go()?
            } else {
                culprits.minimise()?
            }
            self = with(&culprits.best);
        }
        Ok(self)
    }

    /// Generated code depends on the target, so a test that makes any must not leave that to the bot that runs it.
    fn with_triple(self, lines: &[Line]) -> Result<Test<'a>> {
        if !self.runs.iter().any(Run::generates_code) || self.runs.iter().any(Run::links) {
            return Ok(self);
        }
        let mut compilations = lines.iter().rev().filter(|line| line.is_compiler);
        let Some(triple) = compilations.find_map(|line| Jobs::of(self.case, line).ok()?.triple()) else {
            return Ok(self);
        };
        let mut pinned = self.clone();
        for run in pinned.runs.iter_mut().filter(|run| run.triple().is_none()) {
            match run.program {
                Program::FrontEnd => run.args.insert(0, Argument::flag(&[b"-triple", &triple])),
                Program::Driver => run.args.insert(0, Argument::flag(&[&[b"--target=", &triple[..]].concat()])),
                Program::Other => {}
            }
        }
        self.try_instead(pinned)
    }

    /// The test with `-verify`, if a compiler without the bug has nothing to say about its last source.
    fn with_verify(&self) -> Result<Option<Test<'a>>> {
        let case = self.case;
        let Some(last) = self.runs.last().filter(|last| last.program == Program::FrontEnd) else { return Ok(None) };
        let Some(source) = last.source(case) else { return Ok(None) };
        let has_expectations = case.bundle.files().iter().any(|file| file.text().contains_str("expected-"));
        let (tree, script) = text::as_lit_reads(case, &self.text(), &case.compiler);
        let (output, _) = case.try_script(&tree, &script)?;
        let may_warn = case.good_compiler.is_none() && !case.run_succeeds() && driver::warns(&output);
        if has_expectations || may_warn || case.signature.crashes_on_invalid_code() {
            return Ok(None);
        }
        // `-verify` rewords all errors, so the bug is looked for with its comment alone.
        let mut test = Test { check: Check::Silence(source), ..self.clone() };
        if !test.works()? {
            return Ok(None);
        }
        if let Some(last) = test.runs.last_mut() {
            last.args.push(Argument::flag(&[b"-verify"]));
        }
        let text = test.text();
        let (tree, script) = text::as_lit_reads(case, &text, &case.compiler);
        let fails = case.run_until_it_fails(&tree, &script)?.0 != Exit::SUCCESS;
        Ok(if fails && complaint_of_good_compiler(case, &text)?.is_none() { Some(test) } else { None })
    }
}

/// What the good compiler prints if it fails the test.
fn complaint_of_good_compiler(case: &Case, text: &[u8]) -> Result<Option<Vec<u8>>> {
    let Some(good) = &case.good_compiler else { return Ok(None) };
    let (exit, output) = text::run(case, text, good)?;
    Ok(if exit == Exit::SUCCESS { None } else { Some(output) })
}

fn proven(case: &Case, text: Vec<u8>) -> Result<Vec<u8>> {
    let (tree, script) = text::as_lit_reads(case, &text, &case.compiler);
    case.replay(&tree, &script)?;
    match complaint_of_good_compiler(case, &text)? {
        Some(output) => bail!(
            "the test fails with the good compiler too, so it was not written; use --format dir. It printed:{}",
            last_lines(&output)
        ),
        None => Ok(text),
    }
}
