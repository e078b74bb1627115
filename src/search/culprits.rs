//! The fewest items of a list with which a test still fails.
