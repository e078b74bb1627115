//! Finding the culprits in a list.
