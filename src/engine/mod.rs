//! One reduction from start to end.
//!
//! `start` loads the input and runs the first tests. Then the `coordinator` takes candidates from the `searcher`, has
//! the `tester` run them, lets `confirm` test the best one cold, and hands it to `saving`.

mod background;
mod checkpoint;
mod config;
mod confirm;
mod control_choice;
mod coordinator;
mod farm_check;
mod findings;
mod first_test;
mod input;
mod learn;
mod news;
mod not_interesting;
mod outcome;
mod own_headers;
mod problem;
mod publisher;
mod saved_run;
mod saving;
mod screen;
mod searcher;
mod start;
mod takeover;
mod tester;
mod totals;
mod trace;

pub use config::{Config, Criterion};
pub use findings::SavedReduction;
pub use outcome::{Ending, Outcome};
pub use start::reduce;
