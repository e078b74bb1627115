//! What a parsed map consists of. Ranges are byte offsets into the parsed text.

use std::ops::Range;

/// One module map file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModuleMap {
    /// All modules, submodules too, in source order. A parent comes before its children.
    pub modules: Vec<Module>,
    /// All comments. A line comment ends before its line break.
    pub comments: Vec<Range<usize>>,
    /// Runs of tokens that belong to no declaration, and the source code after `#pragma clang module contents`.
    pub skipped: Vec<Range<usize>>,
}

/// A module, a submodule, an inferred module (`module *`) or an `extern module`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Module {
    /// From the first keyword to the closing brace, or to the map's last token if that brace is missing.
    pub range: Range<usize>,
    /// The module whose braces hold this one, as an index into [`ModuleMap::modules`].
    pub parent: Option<usize>,
    /// Never empty: `a.b` has two parts, and an inferred module has the one part `*`.
    pub id: Vec<Text>,
    /// `explicit`, `framework`, and each `[attribute]` with its brackets.
    pub qualifiers: Vec<Range<usize>>,
    /// What lies between the braces. An `extern module` has none.
    pub body: Option<Range<usize>>,
    /// The map that an `extern module` refers to.
    pub extern_path: Option<Text>,
    /// All declarations in the body but submodules.
    pub members: Vec<Member>,
}

/// An identifier or a string literal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    /// Without quotes, and with escapes resolved.
    pub value: Vec<u8>,
    /// With quotes.
    pub range: Range<usize>,
}

/// A declaration in a module's body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    pub range: Range<usize>,
    pub kind: MemberKind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MemberKind {
    Header(Header),
    /// `umbrella "folder"`
    UmbrellaDirectory(Text),
    /// `use a.b`
    Use(Vec<Text>),
    /// `export a.*`, in which the `*` is a part.
    Export(Vec<Text>),
    /// `export_as a`
    ExportAs(Text),
    /// `requires cplusplus, !objc`
    Requires,
    /// `link "z"` or `link framework "Z"`
    Link,
    /// `conflict a.b, "why"`
    Conflict(Vec<Text>),
    /// `config_macros [exhaustive] NDEBUG, TRACE`
    ConfigMacros,
    /// `exclude A`, which keeps `framework module *` from inferring a module for that framework.
    ExcludeModule(Text),
}

/// A header declaration, such as `private textual header "a.h" { size 12 }`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    pub role: HeaderRole,
    pub private: bool,
    pub path: Text,
    /// The offset of the word `header`, before which `textual` would go.
    pub keyword: usize,
    /// `{ size N mtime N }`, with its braces.
    pub attributes: Option<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum HeaderRole {
    /// `header`
    Modular,
    /// `textual header`
    Textual,
    /// `umbrella header`
    Umbrella,
    /// `exclude header`
    Excluded,
}
