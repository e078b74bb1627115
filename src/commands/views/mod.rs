//! Pictures of a bundle and of a run.

mod drawing;
mod graph;
mod report;
mod summary;

pub use graph::Graph;
pub use report::{Heading, report};
pub use summary::summary;
