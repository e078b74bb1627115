//! Passes over files, modules, maps and the Makefile.

pub mod drop_modules;
pub mod flags;
pub mod hollow_files;
pub mod includes;
pub mod inline_header;
pub mod inline_module;
pub mod make_clutter;
pub mod merge_modules;
pub mod prebuilt_path;
pub mod precompile;
pub mod prune_maps;
pub mod remove_file;
pub mod remove_module;
pub mod remove_target;
pub mod textual_header;
pub mod unimported_headers;
pub mod unused_files;

/// Passes that try pairs of modules, or rewrite the Makefile for each hint, wait until the build
/// has no more steps than this.
const FEW_STEPS: usize = 12;
