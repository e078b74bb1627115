//! Removes whole declarations: first those that nothing names, and then any.

use decl_graph::Part;
use rustc_hash::FxHashMap;
use syntax::{Decl, DeclKind, Name, Source, name_of};
use toolchain::ast_dump::Usage;

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::is_balanced;

pub fn unreferenced(bundle: &Bundle, hints: &mut Hints) {
    for (file, decl) in removable(bundle, true) {
        let source = file.source();
        // What is emitted or instantiated without being named may well be the trigger.
        let acts = decl.specializes
            || (decl.kind == DeclKind::Function
                && decl.body().is_some()
                && bundle.reach().includers[file.id].is_empty());
        let may_be_the_trigger = acts && bundle.own_code().contains(file.id, source.start(decl.head()));
        hints.remove_tokens(file, decl.span()).odds(if may_be_the_trigger { odds::UNLIKELY } else { odds::USUAL });
    }
}

pub fn referenced(bundle: &Bundle, hints: &mut Hints) {
    let mut declarations: FxHashMap<Name, u32> = FxHashMap::default();
    for source in bundle.sources().map(File::source) {
        for name in source.decls.iter().filter_map(|decl| decl.name(source)) {
            *declarations.entry(name).or_default() += 1;
        }
    }
    for (file, decl) in removable(bundle, false) {
        let source = file.source();
        let in_class = decl.parent().is_some_and(|parent| source.decls[parent].kind == DeclKind::Class);
        let only_one = decl.name(source).is_some_and(|name| declarations[&name] == 1)
            && decl.name_token().is_some_and(|at| source.at(at) != b"operator");
        let in_focus = bundle.focus().is_in_focus(file.id, source.start(decl.head()));
        let is_needed = is_used(bundle, file, decl) && !has_a_stand_in(source, decl);
        let odds = match decl.kind {
            DeclKind::Namespace => odds::LAST_RESORT,
            // Its uses would lose their meaning, so they must go with it or before it.
            _ if only_one && !in_class => continue,
            _ if is_needed && !in_focus && bundle.live_library().is_some() => continue,
            _ if is_needed => odds::LAST_RESORT,
            _ if only_one && in_focus => odds::VERY_UNLIKELY,
            DeclKind::Class if !decl.specializes && decl.body().is_some() && in_focus => odds::VERY_UNLIKELY,
            _ => odds::USUAL,
        };
        let name = decl.name(source);
        hints.remove_tokens(file, decl.span()).odds(odds).salt(match name {
            Some(name) if in_focus => bundle.occurrences(name).min(4).into(),
            _ => 0,
        });
    }
}

fn is_used(bundle: &Bundle, file: &File, decl: &Decl) -> bool {
    let Some(dependencies) = bundle.known_dependencies() else { return false };
    let id = dependencies.graph().at(file.id, file.source().start(decl.span().start));
    let Some(id) = id else { return false };
    // A live type or variable is named by live code, whereas a function or a member may only be a candidate.
    let is_named = decl.kind != DeclKind::Function && dependencies.graph().class(id).is_none();
    let fact = bundle.context.facts.values.of(dependencies.graph().keys(id));
    let is_named_by_live_code = is_named && dependencies.live.is_live(Part::Head(id));
    is_named_by_live_code || fact.is_some_and(|fact| fact.usage > Usage::Unused)
}

/// Whether the primary template or an implicit member takes over when this goes.
fn has_a_stand_in(source: &Source, decl: &Decl) -> bool {
    let class = decl.parent().and_then(|parent| source.decls[parent].name(source));
    decl.specializes || [class, Some(name_of(b"operator="))].contains(&decl.name(source))
}

/// Users come before what they use: outer files first, and each file from its end. Declarations of
/// one depth stand together, so that no run of hints holds both a class and its members.
fn removable(bundle: &Bundle, unreferenced: bool) -> Vec<(&File, &Decl)> {
    let mut found = Vec::new();
    for file in bundle.sources() {
        let (source, first) = (file.source(), found.len());
        let mut dead_until = 0;
        for decl in source.decls.iter().filter(|decl| decl.kind != DeclKind::Label && !is_module_line(source, decl)) {
            if decl.span().start < dead_until || !is_balanced(file, source.bytes(decl.span())) {
                continue;
            }
            let unused = is_unreferenced(bundle, source, decl);
            if unused && !bundle.focus().is_in_focus(file.id, source.start(decl.head())) {
                dead_until = decl.span().end;
            }
            if unused == unreferenced {
                found.push((file, decl));
            }
        }
        found[first..].reverse();
    }
    let class_depth = |file: &File, decl: &Decl| {
        std::iter::successors(decl.parent(), |outer| file.source().decls[*outer].parent())
            .take(8)
            .filter(|outer| file.source().decls[*outer].kind == DeclKind::Class)
            .count()
    };
    found.sort_by_cached_key(|(file, decl)| {
        (
            !bundle.focus().is_in_focus(file.id, file.source().start(decl.head())),
            decl.kind != DeclKind::Namespace,
            class_depth(file, decl),
        )
    });
    found
}

fn is_module_line(source: &Source, decl: &Decl) -> bool {
    decl.kind == DeclKind::Directive && source.at(decl.head()) != b"using" && source.at(decl.head() + 1) != b":"
}

fn is_unreferenced(bundle: &Bundle, source: &Source, decl: &Decl) -> bool {
    match (decl.kind, decl.name_token()) {
        (DeclKind::Namespace, _) => {
            source.at(decl.head()) != b"inline" && decl.body().is_some_and(|body| source.skip(body) == body + 2)
        }
        (_, Some(name)) if source.at(name) == b"operator" => false,
        (DeclKind::Other | DeclKind::Directive, _) => true,
        _ => {
            let inside =
                |name: Name| decl.span().filter(|at| source.is_word(*at) && source.name(*at) == name).count() as u32;
            let names = decl.names(source);
            let rare = |name: Name| bundle.occurrences(name) as usize <= decl.span().len() / 3 + 1;
            !names.is_empty()
                && names.into_iter().all(|name| {
                    bundle.occurrences(name) == 1 || (rare(name) && bundle.occurrences(name) <= inside(name))
                })
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::passes::check::check;

    #[test]
    fn unnamed_declarations_and_overloads_go() {
        check(super::unreferenced, "int a; int b = a;", "int a;");
        check(
            super::referenced,
            "void f(int); void f(char); int x = sizeof(f(1));",
            "void f(int); int x = sizeof(f(1));",
        );
    }
}
