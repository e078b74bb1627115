//! Builds C++20 modules without their objects.

use toolchain::{Role, flags};

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::MakefileEdit;

/// Build systems make an object beside each C++20 module. Without it, a command is shorter and faster.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    // With many steps, a rewritten Makefile for each would take long, so that waits for a stall.
    let offers_each = bundle.build().steps.len() <= super::FEW_STEPS || bundle.focus().complete;
    let steps = &bundle.build().steps;
    let all: Vec<_> = (0..steps.len())
        .filter(|step| steps[*step].line().has(Role::ModuleOutput) && !bundle.reach().goals[*step])
        .collect();
    let mut choices = vec![(&all[..], odds::USUAL)];
    if all.len() > 1 && offers_each {
        choices.extend(all.chunks(1).map(|one| (one, odds::VERY_UNLIKELY)));
    }
    for (chosen, odds) in choices {
        let mut makefile_edit = MakefileEdit::new(bundle);
        for step in chosen.iter() {
            without_object(bundle, &mut makefile_edit, *step);
        }
        if !makefile_edit.is_empty()
            && let Some(edit) = makefile_edit.rewritten()
        {
            hints
                .push(edit)
                .odds(odds)
                .alone()
                .known_as(chosen.iter().map(|step| &steps[*step].outputs).collect::<Vec<_>>());
        }
    }
}

fn without_object(bundle: &Bundle, makefile_edit: &mut MakefileEdit, index: usize) {
    let step = &bundle.build().steps[index];
    let [object, module, ..] = &step.outputs[..] else { return };
    if !step.line().has(Role::Output) {
        return;
    }
    for (place, arg) in step.line().args.iter().enumerate() {
        match arg.role {
            Role::Compile => makefile_edit.replace_arg(index, place, vec![vec![flags::PRECOMPILE.into()]]),
            Role::ModuleOutput => makefile_edit.drop_arg(index, place),
            Role::Output => makefile_edit.set_value(index, place, &base::path::relative(&step.dir, module)),
            _ => {}
        }
    }
    makefile_edit.move_target(object, module);
}
