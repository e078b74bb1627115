//! An issue to paste, with one block that recreates the bundle and runs it.

use std::collections::BTreeSet;

use anyhow::Result;
use base::path;
use base::shell::quote;
use bstr::ByteSlice;
use regex::bytes::Regex;
use toolchain::Toolchain;

use super::Case;
use crate::analysis::diagnostics::without_colour;
use crate::failure::{self, Compiler, Outcome, Trial, installed_compilers, try_compiler};
use crate::human::note;
use crate::workspace::{Kind, Root, Snapshot};

const MAX_GITHUB_ISSUE_BYTES: usize = 65_536;
const OUTPUT_LINES: usize = 40;

pub fn issue(case: &Case) -> Result<Vec<u8>> {
    let script = script(case);
    let nothing = Snapshot::new(vec![Root::WHOLE_TREE], []);
    case.replay(&nothing, &script)?;
    let (_, version) = case.run_script(&nothing, &[&quote(&case.compiler)[..], b" --version"].concat(), Vec::new())?;
    let version = bstr::join("\n", version.lines().take(2).filter(|line| !line.starts_with(b"Copyright")));
    let trials = trials(case)?;
    let mut text = format!("# {}\n\n", title(case, &trials));
    if let Some(doubt) = case.doubt {
        text += &format!("{doubt}\n\n");
    }
    text += &format!("### To reproduce\n\nPaste this into a shell.\n\n{}", fenced("sh", &script.to_str_lossy()));
    text += &format!("### Output\n\n{}", fenced("text", &tidy_output(case)?));
    if case.is_flaky {
        text += "It does not happen in every run.\n\n";
    }
    text += &format!("### Versions\n\n{}| Version | Result |\n|---|---|\n", fenced("text", &version.to_str_lossy()));
    for Trial { compiler, outcome, .. } in &trials {
        let name = if compiler.toolchain == Some(Toolchain::Gcc) { "GCC" } else { "Clang" };
        text += &format!("| {name} {} | {outcome} |\n", compiler.version);
    }
    if text.len() > MAX_GITHUB_ISSUE_BYTES {
        note(
            "this is longer than a GitHub issue may be; reduce the bundle first, or attach the export of --format tar",
        );
    }
    Ok(case.secrets.hide(format!("{}\n", text.trim_end()).as_bytes()))
}

/// The bundle's own compiler, the good one, and the other installed releases, the oldest first.
fn trials(case: &Case) -> Result<Vec<Trial>> {
    let own = Compiler::ask(case.compiler.clone(), case.runner);
    let mut others = installed_compilers(own.toolchain, case.runner);
    others.extend(case.good_compiler.clone().map(|good| Compiler::ask(good, case.runner)));
    let mut trials = vec![Trial { compiler: own, outcome: Outcome::Fails, failure: None }];
    // A Makefile that hides its compiler's name can be tried with that one only.
    if !case.is_of_a_tool && failure::with_compiler(&case.bundle, "c++").is_ok() {
        for compiler in others {
            if trials.iter().all(|known| known.compiler.version != compiler.version) {
                trials.push(try_compiler(
                    &case.bundle,
                    compiler,
                    &case.signature,
                    &case.symptom,
                    case.is_flaky,
                    case.runner,
                )?);
            }
        }
    }
    trials.sort_by_key(|trial| {
        trial.compiler.version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>()
    });
    Ok(trials)
}

/// LLVM's titles start with their areas. GCC's start with the releases that have regressed, and call a crash an ICE.
fn title(case: &Case, trials: &[Trial]) -> String {
    let has_modules = case.bundle.module_count() > 0;
    let mut summary = case.title();
    let mut tags = String::new();
    if case.toolchain == Some(Toolchain::Gcc) {
        summary = summary.replacen("internal compiler error: in ", "ICE in ", 1).replacen(
            "internal compiler error",
            "ICE",
            1,
        );
        let since_it_passed = trials.iter().skip_while(|trial| trial.outcome != Outcome::Passes);
        let failing = since_it_passed.filter(|trial| trial.outcome == Outcome::Fails);
        let mut majors: Vec<_> = failing.filter_map(|trial| trial.compiler.version.split('.').next()).collect();
        majors.dedup();
        if !majors.is_empty() {
            tags += &format!("[{} Regression] ", majors.join("/"));
        }
        tags += if has_modules { "[modules] " } else { "" };
    } else {
        tags += if has_modules { "[clang][modules] " } else { "[clang] " };
    }
    let (kind, detail) = summary.split_once(": ").unwrap_or((&summary, ""));
    let kind = kind[..1].to_uppercase() + &kind[1..];
    // The detail may quote the user's code.
    if detail.is_empty() { tags + &kind } else { format!("{tags}{kind}: {}", inline_code(detail)) }
}

fn ticks_for(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn fenced(language: &str, text: &str) -> String {
    format!("{0}{language}\n{1}\n{0}\n\n", ticks_for(text, 3), text.trim_end_matches('\n'))
}

fn inline_code(text: &str) -> String {
    format!("{0}{1}{2}{1}{0}", ticks_for(text, 1), if text.contains('`') { " " } else { "" }, text.replace('\n', " "))
}

fn tidy_output(case: &Case) -> Result<String> {
    let output = without_colour(&case.output());
    // Every absolute path is cut down to its last part, and addresses differ from run to run.
    let noise = Regex::new(r#"(?m-u)(^|[\s('"=])/[^\s:)'"]*/|(\s)0x[0-9a-f]{12,16} "#)?;
    let lines = output.lines().filter(|line| {
        !line.contains_str("Program arguments:") && !line.starts_with(b"InstalledDir:") && !line.starts_with(b"make")
    });
    Ok(noise.replace_all(&bstr::join("\n", lines.take(OUTPUT_LINES)), &b"$1$2"[..]).to_str_lossy().into())
}

/// A word for the shell that is plain text in a page.
fn printable(word: &[u8]) -> String {
    match word.to_str() {
        Ok(text) if !text.contains(char::is_control) => quote(word).to_string(),
        _ => format!("\"$(printf '{}')\"", octal(word)),
    }
}

fn octal(bytes: &[u8]) -> String {
    let spelled = |byte: &u8| match byte {
        b'\n' => "\\n".into(),
        b'\t' => "\\t".into(),
        b' '..=b'~' if !b"'\\%-".contains(byte) => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    bytes.iter().map(spelled).collect()
}

/// It runs in a subshell, so the reader's own shell stays where it was.
fn script(case: &Case) -> Vec<u8> {
    let lines = case.lines();
    let wanted = |name: &[u8]| lines.is_none() || !case.bundle.build().is_make_source(name);
    let entries: Vec<_> = case.bundle.snapshot.entries().filter(|(name, _)| wanted(name)).collect();
    let folders = entries
        .iter()
        .map(|(name, entry)| if entry.kind == Kind::EmptyFolder { &name[..] } else { path::parent(name) });
    let mut text = String::from("(\ncd \"$(mktemp -d)\" || exit\n");
    for folder in folders.filter(|folder| !folder.is_empty()).collect::<BTreeSet<_>>() {
        text += &format!("mkdir -p -- {}\n", printable(folder));
    }
    for (name, entry) in entries {
        let name = printable(name);
        let content = &entry.blob.bytes[..];
        // A terminal takes a pasted tab for a key, and a page has no way to hold other bytes.
        let plain = content
            .to_str()
            .ok()
            .filter(|text| text.ends_with('\n') && !text.contains(|c: char| c.is_control() && c != '\n'));
        text += &match (entry.kind, plain) {
            (Kind::EmptyFolder, _) => String::new(),
            (Kind::Symlink, _) => format!("ln -s -- {} {name}\n", printable(content)),
            (_, Some(plain)) => {
                let end = (0..)
                    .map(|count| format!("EOF{}", "_".repeat(count)))
                    .find(|end| !plain.contains(end))
                    .unwrap_or_default();
                format!("cat > {name} <<'{end}'\n{plain}{end}\n")
            }
            _ => {
                let parts = content
                    .lines_with_terminator()
                    .flat_map(|line| line.chunks(500))
                    .map(|part| format!("printf '{}'\n", octal(part)));
                format!("{{ :\n{}}} > {name}\n", parts.collect::<String>())
            }
        };
        if matches!(entry.kind, Kind::File { mode } if mode & 0o100 != 0) {
            text += &format!("chmod +x -- {name}\n");
        }
    }
    let spelled =
        |line: &super::case::Line| line.words.iter().map(|word| printable(word)).collect::<Vec<_>>().join(" ");
    if let Some(limit) = case.symptom.memory_limit() {
        text += &format!("{limit}\n");
    }
    text += &match lines {
        Some(lines) => lines.iter().map(spelled).collect::<Vec<_>>().join(" &&\n"),
        None => format!("make -s -C {}", printable(&[b"./", case.home()].concat())),
    };
    (text + "\n)\n").into()
}
