//! The real binary, with the real Clang and make.

mod advice;
mod bisect;
mod built_in;
mod cache;
mod cvise;
mod deep;
mod determinism;
mod export;
mod faults;
mod gcc;
mod harm;
mod import;
mod listings;
mod makefiles;
mod one_compiler;
mod passes;
mod reduce;
mod remote;
mod resume;
mod same_bug;
mod support;
mod truth;
mod untidy;
mod upstream;
mod views;
mod watch;
