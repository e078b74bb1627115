//! Takes the work out of a wrong program, in the order in which that can succeed.
//!
//! A statement is needed for as long as a later one, or a caller, relies on what it does. So one sweep from the end of
//! `main` backwards, and from callers to callees, has to try each statement only once. It leaves out the functions that
//! lead to no library, as those are cheaper to reduce once the libraries have gone.

use std::collections::BTreeSet;

use syntax::words::is_builtin_type;
use syntax::{Decl, DeclKind, Source, Tree};

use super::call_order::CallOrder;
use super::range_loops::single_rounds;
use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{Rewriter, cut, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(order) = CallOrder::new(bundle) else { return };
    let uses_a_library =
        |file: &File, decl: &Decl| !bundle.library().uses_in(file.id, file.source().bytes(decl.span())).is_empty();
    let is_guilty = |file: &File, decl: &Decl| {
        let name = decl.name_token().map(|at| file.source().at(at));
        bundle.context.wrong_code.iter().flat_map(|it| &it.functions).any(|it| Some(&it[..]) == name)
    };
    let (holders, callers) = (order.leading_to(uses_a_library), order.leading_to(is_guilty));
    let catches =
        bundle.cpp_regions().any(|(file, region)| region.tokens(file).any(|at| file.source().at(at) == b"catch"));
    idle_includes(bundle, &order, hints);
    for name in order.reached.iter().filter(|name| holders.contains(*name)) {
        for (file, decl) in order.declared[name].iter().filter(|(_, decl)| decl.kind == DeclKind::Function) {
            let Some(body) = decl.body() else { continue };
            if *name == b"main" {
                last_check(file, decl, hints);
            } else if !callers.contains(name) {
                for stub in stubs(file.source(), decl, catches) {
                    hints.replace_tokens(file, body..file.source().skip(body), stub).alone();
                }
            }
            statements(bundle, file, file.source().start(body), hints);
        }
    }
    unused_parameters(bundle, &order, hints);
    // Neither what a hint frees nor what its test costs may change the order.
    let (size, count) = (bundle.snapshot.size().nonblank, hints.list.len());
    for (place, hint) in hints.list.iter_mut().enumerate() {
        hint.frees(size * (count - place) as u64).cost(bundle.costs().of_share(1.0));
    }
}

/// Each later test is cheaper without them, as a test framework's header takes longer to compile than all the rest.
fn idle_includes(bundle: &Bundle, order: &CallOrder, hints: &mut Hints) {
    let reach = bundle.reach();
    let needed =
        BTreeSet::from_iter(order.reached.iter().flat_map(|name| &order.declared[name]).map(|(file, _)| file.id));
    for (file, _) in bundle.cpp_regions().filter(|(file, _)| needed.contains(&file.id)) {
        let (mut edit, holders) = (Edit::default(), bundle.library().holders(bundle, file.id));
        for ((reference, targets), holders) in
            file.blob.scan().references.iter().zip(&reach.targets[file.id]).zip(holders)
        {
            let read = reach.closure(targets.iter().copied(), |_| true);
            if holders.is_empty() && !read.iter().any(|id| needed.contains(id)) {
                cut(&mut edit, file, reference.range.clone());
            }
        }
        hints.push(edit).alone();
    }
}

/// What `main` returns in the end relies on all before it, and the program may have failed earlier.
fn last_check(file: &File, main: &Decl, hints: &mut Hints) {
    let (source, end) = (file.source(), main.span().end.saturating_sub(2));
    let statements = source.top_level(main.body().unwrap_or_default() + 1..end);
    let start = statements.filter(|at| matches!(source.before(*at), b";" | b"{" | b"}")).last();
    if let Some(start) = start.filter(|start| source.at(*start) == b"return" && start + 2 < end) {
        hints.replace_tokens(file, start + 1..end, "0").alone();
    }
}

/// The shortest bodies that a function may have in the place of its own.
fn stubs(source: &Source, decl: &Decl, may_throw: bool) -> Vec<&'static str> {
    let name = decl.name_token().unwrap_or_default();
    let result = Vec::from_iter(source.top_level(decl.head()..name).map(|at| source.at(at)));
    let class = decl.qualifier(source).or(decl.parent().and_then(|outer| source.decls[outer].name_token()));
    let has = |word: &[u8]| result.contains(&word);
    let mut stubs = if class.is_some_and(|class| source.at(class) == source.at(name)) {
        return vec!["{}"];
    } else if has(b"&") || decl.deduces_result(source) {
        Vec::new()
    } else if has(b"void") && !has(b"*") {
        vec!["{}"]
    } else if has(b"bool") {
        vec!["{ return 0; }", "{ return 1; }"]
    } else if has(b"*") || result.iter().any(|word| is_builtin_type(word)) {
        vec!["{ return 0; }"]
    } else {
        vec!["{ return {}; }"]
    };
    stubs.extend(may_throw.then_some("{ throw 0; }"));
    let length = source.text(decl.body().unwrap_or_default()..decl.span().end).len();
    stubs.retain(|stub| stub.len() < length && source.at(decl.body().unwrap_or_default() + 1) != b"throw");
    stubs
}

fn statements(bundle: &Bundle, file: &File, start_of_body: usize, hints: &mut Hints) {
    let Some((_, region)) = bundle.cpp_regions().find(|(it, _)| it.id == file.id) else { return };
    let tree = region.tree(file);
    let is_the_body = |node: &syntax::Node| node.range.start == start_of_body && node.kind() == "compound_statement";
    if let Some(body) = tree.nodes.iter().position(is_the_body) {
        statements_in(file, tree, body, hints);
    }
}

/// The last comes first, and each before those inside it.
fn statements_in(file: &File, tree: &Tree, outer: usize, hints: &mut Hints) {
    let (source, around) = (file.source(), &tree.nodes[outer]);
    let is_a_block = matches!(around.kind(), "compound_statement" | "case_statement");
    for child in Vec::from_iter(tree.children(outer)).into_iter().rev() {
        let node = &tree.nodes[child];
        let tokens = source.token_at(node.range.start)..source.token_at(node.range.end);
        let is_named_later = |name: usize| {
            let is_it = |at: usize| source.at(at) == source.at(name) && !matches!(source.before(at), b"." | b"->");
            (tokens.end..source.token_at(around.range.end)).any(is_it)
        };
        let is_the_result = node.kind() == "return_statement" && !tree.nodes[around.parent].is_statement();
        if is_a_block && node.kind() == "declaration" {
            match source.declared_in(tokens.start..tokens.end.saturating_sub(1)) {
                Some(name) if is_named_later(name) => constant_values(file, name, tokens.end - 1, hints),
                _ => _ = hints.remove(file, node.range.clone()),
            }
        } else if is_a_block && node.is_statement() && !is_the_result {
            // It has another chance once the object that it works on is needed no more.
            hints.remove(file, node.range.clone()).salt(is_named_later(tokens.start).into());
        }
        if node.kind() == "for_range_loop" {
            for (block, _) in single_rounds(file, tree, child) {
                hints.replace(file, node.range.clone(), block).alone();
            }
        }
        // Of several checks in one condition, only one is the bug.
        if let Some((left, right)) = tree.field(child, "left").zip(tree.field(child, "right")) {
            let [left, right] = [left, right].map(|operand| &tree.nodes[operand].range);
            if matches!(file.text()[left.end..right.start].trim_ascii(), b"&&" | b"||") {
                hints.remove(file, left.start..right.start).alone();
                hints.remove(file, left.end..right.end).alone();
            }
        }
        statements_in(file, tree, child, hints);
    }
}

/// A number that is still needed may do without the code that computes it.
fn constant_values(file: &File, name: usize, end: usize, hints: &mut Hints) {
    let source = file.source();
    let is_computed = source.at(name + 1) == b"=" && (name + 2..end).any(|at| source.is_name(at));
    if is_computed && is_builtin_type(source.before(name)) {
        for value in ["1", "0"] {
            hints.replace_tokens(file, name + 2..end, value).alone();
        }
    }
}

/// An argument may be all that is left of a library's use.
fn unused_parameters(bundle: &Bundle, order: &CallOrder, hints: &mut Hints) {
    let uses = uses_of(bundle);
    for name in order.reached.iter().rev() {
        let mut definitions = order.declared[name].iter().filter(|(_, decl)| decl.body().is_some());
        let Some((file, decl, open)) = definitions.find_map(|(file, decl)| Some((file, decl, decl.parameters()?)))
        else {
            continue;
        };
        let source = file.source();
        for (position, item) in source.items(open).into_iter().enumerate().rev() {
            let is_used = |own: usize| (item.end..decl.span().end).any(|at| source.at(at) == source.at(own));
            let holds_a_library = !bundle.library().uses_in(file.id, source.bytes(item.clone())).is_empty();
            if holds_a_library && !source.declared_in(item.clone()).is_some_and(is_used) {
                let mut rewriter = Rewriter::default();
                rewriter.remove_argument(uses.get(name).map_or(&[], Vec::as_slice), position);
                hints.push(rewriter.finish()).alone();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::analysis::Bundle;
    use crate::passes::Hints;
    use crate::passes::check::check;
    use crate::workspace::Snapshot;

    fn program(code: &str) -> String {
        format!(
            "//--- Makefile\nall:\n\tc++ -isystem sys a.cc\n//--- sys/lib.h\nnamespace lib {{ struct Text {{}}; }}\n\
             //--- a.cc\n#include <lib.h>\n{code}"
        )
    }

    #[test]
    fn callers_come_first_and_each_from_its_end() {
        let code = "void fill() { lib::Text(); a(); }\nvoid plain() { b(); }\nint main() { fill(); plain(); c(); }\n";
        let bundle = Bundle::new(Snapshot::from_listing(&program(code)), Default::default());
        let mut hints = Hints::default();
        propose(&bundle, &mut hints);
        hints.list.retain(|hint| !hint.edit.is_empty());
        let gone = ["c();", "plain();", "fill();", "lib::Text(); a();", "a();", "lib::Text();"];
        assert_eq!(hints.list.len(), gone.len());
        for (hint, gone) in hints.list.iter().zip(gone) {
            assert!(!hint.edit.apply(&bundle.snapshot).unwrap().listing().contains(gone), "{gone}");
        }
        assert!(hints.list.is_sorted_by(|first, second| first.frees > second.frees));
    }

    #[test]
    fn a_body_gives_way_to_what_it_ends_with() {
        let main = "int main() { try { read(); } catch (...) {} }";
        let before = program(&format!("lib::Text read() {{ return parse(lib::Text()); }} {main}"));
        check(propose, &before, &program(&format!("lib::Text read() {{ throw 0; }} {main}")));
        check(propose, &before, &program(&format!("lib::Text read() {{ return {{}}; }} {main}")));
    }

    #[test]
    fn checks_values_and_idle_parameters_go() {
        let before = program("void f(lib::Text text) {} int main() { f({}); bool ok = g() && h(); return ok; }");
        check(propose, &before, &before.replace("g() && h()", "h()"));
        check(propose, &before, &before.replace("g() && h()", "1"));
        check(propose, &before.replace("return ok", "return !ok"), &before.replace("return ok", "return 0"));
        check(propose, &before, &before.replace("lib::Text text", "").replace("f({})", "f()"));
    }
}
