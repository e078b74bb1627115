//! One folder for each thing that the program does.

pub mod bisect;
pub mod determinism;
pub mod export;
pub mod import;
pub mod reduce;
pub mod versions;
pub mod views;
