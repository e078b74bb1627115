//! The statements of a block, found from its brackets alone.

use super::{Source, Span};

impl Source {
    /// Whether this is the `{` of a block, and not of an initialiser or a lambda.
    pub fn opens_block(&self, at: usize) -> bool {
        if self.closer(at, b"{").is_none() {
            return false;
        }
        match self.before(at) {
            b"else" | b"do" | b"try" | b";" | b"{" | b"}" | b":" => true,
            b")" => self.partner(at - 1).is_some_and(|open| {
                matches!(self.before(open), b"if" | b"constexpr" | b"for" | b"while" | b"switch" | b"catch")
            }),
            _ => false,
        }
    }

    /// The statements between this `{` and its partner.
    pub fn statements(&self, open: usize) -> Vec<Span> {
        let (mut start, close) = (open + 1, self.skip(open) - 1);
        let mut found = Vec::new();
        for at in self.top_level(start..close) {
            let next = self.skip(at);
            let goes_on = match self.at(next) {
                b"else" | b"catch" => true,
                b"while" => self.at(start) == b"do",
                // A requirement may follow its braces with a constraint.
                b";" | b"->" | b"noexcept" => self.at(at) != b";",
                _ => false,
            };
            if (self.at(at) == b";" || self.opens_block(at)) && !goes_on {
                found.push(start..next);
                start = next;
            }
        }
        found
    }

    /// The variable or the type that a statement declares.
    pub fn declared_by_statement(&self, statement: Span) -> Option<usize> {
        if matches!(
            self.at(statement.start),
            b"return" | b"if" | b"for" | b"while" | b"do" | b"switch" | b"throw" | b"delete"
        ) {
            return None;
        }
        let is_end = |at: &usize| {
            matches!(self.at(*at), b"=" | b"{" | b";" | b"[")
                || (self.at(*at) == b"(" && self.before(*at) != b"decltype")
        };
        let name = self.top_level(statement.clone()).find(is_end)?.checked_sub(1)?;
        let follows_type =
            self.is_word(name.wrapping_sub(1)) || matches!(self.before(name), b">" | b"*" | b"&" | b"&&" | b")");
        Some(name).filter(|name| *name > statement.start && self.is_name(*name) && follows_type)
    }

    /// Where the tokens of `other` stand in this source, in a row.
    pub fn occurrences_of(&self, other: &Source) -> Vec<Span> {
        let starts = (0..self.len()).filter(|start| (0..other.len()).all(|at| self.at(start + at) == other.at(at)));
        starts.map(|start| start..start + other.len()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_a_block_and_finds_what_it_declares() {
        let text = "{ A<int> a(1); if (x) { f(); } else g(); do {} while (y); auto l = [] { return 1; }; a.b = 2; }";
        let source = Source::parse(text.as_bytes().into());
        let shown = |span: Span| {
            let name = source.declared_by_statement(span.clone()).map_or(&b"-"[..], |name| source.at(name));
            String::from_utf8_lossy(&[name, b": ", source.text(span)].concat()).into_owned()
        };
        assert_eq!(
            source.statements(0).into_iter().map(shown).collect::<Vec<_>>(),
            [
                "a: A<int> a(1);",
                "-: if (x) { f(); } else g();",
                "-: do {} while (y);",
                "l: auto l = [] { return 1; };",
                "-: a.b = 2;"
            ]
        );
    }
}
