use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::passes::tools::is_balanced;
use crate::syntax::DeclKind;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut later = Vec::new();
    for file in bundle.sources() {
        let source = file.source();
        for (decl, body) in source.decls.iter().rev().filter_map(|decl| Some((decl, decl.body()?))) {
            let (start, end) = (decl.colon().unwrap_or(body), source.skip(body));
            if !is_balanced(file, source.bytes(start..end)) {
                continue;
            }
            let in_focus = bundle.focus().is_in_focus(file.id, source.start(body));
            if decl.kind == DeclKind::Function {
                let is_constant =
                    source.top_level(decl.head()..start).any(|at| matches!(source.at(at), b"constexpr" | b"consteval"));
                // Outside its class, a member cannot be declared again.
                let hint = if decl.qualifier(source).is_some() {
                    hints.remove_tokens(file, decl.span())
                } else {
                    hints.replace_tokens(file, start..decl.span().end, ";")
                };
                hint.provides(decl.name(source)).odds(if decl.deduces_result(source) {
                    0.1
                } else if is_constant {
                    0.8
                } else {
                    1.0
                });
            } else if decl.kind != DeclKind::Namespace && in_focus {
                later.push((file, start..end, ""));
            }
            if in_focus && end > body + 2 && decl.kind != DeclKind::Namespace {
                later.push((file, body..end, "{}"));
            }
        }
    }
    later.into_iter().for_each(|(file, span, text)| _ = hints.replace_tokens(file, span, text).odds(0.4));
}
