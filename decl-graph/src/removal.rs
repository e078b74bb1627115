//! What has to go from the files, so that only a closure is left.

use rustc_hash::FxHashSet;
use syntax::{DeclKind, Span};

use crate::graph::nominated_namespace;
use crate::{Closure, DeclId, Part, body_tokens, has_body, is_sliced};

/// The body of a function that must be defined, but need not work. It is valid whatever the result's type.
pub const TRAP: &[u8] = b"{ __builtin_trap(); }";

/// Tokens of one file, and the text that takes their place.
#[derive(Debug, PartialEq)]
pub struct Removal<'a> {
    pub file: usize,
    pub tokens: Span,
    pub text: &'a [u8],
}

impl Closure {
    /// In the order of the files and their tokens.
    pub fn removals(&self) -> Vec<Removal<'_>> {
        let (graph, scaffolding) = (&self.graph, self.scaffolding());
        let mut removals: Vec<Removal> = Vec::new();
        for id in graph.ids() {
            let (file, (source, decl)) = (graph.file(id), graph.decl(id));
            let last = removals.last_mut().filter(|last| last.file == file);
            if last.as_ref().is_some_and(|last| decl.span().start < last.tokens.end) {
                continue;
            }
            if !self.is_live(Part::Head(id)) && !scaffolding.contains(&id) {
                match last {
                    Some(last) if last.text.is_empty() && last.tokens.end == decl.span().start => {
                        last.tokens.end = decl.span().end
                    }
                    _ => removals.push(Removal { file, tokens: decl.span(), text: b"" }),
                }
                continue;
            }
            let head = decl.head()..body_tokens(decl).start;
            let keyword = source.find(head.clone(), b"constexpr").or_else(|| source.find(head.clone(), b"consteval"));
            if let Some(keyword) = keyword
                && self.is_stubbed(id)
            {
                let text: &[u8] = if source.find(head, b"inline").is_some() { b"" } else { b"inline" };
                removals.push(Removal { file, tokens: keyword..keyword + 1, text });
            }
            if let Some(text) = self.other_body(id).filter(|text| *text != source.text(body_tokens(decl))) {
                removals.push(Removal { file, tokens: body_tokens(decl), text });
            }
        }
        removals
    }

    /// Whether this declares a function whose body becomes a trap, and so is no constant expression any more. A
    /// destructor stays one, as its class would be no literal type.
    fn is_stubbed(&self, id: DeclId) -> bool {
        let graph = &self.graph;
        let has_trap = |id: DeclId| self.is_live(Part::Head(id)) && self.other_body(id) == Some(TRAP);
        graph.decl(id).1.kind == DeclKind::Function
            && !graph.is_destructor(id)
            && (has_trap(id) || graph.redeclarations(id).into_iter().any(has_trap))
    }

    /// What stands for the body of a live declaration, unless it keeps its own.
    fn other_body(&self, id: DeclId) -> Option<&[u8]> {
        let (entry, decl) = (self.graph.entry(id), self.graph.decl(id).1);
        if !has_body(decl) {
            return None;
        }
        if self.is_live(Part::Body(id)) {
            return self.replaced.get(&id).map(|code| code.text(0..code.len()));
        }
        let is_called = self.is_called(id) && self.graph.edges.body(id) != crate::edges::Body::Uninstantiated;
        let must_be_defined = is_called || entry.is_friend || entry.is_outside();
        Some(if decl.kind == DeclKind::Function && must_be_defined { TRAP } else { b";" })
    }

    /// The namespace blocks and the directives that live code needs.
    pub fn scaffolding(&self) -> FxHashSet<DeclId> {
        let graph = &self.graph;
        let mut kept = FxHashSet::default();
        let mut keep_with_blocks = |id: DeclId| {
            for block in std::iter::successors(Some(id), |inner| graph.entry(*inner).parent) {
                if !kept.insert(block) {
                    break;
                }
            }
        };
        let mut inhabited = FxHashSet::default();
        for part in self.parts() {
            keep_with_blocks(part.decl());
            inhabited.extend(graph.enclosing(graph.entry(part.decl()).namespace));
        }
        let inhabited_names: FxHashSet<_> = inhabited.iter().map(|id| graph.namespace(*id).name).collect();

        let mut opened = FxHashSet::default();
        for id in graph.ids() {
            let (source, decl) = graph.decl(id);
            let is_needed = if decl.kind == DeclKind::Namespace {
                // Only the first block says `inline`, and a directive or an alias needs a block before it.
                let namespace = graph.entry(id).namespace;
                let name = graph.namespace(namespace).name;
                let is_named =
                    self.has_seen(name) || (inhabited_names.contains(&name) && graph.nominated.contains(&name));
                let is_inline = source.at(decl.head()) == b"inline" && inhabited.contains(&namespace);
                decl.name_token().is_some() && (is_named || is_inline) && opened.insert(namespace)
            } else if let Some(nominated) = nominated_namespace(source, decl) {
                inhabited_names.contains(&nominated)
            } else {
                !is_sliced(source, decl) && graph.class(id).is_none()
            };
            if is_needed {
                keep_with_blocks(id);
            }
        }
        kept
    }
}
