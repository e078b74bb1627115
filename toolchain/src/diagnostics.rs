//! Reads the errors, notes and instantiation stacks that a compiler prints.
