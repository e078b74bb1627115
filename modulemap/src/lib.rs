//! A lossless parser for Clang's module map language.
//!
//! [`parse`] takes any bytes and never fails. Each thing that it returns carries its byte range, so a caller edits a
//! map by splicing the text, and all else stays as it was written.
//!
//! ```
//! let text = br#"module net { header "socket.h" export * }"#;
//! let map = modulemap::parse(text);
//! let net = &map.modules[0];
//! assert_eq!(net.id[0].value, b"net");
//! assert_eq!(&text[net.members[1].range.clone()], b"export *");
//! ```

mod cursor;
mod grammar;
mod lexer;
mod parser;
mod spelling;
mod syntax;

pub use lexer::{Token, TokenKind, tokens};
pub use parser::parse;
pub use spelling::{is_keyword, quote, spell_module_name};
pub use syntax::{Header, HeaderRole, Member, MemberKind, Module, ModuleMap, Text};
