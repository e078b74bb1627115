use crate::analysis::Bundle;
use crate::hint::Edit;
use crate::passes::Hints;
use crate::passes::tools::cut;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.regions() {
        let source = file.source();
        for (open, close) in region
            .tokens(file)
            .rev()
            .filter_map(|open| Some((open, source.partner(open).filter(|close| *close > open)?)))
        {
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
