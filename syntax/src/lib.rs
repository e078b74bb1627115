//! Three views of a C++ file, none of which ever fails: tokens with paired brackets, an outline of
//! its declarations, and a syntax tree.

mod conditionals;
mod outline;
mod source;
mod statements;
mod tree;
pub mod words;

pub use conditionals::{conditionals, include_guard};
pub use outline::{Decl, DeclKind};
pub use source::{Source, Span};
pub use tree::{Node, Tree};
pub use words::{Name, name_of};
