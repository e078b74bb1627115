//! Reads from Clang's `-ast-dump` which declarations a unit uses, and what its aliases and constants came to.
//!
//! The dump marks each declaration that is referenced, also inside instantiations, and gives an instantiated
//! declaration the place of its pattern. libclang shows only what function bodies use, and the JSON form is many times
//! as long.

use std::collections::HashMap;
use std::io::{self, BufRead};

use bstr::io::BufReadExt;
use bstr::{BString, ByteSlice};

/// The flags that print the dump, besides those of [`crate::stand_in`].
pub const FLAGS: [&str; 3] = ["-fno-color-diagnostics", "-Xclang", "-ast-dump"];

/// A declaration that has more different values than this has no typical one.
const MAX_VALUES: usize = 8;

/// How far the unit depends on a declaration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    #[default]
    Unused,
    /// It is named, perhaps only in an operand that is not evaluated.
    Referenced,
    /// Its definition is needed: the function is called, or the class is instantiated.
    Used,
}

/// What an alias, a constant, a function's result or a class's first base came to in one instantiation.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub text: BString,
    /// The template arguments of the class that it is, or is a member of.
    pub arguments: Vec<BString>,
}

/// What the dump says about all declarations whose name stands at one place.
#[derive(Debug, Default)]
pub struct Declaration {
    pub usage: Usage,
    /// Clang has rejected it, so its uses are not known.
    pub invalid: bool,
    pub values: Vec<Value>,
}

/// The declarations of one file, by the line and column of their names.
pub type Declarations = HashMap<(u32, u32), Declaration>;

/// The declarations of each file in the dump.
pub fn read(mut dump: impl BufRead) -> io::Result<HashMap<BString, Declarations>> {
    let mut reader = Reader::default();
    dump.for_byte_line(|line| {
        reader.read_line(line);
        Ok(true)
    })?;
    Ok(reader.files)
}

#[derive(Clone, Default)]
struct Place {
    file: BString,
    line: u32,
    column: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A template or a partial specialisation. The types in it are dependent.
    Template,
    /// An instantiated class or variable.
    Specialization,
    Variable,
    Other,
}

/// A declaration whose children are being read.
struct Open {
    depth: usize,
    kind: Kind,
    place: Place,
    arguments: Vec<BString>,
    /// Its base or its value, which are printed before its arguments.
    value: Option<BString>,
    /// Set for a called member of an instantiated class until its body is met. After `extern template`, it has none.
    awaits_body: bool,
}

#[derive(Default)]
struct Reader {
    files: HashMap<BString, Declarations>,
    /// The dump leaves out the file and the line where they are those of the place before.
    last: Place,
    open: Vec<Open>,
}

impl Reader {
    fn read_line(&mut self, line: &[u8]) {
        let depth = line.iter().position(|byte| !b"|`- ".contains(byte)).unwrap_or(line.len());
        while let Some(closed) = self.open.pop_if(|open| open.depth >= depth) {
            if let Some(text) = closed.value {
                self.add_value(&closed.place, Value { text, arguments: closed.arguments });
            }
        }
        let (node, rest) = line[depth..].split_once_str(" ").unwrap_or((&line[depth..], b""));
        if matches!(node, b"CompoundStmt" | b"CXXTryStmt")
            && let Some(function) = self.open.last().filter(|open| open.awaits_body)
        {
            self.declaration(&function.place.clone()).usage = Usage::Used;
        }
        match self.read_range(rest) {
            Some(rest) if node.ends_with(b"Decl") => self.read_declaration(depth, node, rest),
            Some(_) => {}
            None => self.read_detail(depth, node, rest),
        }
    }

    /// Reads a node's `<start, end>`, and returns what follows it.
    fn read_range<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let open = text.find_byteset(b"<'").filter(|open| text[*open] == b'<')?;
        // A template argument has a range and no address.
        if open > 0 && !text.starts_with(b"0x") {
            return None;
        }
        let mut rest = self.read_place(&text[open + 1..])?;
        if let Some(end) = rest.strip_prefix(b", ") {
            rest = self.read_place(end)?;
        }
        Some(rest.strip_prefix(b">")?.trim_ascii_start())
    }

    fn read_place<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        if let Some(rest) = text.strip_prefix(b"<invalid sloc>") {
            self.last.column = 0;
            return Some(rest);
        }
        if let Some(column) = text.strip_prefix(b"col:") {
            let (column, rest) = number(column)?;
            self.last.column = column;
            return Some(rest);
        }
        for colon in text.find_iter(":") {
            let Some((line, rest)) = number(&text[colon + 1..]) else { continue };
            let Some((column, rest)) = rest.strip_prefix(b":").and_then(number) else { continue };
            if &text[..colon] != b"line" {
                self.last.file = text[..colon].into();
            }
            (self.last.line, self.last.column) = (line, column);
            return Some(rest);
        }
        None
    }

    fn read_declaration(&mut self, depth: usize, node: &[u8], text: &[u8]) {
        let Some(rest) = self.read_place(text) else { return };
        if matches!(node, b"ParmVarDecl" | b"TemplateTypeParmDecl" | b"NonTypeTemplateParmDecl") {
            return;
        }
        let flags = rest.split_str("'").next().unwrap_or(rest);
        let has = |flag: &str| flags.split_str(" ").any(|word| word == flag.as_bytes());
        let kind = match node {
            b"ClassTemplateSpecializationDecl" | b"VarTemplateSpecializationDecl" => Kind::Specialization,
            b"VarDecl" => Kind::Variable,
            _ if node.ends_with(b"TemplateDecl") || node.ends_with(b"PartialSpecializationDecl") => Kind::Template,
            _ => Kind::Other,
        };
        let scope = self.open.iter().rfind(|open| matches!(open.kind, Kind::Template | Kind::Specialization));
        let in_template = scope.is_some_and(|scope| scope.kind == Kind::Template);
        let arguments = scope.map(|scope| scope.arguments.clone()).unwrap_or_default();
        let place = self.last.clone();
        let is_method = matches!(node, b"CXXMethodDecl" | b"CXXConstructorDecl" | b"CXXDestructorDecl");
        let awaits_body = is_method && has("used") && !has("implicit") && scope.is_some() && !in_template;

        // What Clang declares on its own has the place of its class, or a guide that of its constructor.
        if !has("implicit") || node == b"CXXDeductionGuideDecl" {
            let is_instantiated = has("definition") && (kind == Kind::Specialization || !in_template);
            let usage = if awaits_body {
                Usage::Referenced
            } else if has("used") || is_instantiated {
                Usage::Used
            } else if has("referenced") {
                Usage::Referenced
            } else {
                Usage::Unused
            };
            let declaration = self.declaration(&place);
            declaration.usage = declaration.usage.max(usage);
            declaration.invalid |= has("invalid");

            let text = match node {
                b"TypedefDecl" | b"TypeAliasDecl" if !in_template => canonical_type(rest),
                b"FunctionDecl" | b"CXXMethodDecl" if usage > Usage::Unused => result_type(rest),
                _ => None,
            };
            if let Some(text) = text {
                self.add_value(&place, Value { text: text.into(), arguments });
            }
        }
        self.open.push(Open { depth, kind, place, arguments: Vec::new(), value: None, awaits_body });
    }

    /// Reads a line that tells more about the declaration above it.
    fn read_detail(&mut self, depth: usize, node: &[u8], text: &[u8]) {
        let Some(parent) = self.open.last_mut().filter(|parent| parent.depth + 2 == depth) else { return };
        let value = match (node, parent.kind) {
            (b"TemplateArgument", Kind::Specialization) => {
                parent.arguments.push(canonical_type(text).unwrap_or_default().into());
                None
            }
            (b"public" | b"protected" | b"private", Kind::Specialization) => canonical_type(text),
            (b"value:", Kind::Specialization | Kind::Variable) => text.strip_prefix(b"Int "),
            _ => None,
        };
        if parent.value.is_none() {
            parent.value = value.map(BString::from);
        }
    }

    fn declaration(&mut self, place: &Place) -> &mut Declaration {
        self.files.entry(place.file.clone()).or_default().entry((place.line, place.column)).or_default()
    }

    fn add_value(&mut self, place: &Place, value: Value) {
        let has_no_name = ["(lambda at", "(anonymous", "(unnamed", "type-parameter-"];
        let values = &mut self.declaration(place).values;
        if values.len() < MAX_VALUES
            && !values.contains(&value)
            && !has_no_name.iter().any(|sign| value.text.contains_str(sign))
        {
            values.push(value);
        }
    }
}

fn number(text: &[u8]) -> Option<(u32, &[u8])> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    Some((text[..digits].to_str().ok()?.parse().ok()?, &text[digits..]))
}

/// A type is printed as `'written':'canonical'`, or once if those are the same.
fn canonical_type(text: &[u8]) -> Option<&[u8]> {
    let quoted = &text[text.find_byte(b'\'')? + 1..text.rfind_byte(b'\'')?.max(text.find_byte(b'\'')? + 1)];
    quoted.rsplit_str("':'").next()
}

fn result_type(text: &[u8]) -> Option<&[u8]> {
    let function = canonical_type(text)?;
    let mut depth = 0;
    for (at, byte) in function.iter().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' => depth -= 1,
            b'(' if depth == 0 => {
                let result = function[..at].trim_ascii_end();
                let is_open = result.split_str(" ").any(|word| word == b"auto" || word.ends_with(b"decltype"));
                return if is_open { None } else { Some(result) };
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const DUMP: &str = "\
TranslationUnitDecl 0x1 <<invalid sloc>> <invalid sloc>
|-ClassTemplateDecl 0x2 <a b.h:1:1, line:4:1> line:1:27 A
| |-CXXRecordDecl 0x3 <col:20, line:4:1> line:1:27 struct A definition
| | |-TypeAliasDecl 0x4 <line:2:3, col:18> col:9 P 'T *'
| | `-CXXMethodDecl 0x5 <line:3:3, col:10> col:8 f 'void ()'
| `-ClassTemplateSpecializationDecl 0x6 <line:1:1, line:4:1> line:1:27 struct A definition
|   |-public 'B<int>':'C'
|   |-TemplateArgument type 'int'
|   |-TypeAliasDecl 0x7 <line:2:3, col:18> col:9 referenced P 'Q<int>':'int *'
|   `-CXXMethodDecl 0x8 <line:3:3, col:10> col:8 f 'void ()'
|   `-TemplateArgument <m.cc:1:1> type 'int'
|-VarDecl 0x9 <col:1, col:19> col:15 used n 'const int' constexpr cinit
| |-value: Int 3
| `-IntegerLiteral 0xa <line:2:19> 'int' 3
`-FunctionDecl 0xb prev 0xc <col:1, col:9> col:6 used g 'long (int)'
";

    #[test]
    fn tells_uses_and_values_by_place() {
        let files = read(DUMP.as_bytes()).unwrap();
        let facts = |file: &str, line: u32, column: u32| {
            let declaration = &files[file.as_bytes().as_bstr()][&(line, column)];
            let values = declaration.values.iter().map(|value| format!("{} {:?}", value.text, value.arguments));
            (declaration.usage, values.collect::<Vec<_>>().join(", "))
        };
        assert_eq!(facts("a b.h", 1, 27), (Usage::Used, r#"C ["int"]"#.into()));
        assert_eq!(facts("a b.h", 2, 9), (Usage::Referenced, r#"int * ["int"]"#.into()));
        assert_eq!(facts("a b.h", 3, 8), (Usage::Unused, String::new()));
        assert_eq!(facts("m.cc", 1, 15), (Usage::Used, "3 []".into()));
        assert_eq!(facts("m.cc", 2, 6), (Usage::Used, "long []".into()));
    }

    #[test]
    fn a_called_member_needs_its_body_only_if_that_was_instantiated() {
        let dump = "\
`-ClassTemplateSpecializationDecl 0x1 <a.h:1:1, line:4:1> line:1:8 struct A definition
  |-CXXMethodDecl 0x2 <line:2:1, col:9> col:6 used f 'void ()'
  `-CXXMethodDecl 0x3 <line:3:1, col:9> col:6 used g 'void ()'
    `-CompoundStmt 0x4 <col:8, col:9>
";
        let declarations = &read(dump.as_bytes()).unwrap()["a.h".as_bytes().as_bstr()];
        assert_eq!([2, 3].map(|line| declarations[&(line, 6)].usage), [Usage::Referenced, Usage::Used]);
    }

    #[test]
    fn any_part_of_a_dump_is_read() {
        for start in 0..DUMP.len() {
            for length in [7, 40, 150] {
                assert!(read(&DUMP.as_bytes()[start..DUMP.len().min(start + length)]).is_ok());
            }
        }
    }
}
