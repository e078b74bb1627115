//! The small commands. Reducing, import and export have folders of their own.

pub mod bisect;
pub mod catch;
pub mod determinism;
pub mod triage;
pub mod versions;
pub mod views;
pub mod workaround;
