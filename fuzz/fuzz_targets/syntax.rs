//! Any bytes give tokens, an outline and a tree whose parts lie within one another.
#![no_main]

#[path = "../../syntax/tests/syntax/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &[u8]| invariants::check(text));
