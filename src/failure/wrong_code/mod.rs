//! Where a program goes wrong: in which objects, in which functions, and from which pass on.
//!
//! Each answer comes from builds that optimise only a part of the program. No other object is compiled twice.

mod calls;
mod early_end;
mod functions;
mod mix;
mod output;
mod passes;
mod program_limit;
mod values;

use anyhow::Result;
use base::path;
use bstr::BString;

use super::{Builder, Control, Question};
use crate::analysis::{Bundle, WrongCode};
use crate::rewrite::failing_tests;
pub(super) use functions::Function;
use mix::Mixer;
pub(super) use mix::fewest;
pub use output::{checksum, compared, comparing, with_reference};
pub use program_limit::ProgramLimit;

/// A part that could not be narrowed down is empty.
#[derive(Clone, Default)]
pub struct Location {
    /// The outputs of the commands that have to be built as they are.
    objects: Vec<BString>,
    /// Each function that has to be optimised, with its line, and its file as the Makefile names it.
    functions: Vec<(BString, BString, usize)>,
    pass: Option<passes::Pass>,
}

/// `None` unless the program always fails as it is built, and never when it is built in a good way.
pub fn locate(bundle: &Bundle, question: &Question, builder: &mut dyn Builder) -> Result<Option<Location>> {
    Ok(search(bundle, question, builder)?.map(|(location, ..)| location))
}

/// The same, with the ways to show the bug without the rest of the program.
pub fn locate_and_shorten(
    bundle: &Bundle,
    question: &Question,
    builder: &mut dyn Builder,
) -> Result<(Option<Location>, WrongCode)> {
    let mut known = WrongCode {
        way_to_fail: question.way_to_fail(),
        failing_tests: failing_tests(bundle, &question.output),
        files: Vec::new(),
        functions: Vec::new(),
        calls: Vec::new(),
        early_ends: Vec::new(),
    };
    let Some((location, mut mixer, functions)) = search(bundle, question, builder)? else { return Ok((None, known)) };
    known.files = functions.iter().map(|function| function.file.path.clone()).collect();
    known.functions =
        functions.iter().filter_map(|it| Some(it.file.source().at(it.decl.name_token()?).into())).collect();
    known.calls = calls::find(&mut mixer, &functions)?;
    if known.calls.is_empty() {
        known.early_ends = early_end::find(&mut mixer, &functions, known.failing_tests.first())?;
    }
    Ok((Some(location), known))
}

fn search<'a>(
    bundle: &'a Bundle,
    question: &'a Question,
    builder: &'a mut dyn Builder,
) -> Result<Option<(Location, Mixer<'a>, Vec<functions::Function<'a>>)>> {
    let Some(mut mixer) = Mixer::with_the_objects_found(bundle, question, builder)? else { return Ok(None) };
    let functions = functions::find(&mut mixer)?;
    let top = bundle.build().makefile_path.as_ref().map_or(&[][..], |makefile| path::parent(makefile));
    let place = |it: &functions::Function| (it.name(), path::relative(top, &it.file.path).into(), it.line());
    let location = Location {
        objects: mixer.steps().map(|step| step.job().target.clone()).collect(),
        functions: functions.iter().map(place).collect(),
        pass: passes::find(&mut mixer)?,
    };
    Ok(Some((location, mixer, functions)))
}

impl Location {
    /// A later pass may make the same mistake, so this is not sure to mend the program.
    pub fn control_without_the_pass(&self, bundle: &Bundle) -> Option<Control> {
        let flags = self.pass.as_ref().map(|pass| pass.disabling.clone()).filter(|flags| !flags.is_empty())?;
        Some(Control::CompilerWithFlags(bundle.build().compiler()?.clone(), flags))
    }

    /// The name of the pass without its place among LLVM's, which depends on the code.
    pub(super) fn pass_in_any_code(&self) -> Option<String> {
        self.pass.as_ref()?.name.split(" (").next().map(String::from)
    }

    /// One labelled row for each part that is known.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let label = |count: usize, one: &'static str, many: &'static str| if count == 1 { one } else { many };
        let objects = Vec::from_iter(self.objects.iter().map(BString::to_string));
        let functions =
            Vec::from_iter(self.functions.iter().map(|(name, file, line)| format!("{name} ({file}:{line})")));
        let mut rows = vec![
            (label(objects.len(), "Object", "Objects"), objects.join(", ")),
            (label(functions.len(), "Function", "Functions"), functions.join(", ")),
            ("Pass", self.pass.as_ref().map(|pass| pass.name.clone()).unwrap_or_default()),
        ];
        rows.retain(|(_, text)| !text.is_empty());
        rows
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the program goes wrong in")?;
        for (label, text) in self.rows() {
            write!(out, "\n    {:<11}{text}", label.to_lowercase() + ":")?;
        }
        Ok(())
    }
}
