//! Lets a wrong program fail at the branch that only it takes, so that the code which reports the fault can go.

use crate::analysis::Bundle;
use crate::passes::Hints;

/// These need no header, in C and in C++. Only GCC knows the last.
const EXITS: [&str; 3] = ["return 1;", "__builtin_abort();", "__builtin_exit(1);"];

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if bundle.build().link_steps().next().is_none() {
        return;
    }
    for (file, region) in bundle.cpp_regions() {
        let tree = region.tree(file);
        for node in &tree.nodes {
            let is_branch = matches!(tree.nodes[node.parent].kind(), "if_statement" | "else_clause");
            if !is_branch || !node.is_statement() {
                continue;
            }
            for exit in EXITS.into_iter().filter(|exit| exit.len() < node.range.len()) {
                hints.replace(file, node.range.clone(), exit).alone();
            }
        }
    }
}
