//! Expands a macro everywhere.

use bstr::ByteSlice;
use include_graph::Directive;
use syntax::Source;

use crate::analysis::{Bundle, File};
use crate::edit::rewrite;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, uses_of};

struct Macro {
    /// Its whole definition after `#define`.
    source: Source,
    text: Vec<u8>,
    body: usize,
    takes_arguments: bool,
}

/// Expands the uses in focus, wherever the macro is defined. That can cut a library loose too.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for file in bundle.sources() {
        for directive in &file.blob.scan().directives {
            let name = directive.defined_macro(file.text());
            let Some(places) = name.and_then(|name| uses.get(name)) else { continue };
            let (definition, mut rewriter) = (Macro::read(file, directive), Rewriter::default());
            for (user, index) in places.iter().rev() {
                let source = user.source();
                let close = if definition.takes_arguments { source.closer(index + 1, b"(") } else { None };
                if close.is_some() == definition.takes_arguments {
                    let arguments: Vec<_> = close
                        .iter()
                        .flat_map(|_| source.items(index + 1))
                        .map(|item| rewriter.text(user, item))
                        .collect();
                    rewriter.replace(user, *index..close.unwrap_or(*index) + 1, &definition.expand(&arguments));
                }
            }
            if bundle.occurrences(definition.source.name(0)) as usize <= places.len() + 1 {
                rewriter.replace_bytes(file, directive.range.clone(), b"");
            }
            hints.push(rewriter.finish()).alone();
        }
    }
}

impl Macro {
    fn read(file: &File, directive: &Directive) -> Macro {
        let text = file.text()[directive.operand.clone()].replace("\\\r\n", " ").replace("\\\n", " ");
        let source = Source::parse(text[..].into());
        let close = if source.end(0) == source.start(1) { source.closer(1, b"(") } else { None };
        Macro { body: close.unwrap_or(0) + 1, takes_arguments: close.is_some(), source, text }
    }

    fn expand(&self, arguments: &[Vec<u8>]) -> Vec<u8> {
        let source = &self.source;
        let parameters = if self.takes_arguments { source.items(1) } else { Vec::new() };
        let argument = |word: &[u8]| {
            let place = parameters
                .iter()
                .position(|item| source.at(item.start) == if word == b"__VA_ARGS__" { b"..." } else { word })?;
            let rest = arguments.get(place..).unwrap_or_default();
            Some(if source.before(parameters[place].end) == b"..." {
                rest.join(&b", "[..])
            } else {
                rest.first().cloned().unwrap_or_default()
            })
        };
        let change = |index: usize| match (source.at(index), source.before(index)) {
            (b"##", _) => {
                Some((source.end(index - 1).max(source.start(self.body))..source.start(index + 1), Vec::new()))
            }
            (word, b"#") => Some((
                source.bytes(index - 1..index + 1),
                [b"\"", &argument(word)?.replace("\\", "\\\\").replace("\"", "\\\"")[..], b"\""].concat(),
            )),
            (word, _) => Some((source.bytes(index..index + 1), argument(word)?)),
        };
        rewrite(
            &self.text,
            source.bytes(self.body..source.len()),
            (self.body..source.len()).filter_map(change).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn arguments_are_pasted_and_quoted() {
        check(propose, "#define M(a, ...) f_##a(#a, __VA_ARGS__)\nint b = M(x, 1, 2);", "int b = f_x(\"x\", 1, 2);");
    }
}
