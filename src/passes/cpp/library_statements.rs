//! Removes statements, initialisers and bases outside the focus, where there is no syntax tree to find them in.

use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, declarations_of_interest, is_balanced};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, decl) in declarations_of_interest(bundle) {
        let source = file.source();
        let Some(body) = decl.body() else { continue };
        if bundle.focus().is_in_focus(file.id, source.start(body)) || !is_balanced(file, source.bytes(decl.span())) {
            continue;
        }
        if decl.kind != DeclKind::Enum
            && let Some(colon) = decl.colon()
        {
            let items = source.split(colon + 1..body);
            hints.remove_tokens(file, colon..body).odds(odds::UNLIKELY);
            if items.len() > 1 {
                for item in 0..items.len() {
                    hints.remove(file, source.item_with_comma(&items, item)).odds(odds::UNLIKELY);
                }
            }
        }
        if decl.kind == DeclKind::Function {
            in_body(file, decl, body, hints);
        }
    }
}

fn in_body(file: &File, function: &Decl, body: usize, hints: &mut Hints) {
    let source = file.source();
    let mut blocks = vec![body];
    while let Some(block) = blocks.pop() {
        let statements = source.statements(block);
        for (position, statement) in statements.iter().enumerate().rev() {
            // Without its last `return`, a function is no valid code, and the pass `bodies` covers that.
            let returns = statement.clone().any(|at| source.at(at) == b"return");
            let gone = with_its_users(source, &statements[position..]);
            let last = &gone[gone.len() - 1];
            let loses_result = Some(last) == statements.last() && last.clone().any(|at| source.at(at) == b"return");
            if !loses_result {
                let mut rewriter = Rewriter::default();
                for span in gone {
                    rewriter.remove(file, span);
                }
                hints.push(rewriter.finish()).odds(if returns && function.deduces_result(source) {
                    odds::UNLIKELY
                } else {
                    odds::USUAL
                });
            }
            for branch in branches(source, statement.clone()) {
                hints.replace_tokens(file, statement.clone(), source.text(branch)).alone();
            }
            blocks.extend(source.top_level(statement.clone()).filter(|at| source.opens_block(*at)));
        }
    }
}

/// The first statement, and the later ones that use what it declares, directly or not.
fn with_its_users(source: &Source, statements: &[Span]) -> Vec<Span> {
    let (mut gone, mut names) = (Vec::new(), Vec::new());
    for statement in statements {
        if gone.is_empty() || statement.clone().any(|at| names.contains(&source.at(at))) {
            gone.push(statement.clone());
            names.extend(source.declared_by_statement(statement.clone()).map(|name| source.at(name)));
        }
        if names.is_empty() {
            break;
        }
    }
    gone
}

/// Each statement that a chain of `if` and `else` chooses among.
fn branches(source: &Source, chain: Span) -> Vec<Span> {
    let mut found = Vec::new();
    let mut start = chain.start;
    while source.at(chain.start) == b"if" && start < chain.end {
        if source.at(start) == b"if" {
            start = source.find(start..chain.end, b"(").map_or(chain.end, |condition| source.skip(condition));
        }
        let end = source.find(start..chain.end, b"else").unwrap_or(chain.end);
        found.push(start..end);
        start = end + 1;
    }
    found
}
