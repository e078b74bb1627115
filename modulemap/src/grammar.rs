//! The rules for single declarations. None of them nests; the parser pairs the braces of modules.
//!
//! A rule that does not match may leave the cursor anywhere, so callers go through [`Cursor::attempt`]. What Clang
//! rejects only for its place, such as an `explicit` module at the top level, is accepted.

use std::iter;
use std::ops::Range;

use crate::cursor::Cursor;
use crate::syntax::{Header, HeaderRole, Member, MemberKind, Module, Text};

/// A whole `extern module`, or any other module up to its opening brace, with a body that is still empty.
pub(crate) fn module_head(cursor: &mut Cursor) -> Option<Module> {
    let start = cursor.next_start()?;
    let mut qualifiers = Vec::new();
    let (id, body, extern_path) = if cursor.exactly("extern").is_some() {
        cursor.exactly("module")?;
        (module_id(cursor)?, None, Some(cursor.string()?))
    } else {
        qualifiers.extend(cursor.exactly("explicit"));
        qualifiers.extend(cursor.exactly("framework"));
        cursor.exactly("module")?;
        let id = wildcard(cursor).map(|star| vec![star]).or_else(|| module_id(cursor))?;
        qualifiers.extend(iter::from_fn(|| attribute(cursor)));
        let brace = cursor.exactly("{")?;
        (id, Some(brace.end..brace.end), None)
    };
    let range = start..cursor.consumed_end();
    Some(Module { range, parent: None, id, qualifiers, body, extern_path, members: Vec::new() })
}

pub(crate) fn member(cursor: &mut Cursor) -> Option<Member> {
    type Rule = fn(&mut Cursor) -> Option<MemberKind>;
    const AFTER_KEYWORD: [(&str, Rule); 9] = [
        ("use", |cursor| module_id(cursor).map(MemberKind::Use)),
        ("export", export),
        ("export_as", |cursor| cursor.identifier().map(MemberKind::ExportAs)),
        ("umbrella", |cursor| cursor.string().map(MemberKind::UmbrellaDirectory)),
        ("exclude", |cursor| cursor.identifier().map(MemberKind::ExcludeModule)),
        ("requires", requires),
        ("link", link),
        ("conflict", conflict),
        ("config_macros", config_macros),
    ];
    let start = cursor.next_start()?;
    let kind = cursor.attempt(header).map(MemberKind::Header).or_else(|| {
        let (_, rule) = AFTER_KEYWORD.iter().find(|(keyword, _)| cursor.exactly(keyword).is_some())?;
        rule(cursor)
    })?;
    Some(Member { range: start..cursor.consumed_end(), kind })
}

/// The directive that ends a map. The rest of the file is the module's source code.
pub(crate) fn contents_pragma(cursor: &mut Cursor) -> Option<()> {
    for word in ["#", "pragma", "clang", "module", "contents"] {
        cursor.exactly(word)?;
    }
    Some(())
}

fn header(cursor: &mut Cursor) -> Option<Header> {
    let private = cursor.exactly("private").is_some();
    let role = if cursor.exactly("textual").is_some() {
        HeaderRole::Textual
    } else if !private && cursor.exactly("umbrella").is_some() {
        HeaderRole::Umbrella
    } else if !private && cursor.exactly("exclude").is_some() {
        HeaderRole::Excluded
    } else {
        HeaderRole::Modular
    };
    let keyword = cursor.exactly("header")?.start;
    let path = cursor.string()?;
    Some(Header { role, private, path, keyword, attributes: cursor.span(header_attributes) })
}

fn header_attributes(cursor: &mut Cursor) -> Option<Range<usize>> {
    cursor.exactly("{")?;
    while cursor.exactly("size").or_else(|| cursor.exactly("mtime")).is_some() {
        cursor.number()?;
    }
    cursor.exactly("}")
}

fn export(cursor: &mut Cursor) -> Option<MemberKind> {
    separated(cursor, ".", |cursor| wildcard(cursor).or_else(|| module_name(cursor))).map(MemberKind::Export)
}

fn requires(cursor: &mut Cursor) -> Option<MemberKind> {
    let feature = |cursor: &mut Cursor| {
        cursor.exactly("!");
        cursor.identifier()
    };
    separated(cursor, ",", feature).map(|_| MemberKind::Requires)
}

fn link(cursor: &mut Cursor) -> Option<MemberKind> {
    cursor.exactly("framework");
    cursor.string().map(|_| MemberKind::Link)
}

fn conflict(cursor: &mut Cursor) -> Option<MemberKind> {
    let id = module_id(cursor)?;
    cursor.exactly(",")?;
    cursor.string().map(|_| MemberKind::Conflict(id))
}

fn config_macros(cursor: &mut Cursor) -> Option<MemberKind> {
    while attribute(cursor).is_some() {}
    // The list may be empty.
    cursor.attempt(|cursor| separated(cursor, ",", Cursor::identifier));
    Some(MemberKind::ConfigMacros)
}

fn attribute(cursor: &mut Cursor) -> Option<Range<usize>> {
    cursor.span(|cursor| {
        cursor.exactly("[")?;
        cursor.identifier()?;
        cursor.exactly("]")
    })
}

fn module_id(cursor: &mut Cursor) -> Option<Vec<Text>> {
    separated(cursor, ".", module_name)
}

fn module_name(cursor: &mut Cursor) -> Option<Text> {
    cursor.identifier().or_else(|| cursor.string())
}

fn wildcard(cursor: &mut Cursor) -> Option<Text> {
    cursor.exactly("*").map(|range| Text { value: b"*".to_vec(), range })
}

/// One or more items with a separator between them.
fn separated<'a>(
    cursor: &mut Cursor<'a>,
    separator: &str,
    item: impl Fn(&mut Cursor<'a>) -> Option<Text>,
) -> Option<Vec<Text>> {
    let mut items = vec![item(cursor)?];
    while cursor.exactly(separator).is_some() {
        items.push(item(cursor)?);
    }
    Some(items)
}
