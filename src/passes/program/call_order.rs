//! How `main` leads to the declarations of the user's code, as far as their names tell.

use std::collections::{BTreeMap, BTreeSet};

use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::{Bundle, File};
use crate::rewrite::declarations_named;

pub(super) struct CallOrder<'a> {
    pub declared: BTreeMap<&'a [u8], Vec<(&'a File, &'a Decl)>>,
    /// The names that are reached. Each comes before all that it leads to, apart from recursion.
    pub reached: Vec<&'a [u8]>,
    mentions: BTreeMap<&'a [u8], Vec<&'a [u8]>>,
}

impl<'a> CallOrder<'a> {
    /// `None` if `main` is not among the user's code.
    pub fn new(bundle: &'a Bundle) -> Option<CallOrder<'a>> {
        let mut declared = declarations_named(bundle);
        declared.retain(|_, decls| decls[0].1.kind != DeclKind::Namespace);
        let (mut mentions, mut roots) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (name, decls) in &declared {
            for (file, decl) in decls {
                let source = file.source();
                let words = own_tokens(source, decl).into_iter().map(|at| source.at(at));
                mentions.entry(*name).or_default().extend(words.filter(|word| declared.contains_key(word)));
                if is_used_without_its_name(source, decl) {
                    match decl.parent().and_then(|class| source.decls[class].name_token()) {
                        Some(class) if declared.contains_key(source.at(class)) => {
                            mentions.entry(source.at(class)).or_default().push(*name);
                        }
                        _ => roots.push(*name),
                    }
                }
            }
        }
        roots.push(declared.get_key_value(&b"main"[..])?.0);
        let (mut reached, mut seen) = (Vec::new(), BTreeSet::new());
        for root in roots {
            visit(root, &mentions, &mut seen, &mut reached);
        }
        reached.reverse();
        Some(CallOrder { declared, reached, mentions })
    }

    /// The reached names that lead to a declaration of this kind, or have one.
    pub fn leading_to(&self, is_it: impl Fn(&File, &Decl) -> bool) -> BTreeSet<&'a [u8]> {
        let mut leading = BTreeSet::new();
        for name in self.reached.iter().rev() {
            let has_one = self.declared[name].iter().any(|(file, decl)| is_it(file, decl));
            if has_one || self.mentions[name].iter().any(|callee| leading.contains(callee)) {
                leading.insert(*name);
            }
        }
        leading
    }
}

fn visit<'a>(
    name: &'a [u8],
    mentions: &BTreeMap<&'a [u8], Vec<&'a [u8]>>,
    seen: &mut BTreeSet<&'a [u8]>,
    finished: &mut Vec<&'a [u8]>,
) {
    if seen.insert(name) {
        for callee in &mentions[name] {
            visit(callee, mentions, seen, finished);
        }
        finished.push(name);
    }
}

/// A class does not lead to its members, nor a constructor to those that it only initialises.
fn own_tokens(source: &Source, decl: &Decl) -> Vec<usize> {
    let Span { start, end } = decl.span();
    match (decl.kind, decl.colon(), decl.body()) {
        (DeclKind::Class, _, Some(body)) => (start..body).collect(),
        (DeclKind::Function, Some(colon), Some(body)) => {
            let arguments = source.split(colon + 1..body).into_iter().flat_map(|item| item.skip(1));
            (start..colon).chain(arguments).chain(body..end).collect()
        }
        _ => (start..end).collect(),
    }
}

/// The language or a library may call it, or it declares further names.
fn is_used_without_its_name(source: &Source, decl: &Decl) -> bool {
    let head = decl.head()..decl.body().unwrap_or(decl.span().end);
    let is_a_hook = |at: usize| matches!(source.at(at), b"operator" | b"virtual" | b"override" | b"begin" | b"end");
    let is_a_function = decl.kind == DeclKind::Function;
    decl.specializes
        || decl.is_macro_call(source)
        || decl.names(source).len() > 1
        || (is_a_function && source.top_level(head).any(is_a_hook))
}
