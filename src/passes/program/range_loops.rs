//! Runs the body of a loop over a container once, with numbers for its variables, so that the container can go.

use bstr::ByteSlice;
use syntax::Tree;
use syntax::words::words_in;

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        for index in (0..tree.nodes.len()).filter(|index| tree.nodes[*index].kind() == "for_range_loop") {
            for (block, odds) in single_rounds(file, tree, index) {
                hints.replace(file, tree.nodes[index].range.clone(), block).odds(odds).alone();
            }
        }
    }
}

/// The blocks that may take the place of a loop, each with its odds.
pub(super) fn single_rounds(file: &File, tree: &Tree, of_loop: usize) -> Vec<(Vec<u8>, f32)> {
    let text = |node: usize| &file.text()[tree.nodes[node].range.clone()];
    let (Some(declarator), Some(body)) = (tree.field(of_loop, "declarator"), tree.field(of_loop, "body")) else {
        return Vec::new();
    };
    let is_used = |name: &&[u8]| words_in(text(body)).any(|(_, word)| word == *name);
    let names: Vec<_> = words_in(text(declarator)).map(|(_, name)| name).filter(is_used).collect();
    // The optimiser could not see through the container either.
    let round = |(value, odds): (&str, f32)| {
        let variables = bstr::join(", ", names.iter().map(|name| format!("{} = {value}", name.as_bstr())));
        ([b"{ volatile int ", &variables[..], b"; ", text(body), b" }"].concat(), odds)
    };
    let values = [("0", odds::USUAL), ("-1", odds::LESS_LIKELY), ("1", odds::DOUBTFUL)];
    if names.is_empty() { Vec::new() } else { values.map(round).into() }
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
