//! What is known about Clang and GCC: how to tell them apart, what their commands read and write, and how they word
//! their messages.

pub mod ast_dump;
pub mod diagnostics;
