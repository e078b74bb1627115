use toolchain::Role;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

/// Build systems make an object beside each C++20 module. Without it, a command is shorter and faster.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let steps = &bundle.build().steps;
    let all: Vec<_> = (0..steps.len())
        .filter(|step| steps[*step].line.has(Role::ModuleOutput) && !bundle.reach().goals[*step])
        .collect();
    let singles = all.chunks(1).filter(|_| (2..=super::FEW_STEPS).contains(&all.len())).map(|one| (one, 0.1));
    for (chosen, odds) in [(&all[..], 1.0)].into_iter().chain(singles) {
        let mut makefile_edit = MakefileEdit::new(bundle);
        for step in chosen.iter() {
            without_object(bundle, &mut makefile_edit, *step);
        }
        if let Some(edit) = Some(makefile_edit)
            .filter(|makefile_edit| !makefile_edit.is_empty())
            .and_then(|makefile_edit| makefile_edit.rewritten())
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
    let ([object, module, ..], true) = (&step.outputs[..], step.line.has(Role::Output)) else { return };
    for (place, arg) in step.line.args.iter().enumerate() {
        match arg.role {
            Role::Compile => makefile_edit.replace_arg(index, place, vec![vec!["--precompile".into()]]),
            Role::ModuleOutput => makefile_edit.drop_arg(index, place),
            Role::Output => makefile_edit.set_value(index, place, &base::path::relative(&step.dir, module)),
            _ => {}
        }
    }
    makefile_edit.move_target(object, module);
}
