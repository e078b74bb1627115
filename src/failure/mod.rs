//! How a build fails, and the built-in test that holds on to that.
