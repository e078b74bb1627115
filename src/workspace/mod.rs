//! The bundle as an immutable snapshot: its files, and the ordered commands that build it.

mod blob;
mod build;
pub mod disk;
mod gcc_modules;
mod renames;
mod snapshot;

pub use blob::{Blob, Digest, digest, nonblank};
pub use build::{Build, COMPILER_VARIABLES, RecordedCommand, Step};
pub use renames::{FirstNames, Renames};
pub use snapshot::{Entry, Kind, Root, Size, Snapshot, TreePath};

/// The file in which an imported bundle remembers its failure and its compiler. No pass sees it.
pub const RECORD_OF_THE_BUG: &str = "modshrink.json";
