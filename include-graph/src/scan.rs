//! The directives, includes and imports of one file, as they are written.

use std::ops::Range;

use base::lex::{Token, TokenKind, lex};
use bstr::{BString, ByteSlice};

/// A preprocessor line.
#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    pub range: Range<usize>,
    /// `include`, `if` and so on; the line number in a line marker.
    pub keyword: Range<usize>,
    /// All that follows the keyword, without comments at either end.
    pub operand: Range<usize>,
    /// The line on which it starts, from 1.
    pub line: usize,
}

/// What a [`Directive`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    /// Also `#include_next` and `#import`.
    Include,
    Define,
    Undef,
    /// Also `#ifdef`.
    If,
    Ifndef,
    /// Also `#elifdef` and `#elifndef`.
    Elif,
    Else,
    Endif,
    Pragma,
    /// `#line`, or a number as the preprocessor prints it.
    LineMarker,
    /// `#error`, `#warning`, `#ident`, or a lone `#`.
    Remark,
    Other,
}

impl Directive {
    /// `text` is the text that was scanned.
    pub fn kind(&self, text: &[u8]) -> DirectiveKind {
        match &text[self.keyword.clone()] {
            b"include" | b"include_next" | b"import" => DirectiveKind::Include,
            b"define" => DirectiveKind::Define,
            b"undef" => DirectiveKind::Undef,
            b"if" | b"ifdef" => DirectiveKind::If,
            b"ifndef" => DirectiveKind::Ifndef,
            b"elif" | b"elifdef" | b"elifndef" => DirectiveKind::Elif,
            b"else" => DirectiveKind::Else,
            b"endif" => DirectiveKind::Endif,
            b"pragma" => DirectiveKind::Pragma,
            b"line" | [b'0'..=b'9', ..] => DirectiveKind::LineMarker,
            b"error" | b"warning" | b"ident" | b"" => DirectiveKind::Remark,
            _ => DirectiveKind::Other,
        }
    }

    pub fn is_pragma_once(&self, text: &[u8]) -> bool {
        self.kind(text) == DirectiveKind::Pragma && &text[self.operand.clone()] == b"once"
    }

    /// The name of the macro, if this is a `#define`.
    pub fn defined_macro<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if self.kind(text) != DirectiveKind::Define {
            return None;
        }
        Some(&text[parts(text, self.operand.clone()).next()?])
    }
}

/// What a [`Reference`] names.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// `next` stands for `#include_next`.
    Header { name: BString, angled: bool, next: bool },
    /// `#include MACRO`.
    Computed,
    /// A named module; a partition is `module:partition`.
    Module(BString),
}

/// An include or an import.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub range: Range<usize>,
    /// The name as written, with its quotes.
    pub operand: Range<usize>,
    pub target: Target,
    pub line: usize,
    /// How many conditionals are open around an include.
    pub(crate) depth: usize,
    /// Whether it is an `import` declaration, and no directive.
    pub import: bool,
}

/// `export module a:b;` or `module a;`.
#[derive(Clone, Debug, PartialEq)]
pub struct ModuleDeclaration {
    pub range: Range<usize>,
    pub operand: Range<usize>,
    pub name: BString,
    /// False for an implementation unit, which imports the module that it names.
    pub importable: bool,
}

/// What [`scan`] found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scan {
    pub directives: Vec<Directive>,
    pub references: Vec<Reference>,
    pub module: Option<ModuleDeclaration>,
    /// `module;`
    pub global_fragment: Option<Range<usize>>,
    /// `module :private;`
    pub private_fragment: Option<Range<usize>>,
}

/// Reads `text` without evaluating any condition.
pub fn scan(text: &[u8]) -> Scan {
    let mut found = Scan::default();
    let mut line = 1;
    // The newlines before this offset are counted in `line`.
    let mut counted = 0;
    let (mut previous_end, mut depth) = (0, 0);
    for token in lex(text).filter(|token| token.kind != TokenKind::Comment) {
        let start = token.start as usize;
        let may_declare = matches!(&text[token.range()], b"export" | b"import" | b"module")
            && (previous_end == 0 || text[previous_end..start].contains(&b'\n'));
        previous_end = token.end as usize;
        if token.kind != TokenKind::Directive && !may_declare {
            continue;
        }
        line += memchr::memchr_iter(b'\n', &text[counted..start]).count();
        counted = start;
        if may_declare {
            found.add_declaration(text, start, line);
        } else {
            found.add_directive(text, token, line, &mut depth);
        }
    }
    found
}

/// The ranges of the tokens of `text[range]`, without comments and line continuations.
fn parts(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let base = range.start;
    lex(&text[range])
        .filter(|token| token.kind != TokenKind::Comment)
        .map(move |token| base + token.start as usize..base + token.end as usize)
        .filter(move |part| &text[part.clone()] != b"\\")
}

/// A header name is no ordinary token: `<a//b.h>` holds no comment.
fn header_name(text: &[u8], operand: Range<usize>, next: bool) -> Option<(Range<usize>, Target)> {
    let closer = match text.get(operand.start)? {
        b'<' => b'>',
        b'"' => b'"',
        _ => return None,
    };
    let name = text[operand.start + 1..].lines().next()?;
    let name = &name[..name.find_byte(closer)?];
    let target = Target::Header { name: name.into(), angled: closer == b'>', next };
    Some((operand.start..operand.start + name.len() + 2, target))
}

impl Scan {
    /// The places of all that only a module unit may say, but for `export`: its fragments, its declaration and its imports.
    pub fn module_lines(&self) -> impl Iterator<Item = &Range<usize>> {
        let fragments = self.global_fragment.iter().chain(&self.private_fragment);
        let imports = self.references.iter().filter(|reference| reference.import);
        fragments.chain(self.module.iter().map(|module| &module.range)).chain(imports.map(|import| &import.range))
    }

    fn add_directive(&mut self, text: &[u8], token: Token, line: usize, depth: &mut usize) {
        let range = token.range();
        let mut parts = parts(text, range.start + 1..range.end);
        let keyword = parts.next().unwrap_or(range.end..range.end);
        let first = parts.next().unwrap_or(keyword.end..keyword.end);
        let operand = first.start..parts.last().map_or(first.end, |last| last.end);
        let next = &text[keyword.clone()] == b"include_next";
        let directive = Directive { range: range.clone(), keyword, operand: operand.clone(), line };
        match directive.kind(text) {
            DirectiveKind::Include => {
                let (operand, target) =
                    header_name(&text[..range.end], operand.clone(), next).unwrap_or((operand, Target::Computed));
                self.references.push(Reference { range, operand, target, line, depth: *depth, import: false });
            }
            DirectiveKind::If | DirectiveKind::Ifndef => *depth += 1,
            DirectiveKind::Endif => *depth = depth.saturating_sub(1),
            _ => {}
        }
        self.directives.push(directive);
    }

    fn add_declaration(&mut self, text: &[u8], start: usize, line: usize) -> Option<()> {
        const MAX_LENGTH: usize = 1024;
        let end = start + text[start..text.len().min(start + MAX_LENGTH)].find_byte(b';')?;
        let mut parts = parts(text, start..end).peekable();
        let exported = parts.next_if(|part| &text[part.clone()] == b"export").is_some();
        let keyword = &text[parts.next()?];
        let name: Vec<_> = parts.take_while(|part| &text[part.clone()] != b"[").collect();
        let range = start..end + 1;
        let operand = name.first().map_or(end, |part| part.start)..name.last().map_or(end, |part| part.end);
        if keyword == b"import"
            && let Some((operand, target)) = header_name(&text[..end], operand.clone(), false)
        {
            self.references.push(Reference { range, operand, target, line, depth: 0, import: true });
            return Some(());
        }
        let name: BString = name.into_iter().flat_map(|part| &text[part]).copied().collect();
        if !name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(byte) || *byte >= 0x80) {
            return None;
        }
        match (keyword, name.as_slice()) {
            (b"module", b"") => self.global_fragment = Some(range),
            (b"module", b":private") => self.private_fragment = Some(range),
            (b"module", _) => {
                let importable = exported || name.contains(&b':');
                self.module = Some(ModuleDeclaration { range, operand, name, importable });
            }
            (b"import", [first, ..]) => {
                // A partition is imported without the name of its module, which is the importer's own.
                let prefix = match &self.module {
                    Some(own) if *first == b':' => own.name.split_str(":").next().unwrap_or_default(),
                    _ => b"",
                };
                let target = Target::Module([prefix, &name].concat().into());
                self.references.push(Reference { range, operand, target, line, depth: 0, import: true });
            }
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(name: &str, angled: bool, next: bool) -> Target {
        Target::Header { name: name.into(), angled, next }
    }

    fn targets(text: &str) -> Vec<(usize, Target)> {
        scan(text.as_bytes()).references.into_iter().map(|found| (found.line, found.target)).collect()
    }

    #[test]
    fn finds_each_kind_of_include() {
        let text = "# include <a//b.h>\r\n/* #include <no>\n*/ #include_next \"c d.h\" // x\n#include NAME(1)\n";
        assert_eq!(
            targets(text),
            [(1, header("a//b.h", true, false)), (3, header("c d.h", false, true)), (4, Target::Computed)]
        );
    }

    #[test]
    fn finds_each_kind_of_import() {
        let text =
            "module;\nexport module a.b:c;\nexport import :d;\nimport e.f;\nimport <g>;\nimport = 1;\nmodule :private;";
        let expected =
            [(3, Target::Module("a.b:d".into())), (4, Target::Module("e.f".into())), (5, header("g", true, false))];
        assert_eq!(targets(text), expected);
        let found = scan(text.as_bytes());
        assert_eq!(found.module.unwrap().name, "a.b:c");
        assert_eq!(found.global_fragment, Some(0..7));
        assert!(found.private_fragment.is_some());
    }

    #[test]
    fn ranges_stay_in_bounds_on_any_text() {
        let pieces =
            ["#", "include", "import", "module", "export", " ", "\n", "<", ">", "\"", ";", ":", "/*", "*/", "\\", "a"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..16)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for found in scan(text.as_bytes()).references {
                assert!(found.range.start <= found.operand.start, "{text:?}");
                assert!(found.operand.end <= found.range.end, "{text:?}");
                assert!(found.range.end <= text.len());
            }
        }
    }
}
