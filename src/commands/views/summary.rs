//! What is printed when a reduction has ended.

use std::collections::BTreeSet;

use base::path;
use bstr::ByteSlice;
use syntax::words::{is_keyword, words_in};
use toolchain::Role;

use crate::analysis::{Bundle, Class};
use crate::engine::{Ending, Outcome};
use crate::human::{clock, counted, human_bytes};
use crate::passes::{Renamer, telling_words};
use crate::progress::Figures;

/// A result of up to this many bytes is printed in full.
const SMALL: u64 = 4000;

/// `renamed` says whether the run was to hide names.
pub fn summary(outcome: &Outcome, figures: &Figures, renamed: bool) -> String {
    let before = outcome.original.snapshot.size();
    let result = &*outcome.result;
    let size = result.snapshot.size();
    let finished = outcome.ending == Ending::Finished;
    let mut text = String::new();
    let mut list = |title: &str, items: Vec<String>| {
        if !items.is_empty() {
            text += &format!("{title}: {}\n", items.join(", "));
        }
    };
    if finished && size.bytes <= SMALL {
        list("Flags that matter", flags(result));
        list("Imports that matter", imports(result));
    }
    if finished && renamed {
        let (needed, untried) = names_left(outcome);
        list("Original names that had to stay", needed);
        list("Original names that are left, as no test could try them", untried);
    }
    if finished && !outcome.may_be_deserved && outcome.original.module_count() > 0 && result.module_count() == 0 {
        text += "The bug does not need modules.\n";
    }
    let files = result.files().iter().filter(|file| size.bytes <= SMALL && file.class != Class::Opaque);
    let listing: String =
        files.map(|file| format!("//--- {}\n{}\n\n", file.path.as_bstr(), file.text().trim_end().as_bstr())).collect();
    let verb = match outcome.ending {
        Ending::Finished => "Reduced",
        Ending::LimitReached => "Stopped at the limit:",
        Ending::Interrupted => "Interrupted:",
    };
    format!(
        "{listing}{text}{verb} {} in {} to {} in {} ({} non-blank), with {} in {}.\n",
        human_bytes(before.bytes),
        counted(before.files, "file"),
        human_bytes(size.bytes),
        counted(size.files, "file"),
        size.nonblank,
        counted(figures.tests, "test"),
        clock(std::time::Duration::from_secs_f64(figures.wall_s)),
    )
}

fn flags(result: &Bundle) -> Vec<String> {
    let mechanics = [
        Role::Input,
        Role::Output,
        Role::Compile,
        Role::SyntaxOnly,
        Role::EmitModule,
        Role::Language,
        Role::ModuleName,
        Role::ModuleFile,
        Role::ModuleMapFile,
        Role::ModuleOutput,
        Role::PrebuiltModulePath,
    ];
    let steps = result.build().steps.iter().filter(|step| result.build().makefile_path.is_some() && step.needed);
    let flags = steps.flat_map(|step| {
        step.line()
            .args
            .iter()
            .filter(|arg| !mechanics.contains(&arg.role))
            .map(|arg| bstr::join(" ", step.text_of(arg)).as_bstr().to_string())
    });
    flags.collect::<BTreeSet<_>>().into_iter().collect()
}

fn imports(result: &Bundle) -> Vec<String> {
    let name = |id: usize| path::file_name(&result.file(id).path).as_bstr();
    let edges = result
        .reach()
        .targets
        .iter()
        .enumerate()
        .flat_map(|(from, references)| references.iter().flatten().map(move |to| (from, *to)));
    edges
        .filter(|(_, to)| !result.reach().owners[*to].is_empty())
        .map(|(from, to)| format!("{} > {}", name(from), name(to)))
        .collect()
}

/// The words of the original that the result still shows: those that the test has refused to do without, and the rest.
fn names_left(outcome: &Outcome) -> (Vec<String>, Vec<String>) {
    let renamer = Renamer::new(&outcome.result);
    let mut needed = Vec::new();
    let mut untried = Vec::new();
    let words = |bundle| &telling_words(bundle) | &other_words(bundle);
    for word in words(&outcome.result).intersection(&words(&outcome.original)) {
        if renamer.had_to_stay(word, |renamed| outcome.memory.verdict(renamed.digest()) == Some(false)) {
            needed.push(word.as_bstr().to_string());
        } else {
            untried.push(word.as_bstr().to_string());
        }
    }
    (needed, untried)
}

/// The words of the files and lines that no pass renames: scripts, other text, and a Makefile's variables and commands.
fn other_words(result: &Bundle) -> BTreeSet<Vec<u8>> {
    let mut texts: Vec<&[u8]> = Vec::new();
    if result.files_of(Class::Cpp).next().is_some() {
        texts.extend(result.files_of(Class::Script).chain(result.files_of(Class::Text)).map(|file| file.text()));
        for job in &result.build().makefile.jobs {
            texts.extend(job.exports.iter().map(|(_, value)| &value[..]));
            let others = job.commands.iter().filter(|command| !command.is_compiler);
            texts.extend(others.flat_map(|command| command.words.iter().skip(1)).map(|word| &word.text[..]));
        }
    }
    let words = texts.into_iter().flat_map(words_in).map(|(_, word)| word);
    words.filter(|word| word.len() > 2 && !is_keyword(word)).map(Vec::from).collect()
}
