//! Pictures of a bundle and of a run.

mod drawing;
mod graph;
mod report;

pub use graph::Graph;
pub use report::report;
