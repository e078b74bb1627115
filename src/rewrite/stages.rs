//! Takes the stages after the front end out of a build.

use toolchain::Role;
use toolchain::compiler::SYNTAX_ONLY;
use toolchain::stages::Work;

use super::MakefileEdit;
use crate::analysis::Bundle;
use crate::workspace::Step;

pub fn without_work<'a>(bundle: &'a Bundle, gone: &[Work]) -> MakefileEdit<'a> {
    let mut edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        for (place, arg) in step.line().args.iter().enumerate() {
            if Work::of(arg).is_some_and(|work| gone.contains(&work)) {
                edit.drop_arg(index, place);
            }
        }
    }
    edit
}

/// Whether a command generates code, and makes nothing that a compiler would read.
pub fn only_generates_code(bundle: &Bundle, step: &Step) -> bool {
    let line = step.line();
    let declares_a_module = |input: Vec<u8>| super::module_unit(bundle, &input).is_some();
    (line.has(Role::Compile) || line.links())
        && !(line.has(Role::SyntaxOnly) || line.has(Role::EmitModule) || line.has(Role::ModuleOutput))
        && !(step.makes_module || step.action.header.is_some() || step.paths(Role::Input).any(declares_a_module))
}

/// Makes such a command stop after its front end.
pub fn stop_after_front_end(edit: &mut MakefileEdit, index: usize, step: &Step) {
    let mut flag = Some(vec![SYNTAX_ONLY.into()]);
    for (place, arg) in step.line().args.iter().enumerate() {
        match arg.role {
            Role::Compile | Role::Output => edit.replace_arg(index, place, flag.take().into_iter().collect()),
            Role::Input if !toolchain::is_source(&arg.value) && step.line().links() => edit.drop_arg(index, place),
            _ => {}
        }
    }
}

/// The build without its links, and without any object that is not a module's.
pub fn front_end_only(bundle: &Bundle) -> MakefileEdit<'_> {
    let mut edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate().filter(|(_, step)| only_generates_code(bundle, step)) {
        let has_code =
            |input: &bstr::BString| toolchain::is_source(input) || input.ends_with(b".ii") || input.ends_with(b".i");
        if step.line().values(Role::Input).any(has_code) {
            stop_after_front_end(&mut edit, index, step);
        } else {
            edit.remove_step(index, step.uses.clone());
        }
    }
    edit
}
