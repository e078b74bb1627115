//! From a failing build to a self-contained bundle.
