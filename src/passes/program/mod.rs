//! Edits for a program that a compiler has built wrongly. They take away what leads to the wrong code.

mod call_order;
pub mod early_exit;
pub mod plain_run;
pub mod prune;
pub mod range_loops;
pub mod shorten_run;
pub mod unreached_code;
pub mod unused_objects;
