//! Three views of a C++ file, none of which ever fails: tokens with paired brackets, an outline of
//! its declarations, and a syntax tree.

mod conditionals;
mod constant;
mod decl;
mod declarators;
mod expressions;
mod outline;
mod source;
mod statements;
mod tree;
mod variables;
pub mod words;

pub use conditionals::{code_guard, conditionals, include_guard};
pub use constant::{evaluate, integer};
pub use decl::{Decl, DeclKind};
pub use source::{Source, Span};
pub use tree::{Node, Tree};
pub use variables::{Storage, Variable, variables};
pub use words::{Name, name_of};
