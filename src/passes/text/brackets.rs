use crate::analysis::Bundle;
use crate::hint::Edit;
use crate::passes::Hints;
use crate::passes::tools::cut;
use crate::syntax::{Source, Span};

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
        at = close.filter(|_| around.len() >= DEEPEST).unwrap_or(at + 1);
    }
    found.reverse();
    found
}

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.regions() {
        let source = file.source();
        for (open, close) in groups(source, region.tokens(file)) {
            hints.remove_tokens(file, open..close + 1);
            if close == open + 1 {
                continue;
            }
            hints.remove_tokens(file, open + 1..close);
            let mut unwrapped = Edit::default();
            [open, close].into_iter().for_each(|bracket| cut(&mut unwrapped, file, source.bytes(bracket..bracket + 1)));
            hints.push(unwrapped);
            let items = source.items(open);
            (0..items.len())
                .rev()
                .filter(|_| items.len() > 1)
                .for_each(|item| _ = hints.remove(file, source.item_with_comma(&items, item)).odds(3.0));
        }
    }
}
