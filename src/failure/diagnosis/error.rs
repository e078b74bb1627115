//! The evidence on an error of the compiler, which invalid code would get too.

use anyhow::Result;
use base::path;
use bstr::ByteSlice;
use syntax::conditionals;
use toolchain::diagnostics::{self, Diagnostic};
use toolchain::{flags, meaning, validity};

use super::modules::{self, Explanation};
use super::{Finding, Trials};
use crate::analysis::diagnostics::{identity, locate};
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::failure::compilers::mixes_releases;
use crate::failure::signature::errors_in;
use crate::failure::{Blame, Control, Installed};
use crate::process::Exit;

/// What an undecided report says where only a compiler that may be laxer accepts the code.
const MAY_BE_RIGHT: &str = "the compiler that rejects it may be right, and only stricter";

pub(super) fn examine(trials: &mut Trials) -> Result<Finding> {
    let Some(error) = errors_in(&trials.question.output).into_iter().next() else {
        let controls = [trials.later_releases(), vec![Control::WithoutModules], trials.other_compilers()].concat();
        return Ok(Blame::undecided("its message cannot be read").with(trials.first_accepting(controls)?));
    };
    if let Some(evidence) = mistake_of_the_build(trials, &error)? {
        let controls = [trials.later_releases(), trials.other_compilers(), vec![Control::WithoutModules]].concat();
        return Ok(Blame::code(evidence).with(trials.first_accepting(controls)?));
    }
    if let Some(later) = trials.first_accepting(trials.later_releases())? {
        let name = later.public_name();
        let blame = match doubt_about(trials, &later, &error)? {
            None => Blame::compiler(format!("the later {name} accepts the code in the same standard")),
            Some(Explanation::Certain(cause)) => Blame::code(format!("the later {name} gets past it, but {cause}")),
            Some(Explanation::Possible(cause)) => {
                Blame::undecided(format!("the later {name} accepts the code, but {cause}"))
            }
        };
        return Ok(blame.with(later));
    }
    // Each release has new warnings, so only a later one can call one false.
    if is_a_warning_made_an_error(&error) {
        let control = trials.first_accepting(trials.other_compilers())?;
        return Ok(
            Blame::code("a flag makes an error of a warning, and no later release does without that").with(control)
        );
    }
    let builds_as_text = trials.accepts(&Control::WithoutModules)?;
    let mut explanation = None;
    if builds_as_text {
        match modules::examine(trials, &error)? {
            Ok(evidence) => return Ok(Blame::compiler(evidence).with(Control::WithoutModules)),
            Err(found) => explanation = Some(found),
        }
    }
    if let Some(other) = trials.first_accepting(trials.other_compilers())? {
        let evidence = format!("{} accepts the code, but no later release does; {MAY_BE_RIGHT}", other.public_name());
        return Ok(Blame::undecided(evidence).with(other));
    }
    Ok(match explanation {
        Some(Explanation::Certain(cause)) => {
            Blame::code(format!("it builds without modules, but {cause}")).with(Control::WithoutModules)
        }
        Some(Explanation::Possible(cause)) => {
            let evidence = format!("the code builds without modules, but {cause}, so the compiler may be right");
            Blame::undecided(evidence).with(Control::WithoutModules)
        }
        None => without_any_acceptance(trials, &error)?,
    })
}

/// The evidence, if the error is one that the build has asked for, whatever other compilers say.
fn mistake_of_the_build(trials: &mut Trials, error: &Diagnostic) -> Result<Option<&'static str>> {
    let bundle = trials.bundle;
    let has_a_ready_module =
        || bundle.files().iter().any(|file| flags::is_precompiled(&file.path) || flags::is_gcc_module(&file.path));
    if bundle.build().failing_tool().is_some() {
        // A compiler accepts all that a tool such as clang-tidy rightly finds.
        return Ok(if trials.question.good_compiler.is_none() { Some("a tool finds fault with it") } else { None });
    }
    if error.is_about_a_flag() {
        return Ok(Some("the compiler does not take one of the build's flags"));
    }
    if !error.is_about_code() && (mixes_releases(bundle) || has_a_ready_module()) {
        return Ok(Some("the build gives the compiler a module that another one has made"));
    }
    let is_error_directive = |(file, offset): (&File, usize)| {
        let mut directives = file.blob.scan().directives.iter();
        directives.any(|line| line.range.contains(&offset) && &file.text()[line.keyword.clone()] == b"error")
    };
    // With modules, the compiler may have lost the macro that the directive misses.
    if place_of(bundle, error).is_some_and(is_error_directive) && !trials.accepts(&Control::WithoutModules)? {
        return Ok(Some("the code itself stops the build with #error"));
    }
    Ok(None)
}

pub(super) fn place_of<'a>(bundle: &'a Bundle, line: &Diagnostic) -> Option<(&'a File, usize)> {
    locate(bundle, line).map(|(file, offset)| (bundle.file(file), offset))
}

pub(in crate::failure) fn is_a_warning_made_an_error(error: &Diagnostic) -> bool {
    error.message.contains_str("[-Werror")
}

fn is_at_the_same_line(one: &Diagnostic, other: &Diagnostic) -> bool {
    one.line > 0 && one.line == other.line && path::file_name(&one.file) == path::file_name(&other.file)
}

/// Why it proves less than it seems to that a later release accepts the code.
fn doubt_about(trials: &mut Trials, later: &Control, error: &Diagnostic) -> Result<Option<Explanation>> {
    let bundle = trials.bundle;
    // The control has been built without -Werror.
    if is_a_warning_made_an_error(error) && trials.build_plainly(later, bundle)?.exit != Exit::SUCCESS {
        return Ok(Some(Explanation::Certain("only without -Werror")));
    }
    let warnings = diagnostics::warnings(trials.printed_by(later));
    if warnings.iter().any(|it| is_at_the_same_line(error, it) && validity::is_about_an_extension(&it.message)) {
        return Ok(Some(Explanation::Certain("only as an extension of the standard in use")));
    }
    let subject = error.quoted().next().unwrap_or_default().to_str_lossy();
    let cause = if error.is_a_conflict() && modules::has_differing_definitions(trials, error)? {
        "the modules really have different definitions, which it may not check"
    } else if error.asks_for_a_flag() {
        "the error names a flag, whose default may have changed"
    } else if meaning::is_a_builtin(&subject) {
        "the error is about an extension, which may be new"
    } else if error.line == 0 && !error.is_about_a_damaged_module() {
        "the error is about the build, and not about the code"
    } else if reads_other_code(trials, later, error)? {
        "the code asks which compiler it has, and is not the same for both"
    } else {
        return Ok(None);
    };
    Ok(Some(Explanation::Possible(cause)))
}

/// Whether the line of the error means something else to another release, or is hidden from it by a condition.
fn reads_other_code(trials: &mut Trials, later: &Control, error: &Diagnostic) -> Result<bool> {
    let Some((file, offset)) = place_of(trials.bundle, error) else { return Ok(false) };
    let text = file.text();
    let start = text[..offset].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    if meaning::asks_for_the_release(text[start..].lines().next().unwrap_or_default()) {
        return Ok(true);
    }
    let may_differ = conditionals(text, file.blob.scan()).iter().any(|conditional| {
        let lines = &conditional.directives;
        (lines[0].range.start..lines[lines.len() - 1].range.start).contains(&offset)
            && lines.iter().any(|line| meaning::asks_for_a_feature(&text[line.operand.clone()]))
    });
    if !may_differ {
        return Ok(false);
    }
    let mut probe = Edit::default();
    probe.replace(&file.path, start..start, "#error\n");
    let Some(tree) = probe.apply(&trials.bundle.snapshot) else { return Ok(false) };
    Ok(trials.build_plainly(later, &Bundle::new(tree, Default::default()))?.exit == Exit::SUCCESS)
}

/// No build with the same modules, and none by the same compiler, has accepted the code.
fn without_any_acceptance(trials: &mut Trials, error: &Diagnostic) -> Result<Finding> {
    let has_modules = Control::WithoutModules.tree(trials.bundle).is_ok();
    let Installed { other, .. } = trials.installed();
    let as_text = if has_modules { other.first().cloned().map(Control::CompilerWithoutModules) } else { None };
    if let Some(other) = trials.first_accepting(as_text)? {
        let evidence = format!("only {} accepts the code; {MAY_BE_RIGHT}", other.public_name());
        return Ok(Blame::undecided(evidence).with(other));
    }
    let agrees = |printed: &[u8]| {
        errors_in(printed).iter().any(|found| is_at_the_same_line(error, found) || identity(found) == identity(error))
    };
    // An earlier release may share a bug that a later one has lost, where that stops at something else.
    let Installed { newer, older, .. } = trials.installed();
    let is_outranked = |control: &Control| !newer.is_empty() && control.compiler().is_some_and(|it| older.contains(it));
    let mut agreeing = trials.rejections().filter(|(_, printed)| agrees(printed)).map(|(control, _)| control);
    let witness = agreeing.find(|control| **control != Control::WithoutModules && !is_outranked(control));
    let witness = witness.map(Control::public_name);
    let fails_as_text_too = agrees(trials.printed_by(&Control::WithoutModules));
    let blame = match witness {
        Some(witness) if !has_modules => Blame::code(format!("{witness} rejects it too, and no compiler accepts it")),
        Some(witness) if fails_as_text_too => {
            Blame::code(format!("{witness} rejects it too, as does the build without modules"))
        }
        _ if has_modules && modules::lacks_an_export(trials.bundle, error) => Blame::code(modules::NOT_VISIBLE),
        Some(_) => Blame::undecided("other releases reject it too, and the build without modules fails in another way"),
        None if !newer.is_empty() => Blame::undecided("no later release gets as far as this error"),
        None => Blame::undecided("no other installed compiler gets as far as this error"),
    };
    Ok(blame.with(None))
}
