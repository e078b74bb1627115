//! The real binary, with the real Clang and make.

mod bisect;
mod determinism;
mod export;
mod import;
mod remote;
mod support;
mod views;
