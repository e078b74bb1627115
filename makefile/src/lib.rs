//! The rules and compiler commands of a GNU Makefile, with the byte ranges that they come from.
//!
//! Nothing here does I/O or fails: each function returns what it understood. [`evaluate`] works in stages:
//! `syntax` lists a file's statements, `read` runs them, `plan` orders the targets and expands their recipes,
//! `recipe` splits those into commands, and `usage` decides what is safe to edit.

mod assign;
mod define_rules;
mod evaluate;
mod expand;
mod functions;
mod invocation;
mod make;
mod model;
mod path;
mod pattern;
mod plan;
mod quoting;
mod read;
mod recipe;
mod rules;
mod session;
mod syntax;
mod text;
mod usage;
mod variables;

pub use evaluate::{evaluate, evaluate_with};
pub use invocation::is_make;
pub use model::{Command, Files, Job, Makefile, Program, Rule, Span, Variable, Word};
pub use quoting::{quote_in_recipe, quote_target};
