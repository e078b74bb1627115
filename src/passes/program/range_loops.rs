//! Runs the body of a loop over a container once, with numbers for its variables, so that the container can go.

use bstr::ByteSlice;
use syntax::words::words_in;

use crate::analysis::Bundle;
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        let text = |node: usize| &file.text()[tree.nodes[node].range.clone()];
        for (index, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.kind() == "for_range_loop") {
            let (Some(declarator), Some(body)) = (tree.field(index, "declarator"), tree.field(index, "body")) else {
                continue;
            };
            let is_used = |name: &&[u8]| words_in(text(body)).any(|(_, word)| word == *name);
            let names: Vec<_> = words_in(text(declarator)).map(|(_, name)| name).filter(is_used).collect();
            if names.is_empty() {
                continue;
            }
            // The optimiser could not see through the container either.
            for (value, odds) in [("0", odds::USUAL), ("-1", odds::LESS_LIKELY), ("1", odds::DOUBTFUL)] {
                let variables = bstr::join(", ", names.iter().map(|name| format!("{} = {value}", name.as_bstr())));
                let block = [b"{ volatile int ", &variables[..], b"; ", text(body), b" }"].concat();
                hints.replace(file, node.range.clone(), block).odds(odds).alone();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn only_the_variables_that_the_body_uses_stay() {
        check(
            propose,
            "void f() { for (const auto &[name, size] : table) g(size); }",
            "void f() { { volatile int size = -1; g(size); } }",
        );
    }
}
