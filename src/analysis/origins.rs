//! Where in the original each declaration of a result has come from.
//!
//! A reduction keeps track of names only. Of the declarations with one name, the one that is most like the kept one
//! counts as its origin.

use std::cmp::Reverse;

use bstr::ByteSlice;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind};

use super::{Bundle, Class, Declaration, File};
use crate::workspace::Renames;

pub struct Origin<'a> {
    pub kept: Declaration<'a>,
    pub original: Declaration<'a>,
}

fn named_declarations(file: &File) -> impl Iterator<Item = Declaration<'_>> {
    use DeclKind::{Alias, Class, Enum, Function, Variable};
    let counts =
        |decl: &&Decl| matches!(decl.kind, Class | Enum | Function | Alias | Variable) && decl.name_token().is_some();
    file.source().decls.iter().filter(counts).map(move |decl| Declaration { file, decl })
}

fn sources(bundle: &Bundle) -> Vec<&File> {
    bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]).collect()
}

/// The spellings of a declaration before any rename.
struct Words<'a> {
    name: &'a [u8],
    /// The token that tells one operator from another.
    symbol: Option<&'a [u8]>,
    class: Option<&'a [u8]>,
    tokens: FxHashSet<&'a [u8]>,
}

impl<'a> Words<'a> {
    fn of(declaration: Declaration<'a>, renames: &'a Renames) -> Words<'a> {
        let (source, decl) = (declaration.file.source(), declaration.decl);
        let word = |token| source.at(token).to_str().map_or(source.at(token), |it| renames.first_name(it).as_bytes());
        let class = declaration.scopes().find(|scope| scope.kind == DeclKind::Class).and_then(Decl::name_token);
        let name = decl.name_token().unwrap_or_default();
        Words {
            name: word(name),
            symbol: (source.at(name) == b"operator").then(|| word(name + 1)),
            class: decl.qualifier(source).or(class).map(word),
            tokens: decl.span().chain(declaration.scopes().filter_map(Decl::name_token)).map(word).collect(),
        }
    }
}

/// A declaration that a macro or the reduction itself has made has no origin.
pub fn origins<'a>(result: &'a Bundle, original: &'a Bundle) -> Vec<Origin<'a>> {
    let kept = sources(result).into_iter().flat_map(named_declarations);
    let kept: Vec<_> = kept.map(|it| (it, Words::of(it, result.snapshot.renames()))).collect();
    let wanted: FxHashSet<_> = kept.iter().map(|(_, words)| words.name).collect();
    let is_wanted = |it: &Declaration| it.decl.name_token().is_some_and(|at| wanted.contains(it.file.source().at(at)));
    let namesakes: Vec<_> =
        sources(original).into_par_iter().flat_map_iter(|file| named_declarations(file).filter(is_wanted)).collect();
    let (no_renames, mut by_name) = (Renames::default(), FxHashMap::<_, Vec<_>>::default());
    for namesake in namesakes {
        let words = Words::of(namesake, &no_renames);
        by_name.entry((words.name, words.symbol)).or_default().push((namesake, words));
    }

    let mut origins: Vec<Origin> = Vec::new();
    for (kept, words) in kept {
        let is_in = |inner: &Declaration, outer: &Declaration| {
            inner.scopes().next().is_some_and(|scope| std::ptr::eq(scope, outer.decl))
        };
        let home = origins.iter().rfind(|origin| is_in(&kept, &origin.kept)).map(|origin| origin.original);
        let likeness = |(other, its_words): &&(Declaration, Words)| {
            (
                home.is_some_and(|home| is_in(other, &home)),
                its_words.class == words.class,
                other.decl.kind == kept.decl.kind,
                other.decl.specializes == kept.decl.specializes,
                words.tokens.intersection(&its_words.tokens).count(),
                other.decl.body().is_some() == kept.decl.body().is_some(),
                Reverse(other.decl.span().len()),
            )
        };
        let best = by_name.get(&(words.name, words.symbol)).and_then(|namesakes| namesakes.iter().max_by_key(likeness));
        origins.extend(best.map(|(original, _)| Origin { kept, original: *original }));
    }
    origins
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    #[test]
    fn a_renamed_declaration_is_told_from_its_namesakes() {
        let tree = |code| Snapshot::from_listing(&format!("//--- Makefile\na.o:\n\tg++ -c a.cc\n//--- a.cc\n{code}"));
        let original = tree(
            "namespace shop {\nstruct Cart { int size; };\nstruct Shelf {\n  long width;\n  int size;\n};\n\
             int fill(Cart);\nint fill(Shelf s) { return s.size; }\nint operator-(Shelf);\n}\n",
        );
        let names = [("A", "Shelf"), ("b", "size"), ("f", "fill")].map(|(new, old)| (new.into(), old.into()));
        let result = tree("struct A { int b; };\nint f(A);\nint invented;\nint operator+(A);\n")
            .with_renames(Renames::after(names.into()));
        let [result, original] = [result, original].map(|tree| Bundle::new(tree, Default::default()));
        let found = origins(&result, &original);
        let found = Vec::from_iter(found.iter().map(|it| format!("{} {}", it.original.line(), it.original.name())));
        assert_eq!(found, ["3 shop::Shelf", "5 shop::Shelf::size", "8 shop::fill"]);
    }
}
