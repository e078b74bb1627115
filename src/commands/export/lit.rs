//! One file in the style of `clang/test/Modules`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use base::shell::quote;
use bstr::{BString, ByteSlice};
use search::culprits::{Answer, Culprits};
use toolchain::Role;

use super::case::{Case, Line};
use crate::human::{last_lines, note};
use crate::process::Exit;
use crate::workspace::{Entry, Kind, Root, Snapshot};

const RUN: &[u8] = b"// RUN: ";
/// Lit reads no directive after this, so the files below it may say anything.
const END: &[u8] = b"// END.\n";
const SEPARATOR: &[u8] = b"//--- ";
/// Put before each line of a file in which `split-file` would find a separator.
const SHIELD: &str = "> ";

#[derive(Clone, Copy, PartialEq)]
enum Program {
    FrontEnd,
    Driver,
    Other,
}

#[derive(Clone)]
struct Run {
    program: Program,
    /// Each option with its operands, and whether the command can do without it.
    args: Vec<(Vec<BString>, bool)>,
}

pub fn test(case: &Case) -> Result<Vec<u8>> {
    if !case.own_headers(&case.compiler).starts_with(b"/") {
        bail!("a lit test runs Clang, and {} is none; use --format dir or markdown", case.compiler_name);
    }
    if let Some((name, _)) = case
        .bundle
        .snapshot
        .entries()
        .find(|(name, entry)| entry.blob.is_binary() || name.contains(&b'\n') || name.trim() != &name[..])
    {
        bail!("a lit test cannot hold the file {:?}; use --format tar", name.as_bstr());
    }
    let Some(mut lines) = case.lines() else {
        note("the Makefile has more than plain commands, so the test runs make; a finished reduction has none");
        let make =
            [format!("make -s CXX='{}' -C ", driver(case)).as_bytes(), &escaped(&[b"./", case.home()].concat())[..]]
                .concat();
        return proven(case, render(case, &super::directory::with_variable_compiler(case)?, vec![make]));
    };
    lines.retain(|line| line.words.first().is_none_or(|program| program != "echo"));
    let by_driver: Vec<_> = lines.iter().map(|line| Run::of(line, Program::Driver)).collect();
    let front_end = lines.iter().map(|line| front_end(case, line)).collect::<Result<Option<Vec<_>>>>()?;
    let mut forms = front_end.into_iter().flat_map(|runs| [without_defaults(&runs, &lines), runs]);
    let runs = match forms.find_map(|runs| works(case, &runs).map(|works| works.then_some(runs)).transpose()) {
        Some(runs) => with_cheapest_action(case, runs?)?,
        None => {
            note("the front end alone does not show the bug, so the test uses the driver");
            proven(case, text_of(case, &by_driver))?;
            by_driver
        }
    };
    proven(case, text_of(case, &with_fewest_flags(case, runs)?))
}

impl Run {
    fn of(line: &Line, program: Program) -> Run {
        let Some(parsed) = toolchain::compiler::parse(&line.words).filter(|_| line.is_compiler) else {
            return Run { program: Program::Other, args: vec![(line.words.clone(), false)] };
        };
        let is_essential = |arg: &toolchain::Arg| {
            matches!(arg.role, Role::Input | Role::Output | Role::Compile | Role::EmitModule | Role::SyntaxOnly)
                || arg.value.starts_with(b"-emit-")
        };
        let args = parsed
            .args
            .iter()
            .filter(|arg| arg.role != Role::Cc1)
            .map(|arg| (line.words[arg.words.clone()].to_vec(), !is_essential(arg)));
        Run { program: if parsed.has(Role::Cc1) { Program::FrontEnd } else { program }, args: args.collect() }
    }

    fn line(&self, case: &Case) -> Vec<u8> {
        let program = match self.program {
            Program::FrontEnd => Some(b"%clang_cc1".to_vec()),
            Program::Driver => Some(driver(case).into()),
            Program::Other => None,
        };
        bstr::join(
            " ",
            program.into_iter().chain(self.args.iter().flat_map(|(words, _)| words).map(|word| escaped(word))),
        )
    }
}

/// The C++ driver would take a C file for C++.
fn driver(case: &Case) -> &'static str {
    if case.compiler_name.contains_str("++") { "%clangxx" } else { "%clang" }
}

fn escaped(word: &[u8]) -> Vec<u8> {
    quote(word).replace("%", "%%")
}

/// The one `-cc1` command that the driver makes of a line, without what names this machine's folders.
fn front_end(case: &Case, line: &Line) -> Result<Option<Run>> {
    let as_it_is = Run::of(line, Program::Driver);
    let mut run = if as_it_is.program == Program::Driver {
        let script = bstr::join(" ", line.words.iter().map(|word| quote(word)).chain(["-###".into()]));
        let outputs = case
            .bundle
            .build()
            .steps
            .iter()
            .flat_map(|step| &step.outputs)
            .map(|output| (output[..].into(), Entry::file(Vec::new())));
        let tree = Snapshot::new(
            vec![Root::WHOLE_TREE],
            case.bundle.snapshot.entries().map(|(name, entry)| (name.clone(), entry.clone())).chain(outputs),
        );
        let (_, output) = case.run_script(&tree, &script, Vec::new())?;
        let jobs: Vec<_> =
            output.lines().filter(|job| job.starts_with(b" \"")).map(toolchain::response_file_words).collect();
        // The second job of a C++20 module makes its object, which few bugs need.
        let words = match &jobs[..] {
            [words] => words,
            [words, _] if words.iter().any(|word| word == "-emit-module-interface") => words,
            _ => return Ok(None),
        };
        Run::of(&Line { words: words.clone(), is_compiler: true }, Program::Other)
    } else {
        as_it_is
    };
    let caches =
        run.args.iter_mut().map(|(words, _)| &mut words[0]).filter(|flag| flag.starts_with(b"-fmodules-cache-path="));
    for flag in caches {
        *flag = "-fmodules-cache-path=module-cache".into();
    }
    run.args.retain(|(words, _)| !words.iter().any(|word| word.starts_with(b"/") || word.contains_str("=/")));
    // `-c -Xclang -emit-module` gives two actions, which only the driver may do.
    if run.args.iter().filter(|(words, optional)| !optional && words[0].starts_with(b"-emit-")).count() > 1 {
        run.args.retain(|(words, _)| words[0] != "-emit-obj");
    }
    // An upstream test starts with its flags and ends with its input and output.
    run.args.sort_by_key(|(words, optional)| (!optional, words[0] == "-o", !words[0].starts_with(b"-")));
    Ok(Some(run).filter(|run| run.program == Program::FrontEnd || !line.is_compiler))
}

/// The flags that the driver adds on its own seldom matter, and are many to search through.
fn without_defaults(runs: &[Run], lines: &[Line]) -> Vec<Run> {
    let mut runs = runs.to_vec();
    for (run, line) in runs.iter_mut().zip(lines) {
        run.args.retain(|(words, optional)| {
            !optional
                || words[0] == "-x"
                || line.words.iter().any(|given| given.ends_with(&bstr::concat(words)) || *given == words[0])
        });
    }
    runs
}

/// A test that makes no object runs on any build of Clang.
fn with_cheapest_action(case: &Case, runs: Vec<Run>) -> Result<Vec<Run>> {
    for action in ["-fsyntax-only", "-emit-llvm"] {
        let mut cheaper = runs.clone();
        let Some(last) = cheaper.last_mut().filter(|last| last.args.iter().any(|(words, _)| words[0] == "-emit-obj"))
        else {
            break;
        };
        last.args.retain(|(words, _)| words[0] != "-o" || action != "-fsyntax-only");
        for (words, _) in &mut last.args {
            match &words[0][..] {
                b"-emit-obj" => words[0] = action.into(),
                b"-o" => *words = vec!["-o".into(), "out.ll".into()],
                _ => {}
            }
        }
        if works(case, &cheaper)? {
            return Ok(cheaper);
        }
    }
    Ok(runs)
}

/// First the flags that no command needs go, then those that only some do.
fn with_fewest_flags(case: &Case, mut runs: Vec<Run>) -> Result<Vec<Run>> {
    for by_command in [false, true] {
        let key = |index: usize, words: &[BString]| (by_command.then_some(index), words.to_vec());
        let flags = runs
            .iter()
            .enumerate()
            .flat_map(|(index, run)| run.args.iter().filter(|arg| arg.1).map(move |(words, _)| key(index, words)));
        let flags: Vec<_> = flags.collect::<BTreeSet<_>>().into_iter().collect();
        let with = |kept: &[usize]| {
            let mut fewer = runs.clone();
            for (index, run) in fewer.iter_mut().enumerate() {
                run.args
                    .retain(|(words, optional)| !optional || kept.iter().any(|flag| flags[*flag] == key(index, words)));
            }
            fewer
        };
        let answer = |kept: &Vec<usize>| Ok(if works(case, &with(kept))? { Answer::Fails } else { Answer::Passes });
        if answer(&Vec::new())? == Answer::Fails {
            return Ok(with(&[]));
        }
        let mut culprits = Culprits::new((0..flags.len()).collect(), 1, |sets: &[Vec<usize>]| {
            sets.iter().map(answer).collect::<Result<_>>()
        });
        // Binary search pays only where most flags can go.
        if by_command || flags.len() < 24 {
            culprits.drop_what_can_go()?
        } else {
            culprits.minimise()?
        }
        runs = with(&culprits.best);
    }
    Ok(runs)
}

fn text_of(case: &Case, runs: &[Run]) -> Vec<u8> {
    let sources = case.bundle.snapshot.entries().filter(|(name, _)| !case.bundle.build().is_make_source(name));
    let mut lines: Vec<_> = runs.iter().map(|run| run.line(case)).collect();
    if let Some(last) = lines.last_mut().filter(|_| case.signature.crashes_on_invalid_code()) {
        last.splice(..0, *b"not ");
    }
    render(
        case,
        &Snapshot::new(vec![Root::WHOLE_TREE], sources.map(|(name, entry)| (name.clone(), entry.clone()))),
        lines,
    )
}

fn render(case: &Case, tree: &Snapshot, commands: Vec<Vec<u8>>) -> Vec<u8> {
    let (mut setup, mut files): (Vec<Vec<u8>>, Vec<u8>) =
        (["rm -rf %t", "split-file %s %t", "cd %t"].map(Into::into).into(), Vec::new());
    for (name, entry) in tree.entries() {
        let (word, content) = (escaped(&[b"./", &name[..]].concat()), &entry.blob.bytes);
        let command = |start: &[u8]| [start, b" ", &word].concat();
        match entry.kind {
            Kind::EmptyFolder => setup.push(command(b"mkdir -p")),
            Kind::Symlink => setup.extend([
                [b"mkdir -p ./", &escaped(base::path::parent(name))[..]].concat(),
                command(&[b"ln -s ", &escaped(content)[..]].concat()),
            ]),
            Kind::File { mode } => {
                let shielded =
                    content.lines().any(|line| line.starts_with(SEPARATOR) || line.get(1..5) == Some(b"--- "));
                setup.extend(shielded.then(|| command(format!("sed -i 's/^{SHIELD}//'").as_bytes())));
                setup.extend((mode & 0o100 != 0).then(|| command(b"chmod +x")));
                files.extend([b"\n", SEPARATOR, name, b"\n"].concat());
                for line in content.lines() {
                    files.extend([if shielded { SHIELD.as_bytes() } else { b"" }, line, b"\n"].concat());
                }
            }
        }
    }
    let directive = regex::bytes::Regex::new(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE):|(END)\.")
        .expect("the pattern is valid");
    let signature = case.secrets.hide(case.signature.headline().replace('\n', " ").as_bytes());
    let title = directive.replace_all(&signature, &b"$1$2"[..]);
    let run_lines = |lines: &[Vec<u8>]| bstr::concat(lines.iter().map(|line| [RUN, line, b"\n"].concat()));
    let speaks_lit = directive.is_match(&files);
    bstr::concat([
        &b"// Regression test for this "[..],
        &title[..],
        b"\n//\n",
        &run_lines(&setup),
        b"//\n",
        &run_lines(&commands),
        if speaks_lit { END } else { b"" },
        &files,
    ])
}

/// The files and the script that lit would make of a test.
fn as_lit_reads(case: &Case, text: &[u8], compiler: &[u8]) -> (Snapshot, Vec<u8>) {
    let (mut files, mut script): (Vec<(&[u8], Vec<u8>)>, _) =
        (Vec::new(), b"set -e\nnot() { \"$@\" && return 1; [ $? = 1 ]; }\n".to_vec());
    let (headers, compiler) = (quote(&case.own_headers(compiler)), quote(compiler));
    let front_end = [&compiler[..], b" -cc1 -internal-isystem ", &headers, b" -nostdsysteminc"].concat();
    for line in text.lines_with_terminator() {
        match (line.strip_prefix(SEPARATOR), files.last_mut(), line.strip_prefix(RUN)) {
            (Some(name), ..) => files.push((name.trim(), Vec::new())),
            (_, Some((_, content)), _) => content.extend(line),
            (.., Some(command)) if !command.ends_with(b" %t\n") => {
                let parts = command
                    .split_str("%%")
                    .map(|part| part.replace("%clang_cc1", &front_end).replace(driver(case), &compiler));
                script.extend(bstr::join("%", parts));
            }
            _ => {}
        }
    }
    (
        Snapshot::new(
            vec![Root::WHOLE_TREE],
            files.into_iter().map(|(name, content)| (name.into(), Entry::file(content))),
        ),
        script,
    )
}

/// What the good compiler prints if it fails the test.
fn complaint_of_good_compiler(case: &Case, text: &[u8]) -> Result<Option<Vec<u8>>> {
    let Some((tree, script)) = case.good_compiler.as_ref().map(|good| as_lit_reads(case, text, good)) else {
        return Ok(None);
    };
    let (exit, output) = case.run_script(&tree, &script, crate::failure::cheap_crashes())?;
    Ok((exit != Exit::SUCCESS).then_some(output))
}

fn works(case: &Case, runs: &[Run]) -> Result<bool> {
    let text = text_of(case, runs);
    let (tree, script) = as_lit_reads(case, &text, &case.compiler);
    Ok(case.try_script(&tree, &script)?.1 && complaint_of_good_compiler(case, &text)?.is_none())
}

fn proven(case: &Case, text: Vec<u8>) -> Result<Vec<u8>> {
    let (tree, script) = as_lit_reads(case, &text, &case.compiler);
    case.replay(&tree, &script)?;
    match complaint_of_good_compiler(case, &text)? {
        Some(output) => bail!(
            "the test fails with the good compiler too, so it was not written; use --format dir. It printed:{}",
            last_lines(&output)
        ),
        None => Ok(text),
    }
}
