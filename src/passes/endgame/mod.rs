//! Passes that each save a few tokens by rewriting code. They pay only once the libraries are gone.

pub mod call_to_variable;
pub mod combine;
pub mod constants;
pub mod copies;
pub mod literals;
pub mod prototypes;
pub mod scalars;
pub mod seams;
mod survey;
pub mod variables;
pub mod void_functions;

use crate::analysis::{Bundle, File, Region};

/// The code to work on. There is none until the whole bundle is in focus, which a stall brings about at any size.
fn regions(bundle: &Bundle) -> Vec<(&File, &Region)> {
    if bundle.focus().complete { bundle.cpp_regions().collect() } else { Vec::new() }
}
