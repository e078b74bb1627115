//! What is done to an input before the search sees it.

use std::sync::Arc;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use globset::GlobSet;

use super::config::Config;
use crate::analysis::scripts::Scripts;
use crate::analysis::{Bundle, Protection};
use crate::failure::{with_compiler, with_known_compilers};
use crate::progress::Progress;
use crate::rewrite::{stale_outputs, without_header_rules};
use crate::workspace::{RECORD_OF_THE_BUG, Snapshot};

pub fn protection(config: &Config, inputs: &Snapshot) -> Result<Protection> {
    let script = config.criterion.file.as_ref().and_then(|file| config.layout.in_tree(file));
    let records = inputs.roots().iter().map(|root| base::path::join(&root.path, RECORD_OF_THE_BUG.as_bytes()).into());
    let kept = script.into_iter().map(Into::into).chain(records).collect();
    let mut protection = Protection::new(inputs, GlobSet::new(&config.keep)?, kept);
    let test = match &config.criterion.file {
        Some(file) => std::fs::read(file).with_context(|| format!("cannot read the test {}", file.display()))?,
        None => config.criterion.command.clone().into(),
    };
    protection.scripts = Scripts::find(inputs, &test);
    Ok(protection)
}

/// The input with the Makefile that its tests are to run, whose compilers a control can replace.
/// An input that stays as it is keeps its evaluated Makefile.
pub fn with_its_makefile(config: &Config, mut input: Bundle) -> Result<Bundle> {
    if let Some(tree) = without_header_rules(&input.snapshot, |path| input.context.protection.keeps(path)) {
        input = Bundle::new(tree, input.context);
    }
    if let Some(built_in) = &config.criterion.built_in
        && input.build().makefile.sources.iter().all(|source| !input.context.protection.keeps(source))
        && let Some(tree) = with_known_compilers(&input, &built_in.options.symptom)?
    {
        input = Bundle::new(tree, input.context);
    }
    let Some(compiler) = &config.criterion.compiler else { return Ok(input) };
    Ok(Bundle::new(with_compiler(&Bundle::new(input.snapshot, Default::default()), compiler)?, input.context))
}

/// A file that a rule makes would pass for up to date, and stand in for the build.
pub fn without_stale_outputs(bundle: Bundle, progress: &mut Progress) -> Arc<Bundle> {
    let (build, mut edit) = (bundle.build(), stale_outputs(&bundle));
    edit.patches.retain(|(path, _)| !bundle.context.protection.keeps(path));
    let loaded = build.steps.iter().filter(|step| step.needed).flat_map(|step| step.paths(toolchain::Role::ModuleFile));
    if let Some(orphan) = loaded.filter(|file| build.makefile.exact && build.producer(file).is_none()).min() {
        progress.note(format!(
            "no rule makes {}, so the code inside it cannot be reduced; add the command that built it",
            orphan.as_bstr()
        ));
    }
    match edit.apply(&bundle.snapshot) {
        Some(fresh) if !edit.is_empty() => {
            progress.note(format!(
                "left out {} old build outputs, such as {}",
                edit.patches.len(),
                edit.patches[0].0.as_bstr()
            ));
            Arc::new(Bundle::new(fresh, bundle.context.clone()))
        }
        _ => Arc::new(bundle),
    }
}
