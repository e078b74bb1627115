//! Text before expansion, and expanded text that remembers where it came from.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use bstr::BString;

use crate::model::{Span, Word};

/// Deeper origins are forgotten, since `A := $(A) x` would otherwise build an unbounded chain.
const MAX_ORIGIN_DEPTH: usize = 64;

/// Where text stands, which decides what backslashes mean in it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Line,
    /// In a `define` or a reference, where `#` needs no escape.
    Enclosed,
    Recipe,
}

/// Unexpanded text.
#[derive(Clone)]
pub(crate) struct Snippet {
    /// None for built-in text and that of `$(eval)`.
    pub file: Option<usize>,
    pub contents: Rc<[u8]>,
    pub range: Range<usize>,
    pub place: Place,
}

impl Snippet {
    pub fn new(file: Option<usize>, contents: &[u8]) -> Self {
        Self { file, contents: contents.into(), range: 0..contents.len(), place: Place::Line }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.contents[self.range.clone()]
    }

    /// Another range of the same file.
    pub fn at(&self, range: Range<usize>) -> Self {
        Self { range, ..self.clone() }
    }

    pub fn placed(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub fn trimmed(&self) -> Self {
        let start = self.range.end - self.bytes().trim_ascii_start().len();
        self.at(start..start + self.bytes().trim_ascii().len())
    }

    pub fn span(&self) -> Option<Span> {
        Some(Span { file: self.file?, range: self.range.clone() })
    }
}

/// How often a variable's value was used. The count is final only when every recipe is expanded.
pub(crate) type Uses = Rc<Cell<usize>>;

/// Expanded text. Its pieces cover its bytes in order.
#[derive(Default)]
pub(crate) struct Text {
    pub bytes: Vec<u8>,
    pieces: Vec<Piece>,
    depth: usize,
}

struct Piece {
    output: Range<usize>,
    source: Option<Span>,
    kind: Kind,
}

enum Kind {
    /// Copied byte for byte, so that any part of it has a span.
    Literal,
    Opaque,
    Nested(Rc<Text>, Option<Uses>),
}

impl Text {
    /// Text with no origin.
    pub fn computed(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let pieces = vec![Piece { output: 0..bytes.len(), source: None, kind: Kind::Opaque }];
        Self { bytes, pieces, depth: 0 }
    }

    pub fn push_literal(&mut self, source: &Snippet) {
        if !source.range.is_empty() {
            self.push(source.bytes(), source.span(), Kind::Literal);
        }
    }

    pub fn push_opaque(&mut self, bytes: &[u8], source: Option<Span>) {
        self.push(bytes, source, Kind::Opaque);
    }

    pub fn push_nested(&mut self, inner: Rc<Text>, source: Option<Span>, uses: Option<Uses>) {
        if inner.depth >= MAX_ORIGIN_DEPTH {
            return self.push_opaque(&inner.bytes, source);
        }
        self.depth = self.depth.max(inner.depth + 1);
        self.push(&inner.bytes, source, Kind::Nested(inner.clone(), uses));
    }

    fn push(&mut self, bytes: &[u8], source: Option<Span>, kind: Kind) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.pieces.push(Piece { output: start..self.bytes.len(), source, kind });
    }

    /// The word that was read from the non-empty `range`.
    pub fn word(&self, text: BString, range: Range<usize>) -> Word {
        match self.origin(range) {
            Some((span, shared)) => Word { text, span: Some(span), shared },
            None => Word { text, span: None, shared: false },
        }
    }

    /// The outermost source that expands to exactly `range`, and whether it was used more than once.
    fn origin(&self, range: Range<usize>) -> Option<(Span, bool)> {
        let from = self.pieces.partition_point(|piece| piece.output.end <= range.start);
        let to = self.pieces.partition_point(|piece| piece.output.start < range.end);
        let pieces = self.pieces.get(from..to)?;
        if let Some(span) = span_across(pieces, &range) {
            return Some((span, false));
        }
        let [Piece { output, kind: Kind::Nested(inner, uses), .. }] = pieces else { return None };
        let (span, shared) = inner.origin(range.start - output.start..range.end - output.start)?;
        Some((span, shared || uses.as_ref().is_some_and(|uses| uses.get() > 1)))
    }
}

fn span_across(pieces: &[Piece], range: &Range<usize>) -> Option<Span> {
    for pair in pieces.windows(2) {
        let left = pair[0].source.as_ref()?;
        let right = pair[1].source.as_ref()?;
        if left.file != right.file || left.range.end != right.range.start {
            return None;
        }
    }
    let first = pieces.first()?;
    let last = pieces.last()?;
    let before = range.start - first.output.start;
    let after = last.output.end - range.end;
    let can_cut = |piece: &Piece, excess| excess == 0 || matches!(piece.kind, Kind::Literal);
    let start = first.source.as_ref()?;
    let end = last.source.as_ref()?;
    (can_cut(first, before) && can_cut(last, after))
        .then(|| Span { file: start.file, range: start.range.start + before..end.range.end - after })
}
