//! The declarations of a file, found from its brackets alone. It is about twenty times as fast as a
//! full parser, and one construct that it misreads does not spoil the rest.
//!
//! A test compares it with Clang's declarations in libstdc++ and libc++. It does not know a function that is declared
//! through its type, as in `typeof(f) g;`.

use base::lex::TokenKind;

use super::decl::{Decl, DeclKind, NONE};
use super::declarators::{declared, is_nested_declarator, parenthesized_function};
use super::source::Source;
use super::words::is_macro_like;

pub(super) fn outline(source: &Source) -> Vec<Decl> {
    let mut decls: Vec<Decl> = Vec::new();
    // For each open scope: where to go on, where it ends, and the declaration that owns it.
    let mut scopes = vec![(0, source.len(), NONE)];
    while let Some((at, end, parent)) = scopes.pop() {
        if at >= end {
            continue;
        }
        let decl = Decl { parent, depth: scopes.len().min(255) as u8, ..read(source, at, end) };
        scopes.push((decl.span().end, end, parent));
        if let (DeclKind::Namespace | DeclKind::Class, Some(open)) = (decl.kind, decl.body()) {
            scopes.push((open + 1, source.skip(open) - 1, decls.len() as u32));
        }
        decls.push(decl);
    }
    decls
}

fn read(source: &Source, start: usize, limit: usize) -> Decl {
    let mut head = start;
    loop {
        match (source.at(head), source.closer(head + 1, b"<")) {
            (b"template", Some(close)) => head = close + 1,
            (b"export" | b"__extension__", _) if source.at(head + 1) != b"{" => head += 1,
            (b"requires", _) if head > start => head = constraint_end(source, head),
            _ => break,
        }
    }
    let head = head.min(limit - 1);
    let [name, parameters, colon, body, parent] = [NONE; 5];
    let (start, end) = (start as u32, head as u32 + 1);
    let mut decl = Decl {
        kind: DeclKind::Other,
        depth: 0,
        specializes: false,
        start,
        end,
        parent,
        head: head as u32,
        name,
        parameters,
        colon,
        body,
    };
    if matches!(source.at(head), b"public" | b"private" | b"protected") && source.at(head + 1) == b":" {
        (decl.kind, decl.end) = (DeclKind::Label, end + 1);
    } else if stands_alone(source, head, limit) {
        decl.end = after_macro(source, head) as u32;
    } else {
        find_parts(source, &mut decl, limit);
        classify(source, &mut decl);
    }
    decl.end = decl.end.min(limit as u32);
    decl
}

fn after_macro(source: &Source, name: usize) -> usize {
    source.closer(name + 1, b"(").unwrap_or(name) + 1
}

/// Whether this is a macro that belongs to no declaration, as one that opens a namespace. A few may follow each other.
fn stands_alone(source: &Source, mut name: usize, limit: usize) -> bool {
    const MAX_IN_A_ROW: usize = 3;
    for _ in 0..MAX_IN_A_ROW {
        if !source.is_name(name) || !is_macro_like(source.at(name)) {
            return false;
        }
        let next = after_macro(source, name);
        if next >= limit || matches!(source.at(next), b"template" | b"namespace" | b"typedef" | b"using" | b"public") {
            return true;
        }
        match source.gap_before(next).iter().filter(|byte| **byte == b'\n').count() {
            0 => return false,
            1 => name = next,
            _ => return true,
        }
    }
    false
}

/// The end of the requires-clause whose keyword this is.
fn constraint_end(source: &Source, mut at: usize) -> usize {
    loop {
        at += 1;
        at = match source.at(at) {
            b"(" => source.skip(at),
            b"requires" => source.skip(source.closer(at + 1, b"(").unwrap_or(at) + 1),
            word if word.starts_with(b"__") && source.at(at + 1) == b"(" => source.skip(at + 1),
            _ => source.chain_end(at),
        };
        if !matches!(source.at(at), b"&&" | b"||") {
            return at;
        }
    }
}

fn find_parts(source: &Source, decl: &mut Decl, limit: usize) {
    let (mut at, mut assigned, mut in_alias) = (decl.head(), false, false);
    while at < limit {
        let (token, before) = (source.at(at), source.before(at));
        let undecided = !assigned && decl.kind == DeclKind::Other;
        match token {
            b";" => match old_style_body(source, decl, at, limit) {
                Some(body) => {
                    at = body;
                    continue;
                }
                None => return decl.end = at as u32 + 1,
            },
            b"=" => assigned = true,
            b"using" | b"concept" => in_alias = true,
            b"namespace" if undecided && !in_alias => decl.kind = DeclKind::Namespace,
            b"class" | b"struct" | b"union" if undecided => decl.kind = DeclKind::Class,
            b"enum" if undecided => decl.kind = DeclKind::Enum,
            b"operator" if !assigned && decl.kind != DeclKind::Function => {
                let open = (at + 2..limit)
                    .find(|index| matches!(source.at(*index), b"(" | b";") && source.before(*index) != b"decltype");
                let open = open.map(|open| if source.at(at + 1) == b"decltype" { source.skip(at + 2) } else { open });
                decl.name = at as u32;
                if let Some(open) = open.filter(|open| source.at(*open) == b"(" && !in_alias) {
                    (decl.kind, decl.parameters, at) = (DeclKind::Function, open as u32, open);
                } else {
                    at += 1;
                }
            }
            // In the head of a namespace, brackets belong to a macro for an attribute.
            b"(" if decl.kind == DeclKind::Namespace => {}
            b"(" if !assigned && !in_alias && decl.colon == NONE => note_parameters(source, decl, at),
            b":" if !assigned && decl.colon == NONE => decl.colon = at as u32,
            b"{" if !assigned && !is_requirement(source, at) => {
                let initialises = decl.colon != NONE && (source.is_name(at - 1) || before == b">");
                let block = decl.kind == DeclKind::Other && (before == b"export" || before.starts_with(b"\""));
                if block || decl.kind == DeclKind::Namespace {
                    (decl.kind, decl.body) = (DeclKind::Namespace, at as u32);
                    return decl.end = source.skip(at) as u32;
                } else if decl.kind == DeclKind::Function && !initialises {
                    decl.body = decl.body.min(at as u32);
                    if source.at(source.skip(at)) != b"catch" {
                        return decl.end = source.skip(at) as u32;
                    }
                } else if matches!(decl.kind, DeclKind::Class | DeclKind::Enum) {
                    (decl.body, assigned) = (at as u32, true);
                } else if decl.kind == DeclKind::Other && !matches!(source.at(source.skip(at)), b";" | b",") {
                    // These braces are no initialiser, so they end a definition whose head was not understood.
                    return decl.end = source.skip(at) as u32;
                }
            }
            _ => {}
        }
        at = source.skip(at);
    }
    decl.end = limit as u32;
}

/// The `{` of a definition such as `int f(a) int a; {`, if this `;` ends one of its parameters.
fn old_style_body(source: &Source, decl: &Decl, semicolon: usize, limit: usize) -> Option<usize> {
    let open = decl.parameters()?;
    if source.skip(open) == semicolon || decl.body().is_some() {
        return None;
    }
    let names = source.items(open);
    if !names.iter().all(|name| name.len() == 1 && source.is_name(name.start)) {
        return None;
    }
    let ends = source.top_level(semicolon..limit).take_while(|at| source.at(*at) != b"{");
    let mut next = ends.filter(|at| source.at(*at) == b";").take(names.len()).map(|end| end + 1);
    next.find(|at| source.at(*at) == b"{")
}

/// Whether these brackets give a variable its value, as in `int a(1);`. No parameter starts as a value does.
fn holds_arguments(source: &Source, open: usize) -> bool {
    let starts_value = matches!(source.kind(open + 1), Some(TokenKind::Number | TokenKind::Literal))
        || matches!(
            source.at(open + 1),
            b"(" | b"&" | b"*" | b"-" | b"!" | b"true" | b"false" | b"nullptr" | b"sizeof"
        );
    starts_value && matches!(source.at(source.skip(open)), b";" | b",")
}

/// The first brackets after a name hold the parameters, unless that name is a macro or a builtin
/// that yields the type, and another one follows.
fn note_parameters(source: &Source, decl: &mut Decl, open: usize) {
    let follows_macro = decl.name_token().is_none_or(|known| is_macro_like(source.at(known)));
    if follows_macro && let Some((name, parameters)) = parenthesized_function(source, open) {
        (decl.kind, decl.name, decl.parameters) = (DeclKind::Function, name as u32, parameters as u32);
        return;
    }
    let last = open.wrapping_sub(1);
    let name = source.opener(last, b">").map_or(last, |angle| angle.wrapping_sub(1));
    let is_variable = name > decl.head() && holds_arguments(source, open);
    if name < decl.head() || !source.is_name(name) || is_nested_declarator(source, open) || is_variable {
        return;
    }
    let replaces = |known: usize| {
        let yields_type = source.at(known).starts_with(b"__") && source.skip(known + 1) == source.chain_start(name);
        !is_macro_like(source.at(name)) && (is_macro_like(source.at(known)) || yields_type)
    };
    let in_class_head = decl.kind == DeclKind::Class && is_macro_like(source.at(name));
    if !in_class_head && (decl.kind != DeclKind::Function || decl.name_token().is_some_and(replaces)) {
        (decl.kind, decl.name, decl.parameters, decl.specializes) =
            (DeclKind::Function, name as u32, open as u32, name != last);
    }
}

/// The `{` of a requires-expression.
fn is_requirement(source: &Source, brace: usize) -> bool {
    let last = brace.wrapping_sub(1);
    let keyword = source.opener(last, b")").map_or(last, |open| open.wrapping_sub(1));
    source.at(keyword) == b"requires"
        && (keyword == last || matches!(source.before(keyword), b"requires" | b"&&" | b"||"))
}

fn classify(source: &Source, decl: &mut Decl) {
    let (head, end) = (decl.head(), decl.span().end);
    let name_before = |limit: usize| source.top_level(head..limit).filter(|index| source.is_name(*index)).last();
    let is_typedef = source.find(head..end, b"typedef").is_some();
    let (kind, name) = match (source.at(head), decl.kind) {
        (b"import" | b"module", _) => (DeclKind::Directive, None),
        (b"using", _) if source.at(head + 1) == b"namespace" => (DeclKind::Directive, None),
        (b"using", _) if decl.name == NONE && source.find(head..end, b"=").is_some() => {
            (DeclKind::Alias, Some(head + 1))
        }
        (b"using", _) => (DeclKind::Using, decl.name_token().or(name_before(end))),
        (b"static_assert" | b"_Static_assert" | b";", _) => (DeclKind::Other, None),
        (_, DeclKind::Namespace) if decl.body == NONE => (DeclKind::Alias, Some(head + 1)),
        (_, DeclKind::Namespace) => {
            let words = source.top_level(head..decl.body().unwrap_or(head));
            (DeclKind::Namespace, words.filter(|at| source.is_name(*at) && source.at(at + 1) != b"(").last())
        }
        (_, DeclKind::Function) if is_typedef => (DeclKind::Alias, decl.name_token()),
        (_, DeclKind::Function) if defines_static_member(source, decl) => (DeclKind::Variable, decl.name_token()),
        (_, DeclKind::Function) => (DeclKind::Function, decl.name_token()),
        (_, DeclKind::Class | DeclKind::Enum) if decl.body != NONE || is_forward_declaration(source, decl) => {
            let name = name_before(decl.colon().or(decl.body()).unwrap_or(end));
            decl.specializes = name.is_some_and(|name| source.at(name + 1) == b"<");
            (decl.kind, name)
        }
        _ => {
            let name = source.split(head..end).into_iter().next().and_then(|first| declared(source, first));
            decl.specializes = !is_typedef && name.is_some_and(|name| source.at(name + 1) == b"<");
            (
                if is_typedef {
                    DeclKind::Alias
                } else if name.is_some() {
                    DeclKind::Variable
                } else {
                    DeclKind::Other
                },
                name,
            )
        }
    };
    if kind != DeclKind::Function {
        decl.parameters = NONE;
    }
    decl.specializes |= matches!((source.at(head), source.at(head + 1)), (b"template", _) | (b"extern", b"template"));
    (decl.kind, decl.name) = (kind, name.filter(|name| *name < end).map_or(NONE, |name| name as u32));
}

/// In `T a::b(c);` the brackets hold a value, as a function cannot be declared again outside its class.
fn defines_static_member(source: &Source, decl: &Decl) -> bool {
    let may_redeclare = |at: usize| matches!(source.at(at), b"template" | b"friend" | b"extern");
    decl.parameters().is_some_and(|open| source.at(source.skip(open)) == b";" && source.at(open + 1) != b")")
        && decl.qualifier(source).is_some()
        && !source.top_level(decl.span()).any(may_redeclare)
}

/// `struct a;` is one, and `struct a *b;` is not.
fn is_forward_declaration(source: &Source, decl: &Decl) -> bool {
    let end = match (decl.kind, decl.colon()) {
        (DeclKind::Enum, Some(colon)) => colon,
        _ => decl.span().end,
    };
    if source.top_level(decl.head()..end).any(|index| matches!(source.at(index), b"typedef" | b"*" | b"&")) {
        return false;
    }
    let names =
        source.top_level(decl.head()..end).filter(|index| source.is_name(*index) && source.before(*index) != b"::");
    names.filter(|index| !is_macro_like(source.at(*index)) || source.at(index + 1) == b";").count() == 1
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    fn outline_of(text: &str) -> String {
        let source = Source::parse(text.as_bytes().into());
        let show = |decl: &Decl| {
            let name = decl.name_token().map_or(&b"-"[..], |name| source.at(name)).as_bstr();
            format!(
                "{}{:?} {name}{}",
                ">".repeat(decl.depth.into()),
                decl.kind,
                if decl.specializes { "<>" } else { "" }
            )
        };
        source.decls.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn spaced_angles_pair_only_where_no_operand_follows() {
        for (text, is_template) in [
            ("a < b > ::c", true),
            ("a < b < c >> ;", true),
            ("a < b < c < d >>> ;", true),
            ("a < b && c > d;", false),
            ("a < b, c > (d);", false),
            ("a < b >> 2;", false),
            ("a < b; c > ::d;", false),
        ] {
            assert_eq!(Source::parse(text.as_bytes().into()).partner(1).is_some(), is_template, "{text}");
        }
    }

    #[test]
    fn finds_kinds_and_names() {
        for (text, expected) in [
            ("namespace a VISIBILITY(default) { struct B {}; }", "Namespace a, >Class B"),
            ("OPEN_A\nOPEN_B\n\ntemplate <class> struct B {};", "Other -, Other -, Class B"),
            (
                "namespace a { struct B : C<int> { public: B() : x{1}, y(2) {} int x; }; }",
                "Namespace a, >Class B, >>Label -, >>Function B, >>Variable x",
            ),
            ("template <class T, bool = N < 3> struct A; template <> struct A<int> {};", "Class A, Class A<>"),
            ("template < class T, if_t < a<T>::b, int > = 0 > void f(T) {} struct B {};", "Function f, Class B"),
            ("template <class T> struct A < T, if_t < !b<T>::c >> { int d; };", "Class A<>, >Variable d"),
            ("template <class T> struct A < T * > : B < T > {}; C < const D > e;", "Class A<>, Variable e"),
            (
                "typedef void (*f)(int); typedef struct { int a; } t; using u = v<w>; using n::g;",
                "Alias f, Class -, >Variable a, Alias u, Using g",
            ),
            (
                "template <class T> requires requires(T t) { t; } auto f(T) -> decltype(g()) {} int y = [] { return 1; }();",
                "Function f, Variable y",
            ),
            (
                "bool operator<(A, A) {} int A::operator()(int) const; struct s *p;",
                "Function operator, Function operator, Variable p",
            ),
            (
                "BEGIN_NS template <class T> LIB_API(\"x\") __decay(T) f(); extern \"C\" { int g(); }",
                "Other -, Function f, Namespace -, >Function g",
            ),
            (
                "export module m; export template struct A<int>; enum class E : int { x };",
                "Directive -, Class A<>, Enum E",
            ),
            ("typedef struct _IO_FILE FILE; struct _IO_FILE *p; class API_MACRO A;", "Alias FILE, Variable p, Class A"),
            (
                "typedef R (T::*F); int (*p); A a((B())); R *(T::*f(int));",
                "Alias F, Variable p, Variable a, Function f",
            ),
            ("int (f)(int a) { return a; } int b;", "Function f, Variable b"),
            (
                "T (limits<T>::max)() const {} bool (operator<)(A, A) {} int b;",
                "Function max, Function operator, Variable b",
            ),
            ("void (*f(int))(long) {} int (&g())[2] {} void (*(*p)(int))();", "Function f, Function g, Variable p"),
            ("int f(a, b) int a; char *b; { return a; } int c;", "Function f, Variable c"),
            (
                "int f(T) noexcept; int g() {} A a(1); int (B<int>::*m)();",
                "Function f, Function g, Variable a, Variable m",
            ),
        ] {
            assert_eq!(outline_of(text), expected);
        }
    }
}
