//! A run destroys nothing, loses nothing, and claims no false result.

mod confinement;
mod endings;
mod farm;
mod privacy;
mod recipes;
mod saved_text;
mod storage;
