//! The evidence on a link that fails, as it would if the code lacked a definition or had two.

use anyhow::Result;
use toolchain::{Role, flags};

use super::modules::{Explanation, first_declaration};
use super::{Finding, Trials, readings};
use crate::analysis::{Bundle, modules_declaring};
use crate::failure::builtin::symbol_has_a_body;
use crate::failure::compilers::mixes_releases;
use crate::failure::guards::unlinked_units;
use crate::failure::{Across, Blame, Control, Kind, Signature};
use crate::process::Exit;
use crate::workspace::Step;

pub(super) fn examine(trials: &mut Trials) -> Result<Finding> {
    let bundle = trials.bundle;
    let error = Signature::of(&trials.question.output).unwrap_or(Signature::new(Kind::Link, ""));
    if let Some(later) = trials.first_accepting(trials.later_releases())? {
        let name = later.public_name();
        let blame = if mixes_releases(bundle) {
            Blame::undecided(format!("it links if {name} compiles everything, but the build mixes compilers"))
        } else if links_only_if_optimised(trials, &later)? {
            Blame::undecided(format!("the later {name} links it, but only as it optimises a use of the symbol away"))
        } else {
            Blame::compiler(format!("the later {name} links the same code"))
        };
        return Ok(blame.with(later));
    }
    let links_as_text = trials.accepts(&Control::WithoutModules)?;
    let explanation = if links_as_text { explain(trials, &error)? } else { None };
    if links_as_text && explanation.is_none() {
        let evidence =
            "the same code links without modules, and no missing object or misplaced definition explains that";
        return Ok(Blame::compiler(evidence).with(Control::WithoutModules));
    }
    if let Some(Explanation::Certain(cause)) = explanation {
        return Ok(Blame::code(format!("it links without modules, but {cause}")).with(Control::WithoutModules));
    }
    // Without optimisation, a template that one source instantiates by chance serves the others too.
    if let Some(other) = trials.first_accepting([trials.less_optimised(), trials.other_compilers()].concat())? {
        let evidence = format!("{} links it, which may be luck, so the toolchain may be right", other.public_name());
        return Ok(Blame::undecided(evidence).with(other));
    }
    if let Some(Explanation::Possible(cause)) = explanation {
        let evidence = format!("it links without modules, but {cause}, so the toolchain may be right");
        return Ok(Blame::undecided(evidence).with(Control::WithoutModules));
    }
    let agrees = |printed: &[u8]| Signature::of(printed).is_some_and(|found| error.is_same(&found, Across::Machines));
    let witness = trials.rejections().find(|(control, printed)| control.compiler().is_some() && agrees(printed));
    Ok(match witness {
        Some((witness, _)) => {
            Blame::code(format!("the link fails with {} too, and no other build passes it", witness.public_name()))
        }
        None => Blame::undecided("no other installed compiler gets as far as this link"),
    }
    .with(None))
}

fn links_only_if_optimised(trials: &mut Trials, later: &Control) -> Result<bool> {
    let Ok(tree) = Control::Unoptimised.tree(trials.bundle) else { return Ok(false) };
    Ok(trials.build_plainly(later, &Bundle::new(tree, Default::default()))?.exit != Exit::SUCCESS)
}

/// What in the use of modules makes the error deserved, for code that links as text.
fn explain(trials: &mut Trials, error: &Signature) -> Result<Option<Explanation>> {
    let bundle = trials.bundle;
    let leaves_code_to_a_module =
        |step: &Step| step.line().values(Role::ModuleOption).any(|flag| flags::keeps_code_in_a_module(flag));
    let path = error.subjects.first().map_or(&[][..], |symbol| &symbol.path);
    if unlinked_units(bundle) > 0 {
        return Ok(Some(Explanation::Certain("the object of a module is left out of the link")));
    } else if path.iter().any(|name| modules_declaring(bundle, name) > 1) {
        return Ok(Some(Explanation::Certain("the symbol is declared in a named module and also outside it")));
    } else if bundle.build().steps.iter().any(leaves_code_to_a_module) {
        return Ok(Some(Explanation::Possible("a flag leaves code to the object of a header module")));
    } else if error.is_duplicate_symbol() || !symbol_has_a_body(error, bundle, None) {
        return Ok(Some(Explanation::Possible("it is not clear which unit should define the symbol")));
    }
    if let Some((file, decl)) = path.last().and_then(|name| first_declaration(bundle, name))
        && readings::differ(&readings::of_declaration(trials, file, decl, None)?)
    {
        return Ok(Some(Explanation::Possible("the definition depends on macros that not all modules have")));
    }
    Ok(None)
}
