//! The declarations of a file, found from its brackets alone. It is about twenty times as fast as a
//! full parser, and one construct that it misreads does not spoil the rest.

use super::source::{Source, Span};
use super::words::{self, Name, name_of};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DeclKind {
    /// Also `extern "C" {` and `export {`.
    Namespace,
    Class,
    Enum,
    Function,
    /// `typedef` and `using a = b`.
    Alias,
    /// `using a::b`.
    Using,
    /// Also a concept.
    Variable,
    /// `public:`
    Label,
    /// `using namespace`, and what belongs to C++20 modules.
    Directive,
    Other,
}

const NONE: u32 = u32::MAX;

/// Its positions are token indices, kept small because a bundle has many.
#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    pub depth: u8,
    /// A specialisation or an explicit instantiation.
    pub specializes: bool,
    start: u32,
    end: u32,
    parent: u32,
    head: u32,
    name: u32,
    parameters: u32,
    colon: u32,
    body: u32,
}

fn some(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

impl Decl {
    pub fn span(&self) -> Span {
        self.start as usize..self.end as usize
    }

    /// An index into the file's declarations.
    pub fn parent(&self) -> Option<usize> {
        some(self.parent)
    }

    /// The first token after `export` and any `template <...>` with its constraint.
    pub fn head(&self) -> usize {
        self.head as usize
    }

    /// The last part of its name, or the word `operator`.
    pub fn name_token(&self) -> Option<usize> {
        some(self.name)
    }

    /// The `(` of a function.
    pub fn parameters(&self) -> Option<usize> {
        some(self.parameters)
    }

    /// The `:` before a class's bases or a constructor's initialisers.
    pub fn colon(&self) -> Option<usize> {
        some(self.colon)
    }

    /// The `{` of its body.
    pub fn body(&self) -> Option<usize> {
        some(self.body)
    }

    /// The `<` of its first template header.
    pub fn template_header(&self, source: &Source) -> Option<usize> {
        (self.start as usize..self.head()).find(|index| source.at(*index) == b"<")
    }

    /// An operator's name includes its symbol. All conversions share the name `operator`.
    pub fn name(&self, source: &Source) -> Option<Name> {
        let token = self.name_token()?;
        let symbol = source.at(token) == b"operator"
            && (!source.is_word(token + 1) || matches!(source.at(token + 1), b"new" | b"delete"));
        Some(if symbol { name_of(&[b"operator", source.at(token + 1)].concat()) } else { source.name(token) })
    }

    /// Its name and any others that it brings in: enumerators and further declarators.
    pub fn names(&self, source: &Source) -> Vec<Name> {
        let mut names: Vec<_> = self.name(source).into_iter().collect();
        let after_body = self.body().map(|body| source.skip(body));
        let declarators = match self.kind {
            DeclKind::Class | DeclKind::Enum => after_body.unwrap_or(self.end as usize),
            DeclKind::Variable | DeclKind::Alias => self.head(),
            _ => return names,
        };
        names.extend(
            source
                .split(declarators..self.end as usize)
                .into_iter()
                .filter_map(|item| declared(source, item))
                .map(|at| source.name(at)),
        );
        if let Some(body) = self.body().filter(|_| self.kind == DeclKind::Enum) {
            names.extend(
                source.items(body).iter().filter(|item| source.is_name(item.start)).map(|item| source.name(item.start)),
            );
        }
        names.dedup();
        names
    }

    /// Whether it only looks like a function, and is the call of a macro.
    pub fn is_macro_call(&self, source: &Source) -> bool {
        self.kind == DeclKind::Function
            && self.name_token().is_some_and(|name| name == self.head() && is_macro_like(source.at(name)))
    }

    /// Whether it is a function that cannot be called without its body.
    pub fn deduces_result(&self, source: &Source) -> bool {
        let (open, body) = (self.parameters().unwrap_or(0), self.body().unwrap_or(0));
        let is_auto =
            |at: usize| source.at(at) == b"auto" || (source.at(at) == b"decltype" && source.at(at + 2) == b"auto");
        source.top_level(self.head()..open).any(is_auto) && source.find(open..body, b"->").is_none()
    }

    /// The class or namespace before its name, as in `void a<b>::c()`.
    pub fn qualifier(&self, source: &Source) -> Option<usize> {
        let name = self.name_token()?;
        let scope = name
            .checked_sub(1 + usize::from(source.before(name) == b"~"))
            .filter(|scope| source.at(*scope) == b"::")?;
        let last = scope.checked_sub(1)?;
        Some(source.partner(last).map_or(last, |open| open.wrapping_sub(1))).filter(|index| source.is_name(*index))
    }
}

impl Source {
    /// The name that a parameter or a declarator introduces.
    pub fn declared_in(&self, item: Span) -> Option<usize> {
        declared(self, item.clone()).filter(|name| {
            let typed = (item.start..*name).any(|index| !matches!(self.at(index), b"const" | b"volatile" | b"::"));
            typed && self.before(*name) != b"::"
        })
    }
}

fn declared(source: &Source, item: Span) -> Option<usize> {
    let mut last = None;
    for index in source.top_level(item) {
        match source.at(index) {
            b"=" | b":" | b";" => break,
            b"{" | b"[" if last.is_some() && source.at(index + 1) != b"[" => break,
            b"(" if is_nested_declarator(source, index) => {
                return (index..source.skip(index)).rfind(|inner| source.is_name(*inner));
            }
            _ if source.is_name(index) => last = Some(index),
            _ => {}
        }
    }
    last
}

/// `(*name)`, `(&name)` or `(a::*name)`.
fn is_nested_declarator(source: &Source, open: usize) -> bool {
    let pointer = matches!(source.at(open + 1), b"*" | b"&" | b"^")
        || (source.at(open + 2) == b"::" && source.at(open + 3) == b"*");
    pointer && !words::is_attribute(source.before(open)) && matches!(source.at(source.skip(open)), b"(" | b"[")
}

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

fn is_macro_like(word: &[u8]) -> bool {
    word.len() > 3 && !word.iter().any(u8::is_ascii_lowercase)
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
    let after_macro = source.closer(head + 1, b"(").unwrap_or(head) + 1;
    let stands_apart = || source.gap_before(after_macro).iter().filter(|byte| **byte == b'\n').count() > 1;
    let starts_another = after_macro >= limit
        || stands_apart()
        || matches!(source.at(after_macro), b"template" | b"namespace" | b"typedef" | b"using" | b"public");
    if matches!(source.at(head), b"public" | b"private" | b"protected") && source.at(head + 1) == b":" {
        (decl.kind, decl.end) = (DeclKind::Label, end + 1);
    } else if starts_another && source.is_name(head) && is_macro_like(source.at(head)) {
        decl.end = after_macro as u32;
    } else {
        find_parts(source, &mut decl, limit);
        classify(source, &mut decl);
    }
    decl.end = decl.end.min(limit as u32);
    decl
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
            b";" => return decl.end = at as u32 + 1,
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
                }
            }
            _ => {}
        }
        at = source.skip(at);
    }
    decl.end = limit as u32;
}

/// The first brackets after a name hold the parameters, unless that name is a macro or a builtin
/// that yields the type, and another one follows.
fn note_parameters(source: &Source, decl: &mut Decl, open: usize) {
    let last = open.wrapping_sub(1);
    let name = source.partner(last).filter(|_| source.at(last) == b">").map_or(last, |angle| angle.wrapping_sub(1));
    if name < decl.head() || !source.is_name(name) || is_nested_declarator(source, open) {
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
    let keyword = source.partner(last).filter(|_| source.at(last) == b")").map_or(last, |open| open.wrapping_sub(1));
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
        (_, DeclKind::Namespace) => (DeclKind::Namespace, decl.body().and_then(name_before)),
        (_, DeclKind::Function) if is_typedef => (DeclKind::Alias, decl.name_token()),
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

/// `struct a;` is one, and `struct a *b;` is not.
fn is_forward_declaration(source: &Source, decl: &Decl) -> bool {
    let end = decl.colon().filter(|_| decl.kind == DeclKind::Enum).unwrap_or(decl.span().end);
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
    fn finds_kinds_and_names() {
        for (text, expected) in [
            (
                "namespace a { struct B : C<int> { public: B() : x{1}, y(2) {} int x; }; }",
                "Namespace a, >Class B, >>Label -, >>Function B, >>Variable x",
            ),
            ("template <class T, bool = N < 3> struct A; template <> struct A<int> {};", "Class A, Class A<>"),
            ("template < class T, if_t < a<T>::b, int > = 0 > void f(T) {} struct B {};", "Function f, Class B"),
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
        ] {
            assert_eq!(outline_of(text), expected);
        }
    }

    #[test]
    fn any_tokens_give_nested_declarations() {
        let pieces: Vec<_> =
            "{ } ( ) < > [ ] ; : :: , = a ABCD template struct namespace operator using typedef requires enum export"
                .split(' ')
                .collect();
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..14))
                .flat_map(|_| [pieces[random.usize(..pieces.len())], ["", " "][random.usize(..2)]])
                .collect();
            let source = Source::parse(text.as_bytes().into());
            for decl in &source.decls {
                let outer = decl.parent().map_or(0..source.len(), |parent| source.decls[parent].span());
                assert!(
                    outer.start <= decl.span().start && decl.span().end <= outer.end && !decl.span().is_empty(),
                    "{text}"
                );
                decl.names(&source);
            }
        }
    }
}
