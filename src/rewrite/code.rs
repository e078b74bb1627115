//! Finding a name's declarations and uses, and rewriting them in all files at once.

use std::collections::BTreeMap;
use std::ops::Range;

use decl_graph::Part;
use include_graph::DirectiveKind;
use syntax::{Decl, Source, Span};

use crate::analysis::{Bundle, File, FileId};
use crate::edit::{Edit, rewrite};

/// The named declarations in focus, by name.
pub fn declarations_named(bundle: &Bundle) -> BTreeMap<&[u8], Vec<(&File, &Decl)>> {
    let mut named: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, region) in bundle.cpp_regions() {
        let (source, tokens) = (file.source(), region.tokens(file));
        for decl in source.decls.iter().filter(|decl| tokens.contains(&decl.span().start)) {
            if let Some(name) = decl.name_token() {
                named.entry(source.at(name)).or_default().push((file, decl));
            }
        }
    }
    named
}

/// The live declarations of the whole bundle where those are known, and else the ones in focus. Users come before
/// what they use.
pub fn declarations_of_interest(bundle: &Bundle) -> Vec<(&File, &Decl)> {
    let Some(dependencies) = bundle.known_dependencies() else {
        return declarations_named(bundle).into_values().flatten().collect();
    };
    let graph = dependencies.graph();
    let live = graph.ids().rev().filter(|id| dependencies.live.is_live(Part::Head(*id)));
    live.map(|id| (bundle.file(graph.file(id)), graph.decl(id).1)).collect()
}

/// A token that spells a name.
pub type Use<'a> = (&'a File, usize);

/// Where each identifier occurs in focus, in order.
pub fn uses_of(bundle: &Bundle) -> BTreeMap<&[u8], Vec<Use<'_>>> {
    let mut uses: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, region) in bundle.cpp_regions() {
        let source = file.source();
        for index in region.tokens(file).filter(|index| source.is_name(*index)) {
            uses.entry(source.at(index)).or_default().push((file, index));
        }
    }
    uses
}

/// Whether the range holds all or nothing of each `#if`.
pub fn is_balanced(file: &File, range: Range<usize>) -> bool {
    let directives = &file.blob.scan().directives;
    let inside = directives[directives.partition_point(|directive| directive.range.start < range.start)..].iter();
    let mut depth = 0;
    for directive in inside.take_while(|directive| directive.range.start < range.end) {
        match directive.kind(file.text()) {
            DirectiveKind::If | DirectiveKind::Ifndef => depth += 1,
            DirectiveKind::Elif | DirectiveKind::Else | DirectiveKind::Endif if depth == 0 => return false,
            DirectiveKind::Endif => depth -= 1,
            _ => {}
        }
    }
    depth == 0
}

pub struct TemplateParameter {
    pub name: Option<usize>,
    pub default: Option<Span>,
    pub is_pack: bool,
    pub is_type: bool,
}

/// The parameters in the header that this `<` opens.
pub fn template_parameters(source: &Source, open: usize) -> Vec<TemplateParameter> {
    let parameter = |item: Span| TemplateParameter {
        name: source.declared_in(item.clone()),
        default: source.find(item.clone(), b"=").map(|equals| equals + 1..item.end),
        is_pack: source.find(item.clone(), b"...").is_some(),
        is_type: matches!(source.at(item.start), b"class" | b"typename" | b"template"),
    };
    source.items(open).into_iter().map(parameter).collect()
}

/// Collects replacements that may nest, such as one use of a name in the arguments of another.
/// Of two that overlap, the outer one wins.
#[derive(Clone, Default)]
pub struct Rewriter<'a> {
    changes: BTreeMap<FileId, (&'a File, Vec<Replacement>)>,
}

type Replacement = (Range<usize>, Vec<u8>);

impl<'a> Rewriter<'a> {
    pub fn replace_bytes(&mut self, file: &'a File, range: Range<usize>, text: &[u8]) {
        self.changes.entry(file.id).or_insert((file, Vec::new())).1.push((range, text.to_vec()));
    }

    pub fn replace(&mut self, file: &'a File, span: Span, text: &[u8]) {
        self.replace_bytes(file, file.source().bytes(span), text);
    }

    /// Puts text before a token.
    pub fn insert(&mut self, file: &'a File, before: usize, text: &[u8]) {
        self.replace(file, before..before, text);
    }

    pub fn remove(&mut self, file: &'a File, span: Span) {
        self.replace(file, span, b"");
    }

    /// Removes one item from the brackets after each use of a function, its declarations included.
    pub fn remove_argument(&mut self, uses: &[Use<'a>], position: usize) {
        for (file, at) in uses {
            let source = file.source();
            let mut open = source.closer(at + 1, b"<").unwrap_or(*at) + 1;
            // A constructor's arguments follow the variable's name.
            let is_function =
                source.decl_at(open).is_some_and(|decl| source.decls[decl].parameters() == Some(open + 1));
            if source.is_name(open) && !is_function {
                open += 1;
            }
            let items = source.closer(open, b"(").map(|_| source.items(open)).unwrap_or_default();
            if position < items.len() {
                self.replace_bytes(file, source.item_with_comma(&items, position), b"");
            }
        }
    }

    /// The text of `span` with the replacements so far. Rewriting from the back, inner ones are in it.
    pub fn text(&self, file: &File, span: Span) -> Vec<u8> {
        let changes = self.changes.get(&file.id).map(|(_, changes)| changes.clone()).unwrap_or_default();
        rewrite(file.text(), file.source().bytes(span), changes)
    }

    /// The text of `span` with each parameter replaced by its argument.
    pub fn substituted(file: &File, span: Span, arguments: &[(&[u8], Vec<u8>)]) -> Vec<u8> {
        let source = file.source();
        let free = span.clone().filter(|index| !matches!(source.before(*index), b"." | b"->" | b"::"));
        let changes = free.filter_map(|index| {
            let (_, argument) = arguments.iter().find(|(parameter, _)| *parameter == source.at(index))?;
            Some((source.bytes(index..index + 1 + usize::from(source.at(index + 1) == b"...")), argument.clone()))
        });
        rewrite(file.text(), source.bytes(span), changes.collect())
    }

    pub fn finish(self) -> Edit {
        let mut edit = Edit::default();
        for (file, mut changes) in self.changes.into_values() {
            changes.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
            let mut done = 0;
            for (range, text) in changes {
                let is_an_overlapping_removal = text.is_empty() && range.end > done;
                if range.start >= done || is_an_overlapping_removal {
                    done = range.end;
                    super::splice(&mut edit, file, range, &text);
                }
            }
        }
        edit
    }
}
