//! Edits for a program that a compiler has built wrongly. They take away what leads to the wrong code.

pub mod early_exit;
pub mod plain_run;
pub mod range_loops;
pub mod shorten_run;
pub mod unused_objects;
