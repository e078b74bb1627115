//! The rules and compiler commands of a GNU Makefile, with the byte ranges that they come from.
//!
//! Nothing here does I/O or fails: each function returns what it understood. [`evaluate`] works in stages:
//! `syntax` lists a file's statements, `read` runs them, `plan` orders the targets and expands their recipes,
//! `recipe` splits those into commands, and `usage` decides what is safe to edit.

pub mod compiler;
pub mod shell;

mod dependency_file;
mod evaluate;
mod expand;
mod functions;
mod invocation;
mod model;
mod path;
mod pattern;
mod plan;
mod quoting;
mod read;
mod recipe;
mod response_file;
mod rules;
mod script;
mod session;
mod syntax;
mod text;
mod usage;
mod variables;

pub use compiler::{Arg, CommandLine, Family, Role};
pub use dependency_file::dependency_file_inputs;
pub use evaluate::evaluate;
pub use model::{Command, Files, Job, Makefile, Rule, Span, Variable, Word};
pub use quoting::{quote_in_recipe, quote_target};
pub use response_file::response_file_words;
