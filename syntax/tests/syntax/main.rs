//! The views of a file, against Clang and on random text.

mod against_clang;
mod invariants;
mod properties;
