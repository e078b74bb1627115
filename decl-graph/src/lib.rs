//! The declarations of a program, and which of them a set of others needs in order to compile.
//!
//! A [`Graph`] is made from the outlines of some files, and from the [`Edges`] that a compiler has reported. Where the
//! compiler has said nothing, as for a name that depends on a template's parameter, a name leads to every declaration
//! that it may mean. So a [`Closure`] errs towards keeping too much, and works without any compiler.

mod closure;
mod edges;
mod graph;
mod keys;
mod part;
mod redeclarations;
mod references;
mod removal;

pub use closure::{Calls, Cause, Closure};
pub use edges::{Edges, Place, Sightings};
pub use graph::{DeclId, File, Graph};
pub use keys::{Keys, key_at};
pub use part::{Part, body_tokens, has_body, is_sliced};
pub use removal::{Removal, TRAP};
