//! The code of a file as tokens, with brackets paired. Comments and directives are left out.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use base::lex::{Token, TokenKind, lex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::decl::Decl;
use super::outline;
use super::words::{self, Name, name_of};

/// A range of token indices.
pub type Span = Range<usize>;

/// A token in eight bytes, as the tokens are most of what a large bundle takes.
#[derive(Clone, Copy)]
struct Packed {
    start: u32,
    /// The kind in the lowest bits, and above them the length. Punctuation needs two bits for that, and has the
    /// distance to its partner in the rest.
    rest: u32,
}

impl Packed {
    const KINDS: [TokenKind; 4] = [TokenKind::Word, TokenKind::Number, TokenKind::Literal, TokenKind::Punctuation];
    const PUNCTUATION: u32 = 3;
    const PARTNER_SHIFT: u32 = 4;

    fn new(token: Token) -> Packed {
        let kind = Self::KINDS.iter().position(|kind| *kind == token.kind).unwrap_or(0) as u32;
        Packed { start: token.start, rest: (token.end - token.start) << 2 | kind }
    }

    fn kind(self) -> TokenKind {
        Self::KINDS[(self.rest & 3) as usize]
    }

    fn end(self) -> usize {
        let length = if self.rest & 3 == Self::PUNCTUATION { self.rest >> 2 & 3 } else { self.rest >> 2 };
        (self.start + length) as usize
    }

    /// It is 0 for a token without a partner.
    fn distance_to_partner(self) -> isize {
        if self.rest & 3 == Self::PUNCTUATION { (self.rest as i32 >> Self::PARTNER_SHIFT) as isize } else { 0 }
    }
}

/// Every method takes any index. One that is out of range stands for an empty token, so that a
/// caller may look behind with `wrapping_sub` and ahead without a check.
pub struct Source {
    text: Arc<[u8]>,
    tokens: Vec<Packed>,
    pub comments: Vec<Range<usize>>,
    /// In source order, each before those that it contains.
    pub decls: Vec<Decl>,
    counts: OnceLock<Vec<(Name, u32)>>,
    in_directives: Vec<Name>,
}

impl Source {
    pub fn parse(text: Arc<[u8]>) -> Source {
        let (mut tokens, mut comments, mut in_directives) = (Vec::new(), Vec::new(), Vec::new());
        for token in lex(&text) {
            match token.kind {
                TokenKind::Comment => comments.push(token.range()),
                TokenKind::Directive => {
                    let mut inside = words::words_in(&text[token.range()]).map(|(_, word)| word);
                    if inside.next().is_some_and(|keyword| keyword == b"define") {
                        in_directives.extend(inside.map(name_of));
                    }
                }
                _ => tokens.push(Packed::new(token)),
            }
        }
        tokens.shrink_to_fit();
        let mut source = Source { text, tokens, comments, decls: Vec::new(), counts: OnceLock::new(), in_directives };
        source.pair_brackets();
        source.decls = outline::outline(&source);
        source.decls.shrink_to_fit();
        source
    }

    fn pair_brackets(&mut self) {
        const MAX_DISTANCE: usize = 1 << (31 - Packed::PARTNER_SHIFT);
        let mut open = Vec::<usize>::new();
        // The spaced `<` that stand outside any certain template arguments. Most are comparisons.
        let mut doubtful = FxHashSet::default();
        for index in 0..self.len() {
            if self.tokens[index].kind() != TokenKind::Punctuation {
                continue;
            }
            let opener: &[u8] = match self.at(index) {
                b")" => b"(",
                b"]" => b"[",
                b"}" => b"{",
                b">" if self.before(index) != b"operator" => b"<",
                b";" => b";",
                b"(" | b"[" | b"{" => b"",
                b"<" if self.opens_template(index) => b"",
                b"<" if self.is_name(index.wrapping_sub(1)) => {
                    if open.last().is_none_or(|top| self.at(*top) != b"<" || doubtful.contains(top)) {
                        doubtful.insert(index);
                    }
                    b""
                }
                _ => continue,
            };
            if opener.is_empty() {
                open.push(index);
                continue;
            }
            while opener != b"<" && open.pop_if(|top| self.at(*top) == b"<").is_some() {}
            // Among template arguments, `a < b >` is a template in a spacious style, and `a < b>` a comparison.
            if opener == b"<" && self.gap_before(index).is_empty() && self.before(index) != b">" {
                while open.pop_if(|top| self.at(*top) == b"<" && !self.opens_template(*top)).is_some() {}
            }
            if opener == b"<" && open.pop_if(|top| doubtful.contains(top) && self.may_compare(index)).is_some() {
                continue;
            }
            // Braces outrank the other brackets, so that one stray `(` spoils one block only.
            while opener == b"{" && open.pop_if(|top| self.at(*top) != b"{").is_some() {}
            if let Some(partner) = open.pop_if(|top| self.at(*top) == opener).filter(|at| index - at < MAX_DISTANCE) {
                let distance = (index - partner) as i32;
                self.tokens[partner].rest |= (distance << Packed::PARTNER_SHIFT) as u32;
                self.tokens[index].rest |= (-distance << Packed::PARTNER_SHIFT) as u32;
            }
        }
    }

    /// Whether an operand may follow this `>`, or the `>>` that it starts.
    fn may_compare(&self, index: usize) -> bool {
        let next = index + 1 + usize::from(self.at(index + 1) == b">");
        !matches!(self.at(next), b">" | b"{" | b";" | b"," | b")" | b":" | b"::" | b"&&" | b"||" | b"...")
    }

    /// A guess. People write a comparison with a blank on both sides, and a template without.
    fn opens_template(&self, index: usize) -> bool {
        let spaced =
            index > 0 && self.end(index - 1) < self.start(index) && self.text.get(self.end(index)) == Some(&b' ');
        match self.before(index) {
            b"template" => true,
            _ if spaced && matches!(self.at(index + 1), b"typename" | b"const") => self.is_name(index - 1),
            b"]" => !spaced,
            b"operator" => false,
            _ => self.is_word(index.wrapping_sub(1)) && !spaced,
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn at(&self, index: usize) -> &[u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.start as usize..token.end()])
    }

    pub fn before(&self, index: usize) -> &[u8] {
        self.at(index.wrapping_sub(1))
    }

    pub fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|token| token.kind())
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.kind(index) == Some(TokenKind::Word)
    }

    /// An identifier that is no keyword.
    pub fn is_name(&self, index: usize) -> bool {
        self.is_word(index) && !words::is_keyword(self.at(index))
    }

    pub fn name(&self, index: usize) -> Name {
        name_of(self.at(index))
    }

    /// An operator's name includes its symbol. All conversions share the name `operator`.
    pub fn full_name(&self, index: usize) -> Name {
        let has_symbol = self.at(index) == b"operator"
            && (!self.is_word(index + 1) || matches!(self.at(index + 1), b"new" | b"delete"));
        if has_symbol { name_of(&[b"operator", self.at(index + 1)].concat()) } else { self.name(index) }
    }

    pub fn start(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.text.len(), |token| token.start as usize)
    }

    pub fn end(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.text.len(), |token| token.end())
    }

    pub fn bytes(&self, span: Span) -> Range<usize> {
        self.start(span.start)..if span.is_empty() { self.start(span.start) } else { self.end(span.end - 1) }
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self.text[self.bytes(span)]
    }

    /// The tokens in a range of bytes.
    pub fn span_of(&self, range: &Range<usize>) -> Span {
        self.token_at(range.start)..self.token_at(range.end)
    }

    /// The tokens of `span` one by one, to compare code whatever its blanks.
    pub fn spelling(&self, span: Span) -> Vec<&[u8]> {
        span.map(|index| self.at(index)).collect()
    }

    /// The blank space, comments and directives before a token.
    pub fn gap_before(&self, index: usize) -> &[u8] {
        &self.text[index.checked_sub(1).map_or(0, |last| self.end(last))..self.start(index)]
    }

    /// The first token that ends after this offset.
    pub fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.end() <= offset)
    }

    pub fn partner(&self, index: usize) -> Option<usize> {
        let distance = self.tokens.get(index)?.distance_to_partner();
        (distance != 0).then(|| index.wrapping_add_signed(distance))
    }

    /// The closing partner, if the token is this opening bracket.
    pub fn closer(&self, index: usize, opener: &[u8]) -> Option<usize> {
        if self.at(index) == opener { self.partner(index) } else { None }
    }

    /// The opening partner, if the token is this closing bracket.
    pub fn opener(&self, index: usize, closer: &[u8]) -> Option<usize> {
        if self.at(index) == closer { self.partner(index) } else { None }
    }

    /// The index after this token, or after the whole group if it opens one.
    pub fn skip(&self, index: usize) -> usize {
        self.partner(index).map_or(index, |partner| partner.max(index)) + 1
    }

    /// The tokens of `span` that lie in no group, with each group standing as its opener.
    pub fn top_level(&self, span: Span) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(span.start), |index| Some(self.skip(*index)))
            .take_while(move |index| *index < span.end)
    }

    pub fn find(&self, span: Span, token: &[u8]) -> Option<usize> {
        self.top_level(span).find(|index| self.at(*index) == token)
    }

    /// The parts between the commas of `span`.
    pub fn split(&self, span: Span) -> Vec<Span> {
        if span.is_empty() {
            return Vec::new();
        }
        let commas = self.top_level(span.clone()).filter(|index| self.at(*index) == b",");
        let mut start = span.start;
        commas.chain([span.end]).map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// The items of the list that this bracket opens.
    pub fn items(&self, open: usize) -> Vec<Span> {
        self.split(open + 1..self.skip(open) - 1)
    }

    /// The bytes to remove for one item of a list, with a comma.
    pub fn item_with_comma(&self, items: &[Span], index: usize) -> Range<usize> {
        match (index.checked_sub(1), items.get(index + 1)) {
            (_, Some(next)) => self.start(items[index].start)..self.start(next.start),
            (Some(previous), None) => self.bytes(items[previous].end..items[index].end),
            (None, None) => self.bytes(items[index].clone()),
        }
    }

    /// Where the qualified name starts that this name is part of, as `typename a<b>::c` is for `c`.
    pub fn chain_start(&self, mut index: usize) -> usize {
        loop {
            let scope = index.wrapping_sub(if self.before(index) == b"template" { 2 } else { 1 });
            if self.at(scope) != b"::" {
                return index - usize::from(self.before(index) == b"typename");
            }
            let last = scope.wrapping_sub(1);
            index = match self.partner(last).filter(|open| *open < last) {
                Some(open) if self.at(last) == b">" && self.is_name(open.wrapping_sub(1)) => open - 1,
                Some(open) if self.before(open) == b"decltype" => open - 1,
                _ if self.is_name(last) => last,
                _ => return scope - usize::from(self.before(scope) == b"typename"),
            };
        }
    }

    /// The end of the qualified name that starts or goes on here, with its template arguments.
    pub fn chain_end(&self, mut index: usize) -> usize {
        index += usize::from(self.at(index) == b"typename");
        index += usize::from(self.at(index) == b"::");
        loop {
            let bracket: &[u8] = if self.at(index) == b"decltype" { b"(" } else { b"<" };
            index = self.closer(index + 1, bracket).unwrap_or(index) + 1;
            let next = index + 1 + usize::from(self.at(index + 1) == b"template");
            if self.at(index) != b"::" || !self.is_name(next) {
                return index;
            }
            index = next;
        }
    }

    /// The outermost and the nested qualified names in `span`, in order.
    pub fn chains(&self, span: Span) -> impl Iterator<Item = Span> {
        let heads = span.filter(|index| self.is_name(*index) || self.at(*index) == b"decltype");
        let heads = heads.filter(|index| !matches!(self.before(*index), b"." | b"->"));
        heads.filter_map(|head| {
            let start = self.chain_start(head);
            (start..head)
                .all(|index| matches!(self.at(index), b"typename" | b"::"))
                .then(|| start..self.chain_end(head))
        })
    }

    /// How often each identifier occurs, in code and in macro definitions.
    pub fn name_counts(&self) -> &[(Name, u32)] {
        self.counts.get_or_init(|| {
            let mut counts: FxHashMap<Name, u32> = FxHashMap::default();
            let in_code = (0..self.len()).filter(|index| self.is_word(*index)).map(|index| self.name(index));
            for name in in_code.chain(self.in_directives.iter().copied()) {
                *counts.entry(name).or_default() += 1;
            }
            counts.into_iter().collect()
        })
    }

    /// The innermost declaration that holds this token.
    pub fn decl_at(&self, token: usize) -> Option<usize> {
        let last_before = self.decls.partition_point(|decl| decl.span().start <= token).checked_sub(1);
        std::iter::successors(last_before, |index| self.decls[*index].parent())
            .find(|index| self.decls[*index].span().contains(&token))
    }
}
