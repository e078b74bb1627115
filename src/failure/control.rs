//! A second build of the same code that must succeed: with another compiler, or without modules.

use anyhow::{Context, Result};
use bstr::BString;
use serde::{Deserialize, Serialize};

use super::replace_compiler::{with_compiler, without_tools};
use crate::analysis::Bundle;
use crate::rewrite::as_text;
use crate::workspace::Snapshot;

/// Saved runs hold the index of a variant, so new ones go at the end.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub enum Control {
    Compiler(BString),
    WithoutModules,
    CompilerWithoutModules(BString),
    /// The build as it is, for a bug that does not make it fail.
    Unchanged,
}

impl Control {
    /// The tree that the control builds.
    pub fn tree(&self, bundle: &Bundle) -> Result<Snapshot> {
        let without_modules = || {
            as_text(bundle).and_then(|edit| edit.apply(&bundle.snapshot)).context("it cannot be built without modules")
        };
        match self {
            Control::Compiler(compiler) => with_compiler(&without_tools(bundle, compiler)?, compiler),
            Control::WithoutModules => without_modules(),
            Control::CompilerWithoutModules(compiler) => {
                Control::Compiler(compiler.clone()).tree(&Bundle::new(without_modules()?, Default::default()))
            }
            Control::Unchanged => Ok(bundle.snapshot.clone()),
        }
    }

    pub fn drops_modules(&self) -> bool {
        matches!(self, Control::WithoutModules | Control::CompilerWithoutModules(_))
    }
}

impl std::fmt::Display for Control {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Control::Compiler(compiler) => write!(out, "{compiler}"),
            Control::WithoutModules => write!(out, "the same code built without modules"),
            Control::CompilerWithoutModules(compiler) => write!(out, "{compiler} without modules"),
            Control::Unchanged => write!(out, "the build's own compiler"),
        }
    }
}
