//! Passes that make a small result read like a test that a person wrote.

pub mod flatten;
pub mod format;
pub mod last_names;
pub mod mend;
pub mod plain_makefile;
pub mod rename;
pub mod rename_files;
pub mod warnings;
