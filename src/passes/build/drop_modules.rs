//! Builds without any header modules. Named ones go one by one, as their code has to move.

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::as_text;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let steps = &bundle.build().steps;
    let has_header_modules = steps.iter().any(|step| step.action.uses_module_maps || step.action.makes_header_unit());
    let has_named_modules = bundle.sources().any(|file| file.blob.scan().module.is_some());
    let ends_in_a_module = (0..steps.len()).any(|step| bundle.reach().goals[step] && steps[step].makes_module);
    if !has_header_modules || has_named_modules || ends_in_a_module {
        return;
    }
    if let Some(edit) = as_text(bundle) {
        let maps = bundle.files_of(Class::ModuleMap).map(|map| map.blob.nonblank).sum();
        hints.push(edit).frees(maps).known_as(()).cost(bundle.costs().steps.iter().copied().max().unwrap_or(0));
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn header_units_become_includes() {
        check(
            propose,
            "//--- Makefile\nm.o: u\n\tg++ -fmodules-ts -c m.cc\nu:\n\tg++ -fmodules-ts -xc++-header a.h\n//--- a.h\n//--- m.cc\nimport \"a.h\";\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\n//--- m.cc\n#include \"a.h\"\n",
        );
    }
}
