//! The extent of an operand, found from its brackets alone.

use super::{Source, Span};

impl Source {
    /// Where the operand starts that ends with this token, as `a[1].b` does with `b`.
    pub fn operand_start(&self, mut last: usize) -> usize {
        loop {
            let (start, goes_on) = match self.partner(last).filter(|open| *open < last) {
                Some(open) => (open, self.ends_operand(open.wrapping_sub(1))),
                None => (self.chain_start(last), false),
            };
            if goes_on {
                last = start - 1;
            } else if matches!(self.before(start), b"." | b"->") && self.ends_operand(start.wrapping_sub(2)) {
                last = start - 2;
            } else {
                return start;
            }
        }
    }

    /// The end of the subscripts, calls and members that follow this token.
    pub fn operand_end(&self, first: usize) -> usize {
        let mut end = self.skip(first);
        loop {
            match self.at(end) {
                b"(" | b"[" => end = self.skip(end),
                b"." | b"->" | b"::" if self.is_name(end + 1) => end += 2,
                _ => return end,
            }
        }
    }

    /// Whether an operator after this token has it as its left operand.
    pub fn ends_operand(&self, index: usize) -> bool {
        match self.at(index) {
            b"]" | b"this" => true,
            b")" => self.partner(index).is_some_and(|open| {
                let is_cast = super::words::is_builtin_type(self.at(open + 1));
                !is_cast && !matches!(self.before(open), b"if" | b"for" | b"while" | b"switch")
            }),
            b">" => self.partner(index).is_some(),
            word => self.is_name(index) || word.first().is_some_and(u8::is_ascii_digit),
        }
    }

    pub fn is_assignment(&self, index: usize) -> bool {
        matches!(self.at(index), b"=" | b"+=" | b"-=" | b"*=" | b"/=" | b"%=" | b"&=" | b"|=" | b"^=" | b"<<=")
    }

    /// Whether any expression can take the place of `span` without brackets around it.
    pub fn is_delimited(&self, span: Span) -> bool {
        let opens = matches!(self.before(span.start), b"(" | b"[" | b"{" | b"," | b";" | b"}" | b"return");
        (opens || self.is_assignment(span.start.wrapping_sub(1)))
            && matches!(self.at(span.end), b")" | b"]" | b"}" | b"," | b";")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operand_reaches_over_subscripts_calls_and_members() {
        for (text, expected) in [
            ("x + a[1].b(2)->m[3].c - 1", "a[1].b(2)->m[3].c"),
            ("if (x) (*p).m = 1;", "(*p).m"),
            ("(int)(a).m", "(a).m"),
            ("return n::f<int>().m;", "n::f<int>().m"),
        ] {
            let source = Source::parse(text.as_bytes().into());
            let member = (0..source.len()).find(|at| source.at(*at) == b"m").unwrap();
            assert_eq!(source.text(source.operand_start(member)..source.operand_end(member)), expected.as_bytes());
        }
    }
}
