//! Removes a bracketed group, its content, its brackets or one item of it.

use std::ops::Range;

use bstr::ByteSlice;
use include_graph::DirectiveKind;
use syntax::{Source, Span};

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::{Hints, odds};
use crate::rewrite::cut;

/// Hints on every level of a deeper nest would take quadratic time. They come once the outer ones are gone.
const DEEPEST: usize = 200;

/// The outermost levels of the groups in `span`, last first.
fn groups(source: &Source, span: Span) -> Vec<(usize, usize)> {
    let (mut found, mut around, mut at) = (Vec::new(), Vec::new(), span.start);
    while at < span.end {
        around.pop_if(|close| *close == at);
        let close = source.partner(at).filter(|close| *close > at);
        found.extend(close.map(|close| (at, close)));
        around.extend(close);
        at = match close {
            Some(close) if around.len() >= DEEPEST => close,
            _ => at + 1,
        };
    }
    found.reverse();
    found
}

/// Peeling a very deep nest level by level would take a test for each. This takes all, or half, at once.
fn collapse_deepest_nest(file: &File, hints: &mut Hints) {
    const SHALLOWEST: usize = 32;
    let (source, mut depth, mut deepest) = (file.source(), 0, (0, 0));
    for (at, partner) in (0..source.len()).filter_map(|at| Some((at, source.partner(at)?))) {
        depth = if partner > at { depth + 1 } else { depth - 1 };
        deepest = deepest.max((depth, at));
    }
    if deepest.0 < SHALLOWEST {
        return;
    }
    let nest: Vec<_> =
        (0..=deepest.1).map(|open| open..source.skip(open)).filter(|group| group.contains(&deepest.1)).collect();
    let (middle, last) = (nest.len() / 2, nest.len() - 1);
    for (outer, inner) in [(0, last), (0, middle), (middle, last)] {
        hints.replace_tokens(file, nest[outer].clone(), source.text(nest[inner].clone())).odds(odds::SURE).alone();
    }
}

/// The tokens of a file leave out its directives.
fn unwrap_in_pragmas(file: &File, region: &Range<usize>, hints: &mut Hints) {
    for line in file.blob.scan().directives.iter().filter(|line| region.contains(&line.range.start)) {
        let text = &file.text()[line.range.clone()];
        if line.kind(file.text()) == DirectiveKind::Pragma
            && let (Some(open), Some(close)) = (text.find_byte(b'('), text.rfind_byte(b')'))
            && open < close
        {
            let group = line.range.start + open..line.range.start + close + 1;
            hints.replace(file, group, [b" ", &text[open + 1..close]].concat());
        }
    }
}

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.regions() {
        let source = file.source();
        collapse_deepest_nest(file, hints);
        unwrap_in_pragmas(file, &region.range, hints);
        for (open, close) in groups(source, region.tokens(file)) {
            hints.remove_tokens(file, open..close + 1);
            if close == open + 1 {
                continue;
            }
            hints.remove_tokens(file, open + 1..close);
            let mut unwrapped = Edit::default();
            for bracket in [open, close] {
                cut(&mut unwrapped, file, source.bytes(bracket..bracket + 1));
            }
            hints.push(unwrapped);
            let items = source.items(open);
            if items.len() > 1 {
                for item in (0..items.len()).rev() {
                    hints.remove(file, source.item_with_comma(&items, item)).odds(odds::SURE);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_group_loses_an_item_or_its_brackets() {
        check(propose, "f(a, (b));", "f((b));");
        check(propose, "f(a, (b));", "f(a, b);");
        check(propose, "#pragma GCC optimize(\"\")\n", "#pragma GCC optimize \"\"\n");
    }
}
