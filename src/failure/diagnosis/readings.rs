//! What the units of a build make of one header, when each is compiled as text and by itself.

use anyhow::Result;
use base::path;
use bstr::{BString, ByteSlice};
use syntax::{Decl, conditionals};
use toolchain::diagnostics::Diagnostic;
use toolchain::{Role, compiler, flags};

use super::Trials;
use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::Edit;
use crate::platform;
use crate::process::{Exit, Invocation};
use crate::workspace::Step;

/// Each unit costs a run of the compiler, and a library's header is read by hundreds.
const MAX_UNITS: usize = 6;
const MARK: &str = "modshrink_mark";

/// A source or a modular header, with the step whose flags it gets.
struct Unit<'a> {
    file: &'a File,
    step: &'a Step,
}

fn is_modular(bundle: &Bundle, file: FileId) -> bool {
    !bundle.reach().owners[file].is_empty() || bundle.reach().listings[file].iter().any(|line| line.modular.is_some())
}

/// The units that read a file. Those come first whose modules the error names, and then the last of the build.
fn units_reading<'a>(bundle: &'a Bundle, file: FileId, error: Option<&Diagnostic>) -> Vec<Unit<'a>> {
    let (reach, steps) = (bundle.reach(), &bundle.build().steps);
    let mut readers = vec![file];
    let mut next = 0;
    while let Some(&read) = readers.get(next) {
        next += 1;
        let is_named_module = bundle.file(read).blob.scan().module.is_some();
        if is_named_module {
            continue;
        }
        for (includer, _) in &reach.includers[read] {
            if !readers.contains(includer) {
                readers.push(*includer);
            }
        }
    }
    let mut units = Vec::new();
    for reader in readers {
        let own_step = (0..steps.len()).rfind(|step| steps[*step].needed && reach.roots[*step].contains(&reader));
        // An implicit module gets the flags of the command that needs it.
        let step = match own_step {
            Some(step) => Some(&steps[step]),
            None if is_modular(bundle, reader) => steps.iter().rfind(|step| step.needed && step.compiles_c().is_some()),
            None => None,
        };
        units.extend(step.map(|step| Unit { file: bundle.file(reader), step }));
    }
    let quoted: Vec<&[u8]> = error.iter().flat_map(|error| error.lines()).flat_map(Diagnostic::quoted).collect();
    let is_named =
        |part: &[u8]| !part.is_empty() && quoted.iter().any(|name| name.starts_with(part) || name.ends_with(part));
    units.sort_by_key(|unit| {
        let has_named_module = unit.step.line().values(Role::ModuleName).any(|name| is_named(name));
        (!is_named(path::file_name(&unit.file.path)), !has_named_module, std::cmp::Reverse(unit.step.job))
    });
    units
}

impl Unit<'_> {
    /// The command that reads it as text, and does `action` with it.
    fn command(&self, action: &[&str]) -> Invocation {
        let mut arguments = self.step.preprocessor_flags();
        arguments.retain(|flag| flag.role != Role::Other || !flag.is_action());
        let mut words: Vec<BString> = vec![self.step.program().clone()];
        words.extend(arguments.into_iter().flat_map(|argument| argument.words));
        words.extend(action.iter().map(|word| BString::from(*word)));
        let language = if self.step.compiles_c() == Some(true) { flags::AS_C } else { flags::AS_CXX };
        words.extend([language.into(), [b"./", &path::relative(&self.step.dir, &self.file.path)[..]].concat().into()]);
        Invocation { dir: self.step.dir.to_vec(), ..Invocation::new(words.iter().map(|word| platform::os(word))) }
    }
}

/// The tokens that a declaration has after each unit's preprocessor. They are none where a condition hides it.
pub(super) fn of_declaration(
    trials: &mut Trials,
    file: &File,
    decl: &Decl,
    error: Option<&Diagnostic>,
) -> Result<Vec<Vec<u8>>> {
    let bundle = trials.bundle;
    let mut edit = without_named_modules(bundle);
    let range = with_its_conditionals(file, decl);
    edit.replace(&file.path, range.start..range.start, format!("\n{MARK}\n"));
    edit.replace(&file.path, range.end..range.end, format!("\n{MARK}\n"));
    let Some(tree) = edit.apply(&bundle.snapshot) else { return Ok(Vec::new()) };
    let mut readings = Vec::new();
    for unit in units_reading(bundle, file.id, error).iter().take(MAX_UNITS) {
        let run = trials.builder.run(&tree, &unit.command(&flags::PREPROCESS_QUIETLY))?;
        if run.exit == Exit::SUCCESS {
            let marked = run.output.split_str(MARK).nth(1).unwrap_or_default();
            // Each unit may reach the file by another path, which `__FILE__` then spells.
            let is_no_path = |token: &&[u8]| !token.ends_with(&[path::file_name(&file.path), b"\""].concat());
            readings
                .push(bstr::join(" ", base::lex::lex(marked).map(|token| &marked[token.range()]).filter(is_no_path)));
        }
    }
    Ok(readings)
}

pub(super) fn differ(readings: &[Vec<u8>]) -> bool {
    readings.iter().any(|reading| *reading != readings[0])
}

/// The bytes of a declaration, widened until no conditional begins or ends inside them alone.
fn with_its_conditionals(file: &File, decl: &Decl) -> std::ops::Range<usize> {
    let mut range = file.source().bytes(decl.span());
    for conditional in conditionals(file.text(), file.blob.scan()) {
        let lines = &conditional.directives;
        if lines.iter().any(|line| range.contains(&line.range.start)) {
            range = range.start.min(lines[0].range.start)..range.end.max(lines[lines.len() - 1].range.end);
        }
    }
    range
}

/// Takes out what only a compiled module could answer. No macro comes through a named module.
fn without_named_modules(bundle: &Bundle) -> Edit {
    let mut edit = Edit::default();
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        let scan = file.blob.scan();
        let imports = scan.references.iter().filter(|reference| reference.import).map(|import| &import.range);
        let declarations = scan.module.iter().map(|module| &module.range).chain(&scan.global_fragment);
        for line in imports.chain(declarations).chain(&scan.private_fragment) {
            edit.remove(&file.path, line.clone());
        }
    }
    edit
}

/// What the compiler says about a header of a module that reads this file and does not compile by itself.
pub(super) fn complaint_about_a_lone_header(trials: &mut Trials, file: &File) -> Result<Option<Vec<u8>>> {
    let bundle = trials.bundle;
    let Some(tree) = without_named_modules(bundle).apply(&bundle.snapshot) else { return Ok(None) };
    let includes_it_as_text = |unit: &Unit| {
        let is_text = |next: FileId| !is_modular(bundle, next);
        is_modular(bundle, unit.file.id)
            && unit.file.blob.scan().references.iter().all(|reference| !reference.import)
            && unit.file.blob.scan().module.is_none()
            && bundle.reach().closure([unit.file.id], is_text).contains(&file.id)
    };
    for unit in units_reading(bundle, file.id, None).into_iter().filter(includes_it_as_text).take(MAX_UNITS) {
        let run = trials.builder.run(&tree, &unit.command(&[compiler::SYNTAX_ONLY]))?;
        if run.exit != Exit::SUCCESS {
            return Ok(Some(run.output.clone()));
        }
    }
    Ok(None)
}
