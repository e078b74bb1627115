//! Bugs that lie deep in a library.
