//! Removes a flag from all commands, or from one.

use bstr::BString;
use toolchain::{Arg, Mapper, Role};

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::MakefileEdit;

/// `None` for what says what the command does. Without `-o`, it would write a file of another name.
fn odds_for(arg: &Arg) -> Option<f32> {
    match arg.role {
        Role::Input
        | Role::Output
        | Role::Compile
        | Role::EmitModule
        | Role::Cc1
        | Role::ModuleOutput
        | Role::SyntaxOnly
        | Role::Preprocess => None,
        Role::ModuleName | Role::Language | Role::ModuleFile | Role::PrebuiltModulePath => Some(odds::UNLIKELY),
        Role::Standard
        | Role::QuoteDir
        | Role::IncludeDir
        | Role::SystemDir
        | Role::NoStandardIncludes
        | Role::ModuleOption => Some(odds::LESS_LIKELY),
        _ => Some(odds::USUAL),
    }
}

pub fn everywhere(bundle: &Bundle, hints: &mut Hints) {
    let steps = &bundle.build().steps;
    let mut places = std::collections::BTreeMap::new();
    for (index, step) in steps.iter().enumerate() {
        for (place, arg, odds) in
            step.line().args.iter().enumerate().filter_map(|(place, arg)| Some((place, arg, odds_for(arg)?)))
        {
            // Explicit module files load their maps themselves, so all of these flags may go at once.
            // GCC's mappers can only go at once, as all commands must agree on where modules are.
            let goes_with_its_kind = arg.role == Role::ModuleMapFile || Mapper::of_flag(&arg.value).is_some();
            let kind = goes_with_its_kind.then(|| vec![BString::default()]);
            for key in kind.into_iter().chain([step.text_of(arg)]) {
                places.entry(key).or_insert((odds, Vec::new())).1.push((index, place));
            }
        }
    }
    let mut flags: Vec<_> =
        places.into_iter().filter(|(_, (_, places))| places.len() > 1 || steps.len() == 1).collect();
    flags.sort_by_key(|(_, (odds, _))| std::cmp::Reverse(odds.to_bits()));
    for (flag, (odds, places)) in flags {
        let mut makefile_edit = MakefileEdit::new(bundle);
        for (step, place) in places.iter() {
            makefile_edit.drop_arg(*step, *place);
        }
        if let Some(edit) =
            if steps.len() <= super::FEW_STEPS { makefile_edit.finish() } else { makefile_edit.spliced() }
        {
            hints
                .push(edit)
                .odds(odds)
                .known_as(flag)
                .cost(places.iter().map(|(step, _)| bundle.costs().steps[*step]).max().unwrap_or(0));
        }
    }
}

pub fn from_one(bundle: &Bundle, hints: &mut Hints) {
    let steps = &bundle.build().steps;
    // With one step, `everywhere` has tried the same.
    if steps.len() < 2 || !super::may_try_each_step(bundle, 2 * super::FEW_STEPS) {
        return;
    }
    for (index, step) in steps.iter().enumerate().rev() {
        for (place, arg, odds) in
            step.line().args.iter().enumerate().filter_map(|(place, arg)| Some((place, arg, odds_for(arg)?)))
        {
            if arg.role == Role::ModuleName && step.makes_module {
                continue;
            }
            let mut makefile_edit = MakefileEdit::new(bundle);
            makefile_edit.drop_arg(index, place);
            let on_all = steps.iter().all(|other| other.line().args.iter().any(|same| same.value == arg.value));
            if let Some(edit) = makefile_edit.finish() {
                hints
                    .push(edit)
                    .odds(if on_all { odds * odds::VERY_UNLIKELY } else { odds })
                    .cost(bundle.costs().steps[index])
                    .known_as((&step.outputs, &arg.value));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::everywhere;
    use crate::passes::check::check;

    #[test]
    fn a_flag_goes_with_its_operand() {
        check(
            everywhere,
            "//--- Makefile\na.o:\n\tg++ -I inc -c a.cc -o a.o\n//--- a.cc\n",
            "//--- Makefile\na.o:\n\tg++ -c a.cc -o a.o\n//--- a.cc\n",
        );
    }
}
