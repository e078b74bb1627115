//! Passes that know C++. Each changes all files at once where a name ties them together.

pub mod aliases;
pub mod bases;
pub mod bodies;
pub mod class_to_struct;
pub mod constraints;
pub mod cut_library;
pub mod declarations;
pub mod entity;
pub mod expressions;
pub mod inline_function;
pub mod join_namespaces;
pub mod library_statements;
pub mod namespaces;
pub mod parameters;
mod probe;
pub mod qualifiers;
pub mod statements;
pub mod template_parameters;
pub mod types;
pub mod values;
