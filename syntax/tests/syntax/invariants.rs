//! What holds for the views of any bytes. The fuzz target checks the same.

use syntax::{Source, Span, Tree};

fn is_within(inner: &Span, outer: &Span) -> bool {
    outer.start <= inner.start && inner.start <= inner.end && inner.end <= outer.end
}

pub fn check(text: &[u8]) {
    let source = Source::parse(text.into());
    check_tokens(&source);
    check_outline(&source);
    check_tree(text, &source);
}

fn check_tokens(source: &Source) {
    for at in 0..source.len() {
        assert!(source.partner(at).is_none_or(|partner| source.partner(partner) == Some(at)));
        if source.is_name(at) {
            assert!(source.chain_start(at) <= at && at < source.chain_end(at));
            assert!(source.operand_start(at) <= at && at < source.operand_end(at));
        }
        if source.closer(at, b"{").is_some() {
            for statement in source.statements(at) {
                assert!(is_within(&statement, &(at + 1..source.skip(at) - 1)));
                assert!(source.declared_by_statement(statement.clone()).is_none_or(|name| statement.contains(&name)));
            }
        }
    }
}

fn check_outline(source: &Source) {
    let mut top_level_end = 0;
    for decl in &source.decls {
        let outer = decl.parent().map_or(0..source.len(), |parent| source.decls[parent].span());
        assert!(is_within(&decl.span(), &outer) && !decl.span().is_empty());
        for part in [Some(decl.head()), decl.name_token(), decl.parameters(), decl.colon(), decl.body()] {
            assert!(part.is_none_or(|at| decl.span().contains(&at)));
        }
        assert!(decl.name(source).is_none_or(|name| decl.names(source).contains(&name)));
        assert!(decl.qualifier(source).is_none_or(|scope| Some(scope) < decl.name_token()));
        if decl.parent().is_none() {
            assert_eq!(decl.span().start, top_level_end);
            top_level_end = decl.span().end;
        }
    }
    assert_eq!(top_level_end, source.len());
}

fn check_tree(text: &[u8], source: &Source) {
    let scan = include_graph::scan(text);
    assert!(syntax::conditionals(text, &scan).iter().all(|conditional| conditional.directives.len() >= 2));
    assert!(syntax::include_guard(text, &scan, source).is_none_or(|[test, _, end]| test.range.end <= end.range.start));
    let tree = Tree::parse(text, &scan, 0..text.len());
    for (index, node) in tree.nodes.iter().enumerate() {
        assert!(is_within(&node.range, &(0..text.len())));
        assert!(tree.children(index).all(|child| tree.nodes[child].parent == index));
        syntax::evaluate(text, &tree, index, &|_| Some(i64::MIN));
    }
    for variable in syntax::variables(source, &tree) {
        assert!(variable.declarator.contains(&variable.name));
        assert!(is_within(&variable.declarator, &variable.item) && is_within(&variable.item, &variable.declaration));
        assert!(variable.value.as_ref().is_none_or(|value| is_within(value, &variable.item)));
        assert!(is_within(&variable.removal(source), &(0..text.len())));
    }
}
