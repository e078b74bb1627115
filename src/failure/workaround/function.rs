//! The workaround that leaves one of the user's functions unoptimised.

use std::collections::BTreeSet;

use anyhow::Result;
use toolchain::Toolchain;
use toolchain::optimiser::unoptimised_attribute;

use super::flags::one_that_mends;
use super::{Remedy, Search, Trial, Workaround};
use crate::analysis::Class;
use crate::edit::Edit;
use crate::failure::wrong_code::Function;
use crate::workspace::Snapshot;

/// A function of the bundle that is searched, and that function in the original.
type Pair<'a> = (Function<'a>, Function<'a>);

fn with_unoptimised(tree: &Snapshot, functions: &[Function], toolchain: Toolchain) -> Option<Snapshot> {
    let mut edit = Edit::default();
    for function in functions {
        function.leave_unoptimised(toolchain, &mut edit);
    }
    edit.apply(tree)
}

impl<'a> Search<'a> {
    /// The result can be searched only if the origins of its functions are known.
    fn users_functions(&self) -> (&Trial<'a>, Vec<Pair<'a>>) {
        let is_the_users = self.is_the_users();
        let Some(origins) = &self.origins else {
            let files = self.original.bundle.files_of(Class::Cpp).filter(|file| is_the_users(file));
            return (&self.original, files.flat_map(Function::all_in).map(|function| (function, function)).collect());
        };
        let is_defined = |it: &Function| Function::all_in(it.file).any(|other| std::ptr::eq(other.decl, it.decl));
        let mut pairs = Vec::from_iter(origins.iter().map(|origin| (origin.kept, origin.original)));
        pairs.retain(|(kept, original)| is_the_users(original.file) && is_defined(kept) && is_defined(original));
        (self.probe(), pairs)
    }

    /// The linker takes any one copy of such a function, so a flag on one command would hold only by the order of the
    /// objects.
    pub(super) fn with_a_shared_function_unoptimised(&self, toolchain: Toolchain) -> Result<Option<Workaround>> {
        let (reach, mut seen, mut shared) = (self.original.bundle.reach(), BTreeSet::new(), BTreeSet::new());
        for roots in &reach.roots {
            shared.extend(reach.closure(roots.clone(), |_| true).into_iter().filter(|file| !seen.insert(*file)));
        }
        let (trial, mut pairs) = self.users_functions();
        pairs.retain(|(_, function)| shared.contains(&function.file.id));
        self.with_one_unoptimised(trial, &pairs, toolchain)
    }

    pub(super) fn with_a_function_unoptimised(&self, toolchain: Toolchain) -> Result<Option<Workaround>> {
        let (trial, pairs) = self.users_functions();
        self.with_one_unoptimised(trial, &pairs, toolchain)
    }

    fn with_one_unoptimised(&self, trial: &Trial, pairs: &[Pair], toolchain: Toolchain) -> Result<Option<Workaround>> {
        let mends = |some: &[Pair]| {
            let functions = Vec::from_iter(some.iter().map(|(searched, _)| *searched));
            with_unoptimised(&trial.bundle.snapshot, &functions, toolchain)
                .map_or(Ok(false), |it| trial.is_mended_in(&it))
        };
        let Some((_, function)) = one_that_mends(pairs, mends)? else { return Ok(None) };
        let Some(tree) = with_unoptimised(&self.original.bundle.snapshot, &[*function], toolchain) else {
            return Ok(None);
        };
        let (name, file, attribute) = (function.name(), self.name_of(function.file), unoptimised_attribute(toolchain));
        let advice = format!("leave the function `{name}` unoptimised with {attribute}, at {file}:{}", function.line());
        let remedy = Remedy::UnoptimisedFunction;
        Ok(self.original.is_proved_in(&tree)?.then_some(Workaround { remedy, advice, tree }))
    }
}
