//! The functions that have to be optimised for the program to fail.

use anyhow::Result;
use search::culprits::Answer;
use syntax::{Decl, DeclKind};
use toolchain::optimiser::{unoptimised_attribute, unoptimised_region};
use toolchain::{Toolchain, validity};

use super::mix::{Change, Mixer, fewest};
use crate::analysis::{Class, Declaration, File, system_files};
use crate::edit::Edit;

/// A definition in the source. It stands for all instances of a template, and for all that a macro makes of it.
pub(in crate::failure) type Function<'a> = Declaration<'a>;

impl<'a> Function<'a> {
    pub fn all_in(file: &'a File) -> impl Iterator<Item = Function<'a>> {
        let is_defined = |decl: &&Decl| {
            decl.kind == DeclKind::Function
                && decl.body().is_some()
                && decl.name_token().is_some()
                && decl.parameters().is_some()
        };
        file.source().decls.iter().filter(is_defined).map(move |decl| Function { file, decl })
    }

    /// The compiler writes the body of such a member, and optimises it like any other.
    fn defaulted_in(file: &'a File) -> impl Iterator<Item = Function<'a>> {
        let is_defaulted = |decl: &&Decl| {
            let is_a_function = decl.kind == DeclKind::Function && decl.name_token().and(decl.parameters()).is_some();
            is_a_function && file.source().at(decl.span().end.saturating_sub(2)) == b"default"
        };
        file.source().decls.iter().filter(is_defaulted).map(move |decl| Function { file, decl })
    }

    /// No line moves, as the program may print its own.
    pub fn leave_unoptimised(&self, toolchain: Toolchain, edit: &mut Edit) {
        let (source, path) = (self.file.source(), &self.file.path);
        let mut insert = |at: usize, text: &str| {
            let gap = if self.file.text()[..at].last().is_none_or(u8::is_ascii_whitespace) { "" } else { " " };
            edit.replace(path, at..at, format!("{gap}{text} "))
        };
        if self.decl.is_macro_call(source) {
            let ([before, after], bytes) = (unoptimised_region(toolchain), source.bytes(self.decl.span()));
            insert(bytes.start, before);
            insert(bytes.end, after);
        } else {
            insert(source.start(self.start_of_name()), unoptimised_attribute(toolchain));
        }
    }
}

/// The sources are searched first, then the user's headers with them, and then the system's too. Each round has many
/// more functions, and edits files that more commands read.
pub(super) fn find<'a>(mixer: &mut Mixer<'a>) -> Result<Vec<Function<'a>>> {
    let Some(toolchain) = mixer.optimiser() else { return Ok(Vec::new()) };
    let (bundle, reach) = (mixer.bundle, mixer.bundle.reach());
    let is_system = system_files(bundle);
    let round_of = |file: &File| if reach.is_root(file.id) { 0 } else { 1 + usize::from(is_system(file)) };
    let mut read = reach.closure(mixer.bad.iter().flat_map(|step| reach.roots[*step].iter().copied()), |_| true);
    read.sort_unstable();
    let mut suspects: Vec<Function> = Vec::new();
    for round in 0..3 {
        let files = read.iter().map(|id| bundle.file(*id));
        let known = suspects.len();
        for file in files.filter(|file| file.class == Class::Cpp && round_of(file) == round) {
            suspects.extend(Function::all_in(file).chain(Function::defaulted_in(file)));
        }
        let mut ask = |optimised: &[usize]| {
            let mut code = Edit::default();
            for (_, function) in suspects.iter().enumerate().filter(|(place, _)| !optimised.contains(place)) {
                function.leave_unoptimised(toolchain, &mut code);
            }
            mixer.ask(Change { code, flags: mixer.flags_for_all(&[validity::NO_WARNINGS.into()]) })
        };
        if suspects.len() > known && ask(&[])? == Answer::Passes {
            return Ok(fewest(suspects.len(), ask)?.into_iter().map(|place| suspects[place]).collect());
        }
    }
    Ok(Vec::new())
}
