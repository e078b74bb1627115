//! Maps, and what they parse to.

use std::ops::Range;

use modulemap::{MemberKind, parse, quote, spell_module_name};

use crate::outline::outline;

#[track_caller]
fn check(text: impl AsRef<[u8]>, expected: &[&str]) {
    assert_eq!(outline(text.as_ref()), expected, "in {}", text.as_ref().escape_ascii());
}

pub const MEMBERS: &[(&str, &str)] = &[
    (r#"header "a.h""#, "Modular a.h"),
    (r#"private header "a.h""#, "Modular a.h private"),
    (r#"textual header "a.h""#, "Textual a.h"),
    (r#"private textual header "a.h""#, "Textual a.h private"),
    (r#"umbrella header "a.h""#, "Umbrella a.h"),
    (r#"exclude header "a.h""#, "Excluded a.h"),
    (r#"header "a.h" { size 0x10 mtime 7 }"#, "Modular a.h { size 0x10 mtime 7 }"),
    (r#"header "a.h" {}"#, "Modular a.h { }"),
    (r#"header "}/*//""#, "Modular }/*//"),
    (r#"umbrella "include/a""#, "UmbrellaDirectory include/a"),
    ("use a.b", "Use a|b"),
    (r#"use "//base:a.b""#, "Use //base:a.b"),
    ("export *", "Export *"),
    ("export a", "Export a"),
    ("export a.b.*", "Export a|b|*"),
    ("export_as Kit", "ExportAs Kit"),
    ("requires cplusplus11, !objc, tls", "Requires"),
    (r#"link "z""#, "Link"),
    (r#"link framework "Kit""#, "Link"),
    (r#"conflict a.b, "pick one""#, "Conflict a|b"),
    ("config_macros", "ConfigMacros"),
    ("config_macros [exhaustive]", "ConfigMacros"),
    ("config_macros [exhaustive] NDEBUG, TRACE", "ConfigMacros"),
    ("exclude Kit", "ExcludeModule Kit"),
];

#[test]
fn each_member_parses_before_each_other() {
    for (first, first_outline) in MEMBERS {
        for (second, second_outline) in MEMBERS {
            check(format!("module m {{ {first} {second} }}"), &["module m", first_outline, second_outline]);
        }
    }
}

#[test]
fn module_heads() {
    check("", &[]);
    check(r#"module "//a:b" {}"#, &["module //a:b"]);
    check(r#"explicit module a."b.c" {}"#, &["module a|b.c +explicit"]);
    check("framework module a [system] [extern_c] {}", &["module a +framework +[system] +[extern_c]"]);
    check("framework module * { exclude a }", &["module * +framework", "ExcludeModule a"]);
    check(r#"extern module a.b "a/map" module size {}"#, &["module a|b from a/map", "module size"]);
}

#[test]
fn submodules_are_listed_flat_and_keep_their_own_members() {
    check(
        r#"module a { module b { explicit framework module * { export * } } extern module c "c.map" use d }
           module d {}"#,
        &[
            "module a",
            "Use d",
            "module b in a",
            "module * in b +explicit +framework",
            "Export *",
            "module c in a from c.map",
            "module d",
        ],
    );
}

#[test]
fn encodings_and_line_ends() {
    check(b"\xEF\xBB\xBFmodule a {\r\n// caf\xE9\r\nheader \"\xE9.h\"\r\n}\r\n", &["module a", r"Modular \xe9.h"]);
    check("module a { // old Mac\r use b }", &["module a", "Use b"]);
    check("module \\\n a { // goes on \\ \r\n use b\n header \"c\\\n.h\" }", &["module a", "Modular c.h"]);
    check("/*/ module a {} */ module b {} /* module c {}", &["module b"]);
}

#[test]
fn escapes_are_resolved() {
    let map = parse(br#"module "\"\\\t\x41\1012\u00e9\q" {}"#);
    assert_eq!(map.modules[0].id[0].value, "\"\\\tAA2éq".as_bytes());
}

#[test]
fn a_mistake_spoils_only_its_own_declaration() {
    check("module a { header use b }", &["module a", "Use b", "skipped header"]);
    check("module a { header \"b.h\n use c }", &["module a", "Use c", "skipped header \"b.h"]);
    check("module a { use b. export * }", &["module a", "Export *", "skipped use b ."]);
    check("module a { module { } use b }", &["module a", "Use b", "skipped module { }"]);
    check(r#"module a { header "b" { x } use c }"#, &["module a", "Modular b", "Use c", "skipped { x }"]);
    check("} use a module b {} ;", &["module b", "skipped } use a", "skipped ;"]);
    check("module header {} module 1 {}", &["skipped module header { } module 1 { }"]);
}

#[test]
fn source_code_after_the_contents_pragma_is_no_part_of_the_map() {
    let text = "module a {}\n#pragma clang module contents\nmodule b {} // code";
    check(text, &["module a", "skipped # pragma clang module contents module b { }"]);
    assert!(parse(text.as_bytes()).comments.is_empty());
}

#[test]
fn ranges_cover_exactly_their_text() {
    let text = "// one\r\n framework module a [ system ] { private /* two */ header \"a.h\" { size 1 } } ";
    let at = |range: &Range<usize>| &text[range.clone()];
    let map = parse(text.as_bytes());
    let module = &map.modules[0];
    let MemberKind::Header(header) = &module.members[0].kind else { panic!("{module:?}") };

    assert_eq!(map.comments.iter().map(at).collect::<Vec<_>>(), ["// one", "/* two */"]);
    assert_eq!(module.qualifiers.iter().map(at).collect::<Vec<_>>(), ["framework", "[ system ]"]);
    assert_eq!(at(&module.range), text["// one".len()..].trim());
    assert_eq!(module.body.as_ref().map(at), Some(r#" private /* two */ header "a.h" { size 1 } "#));
    assert_eq!(at(&module.members[0].range), r#"private /* two */ header "a.h" { size 1 }"#);
    assert_eq!(at(&header.path.range), r#""a.h""#);
    assert_eq!(Some(header.keyword), text.find("header"));
}

#[test]
fn unclosed_modules_end_with_the_last_token_however_deep() {
    let text = "module a { ".repeat(200_000);
    let map = parse(text.as_bytes());
    assert_eq!(map.modules.len(), 200_000);
    assert!(map.modules.iter().all(|module| module.range.end == text.trim_end().len()));
}

#[test]
fn names_are_quoted_only_where_they_must_be() {
    for (name, spelling) in
        [("a_1", "a_1"), ("size", "size"), ("use", r#""use""#), ("1a", r#""1a""#), ("a.b", r#""a.b""#), ("", r#""""#)]
    {
        assert_eq!(spell_module_name(name.as_bytes()), spelling.as_bytes());
    }
    assert_eq!(quote("é \"\\\n1".as_bytes()), r#""é \"\\\0121""#.as_bytes());
}
