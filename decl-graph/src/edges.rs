//! What a compiler has resolved, in a form that outlasts edits to the files.

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{DeclKind, Name};

use crate::{DeclId, Graph, Keys, Part};

/// The caller's number for a file, and an offset in it.
pub type Place = (usize, usize);

/// What a compiler has reported. An instantiation has the places of its template.
#[derive(Default)]
pub struct Sightings {
    /// From each use to the declaration that it means.
    pub references: Vec<(Place, Place)>,
    /// The references in instantiated functions. In their templates, a call may lead to all its overloads.
    pub instantiated: Vec<(Place, Place)>,
    /// From the definition of each function to its first declaration.
    pub definitions: Vec<(Place, Place)>,
    /// The places of errors, around which the rest is not to be trusted.
    pub errors: Vec<Place>,
}

/// What has become of a function's body. The later states are the safer ones to assume.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Body {
    /// It is a template that nothing has instantiated.
    Uninstantiated,
    /// All its calls are known.
    Compiled,
    #[default]
    Unknown,
}

#[derive(Clone)]
struct Known {
    /// What the head and the body refer to.
    targets: [Vec<Keys>; 2],
    body: Body,
}

/// The edges by the keys of declarations. The default knows nothing.
#[derive(Default)]
pub struct Edges(FxHashMap<u64, Known>);

/// The edges that the compiler has seen, by the declarations of one graph.
#[derive(Default)]
pub(crate) struct Bound {
    /// By part, in order: each target under each name that it declares.
    targets: Vec<Vec<(Name, DeclId)>>,
    bodies: Vec<Body>,
    are_targets: Vec<bool>,
    is_known: bool,
}

impl Edges {
    /// The places are those in the files of `graph`.
    pub fn new(graph: &Graph, sightings: &Sightings) -> Edges {
        let part_at = |(file, offset): Place| graph.part_at(file, offset);
        let instantiated: FxHashSet<Part> =
            sightings.instantiated.iter().filter_map(|(from, _)| part_at(*from)).collect();
        let rejected: FxHashSet<Part> = sightings.errors.iter().copied().filter_map(part_at).collect();
        let at = |(file, offset): Place| graph.at(file, offset);
        let mut defined = FxHashSet::default();
        let mut definitions: FxHashMap<DeclId, Vec<DeclId>> = FxHashMap::default();
        for (definition, first) in sightings.definitions.iter().filter_map(|(from, to)| at(*from).zip(at(*to))) {
            if defined.insert(definition) && definition != first {
                definitions.entry(first).or_default().push(definition);
            }
        }
        let mut targets: FxHashMap<Part, FxHashSet<DeclId>> = FxHashMap::default();
        for (references, are_instantiated) in [(&sightings.references, false), (&sightings.instantiated, true)] {
            for (user, target) in references.iter().filter_map(|(from, to)| part_at(*from).zip(at(*to))) {
                let known = targets.entry(user).or_default();
                let is_mere_candidate = !are_instantiated
                    && user.is_body()
                    && instantiated.contains(&user)
                    && graph.decl(target).1.kind == DeclKind::Function;
                if user.decl() != target && !is_mere_candidate {
                    known.extend(definitions.get(&target).into_iter().flatten().chain([&target]));
                }
            }
        }

        let mut edges = Edges::default();
        for id in graph.ids() {
            let body = if rejected.contains(&Part::Head(id)) || rejected.contains(&Part::Body(id)) {
                Body::Unknown
            } else if instantiated.contains(&Part::Body(id)) || (defined.contains(&id) && !graph.is_templated(id)) {
                Body::Compiled
            } else if targets.contains_key(&Part::Body(id)) || graph.decl(id).1.body().is_none() {
                // An instantiation would have shown the references of its template once more.
                Body::Uninstantiated
            } else {
                Body::Unknown
            };
            for key in [graph.keys(id).exact, graph.keys(id).loose] {
                let known = edges.0.entry(key).or_insert(Known { targets: Default::default(), body });
                known.body = known.body.max(body);
                for (list, part) in known.targets.iter_mut().zip([Part::Head(id), Part::Body(id)]) {
                    list.extend(targets.get(&part).into_iter().flatten().map(|target| graph.keys(*target)));
                }
            }
        }
        edges
    }

    pub(crate) fn bind(&self, graph: &Graph) -> Bound {
        let mut bound = Bound {
            targets: vec![Vec::new(); graph.slots()],
            bodies: vec![Body::Unknown; graph.ids().len()],
            are_targets: vec![false; graph.ids().len()],
            is_known: !self.0.is_empty(),
        };
        if !bound.is_known {
            return bound;
        }
        let mut by_key: FxHashMap<u64, Vec<DeclId>> = FxHashMap::default();
        for id in graph.ids() {
            by_key.entry(graph.keys(id).exact).or_default().push(id);
            by_key.entry(graph.keys(id).loose).or_default().push(id);
        }
        let mut resolved: FxHashMap<u64, Vec<(Name, DeclId)>> = FxHashMap::default();
        for id in graph.ids() {
            let keys = graph.keys(id);
            let Some(known) = self.0.get(&keys.exact).or(self.0.get(&keys.loose)) else { continue };
            bound.bodies[id.index()] = known.body;
            for (targets, part) in known.targets.iter().zip([Part::Head(id), Part::Body(id)]) {
                let list = &mut bound.targets[part.slot()];
                for target in targets {
                    list.extend_from_slice(resolved.entry(target.exact).or_insert_with(|| {
                        let present = by_key.get(&target.exact).or(by_key.get(&target.loose));
                        present.into_iter().flatten().flat_map(|id| named_targets(graph, *id)).collect()
                    }));
                }
                list.sort_unstable();
                list.dedup();
            }
        }
        for id in graph.ids() {
            let is_resolved =
                |part: &Part| !graph.is_templated(id) || (part.is_body() && bound.body(id) == Body::Compiled);
            for part in [Part::Head(id), Part::Body(id)].into_iter().filter(is_resolved).collect::<Vec<_>>() {
                for (_, target) in &bound.targets[part.slot()] {
                    bound.are_targets[target.index()] = true;
                }
            }
        }
        bound
    }
}

/// An edge to a member leads to its declaration in the class, so that it waits for that class.
fn named_targets(graph: &Graph, id: DeclId) -> Vec<(Name, DeclId)> {
    let (source, decl) = graph.decl(id);
    let is_outside = graph.entry(id).is_outside() && decl.kind == DeclKind::Function;
    // The first declaration may be that of a friend, whose class the user does not need.
    if graph.entry(id).is_friend && decl.body().is_none() {
        return Vec::new();
    }
    let mut targets = if is_outside { graph.redeclarations(id) } else { Vec::new() };
    if targets.is_empty() {
        targets.push(id);
    }
    decl.names(source).into_iter().flat_map(|name| targets.iter().map(move |target| (name, *target))).collect()
}

impl Bound {
    pub fn targets(&self, part: Part) -> &[(Name, DeclId)] {
        &self.targets[part.slot()]
    }

    pub fn targets_named(&self, part: Part, name: Name) -> &[(Name, DeclId)] {
        let all = self.targets(part);
        &all[all.partition_point(|(other, _)| *other < name)..all.partition_point(|(other, _)| *other <= name)]
    }

    pub fn body(&self, id: DeclId) -> Body {
        self.bodies[id.index()]
    }

    /// Whether a compiler has been asked at all.
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    pub fn is_target(&self, id: DeclId) -> bool {
        self.are_targets[id.index()]
    }
}

impl Graph {
    /// The declarations that the compiler has seen a part refer to.
    pub fn targets(&self, part: Part) -> impl Iterator<Item = DeclId> {
        self.edges.targets(part).iter().map(|(_, target)| *target)
    }
}
