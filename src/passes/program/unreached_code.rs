//! Removes the user's declarations that `main` does not lead to.

use syntax::words::is_builtin_type;
use syntax::{Decl, DeclKind};

use super::call_order::CallOrder;
use crate::analysis::{Bundle, File};
use crate::passes::Hints;
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(order) = CallOrder::new(bundle) else { return };
    // A number holds no library, and the bug may need it for the layout of its class.
    let is_a_number = |(file, decl): &(&File, &Decl)| {
        let source = file.source();
        let in_a_class = decl.parent().is_some_and(|outer| source.decls[outer].kind == DeclKind::Class);
        decl.kind == DeclKind::Variable && in_a_class && is_builtin_type(source.at(decl.head()))
    };
    for (name, decls) in &order.declared {
        if order.reached.contains(name) || decls.iter().any(is_a_number) {
            continue;
        }
        let mut rewriter = Rewriter::default();
        for (file, decl) in decls {
            rewriter.remove(file, decl.span());
        }
        for (file, decl) in order.declared.values().flatten().filter(|(_, decl)| decl.kind == DeclKind::Function) {
            let (source, Some(colon), Some(body)) = (file.source(), decl.colon(), decl.body()) else { continue };
            let items = source.split(colon + 1..body);
            match items.iter().position(|item| source.at(item.start) == *name) {
                Some(_) if items.len() == 1 => rewriter.remove(file, colon..body),
                Some(place) => rewriter.replace_bytes(file, source.item_with_comma(&items, place), b""),
                None => {}
            }
        }
        hints.push(rewriter.finish());
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_member_goes_with_its_definition_or_its_initialiser() {
        let main = "int main() { A a; }";
        check(
            propose,
            &format!("struct A {{ B f(); }}; B A::f() {{ return f(); }} {main}"),
            &format!("struct A {{}}; {main}"),
        );
        check(
            propose,
            &format!("struct A {{ A() : b(1) {{}} B b; }}; {main}"),
            &format!("struct A {{ A() {{}} }}; {main}"),
        );
    }

    #[test]
    fn what_the_language_calls_stays_with_all_that_it_leads_to() {
        check_none(propose, "void f(); struct A { ~A() { f(); } void operator()(); int pad; }; int main() { A a; }");
    }
}
