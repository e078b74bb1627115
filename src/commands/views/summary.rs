//! What is printed when a reduction has ended.

use std::collections::BTreeSet;

use base::path;
use bstr::ByteSlice;
use syntax::words::{is_keyword, words_in};
use toolchain::Role;

use crate::analysis::{Bundle, Class};
use crate::commands::reduce::{Ending, Outcome};
use crate::human::{clock, counted, human_bytes};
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
        list("Original names that had to stay", names_that_stayed(&outcome.original, result));
    }
    if let Some(doubt) = &outcome.doubt {
        text += &format!("Check the result by hand: {doubt}.\n");
    } else if finished && outcome.original.module_count() > 0 && result.module_count() == 0 {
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
        step.line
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

/// The words of the original's code and paths that the result still shows.
fn names_that_stayed(original: &Bundle, result: &Bundle) -> Vec<String> {
    const MOST: usize = 200;
    let words = |bundle: &Bundle| {
        let files = bundle.files().iter().filter(|file| matches!(file.class, Class::Cpp | Class::ModuleMap));
        let in_code = files
            .clone()
            .filter(|file| file.class == Class::Cpp)
            .flat_map(|file| words_in(file.text()))
            .map(|(_, word)| word);
        let in_maps = files
            .clone()
            .filter(|file| file.class == Class::ModuleMap)
            .flat_map(|map| &map.blob.module_map().modules)
            .flat_map(|module| &module.id)
            .map(|id| &id.value[..]);
        let steps = if bundle.build().makefile_path.is_some() { &bundle.build().steps[..] } else { &[] };
        let paths =
            files.map(|file| &file.path[..]).chain(steps.iter().flat_map(|step| &step.outputs).map(Vec::as_slice));
        let stems = paths.filter_map(|file| path::file_name(file).split_str(".").next());
        let common = |word: &[u8]| {
            is_keyword(word)
                || matches!(
                    word,
                    b"main" | b"include" | b"define" | b"ifndef" | b"ifdef" | b"endif" | b"pragma" | b"once"
                )
        };
        in_code
            .chain(in_maps)
            .chain(stems)
            .filter(|word| word.len() > 2 && !common(word))
            .map(<[u8]>::to_vec)
            .collect::<rustc_hash::FxHashSet<_>>()
    };
    let stayed: BTreeSet<_> =
        words(result).intersection(&words(original)).map(|word| word.as_bstr().to_string()).collect();
    let more = (stayed.len() > MOST).then(|| format!("and {} more", stayed.len() - MOST));
    stayed.into_iter().take(MOST).chain(more).collect()
}
