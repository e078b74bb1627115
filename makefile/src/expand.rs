//! Expansion of references.

use std::ops::Range;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::make::Make;
use crate::session::STEP;
use crate::text::{Place, Snippet, Text};
use crate::variables::{AutomaticReads, Part};
use crate::{path, pattern};

/// A reference written directly in the expanded snippet.
pub(crate) struct Reference {
    pub source: Range<usize>,
    pub output: Range<usize>,
    pub reads: AutomaticReads,
}

impl Make<'_, '_> {
    pub fn expand(&mut self, snippet: &Snippet) -> Text {
        self.expand_noting(snippet, None)
    }

    pub fn expand_noting(&mut self, snippet: &Snippet, mut references: Option<&mut Vec<Reference>>) -> Text {
        let mut text = Text::default();
        if !self.session.spend(snippet.range.len()) || !self.session.enter() {
            return text;
        }
        let contents = &snippet.contents[..snippet.range.end];
        let mut copied = snippet.range.start;
        let mut searched = snippet.range.start;
        while let Some(at) = contents[searched..].find_byteset(b"$\\\r").map(|found| searched + found) {
            searched = at + 1;
            if let Some((range, replacement)) = escape(contents, copied, at, snippet.place) {
                text.push_literal(&snippet.at(copied..range.start));
                (copied, searched) = (range.end, range.end);
                text.push_opaque(replacement, snippet.at(range).span());
            } else if contents[at] == b'$' && searched < contents.len() {
                text.push_literal(&snippet.at(copied..at));
                let Some((body, end)) = reference_at(contents, at) else {
                    self.session.inexact();
                    copied = contents.len();
                    break;
                };
                (copied, searched) = (end, end);
                if references.is_some() {
                    self.automatic_reads = AutomaticReads::default();
                }
                let value = self.reference(&snippet.at(body).placed(Place::Enclosed));
                if !self.session.spend(STEP + value.bytes.len()) {
                    copied = contents.len();
                    break;
                }
                let start = text.bytes.len();
                text.push_nested(Rc::new(value), snippet.at(at..end).span(), None);
                if let Some(references) = &mut references {
                    let reads = self.automatic_reads;
                    references.push(Reference { source: at..end, output: start..text.bytes.len(), reads });
                }
            } else if contents[at..].starts_with(b"\\\\") && !contents[at + 2..].starts_with(b"#") {
                searched += 1;
            }
        }
        text.push_literal(&snippet.at(copied..contents.len()));
        self.session.leave();
        text
    }

    fn reference(&mut self, body: &Snippet) -> Text {
        let name_length = body.bytes().iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'-').count();
        let (function, rest) = body.bytes().split_at(name_length);
        if name_length > 0 && matches!(rest, [b' ' | b'\t' | b'\n' | b'\\', ..]) {
            return self.function(function, &body.at(body.range.start + name_length..body.range.end));
        }
        let name = self.expand(body).bytes;
        let Some((name, (from, to))) =
            name.split_once_str(":").and_then(|(name, rest)| Some((name, rest.split_once_str("=")?)))
        else {
            return self.variable(&name);
        };
        let percent: &[u8] = if from.contains(&b'%') { b"" } else { b"%" };
        let from = [percent, from].concat();
        let to = [percent, to].concat();
        let value = self.variable(name);
        self.map_words(&value.bytes, |word| pattern::substitute(&from, &to, word))
    }

    pub fn variable(&mut self, name: &[u8]) -> Text {
        if let Some(value) = self.variables.local(name) {
            return Text::computed(value);
        }
        if let Some(value) = self.automatic(name) {
            return value;
        }
        if self.expanding.iter().any(|outer| outer == name) {
            self.session.inexact();
            return Text::default();
        }
        self.expanding.push(name.into());
        let text = self.stored_value(name);
        self.expanding.pop();
        text
    }

    /// Unlike [`Self::variable`] this allows recursion, as `$(call)` does.
    pub fn stored_value(&mut self, name: &[u8]) -> Text {
        let mut text = Text::default();
        let Some(value) = self.look_up(name) else { return text };
        self.session.usage.note_read(name);
        for (part, uses) in &value.parts {
            uses.set(uses.get() + usize::from(!self.trial));
            let inner = match part {
                Part::Deferred(snippet) => Rc::new(self.expand(snippet)),
                Part::Expanded(text) => text.clone(),
            };
            if !self.session.spend(STEP + inner.bytes.len()) {
                break;
            }
            if !text.bytes.is_empty() && !part.bytes().is_empty() {
                text.push_opaque(b" ", None);
            }
            text.push_nested(inner, None, Some(uses.clone()));
        }
        text
    }

    fn automatic(&mut self, name: &[u8]) -> Option<Text> {
        let ([symbol] | [symbol, b'D' | b'F']) = name else { return None };
        let automatic = &self.automatic;
        let without_repeats = |names: &[BString]| {
            let mut seen = std::collections::HashSet::new();
            bstr::join(" ", names.iter().filter(|name| seen.insert(*name)))
        };
        let value = match symbol {
            b'@' => automatic.target.to_vec(),
            b'*' => automatic.stem.to_vec(),
            b'<' => automatic.prerequisites.first().map(|first| first.to_vec()).unwrap_or_default(),
            b'^' | b'?' => without_repeats(&automatic.prerequisites),
            b'+' => bstr::join(" ", &automatic.prerequisites),
            b'|' => without_repeats(&automatic.order_only),
            _ => return None,
        };
        if matches!(symbol, b'@' | b'*') {
            self.automatic_reads.target = true;
        } else {
            self.automatic_reads.prerequisites = true;
        }
        Some(match name.get(1) {
            Some(b'D') => self.map_words(&value, |word| path::split(word).0.strip_suffix(b"/").unwrap_or(b".")),
            Some(_) => self.map_words(&value, |word| path::split(word).1),
            None => Text::computed(value),
        })
    }

    /// Joins the non-empty results with spaces.
    pub fn map_words<'t, W: AsRef<[u8]>>(&mut self, list: &'t [u8], mut map: impl FnMut(&'t [u8]) -> W) -> Text {
        let mut joined = Vec::new();
        for word in pattern::words(list) {
            let word = map(word);
            let word = word.as_ref();
            if !self.session.spend(1 + word.len()) {
                break;
            }
            if !joined.is_empty() && !word.is_empty() {
                joined.push(b' ');
            }
            joined.extend_from_slice(word);
        }
        Text::computed(joined)
    }
}

/// The escape or continuation at `at` and its replacement. It may take in blanks as far back as `floor`.
fn escape(contents: &[u8], floor: usize, at: usize, place: Place) -> Option<(Range<usize>, &'static [u8])> {
    let after = match &contents[at..] {
        [b'$', b'$', ..] => return Some((at..at + 2, b"$")),
        [b'\r', b'\n', ..] => return Some((at..at + 2, b"\n")),
        [b'\\', b'#', ..] if place == Place::Line => return Some((at..at + 2, b"#")),
        [b'\\', b'\n', after @ ..] | [b'\\', b'\r', b'\n', after @ ..] => after,
        _ => return None,
    };
    let end = contents.len() - after.len();
    if place == Place::Recipe {
        return Some((at..end + usize::from(after.starts_with(b"\t")), b"\\\n"));
    }
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let start = at - contents[floor..at].iter().rev().take_while(is_blank).count();
    Some((start..end + after.iter().take_while(is_blank).count(), b" "))
}

/// The body and the end of the reference whose `$` is at `dollar`, unless it is left open.
pub(crate) fn reference_at(contents: &[u8], dollar: usize) -> Option<(Range<usize>, usize)> {
    let (open, close) = match contents.get(dollar + 1)? {
        b'(' => (b'(', b')'),
        b'{' => (b'{', b'}'),
        _ => return Some((dollar + 1..dollar + 2, dollar + 2)),
    };
    let mut depth = 0;
    let length = contents[dollar + 1..].iter().position(|&byte| {
        depth += isize::from(byte == open) - isize::from(byte == close);
        depth == 0
    })?;
    Some((dollar + 2..dollar + 1 + length, dollar + 2 + length))
}

/// Splits at commas outside brackets, into at most `limit` parts.
pub(crate) fn split_arguments(text: &Snippet, limit: usize) -> Vec<Snippet> {
    let mut arguments = Vec::new();
    let mut start = text.range.start;
    let mut depth = 0_usize;
    for at in text.range.clone() {
        match text.contents[at] {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 && arguments.len() + 1 < limit => {
                arguments.push(text.at(start..at));
                start = at + 1;
            }
            _ => {}
        }
    }
    arguments.push(text.at(start..text.range.end));
    arguments
}
