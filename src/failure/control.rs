//! A second build that must succeed, so that the code stays valid while a compiler rejects it.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base::path;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use toolchain::compiler::family;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::platform;
use crate::process::{Cancel, Invocation, Limits, run_process};
use crate::workspace::Snapshot;

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Control {
    Compiler(BString),
    WithoutModules,
}

impl Control {
    /// The tree that the control builds.
    pub fn tree(&self, bundle: &Bundle) -> Result<Snapshot> {
        match self {
            Control::Compiler(compiler) => with_compiler(bundle, compiler),
            Control::WithoutModules => crate::rewrite::without_modules(bundle)
                .and_then(|edit| edit.apply(&bundle.snapshot))
                .context("it cannot be built without modules"),
        }
    }
}

fn compilers(bundle: &Bundle) -> BTreeSet<&BString> {
    bundle.build().steps.iter().map(|step| &step.words[step.line.program].text).collect()
}

/// The C driver that comes with a C++ one.
fn c_driver(compiler: &[u8]) -> Vec<u8> {
    let name = path::file_name(compiler);
    let driver =
        [&compiler[..compiler.len() - name.len()], &name.replace("clang++", "clang").replace("g++", "gcc")].concat();
    if which::which(platform::os(&driver)).is_ok() { driver } else { compiler.to_vec() }
}

/// The same bundle, with another compiler in all its commands.
pub fn with_compiler(bundle: &Bundle, compiler: impl AsRef<[u8]>) -> Result<Snapshot> {
    let (build, compiler, mut edit) = (bundle.build(), compiler.as_ref(), Edit::default());
    let makefile = build.makefile_path.as_ref().context("the bundle has no Makefile")?;
    let is_c = |old: &[u8]| family(old).is_some() && !path::file_name(old).contains_str("++");
    let successor = |old: &[u8]| if is_c(old) { c_driver(compiler) } else { compiler.to_vec() };
    let spelled = |word: &[u8]| makefile::quote_in_recipe(word).replace("#", "\\#");
    let ends_a_word =
        |byte: Option<&u8>| byte.is_none_or(|byte| byte.is_ascii_whitespace() || b"=@;(&|\"',)".contains(byte));
    for source in
        build.makefile.sources.iter().filter_map(|source| bundle.snapshot.follow(source)).collect::<BTreeSet<_>>()
    {
        let Some(text) = bundle.snapshot.get(source).and_then(|entry| entry.text()) else { continue };
        for old in compilers(bundle) {
            let written = Some(spelled(old)).filter(|quoted| text.contains_str(quoted)).unwrap_or(old.to_vec());
            let places = text.find_iter(&written).map(|start| start..start + written.len());
            // `-x c++` names a language.
            let whole = places.filter(|place| {
                ends_a_word(text[..place.start].last())
                    && ends_a_word(text.get(place.end))
                    && !text[..place.start].ends_with(b"-x ")
            });
            for place in whole {
                edit.replace(source, place, spelled(&successor(old)));
            }
        }
        // Unless the Makefile sets them, these come from the environment or from make itself.
        let unset = |name: &str| {
            std::env::var_os(name).is_some() || build.makefile.variables.iter().all(|set| set.name != name)
        };
        let defaults = [("CXX", compiler.to_vec()), ("CC", c_driver(compiler))];
        let used = |name: &str| {
            text.contains_str(format!("({name})")) || text.contains_str(format!("{{{name}}}")) || !text.contains(&b'\t')
        };
        let lines = defaults.iter().filter(|(name, _)| source == makefile && unset(name) && used(name));
        let start = base::bom_length(text);
        edit.replace(
            source,
            start..start,
            bstr::concat(lines.map(|(name, value)| [name.as_bytes(), b" = ", &spelled(value), b"\n"].concat())),
        );
    }
    let changed =
        Bundle::new(edit.apply(&bundle.snapshot).context("the Makefile cannot be edited")?, Default::default());
    if let Some(stayed) =
        compilers(&changed).into_iter().find(|word| **word != compiler && **word != c_driver(compiler))
    {
        bail!(
            "cannot put another compiler in the place of {stayed}; name it in one variable of the Makefile, CXX = ..."
        );
    }
    Ok(changed.snapshot)
}

fn version(compiler: &[u8]) -> Option<Vec<u32>> {
    const MAX_ANSWER_BYTES: Duration = Duration::from_secs(10);
    let words = vec![platform::os(compiler).into(), "-dumpversion".into()];
    let question = Invocation { words, ..Invocation::default() };
    let here = std::env::current_dir().ok()?;
    let (_, output) = run_process(&question, &here, Limits::time(MAX_ANSWER_BYTES), &Cancel::default()).ok()?;
    // A wrapper's warnings come first.
    let answer = output.lines().next_back()?;
    answer
        .to_str()
        .ok()?
        .trim()
        .split('.')
        .map(|part| part.trim_end_matches(char::is_alphabetic).parse().ok())
        .collect()
}

/// The C++ compilers on PATH that are later releases of the bundle's own, the newest first.
pub fn newer_compilers(bundle: &Bundle) -> Vec<BString> {
    let recorded = bundle.context.recorded.last().and_then(|command| command.words.first());
    let Some(own) = recorded.or(compilers(bundle).last().copied()).filter(|own| family(own).is_some()) else {
        return Vec::new();
    };
    let file = which::which(platform::os(own)).map(|found| found.canonicalize().unwrap_or(found)).unwrap_or_default();
    let driver = if path::file_name(platform::bytes(&file)).contains_str("clang") { "clang++" } else { "g++" };
    let search = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&search).filter_map(|dir| std::fs::read_dir(dir).ok()).flatten().flatten();
    let names: BTreeSet<BString> = programs.map(|program| platform::bytes(&program.file_name()).into()).collect();
    let alike = names.into_iter().filter(|name| name.starts_with(driver.as_bytes()) && family(name).is_some());
    let Some(current) = version(own) else { return Vec::new() };
    let mut newer: Vec<_> =
        alike.filter_map(|name| Some((version(&name).filter(|found| *found > current)?, name))).collect();
    newer.sort_by(|a, b| b.cmp(a));
    newer.dedup_by(|a, b| a.0 == b.0);
    newer.into_iter().map(|(_, name)| name).collect()
}
