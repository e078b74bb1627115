//! The ways to build the control: with warnings, with sanitizers, or with its program under valgrind.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use base::path;
use bstr::ByteSlice;
use include_graph::DirectiveKind;
use makefile::{quote_in_recipe, quote_target};
use toolchain::stages::Work;
use toolchain::{Arg, Role, Toolchain, link, validity};

use super::replace_compiler::{edited, with_flags};
use super::runs_a_built_program;
use crate::analysis::programs::{self, Run, linked_program};
use crate::analysis::{Bundle, Class};
use crate::edit::Edit;
use crate::rewrite::MakefileEdit;

/// One way to build the control.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Check {
    /// With the flags that the Makefile has.
    Plain,
    Warnings,
    WarningsInLibrariesToo,
    Optimised,
    AddressAndUndefinedSanitizers,
    MemorySanitizer,
    /// A build that optimises as the failing one does, and lacks the bug.
    Witness,
    Valgrind,
}

impl Check {
    /// What the bundle of the control becomes for this check.
    pub(super) fn applied_to(self, control: Bundle, merges_duplicates: bool) -> Result<Bundle> {
        let mut bundle = without_flags(control, self);
        if self == Check::WarningsInLibrariesToo {
            bundle = without_system_headers(bundle);
        }
        let mut flags = self.flags();
        if merges_duplicates {
            flags.push(link::MERGE_DUPLICATES);
        }
        if !flags.is_empty() {
            bundle = with_flags(&bundle, &flags)?;
        }
        if self.runs_the_program() && !runs_a_built_program(&bundle) {
            bundle = with_a_run(&bundle).context("the build links no program")?;
        }
        if self == Check::Valgrind {
            bundle = without_debug_information(bundle);
            bundle = under_valgrind(&bundle).context("the Makefile cannot be edited")?;
        }
        Ok(bundle)
    }

    fn flags(self) -> Vec<&'static str> {
        match self {
            // Without the Makefile's `-O`, valgrind's objects are those of a plain build at -O0, which may be cached.
            Check::Plain | Check::Valgrind | Check::Witness => Vec::new(),
            Check::Warnings => validity::WARNINGS.into(),
            Check::WarningsInLibrariesToo => [&validity::WARNINGS[..], &[validity::WARNINGS_IN_LIBRARIES]].concat(),
            Check::Optimised => vec![validity::OPTIMISED],
            Check::AddressAndUndefinedSanitizers => validity::ADDRESS_AND_UNDEFINED_SANITIZERS.into(),
            Check::MemorySanitizer => validity::MEMORY_SANITIZER.into(),
        }
    }

    /// Whether it is about how the built program behaves.
    pub(super) fn runs_the_program(self) -> bool {
        !matches!(self, Check::Plain | Check::Warnings | Check::WarningsInLibrariesToo)
    }

    /// Whether a flag of the Makefile's would undo its own.
    fn is_undone_by(self, arg: &Arg) -> bool {
        !matches!(self, Check::Plain | Check::Witness)
            && (validity::overrides_warnings(arg) || (self.runs_the_program() && validity::sets_optimisation(arg)))
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Check::Plain => "its own flags",
            Check::Warnings | Check::WarningsInLibrariesToo => "warnings",
            Check::Optimised => validity::OPTIMISED,
            Check::AddressAndUndefinedSanitizers => "ASan and UBSan at -O0",
            Check::MemorySanitizer => "MSan",
            Check::Valgrind => "valgrind",
            Check::Witness => "an optimiser without the bug",
        })
    }
}

/// The bundle stays as it is if its Makefile cannot be edited.
fn without_flags(bundle: Bundle, check: Check) -> Bundle {
    let mut makefile_edit = MakefileEdit::new(&bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        for (place, arg) in step.line().args.iter().enumerate() {
            if check.is_undone_by(arg) {
                makefile_edit.drop_arg(index, place);
            }
        }
    }
    if makefile_edit.is_empty() {
        return bundle;
    }
    makefile_edit.finish().and_then(|edit| edited(&bundle, &edit).ok()).unwrap_or(bundle)
}

/// GCC lets some invalid code pass in a system header, whatever the warnings. Clang needs only `-Wsystem-headers`.
fn without_system_headers(bundle: Bundle) -> Bundle {
    let steps = &bundle.build().steps;
    if steps.iter().all(|step| step.action.toolchain == Some(Toolchain::Clang)) {
        return bundle;
    }
    let mut makefile_edit = MakefileEdit::new(&bundle);
    for (index, step) in steps.iter().enumerate() {
        for (place, arg) in step.line().args.iter().enumerate() {
            if arg.role == Role::SystemDir && bundle.snapshot.has_folder(&step.path_of(arg)) {
                makefile_edit.replace_arg(index, place, vec![vec![[b"-I", &arg.value[..]].concat().into()]]);
            }
        }
    }
    let mut edit = if makefile_edit.is_empty() { None } else { makefile_edit.finish() }.unwrap_or_default();
    for file in bundle.files_of(Class::Cpp) {
        for line in &file.blob.scan().directives {
            let is_marker = line.kind(file.text()) == DirectiveKind::LineMarker;
            if is_marker || file.text()[line.range.clone()].trim_end().ends_with(b" system_header") {
                edit.remove(&file.path, line.range.clone());
            }
        }
    }
    edited(&bundle, &edit).unwrap_or(bundle)
}

/// Makes a build end by running the program that it has linked last.
fn with_a_run(bundle: &Bundle) -> Option<Bundle> {
    let build = bundle.build();
    let makefile = build.makefile_path.as_ref()?;
    let program = path::relative(path::parent(makefile), &linked_program(bundle.build().link_steps().last()?)?);
    let goal = quote_target(&build.makefile.jobs.iter().rfind(|job| job.needed)?.target)?;
    let run = quote_in_recipe(&[b"./", &program[..]].concat());
    let rule = [b"\n.DEFAULT_GOAL := modshrink-run\nmodshrink-run: ", &goal[..], b"\n\t", &run, b"\n"].concat();
    let end = bundle.snapshot.get(makefile)?.blob.bytes.len();
    let mut edit = Edit::default();
    edit.replace(makefile, end..end, rule);
    edited(bundle, &edit).ok()
}

/// Valgrind gives up on the debug information of a newer compiler. The linker drops it, so the objects stay cached.
fn without_debug_information(bundle: Bundle) -> Bundle {
    let steps = &bundle.build().steps;
    if !steps.iter().any(|step| step.does(Work::DebugInformation)) {
        return bundle;
    }
    let mut makefile_edit = MakefileEdit::new(&bundle);
    for (index, _) in steps.iter().enumerate().filter(|(_, step)| step.line().links()) {
        makefile_edit.append(index, vec![link::STRIP_DEBUG_INFORMATION.into()]);
    }
    makefile_edit.finish().and_then(|edit| edited(&bundle, &edit).ok()).unwrap_or(bundle)
}

fn under_valgrind(bundle: &Bundle) -> Option<Bundle> {
    let mut places = BTreeSet::new();
    for Run { command, word, .. } in programs::runs(bundle) {
        let line = command.line.as_ref()?;
        let file = bundle.snapshot.follow(&bundle.build().makefile.sources[line.file])?;
        let text = &bundle.snapshot.get(file)?.blob.bytes[line.range.clone()];
        let named = text.rfind([b" ", &command.words[word].text[..]].concat()).filter(|_| word > 0).map(|at| at + 1);
        let start = named.or_else(|| text.find("./")).or_else(|| text.find_not_byteset("\t @+-;"))?;
        places.insert((file, line.range.start + start));
    }
    let mut edit = Edit::default();
    for (file, at) in places {
        edit.replace(file, at..at, validity::VALGRIND);
    }
    edited(bundle, &edit).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    #[test]
    fn valgrind_gets_the_same_objects_and_no_debug_information() {
        let listing = "//--- Makefile\nrun: p\n\t./p\np:\n\tcc -g -c a.c\n\tcc a.o -o p\n//--- a.c\n";
        let bundle = Bundle::new(Snapshot::from_listing(listing), Default::default());
        let makefile = Check::Valgrind.applied_to(bundle, false).unwrap().snapshot.listing();
        assert!(makefile.contains("\tcc -g -c a.c\n\tcc a.o -o p -Wl,--strip-debug\n"), "{makefile}");
    }
}
