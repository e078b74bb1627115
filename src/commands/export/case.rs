//! What all formats need to know: the files, the commands, and how they fail.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};

use super::privacy::Secrets;
use crate::analysis::Bundle;
use crate::failure::{self, Control, Signature, failed_target, newer_compilers};
use crate::human::{last_lines, note};
use crate::platform;
use crate::process::{CommandRunner, Exit, Invocation};
use crate::workspace::{Entry, Snapshot, TreePath};

/// How often a build is repeated in case the bug is flaky.
pub const MAX_TRIES: u32 = 50;

pub struct Case<'a> {
    /// Without anything private.
    pub bundle: Bundle,
    pub signature: Signature,
    /// As it runs on this machine, and by its name alone.
    pub compiler: BString,
    pub compiler_name: BString,
    pub good_compiler: Option<BString>,
    pub is_flaky: bool,
    pub hang: Option<Duration>,
    pub runner: &'a CommandRunner,
    pub(super) secrets: Secrets,
    failing_target: Option<String>,
    /// By compiler.
    own_headers: RefCell<BTreeMap<BString, Vec<u8>>>,
}

/// One command of a build that can be told without make.
pub struct Line {
    pub words: Vec<BString>,
    pub is_compiler: bool,
}

impl<'a> Case<'a> {
    pub fn study(
        original: &Bundle,
        place: &Path,
        good: Option<BString>,
        hang: Option<Duration>,
        runner: &'a CommandRunner,
    ) -> Result<Case<'a>> {
        let (make, started, mut runs) = (failure::make(original)?, std::time::Instant::now(), Vec::new());
        let failures = |runs: &[(Exit, Vec<u8>)]| runs.iter().filter(|run| run.0 != Exit::SUCCESS).count();
        while runs.is_empty()
            || (started.elapsed().as_secs() < if failures(&runs) == 0 { 10 } else { 1 }
                && failures(&runs) < 4
                && runs.len() < MAX_TRIES as usize)
        {
            runs.push(runner.run_on(&original.snapshot, &make)?);
        }
        let (signature, output) = runs.iter().find_map(|run| Some((Signature::of_run(run)?, &run.1))).context(
            "the build succeeds, so there is no bug to export. Is the right compiler in the Makefile? If the bug is a slow command, pass --hang SECONDS",
        )?;
        let last = original.build().steps.iter().rfind(|step| step.needed);
        let compiler = last
            .map(|step| step.words[step.line.program].text.clone())
            .with_context(|| format!("the Makefile runs no compiler; mend it. It printed:{}", last_lines(output)))?;
        let (compiler_name, secrets) = (BString::from(path::file_name(&compiler)), Secrets::new(place));
        let public = |(name, entry): (&TreePath, &Entry)| {
            let is_makefile = original.build().is_make_source(name) && compiler.starts_with(b"/");
            let text = if is_makefile {
                entry.blob.bytes.replace(&compiler, &compiler_name)
            } else {
                entry.blob.bytes.to_vec()
            };
            (
                secrets.hide(name).into(),
                if entry.blob.is_binary() { entry.clone() } else { entry.with_text(secrets.hide(&text)) },
            )
        };
        let bundle = Bundle::new(
            Snapshot::new(original.snapshot.roots().to_vec(), original.snapshot.entries().map(public)),
            Default::default(),
        );
        let good_compiler = good_compiler(original, good, &signature, runner)?;
        let (is_flaky, failing_target) =
            (failures(&runs) < runs.len(), failed_target(output).map(|(target, _)| target));
        Ok(Case {
            bundle,
            signature,
            compiler,
            compiler_name,
            good_compiler,
            is_flaky,
            hang,
            runner,
            secrets,
            failing_target,
            own_headers: RefCell::default(),
        })
    }

    /// The commands up to the one that fails. `None` if it takes make to run them.
    pub fn lines(&self) -> Option<Vec<Line>> {
        let build = self.bundle.build();
        let mut lines = Vec::new();
        for job in build.makefile.jobs.iter().filter(|job| job.needed) {
            for command in &job.commands {
                (build.makefile.exact && command.alone && command.dir.is_empty()).then_some(())?;
                let start = command.compiler.as_ref().map_or(0, |line| line.program);
                let words = command.words[start..].iter().map(|word| word.text.clone()).collect();
                lines.push(Line { words, is_compiler: command.compiler.is_some() });
            }
            if self.failing_target.as_ref().is_some_and(|target| job.target == *target) {
                break;
            }
        }
        Some(lines)
    }

    /// The folder of the Makefile.
    pub fn home(&self) -> &[u8] {
        self.bundle.build().makefile_path.as_ref().map_or(&[], |makefile| path::parent(makefile))
    }

    /// The folder of the headers that come with a Clang. Empty for any other compiler.
    pub fn own_headers(&self, compiler: &[u8]) -> Vec<u8> {
        let ask = || {
            let folder = self.runner.output(&[platform::os(compiler), "-print-resource-dir".as_ref()], Path::new("."));
            folder.map_or(Vec::new(), |folder| [folder.trim(), b"/include"].concat())
        };
        self.own_headers.borrow_mut().entry(compiler.into()).or_insert_with(ask).clone()
    }

    /// Runs a shell script on a tree, where the compiler's name finds the compiler.
    pub fn run_script(
        &self,
        tree: &Snapshot,
        script: &[u8],
        env: Vec<(std::ffi::OsString, std::ffi::OsString)>,
    ) -> Result<(Exit, Vec<u8>)> {
        let file = self.runner.new_folder()?.join("replay.sh");
        std::fs::write(&file, script)?;
        let folder =
            Some(platform::path(path::parent(&self.compiler)).to_owned()).filter(|folder| folder.is_absolute());
        let search = std::env::join_paths(
            folder.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())),
        )?;
        let env = env.into_iter().chain([("PATH".into(), search)]).collect();
        self.runner.run_on(tree, &Invocation { words: vec!["sh".into(), file.into()], env, ..Invocation::default() })
    }

    /// What the script prints in the last of the runs that it gets, and whether that shows the bug.
    pub fn try_script(&self, tree: &Snapshot, script: &[u8]) -> Result<(Vec<u8>, bool)> {
        for tries_left in (0..if self.is_flaky { MAX_TRIES } else { 1 }).rev() {
            let run = self.run_script(tree, script, failure::cheap_crashes())?;
            if run.0 != Exit::SUCCESS || tries_left == 0 {
                let shown = self.signature.is_shown_by(&run);
                return Ok((run.1, shown));
            }
        }
        Ok((Vec::new(), false))
    }

    pub fn replay(&self, tree: &Snapshot, script: &[u8]) -> Result<()> {
        match self.try_script(tree, script)? {
            (_, true) => Ok(()),
            (output, false) => bail!(
                "the export does not show `{}` in a new folder, so it was not written. Does the bug depend on a path of this \
                 machine, or on the environment? It printed:{}",
                self.signature,
                last_lines(&output)
            ),
        }
    }
}

fn good_compiler(
    bundle: &Bundle,
    named: Option<BString>,
    signature: &Signature,
    runner: &CommandRunner,
) -> Result<Option<BString>> {
    let is_named = named.is_some();
    let Some(compiler) = named.or_else(|| newer_compilers(bundle).into_iter().next()) else { return Ok(None) };
    let Ok(tree) = Control::Compiler(compiler.clone()).tree(bundle) else { return Ok(None) };
    let (exit, output) = runner.run_on(&tree, &failure::make(bundle)?)?;
    if exit == Exit::SUCCESS {
        return Ok(Some(compiler));
    } else if is_named {
        bail!(
            "the build fails with {compiler} too; reduce the original again with --good-compiler. It printed:{}",
            last_lines(&output)
        );
    } else if !signature.crashes_on_invalid_code() {
        note(format!(
            "{compiler} fails on this too. Either it has the bug, or the code is invalid; reducing with --good-compiler keeps it valid"
        ));
    }
    Ok(None)
}
