//! Whether the rules of modules explain an error in code that builds as text.
//!
//! As text, every name is visible, every macro reaches every header, and each header is read once. An error is the
//! compiler's only if none of that makes the difference.

use anyhow::Result;
use bstr::ByteSlice;
use decl_graph::key_at;
use modulemap::MemberKind;
use syntax::{Decl, DeclKind};
use toolchain::diagnostics::Diagnostic;

use super::error::place_of;
use super::{Trials, readings};
use crate::analysis::diagnostics::identity;
use crate::analysis::{Bundle, Class, File, FileId, declarations_named, is_hidden_from, module_at};
use crate::edit::Edit;
use crate::failure::Signature;
use crate::failure::conflict::Conflict;
use crate::failure::signature::errors_in;
use crate::process::Exit;

pub(super) const NOT_VISIBLE: &str = "what the error is about is not exported or not imported";

/// What makes the error deserved, in a clause.
pub(super) enum Explanation {
    Certain(&'static str),
    Possible(&'static str),
}

/// The evidence against the compiler, or else the explanation.
pub(super) fn examine(trials: &mut Trials, error: &Diagnostic) -> Result<Result<&'static str, Explanation>> {
    let bundle = trials.bundle;
    if errors_in(&trials.question.output).iter().any(Diagnostic::is_about_a_damaged_module) {
        return Ok(Ok("it cannot read a module that it has written itself"));
    }
    let place = place_of(bundle, error);
    if place.is_none() && error.is_about_code() && !error.file.starts_with(b"<") {
        return Ok(Err(Explanation::Possible("the error lies outside the bundle")));
    }
    let Some((file, offset)) = place.filter(|(file, offset)| is_ordinary_code(file, *offset)) else {
        return Ok(Err(Explanation::Certain(
            "the error is about how the modules are set up, which text has no rules for",
        )));
    };
    let explanation = if error.is_a_conflict() {
        explain_conflict(trials, error, file, offset)?
    } else {
        explain(trials, error, file)?
    };
    Ok(match explanation {
        Some(explanation) => Err(explanation),
        None if Conflict::of(bundle, error) == Some(Conflict::AtOnePlace) => Ok(
            "it says that a declaration in a guarded header conflicts with itself, and the code builds without modules",
        ),
        None => {
            Ok("the same headers build as text, and no export, import, macro or differing definition explains that")
        }
    })
}

/// Whether a place is in C++ that means the same as text, and not in a map, a directive or an import.
fn is_ordinary_code(file: &File, offset: usize) -> bool {
    let scan = file.blob.scan();
    let module = scan.module.iter().map(|module| &module.range);
    let mut lines = scan.references.iter().map(|reference| &reference.range).chain(module);
    file.class == Class::Cpp && !lines.any(|line| line.contains(&offset))
}

/// The declaration at namespace scope that holds an offset.
fn outermost(file: &File, offset: usize) -> Option<&Decl> {
    let source = file.source();
    let mut decl = &source.decls[source.decl_at(source.token_at(offset))?];
    while let Some(parent) = decl.parent().filter(|parent| source.decls[*parent].kind != DeclKind::Namespace) {
        decl = &source.decls[parent];
    }
    Some(decl).filter(|decl| decl.kind != DeclKind::Namespace)
}

/// Whether the definitions that an error compares differ, as they are written or through their macros.
pub(super) fn has_differing_definitions(trials: &mut Trials, error: &Diagnostic) -> Result<bool> {
    let bundle = trials.bundle;
    let Some((file, offset)) = place_of(bundle, error) else { return Ok(false) };
    let Some(decl) = outermost(file, offset) else { return Ok(false) };
    let key = |file: &File, decl: &Decl| key_at(file.source(), file.source().start(decl.head()));
    for (other_file, at) in error.notes.iter().filter_map(|note| place_of(bundle, note)) {
        if let Some(other) = outermost(other_file, at)
            && decl.body().is_some()
            && other.body().is_some()
            && key(file, decl) == key(other_file, other)
            && file.source().spelling(decl.span()) != other_file.source().spelling(other.span())
        {
            return Ok(true);
        }
    }
    let mut readings = readings::of_declaration(trials, file, decl, Some(error))?;
    readings.retain(|reading| !reading.is_empty());
    Ok(readings::differ(&readings))
}

/// Whether a place lies in the purview of a named module, or in a header that one includes there.
fn is_attached(bundle: &Bundle, file: &File, offset: usize) -> bool {
    let reach = bundle.reach();
    let is_header = |id: FileId| bundle.file(id).blob.scan().module.is_none();
    let mut included = Vec::new();
    for unit in bundle.files_of(Class::Cpp).filter(|unit| !is_header(unit.id)) {
        for (reference, targets) in unit.blob.scan().references.iter().zip(&reach.targets[unit.id]) {
            if !reference.import && module_at(unit, reference.range.start).is_some() {
                included.extend(targets);
            }
        }
    }
    module_at(file, offset).is_some() || reach.closure(included, is_header).contains(&file.id)
}

fn explain_conflict(
    trials: &mut Trials,
    error: &Diagnostic,
    file: &File,
    offset: usize,
) -> Result<Option<Explanation>> {
    let bundle = trials.bundle;
    let earlier = error.earlier_declaration().and_then(|note| place_of(bundle, note));
    if [(file, offset)].into_iter().chain(earlier).any(|(file, offset)| is_attached(bundle, file, offset)) {
        let is_one_place = earlier.is_some_and(|(other, _)| other.id == file.id && file.blob.scan().module.is_none());
        return Ok(Some(match is_one_place {
            true => Explanation::Certain("a named module includes the header after its own declaration"),
            false => Explanation::Possible("one of the declarations belongs to a named module"),
        }));
    }
    if has_differing_definitions(trials, error)? {
        return Ok(Some(Explanation::Certain("its modules really have different definitions")));
    }
    Ok(match Conflict::of(bundle, error) {
        Some(Conflict::AcrossHeaders) => {
            Some(Explanation::Possible("the two declarations are in different headers, which may never meet as text"))
        }
        Some(Conflict::InAnUnguardedHeader) => Some(Explanation::Possible("the header has no include guard")),
        _ => None,
    })
}

/// Whether the error is at a name that the unit cannot see, and that no argument's type could lead to.
pub(super) fn lacks_an_export(bundle: &Bundle, error: &Diagnostic) -> bool {
    let Some((file, offset)) = place_of(bundle, error) else { return false };
    let source = file.source();
    let mut at = source.token_at(offset);
    while source.at(at + 1) == b"::" && !is_hidden_from(bundle, file.id, &source.at(at).to_str_lossy()) {
        at += 2;
    }
    let name = source.at(at).to_str_lossy();
    let has_typed_argument = || source.items(at + 1).into_iter().flatten().any(|token| source.is_name(token));
    let may_be_found_by_arguments = source.at(at + 1) == b"(" && source.before(at) != b"::" && has_typed_argument();
    source.is_name(at)
        && !matches!(source.before(at), b"." | b"->")
        && !may_be_found_by_arguments
        && is_hidden_from(bundle, file.id, &name)
}

/// For an error that is no conflict, and so may come from a name or a macro that is missing.
fn explain(trials: &mut Trials, error: &Diagnostic, file: &File) -> Result<Option<Explanation>> {
    let bundle = trials.bundle;
    if lacks_an_export(bundle, error) {
        return Ok(Some(Explanation::Certain(NOT_VISIBLE)));
    }
    let mut places = [error].into_iter().chain(&error.stack).filter_map(|line| place_of(bundle, line));
    let has_named_modules = bundle.files_of(Class::Cpp).any(|unit| unit.blob.scan().module.is_some());
    if has_named_modules
        && places.any(|(file, offset)| bundle.reach().is_root(file.id) || is_attached(bundle, file, offset))
    {
        return Ok(Some(Explanation::Possible("named modules hide names and have rules that text lacks")));
    }
    if let Some(tree) =
        exporting_all(bundle).apply(&bundle.snapshot).filter(|tree| tree.digest() != bundle.snapshot.digest())
        && trials.builder.run(&tree, &trials.question.symptom.make(bundle)?)?.exit == Exit::SUCCESS
    {
        return Ok(Some(Explanation::Certain("it also builds if every module map has `export *`")));
    }
    if let Some(complaint) = readings::complaint_about_a_lone_header(trials, file)? {
        return Ok(Some(match errors_in(&complaint).iter().any(|found| identity(found) == identity(error)) {
            true => Explanation::Certain("a header has the same error when it is compiled by itself"),
            false => Explanation::Possible("a header does not compile by itself"),
        }));
    }
    let own = place_of(bundle, error).and_then(|(file, offset)| Some((file, outermost(file, offset)?)));
    let names = Signature::names_quoted_in(&error.message.to_str_lossy());
    for (file, decl) in own.into_iter().chain(names.iter().filter_map(|name| first_declaration(bundle, name))) {
        if readings::differ(&readings::of_declaration(trials, file, decl, Some(error))?) {
            return Ok(Some(Explanation::Possible("a declaration depends on macros that not all modules have")));
        }
    }
    Ok(None)
}

/// The declaration at namespace scope around the first one of a name, preferably one with a body.
pub(super) fn first_declaration<'a>(bundle: &'a Bundle, name: &str) -> Option<(&'a File, &'a Decl)> {
    let (file, decl) = declarations_named(bundle, name).into_iter().min_by_key(|(_, decl)| decl.body().is_none())?;
    Some((file, outermost(file, file.source().start(decl.head()))?))
}

fn exporting_all(bundle: &Bundle) -> Edit {
    let mut edit = Edit::default();
    for map in bundle.files_of(Class::ModuleMap) {
        for module in &map.blob.module_map().modules {
            let exports_all =
                |kind: &MemberKind| matches!(kind, MemberKind::Export(id) if id.iter().all(|part| part.value == b"*"));
            if let Some(body) = &module.body
                && !module.members.iter().any(|member| exports_all(&member.kind))
            {
                edit.replace(&map.path, body.end..body.end, "\nexport *\n");
            }
        }
    }
    edit
}
