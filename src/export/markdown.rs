//! An issue to paste, with one block that recreates the bundle and runs it.

use anyhow::Result;
use bstr::ByteSlice;
use toolchain::Toolchain;

use super::Case;
use super::paste::script;
use crate::failure::{self, Compiler, Outcome, Party, Trial, installed_compilers};
use crate::human::note;
use crate::workspace::{Root, Snapshot};

const MAX_GITHUB_ISSUE_BYTES: usize = 65_536;

pub fn issue(case: &Case) -> Result<Vec<u8>> {
    let script = script(case);
    let nothing = Snapshot::new(vec![Root::WHOLE_TREE], []);
    case.replay(&nothing, &script)?;
    let version = case.version()?;
    let trials = trials(case)?;
    let mut text = format!("# {}\n\n", title(case, &trials));
    text += &format!("{}\n\n", case.blame.sentence());
    if let Some(location) = case.location()? {
        text += "### Where it goes wrong\n\n";
        for (label, names) in location.rows() {
            text += &format!("- {label}: {}\n", inline_code(&names));
        }
        text += "\n";
    }
    text += &format!("### To reproduce\n\nPaste this into a shell.\n\n{}", fenced("sh", &script.to_str_lossy()));
    text += &format!("### Output\n\n{}", fenced("text", &case.tidy_output()));
    let (frames, output) = (Vec::from_iter(case.signature.functions()), case.output());
    if !frames.iter().all(|frame| output.contains_str(frame)) {
        text += &format!(
            "The compiler prints no frames of its own. A tracer has found these, the innermost first:\n\n{}",
            fenced("text", &frames.join("\n"))
        );
    }
    if case.is_flaky {
        text += "It does not happen in every run.\n\n";
    }
    text += &format!("### Versions\n\n{}| Version | Result |\n|---|---|\n", fenced("text", &version));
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
        let bug = case.observed();
        for compiler in others {
            if trials.iter().all(|known| known.compiler.version != compiler.version) {
                trials.push(bug.try_compiler(compiler, case.runner)?);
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
        // A compiler that has become stricter has not regressed.
        if !majors.is_empty() && case.blame.party == Party::Compiler {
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
