//! The parts that a bug may need although the failure does not name them, the likeliest first.

use std::ops::Range;
use std::sync::Arc;

use decl_graph::{DeclId, Graph, Part, is_sliced};
use rustc_hash::FxHashSet;
use syntax::DeclKind;

use crate::analysis::Bundle;

pub struct Suspects {
    pub graph: Arc<Graph>,
    /// All parts that the shallow slice lacks. The bodies that the program calls come first.
    pub list: Vec<Part>,
    /// Where each kind of suspects ends.
    ends: Vec<usize>,
    /// How many have been moved to the front of those that are not live.
    moved: usize,
}

impl Suspects {
    /// A search tries the first suspects together, so a kind that brings much of a library along must come late.
    pub fn new(bundle: &Bundle) -> Suspects {
        let dependencies = bundle.dependencies();
        let (graph, live) = (Arc::clone(dependencies.graph()), &dependencies.live);
        let sliced = graph.ids().filter(|id| is_sliced(graph.decl(*id).0, graph.decl(*id).1));
        let all: Vec<Part> = sliced.flat_map(|id| [Part::Head(id), graph.whole(id)]).collect();
        // A late declaration brings along the early ones that it needs, and leaves out the rest of the libraries.
        let last_first: Vec<Part> = all.rchunks(2).flatten().copied().collect();

        let kind = |part: Part| graph.decl(part.decl()).1.kind;
        let is_named = |id: DeclId| graph.name(id).is_some_and(|name| live.has_seen(name));
        let is_own = |id: DeclId| bundle.own_code().has_written(&graph, id);
        let is_in_live_class = |id: DeclId| graph.class(id).is_some_and(|class| live.is_live(Part::Body(class)));
        // Such code is compiled even if nothing uses it.
        let may_instantiate = |part: Part| {
            let (source, _) = graph.decl(part.decl());
            let is_live_class = |at: usize| graph.is_class_name(source.name(at)) && live.has_seen(source.name(at));
            !graph.is_templated(part.decl())
                && graph.tokens(Part::Head(part.decl())).into_iter().flatten().any(is_live_class)
        };
        let those = |is_wanted: &dyn Fn(Part) -> bool| all.iter().copied().filter(|part| is_wanted(*part)).collect();
        let kinds: [Vec<Part>; 6] = [
            live.parts().filter(|part| part.is_body() && kind(*part) == DeclKind::Function).collect(),
            those(&|part| match kind(part) {
                // Lookup in an importer may meet a re-export.
                DeclKind::Using => is_named(part.decl()) && graph.class(part.decl()).is_none(),
                _ => is_own(part.decl()) || (graph.is_explicit_instantiation(part.decl()) && is_named(part.decl())),
            }),
            those(&|part| !part.is_body() && is_in_live_class(part.decl())),
            those(&|part| {
                is_named(part.decl()) && graph.class(part.decl()).is_none_or(|_| is_in_live_class(part.decl()))
            }),
            last_first.iter().copied().filter(|part| may_instantiate(*part)).collect(),
            last_first.clone(),
        ];

        let mut listed = FxHashSet::default();
        let (mut list, mut ends) = (Vec::new(), Vec::new());
        for (number, kind) in kinds.into_iter().enumerate() {
            let kept = if number == 0 { dependencies.shallow() } else { live };
            list.extend(kind.into_iter().filter(|part| !kept.is_live(*part) && listed.insert(*part)));
            ends.push(list.len());
        }
        Suspects { graph, list, ends, moved: 0 }
    }

    /// The lengths that are worth a test before any middle: all that is live, nothing, and then each further kind.
    pub fn likely_lengths(&self) -> Vec<usize> {
        [self.ends[0], 0].into_iter().chain(self.ends[1..].iter().copied()).collect()
    }

    /// Where the live bodies end, with the suspects that have been moved behind them.
    pub fn front(&self) -> usize {
        self.ends[0] + self.moved
    }

    /// Moves a stretch there, and drops all suspects after it. Those before it follow, the nearest first, as the
    /// declarations that a bug needs often stand together.
    pub fn move_to_the_front(&mut self, stretch: Range<usize>) {
        let front = self.front();
        self.list.truncate(stretch.end);
        self.list[front..].reverse();
        self.moved += stretch.len();
        self.ends = vec![self.ends[0], self.front()];
    }

    /// The slice with this many suspects. Once all live bodies are among them, it follows the calls of the others too.
    pub fn closure(&self, bundle: &Bundle, length: usize) -> decl_graph::Closure {
        let dependencies = bundle.dependencies();
        let mut closure = if length < self.ends[0] { dependencies.shallow() } else { &dependencies.live }.clone();
        closure.add(self.list[..length].iter().copied());
        closure
    }
}
