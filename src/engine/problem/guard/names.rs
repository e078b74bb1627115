//! Finds a candidate that still uses a name whose last declaration it has removed.

use syntax::{Name, Source, variables};

use crate::analysis::{Bundle, Class, File};

/// It errs on the side of a test: scopes are ignored, and so is any use that might never be looked up.
pub fn loses_a_declaration(before: &Bundle, after: &Bundle) -> bool {
    // With no compiler in sight the test may not care, and a conditional may hide a use.
    if before.build().steps.is_empty() || !before.focus().complete || before.unexpanded_bytes() > 0 {
        return false;
    }
    let is_changed =
        |file: &&File| after.snapshot.get(&file.path).is_none_or(|entry| entry.blob.digest != file.blob.digest);
    let mut lost: Vec<Name> = before.files_of(Class::Cpp).filter(is_changed).flat_map(declared_in).collect();
    let read = || after.files_of(Class::Cpp).filter(|file| after.reach().read[file.id]);
    let has_fewer = |name: &Name| (1..before.occurrences(*name)).contains(&after.occurrences(*name));
    lost.retain(has_fewer);
    for file in after.files_of(Class::Cpp) {
        if lost.is_empty() {
            return false;
        }
        let still_declared = declared_in(file);
        lost.retain(|name| !still_declared.contains(name));
    }
    let includes_the_host = read().any(|file| after.reach().targets[file.id].iter().any(Vec::is_empty));
    !includes_the_host
        && read().map(File::source).any(|source| {
            (0..source.len())
                .any(|at| source.is_name(at) && lost.contains(&source.name(at)) && is_looked_up(source, at))
        })
}

fn declared_in(file: &File) -> Vec<Name> {
    let source = file.source();
    let mut names: Vec<Name> = source.decls.iter().flat_map(|decl| decl.names(source)).collect();
    names.extend(variables(source, file.blob.tree()).iter().map(|variable| source.name(variable.name)));
    let introduces = |at: &usize| match source.before(*at) {
        b"class" | b"struct" | b"union" | b"enum" | b"using" | b"..." | b"int" | b"bool" | b"auto" => true,
        b"typename" => matches!(source.at(at + 1), b"," | b">" | b"="),
        _ => false,
    };
    names.extend((0..source.len()).filter(|at| source.is_name(*at)).filter(introduces).map(|at| source.name(at)));
    names
}

/// In a template, a member or a called function may wait for an instantiation that never comes.
fn is_looked_up(source: &Source, at: usize) -> bool {
    let mut around = std::iter::successors(source.decl_at(at), |decl| source.decls[*decl].parent());
    let is_generic = |decl: usize| {
        let decl = &source.decls[decl];
        decl.template_header(source).is_some() || decl.span().any(|token| source.at(token) == b"auto")
    };
    let may_wait = matches!(source.before(at), b"." | b"->" | b"::" | b"template")
        || source.at(at + 1) == b"<"
        || (source.at(at + 1) == b"(" && source.at(at + 2) != b")");
    // Two names in a row may be a declaration that the outline has missed.
    let may_be_declared = at > 0 && (source.is_name(at - 1) || matches!(source.before(at), b"*" | b"&" | b"&&" | b">"));
    !(may_be_declared || (may_wait && around.any(is_generic)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    fn loses(code: &str, removed: &str) -> bool {
        let [before, after] = [code.into(), code.replacen(removed, "", 1)].map(|code| {
            let listing = format!("//--- Makefile\na.o:\n\tg++ -c a.cc\n//--- a.cc\n{code}");
            Bundle::new(Snapshot::from_listing(&listing), Default::default())
        });
        loses_a_declaration(&before, &after)
    }

    #[test]
    fn a_use_needs_one_of_its_declarations() {
        assert!(loses("struct A {}; A a;", "struct A {};"));
        assert!(loses("void f() { int x; g(x); }", "int x;"));
        assert!(loses("template <class T> struct A { T x; };", "template <class T>"));
        assert!(!loses("struct A; struct A {}; A *a;", "struct A {};"));
        assert!(!loses("struct A { int m; }; template <class T> int f(T t) { return t.m; }", "int m;"));
        assert!(!loses("#include <stddef.h>\ntypedef long size_t; size_t n;", "typedef long size_t;"));
    }
}
