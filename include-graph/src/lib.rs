//! Who includes or imports whom in a tree of C++ files.
//!
//! [`scan`] reads a file as it is written. [`Observations`] add what only the
//! preprocessor knows, from the output of `clang -E`. A [`Resolver`] combines both into edges, and a
//! [`Graph`] tells what each node keeps alive. Nothing here does I/O.

mod graph;
mod observe;
mod resolve;
mod scan;

pub use graph::{Graph, Node};
pub use observe::{Observations, Observed, PREPROCESS_FLAGS};
pub use resolve::{Resolver, SearchPath};
pub use scan::{Directive, DirectiveKind, ModuleDeclaration, Reference, Scan, Target, scan};
