//! Finding the command whose output differs from build to build.
