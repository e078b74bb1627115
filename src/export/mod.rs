//! A bundle in the forms in which it is reported.
