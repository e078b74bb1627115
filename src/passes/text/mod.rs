//! Passes over text and preprocessor directives. The last three suit any language.

pub mod blank_space;
pub mod brackets;
pub mod branches;
pub mod comments;
pub mod expand_macro;
pub mod line_markers;
pub mod lines;
pub mod macros;
pub mod preprocess;
pub mod tokens;
