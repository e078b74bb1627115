//! Gives a function the type or the `return` that a test of the user's own has done without. Valid code makes a better
//! report, and costs a few bytes.

use syntax::{Decl, DeclKind, Source};

use crate::analysis::{Bundle, File};
use crate::passes::Hints;
use crate::passes::endgame::void_functions::result_type;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete || bundle.build().steps.is_empty() {
        return;
    }
    for file in bundle.sources() {
        let source = file.source();
        for function in
            source.decls.iter().filter(|decl| decl.kind == DeclKind::Function && !decl.is_macro_call(source))
        {
            let Some((name, open)) = function.name_token().zip(function.body()) else { continue };
            let (end, is_main) = (source.skip(open) - 1, source.at(name) == b"main");
            let has = |word: &[u8]| (open..end).any(|at| source.at(at) == word);
            let leaves = [&b"return"[..], b"throw", b"co_return", b"co_await", b"co_yield", b"__builtin_trap"]
                .into_iter()
                .any(has);
            let key = (source.text(function.span()), &file.path);
            if result_type(source, function).is_none() && is_free(source, function) {
                let result = if is_main || has(b"return") { "int " } else { "void " };
                hints.replace(file, source.start(name)..source.start(name), result).known_as(key);
            } else if !is_main
                && !leaves
                && let Some(statement) = return_statement(file, function)
            {
                hints.replace(file, source.start(end)..source.start(end), statement).known_as(key);
            }
        }
    }
}

/// The least statement that ends a function, if it has a result.
pub(super) fn return_statement(file: &File, function: &Decl) -> Option<&'static str> {
    let source = file.source();
    if is_void(source, function, source.text(result_type(source, function)?)) {
        return None;
    }
    Some(if file.path.ends_with(b".c") { "return 0;" } else { "return {};" })
}

/// A member without a type is a constructor.
fn is_free(source: &Source, function: &Decl) -> bool {
    function.qualifier(source).is_none()
        && function.parent().is_none_or(|parent| source.decls[parent].kind == DeclKind::Namespace)
}

fn is_void(source: &Source, function: &Decl, result: &[u8]) -> bool {
    result.ends_with(b"void") || result.ends_with(b"auto") || function.deduces_result(source)
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    fn built(code: &str) -> String {
        format!("//--- Makefile\na.o:\n\tg++ -c a.cc\n//--- a.cc\n{code}")
    }

    #[test]
    fn only_what_is_missing_is_added() {
        check(propose, &built("main() { f; }"), &built("int main() { f; }"));
        check(propose, &built("f() {}"), &built("void f() {}"));
        check(propose, &built("A f() { g(); }"), &built("A f() { g(); return {}; }"));
        check_none(propose, &built("struct A { A() {} ~A() {} }; A::A(int) {} auto f() {} int main() {}"));
    }
}
