//! What is known about Clang and GCC: how to tell them apart, what their commands read and write, and how they word
//! their messages.

/// A regular expression that is compiled when it is first used.
macro_rules! regex {
    ($pattern:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("our own patterns are valid"));
        &*PATTERN
    }};
}

pub mod ast_dump;
pub mod compiler;
pub mod crash;
pub mod diagnostics;
pub mod driver;
pub mod environment;
pub mod flags;
pub mod fork_server;
pub mod gcc_dialect;
pub mod indexer;
pub mod link;
pub mod lit;
pub mod llvm;
pub mod meaning;
pub mod module_kind;
pub mod optimiser;
pub mod overlay;
pub mod stages;
pub mod stand_in;
pub mod symbol;
pub mod syntax_check;
pub mod tools;
pub mod trace;
pub mod validity;

mod action;
mod compiled_module;
mod dependency_file;
mod detect;
mod mapper;
mod own_headers;
mod reads;
mod side_files;

pub use action::{Action, Header, HeaderForm, is_implicit_module_map, is_source};
pub use compiled_module::{CompiledModule, FOLDER_NOTE};
pub use compiler::{Arg, Argument, CommandLine, Family, Role};
pub use dependency_file::dependency_file_inputs;
pub use detect::Toolchain;
pub use mapper::{DEFAULT_MODULE_FOLDER, Mapper, Mapping};
pub use own_headers::{is_clang_resource, is_own_header, own_header_name};
pub use reads::{
    GCC_PROBED_HEADER, ReadListing, header_list_names, listings_of_added_sources, preprocessor_listing,
    until_no_flag_is_refused,
};
pub use side_files::{without_side_files, writes_side_files};
