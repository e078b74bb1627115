//! A second build of the same code that must succeed: with another compiler, with other flags, or without modules.

use anyhow::{Context, Result, ensure};
use bstr::BString;
use serde::{Deserialize, Serialize};
use toolchain::stages::Work;

use super::replace_compiler::{with_compiler, with_last_flags, with_own_standard, without_tools};
use crate::analysis::Bundle;
use crate::rewrite::{MakefileEdit, as_text, front_end_only, without_work};
use crate::workspace::Snapshot;

/// Saved runs hold the index of a variant, so new ones go at the end.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Control {
    Compiler(BString),
    WithoutModules,
    CompilerWithoutModules(BString),
    /// The build as it is, for a bug that does not make it fail.
    Unchanged,
    /// A compiler, and flags that overrule the Makefile's.
    CompilerWithFlags(BString, Vec<BString>),
    Unoptimised,
    WithoutLto,
    /// Nothing is linked, and the commands that make no module stop after the front end.
    FrontEnd,
}

impl Control {
    /// The tree that the control builds.
    pub fn tree(&self, bundle: &Bundle) -> Result<Snapshot> {
        let without_modules = || {
            as_text(bundle).and_then(|edit| edit.apply(&bundle.snapshot)).context("it cannot be built without modules")
        };
        match self {
            Control::Compiler(compiler) => {
                let plain = without_tools(bundle, compiler)?;
                with_compiler(&with_own_standard(&plain, compiler)?.unwrap_or(plain), compiler)
            }
            Control::WithoutModules => without_modules(),
            Control::CompilerWithoutModules(compiler) => {
                // A reduction may have taken the last module away.
                let plain = without_modules().or_else(|error| {
                    if bundle.module_count() == 0 { Ok(bundle.snapshot.clone()) } else { Err(error) }
                })?;
                Control::Compiler(compiler.clone()).tree(&Bundle::new(plain, Default::default()))
            }
            Control::Unchanged => Ok(bundle.snapshot.clone()),
            Control::CompilerWithFlags(compiler, flags) => {
                let replaced = Bundle::new(Control::Compiler(compiler.clone()).tree(bundle)?, Default::default());
                Ok(with_last_flags(&replaced, flags)?.snapshot)
            }
            Control::Unoptimised => applied(without_work(bundle, &[Work::Optimisation]), bundle),
            Control::WithoutLto => applied(without_work(bundle, &[Work::LinkTimeOptimisation]), bundle),
            Control::FrontEnd => applied(front_end_only(bundle), bundle),
        }
    }

    /// The compiler that takes the place of the build's own, with no other change.
    pub fn compiler(&self) -> Option<&BString> {
        if let Control::Compiler(compiler) = self { Some(compiler) } else { None }
    }

    /// Its name without the folder of its compiler, which may be private.
    pub fn public_name(&self) -> String {
        let name = |compiler: &BString| BString::from(base::path::file_name(compiler));
        match self {
            Control::Compiler(compiler) => name(compiler).to_string(),
            Control::CompilerWithFlags(compiler, _) => format!("{} with other flags", name(compiler)),
            other => other.to_string(),
        }
    }

    pub fn drops_modules(&self) -> bool {
        matches!(self, Control::WithoutModules | Control::CompilerWithoutModules(_))
    }
}

fn applied(edit: MakefileEdit, bundle: &Bundle) -> Result<Snapshot> {
    ensure!(!edit.is_empty(), "that is the same build");
    edit.finish().and_then(|edit| edit.apply(&bundle.snapshot)).context("the Makefile cannot be edited")
}

impl std::fmt::Display for Control {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Control::Compiler(compiler) => write!(out, "{compiler}"),
            Control::WithoutModules => write!(out, "the same code built without modules"),
            Control::CompilerWithoutModules(compiler) => write!(out, "{compiler} without modules"),
            Control::Unchanged => write!(out, "the build's own compiler"),
            Control::CompilerWithFlags(compiler, flags) => {
                write!(out, "{compiler} {}", BString::from(bstr::join(" ", flags)))
            }
            Control::Unoptimised => write!(out, "the same build at -O0"),
            Control::WithoutLto => write!(out, "the same build without LTO"),
            Control::FrontEnd => write!(out, "the same compiler with -fsyntax-only"),
        }
    }
}
