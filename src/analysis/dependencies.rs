//! Which declarations the failure and the program's entry points need, and how much each use of a name holds.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use decl_graph::{Calls, Cause, Closure, DeclId, Edges, Graph, Part, is_sliced};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{Decl, DeclKind, Name, Source, name_of};
use tuning::expansion::MAX_LOSSES;

use super::diagnostics::locate;
use super::roots::{Root, roots};
use super::{Bundle, Class, File, FileId};

/// Stands for a part in any version of the bundle.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PartKey {
    decl: u64,
    is_body: bool,
}

impl PartKey {
    pub fn of(graph: &Graph, part: Part) -> PartKey {
        PartKey { decl: graph.keys(part.decl()).loose, is_body: part.is_body() }
    }
}

/// What slices have shown about declarations.
#[derive(Clone, Default)]
pub struct Lessons {
    /// The bug needs these.
    pub needed: FxHashSet<PartKey>,
    /// The code does not compile without these, although no edge leads to them.
    pub implied: FxHashSet<PartKey>,
    /// The guesses that have lost the bug. No smaller bundle brings it back.
    pub wrong_guesses: FxHashSet<u64>,
    /// The guesses that no repair could mend, each with the size of the bundle then. They say nothing about the bug.
    pub broken_guesses: FxHashMap<u64, u64>,
    /// Whether the bug is lost with the includes and macros that seem to serve nothing. `None` until that has been tried.
    pub keeps_directives: Option<bool>,
    /// How many expansions of macros in a row have lost the bug.
    pub lost_by_expansions: u32,
    /// `None` in a lesson that says nothing about it.
    pub live_slice: Option<LiveSlice>,
}

impl Lessons {
    /// Whether the bug seems to live in the preprocessor, or in the places of the code.
    pub fn is_expansion_hopeless(&self) -> bool {
        self.lost_by_expansions >= MAX_LOSSES
    }
}

/// What has come of the slice that keeps all that is live, since the last search for what it misses.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub enum LiveSlice {
    #[default]
    Untried,
    /// It has compiled, so the bug needs a declaration that nothing names.
    LostTheBug,
    /// It still had errors after the last repair, or its test gave no answer.
    DidNotCompile,
}

pub struct Dependencies {
    pub roots: Vec<Root>,
    /// The parts that the bug has proved to need.
    pub needed: Vec<Part>,
    /// The needed parts, and all that the failure points to.
    pub seeds: Vec<Part>,
    pub entry_points: Vec<Part>,
    /// All that the seeds and the entry points need.
    pub live: Closure,
    /// The non-blank bytes of the parts that are not live.
    pub dead_bytes: u64,
    /// The user's own functions, and the parts that are known to be implied.
    own_functions: Arc<FxHashSet<DeclId>>,
    implied: Vec<Part>,
    /// The bodies through which the entry points reach the seeds.
    callers: Vec<Part>,
    shallow: OnceLock<Closure>,
    live_files: FxHashSet<FileId>,
    /// By file: the offsets that the failure points to, and the names by which an entry point leads there.
    path: FxHashMap<FileId, Vec<usize>>,
    /// By file: offsets in order, each with the bytes that the tokens up to it have made live.
    held: FxHashMap<FileId, Vec<(usize, u64)>>,
}

impl Dependencies {
    pub(super) fn new(bundle: &Bundle) -> Dependencies {
        let graph = Arc::clone(bundle.graph());
        let with_keys = |keys: &FxHashSet<PartKey>| -> Vec<Part> {
            let parts = graph.ids().flat_map(|id| [Part::Head(id), Part::Body(id)]);
            parts.filter(|part| !keys.is_empty() && keys.contains(&PartKey::of(&graph, *part))).collect()
        };
        let roots = roots(bundle, &graph);
        let mut seeds: Vec<Part> = roots.iter().map(|root| root.part).collect();
        let mut path: FxHashMap<FileId, Vec<usize>> = FxHashMap::default();
        for line in bundle.failure().iter().flat_map(|failure| failure.lines()) {
            if let Some((file, offset)) = locate(bundle, line) {
                path.entry(file).or_default().push(offset);
                seeds.extend(graph.part_at(file, offset));
            }
        }
        let needed = with_keys(&bundle.context.lessons.needed);
        seeds.extend(&needed);
        let is_own_function =
            |id: &DeclId| graph.decl(*id).1.kind == DeclKind::Function && bundle.own_code().declares(&graph, *id);

        let mut dependencies = Dependencies {
            roots,
            needed,
            seeds,
            entry_points: entry_points(bundle, &graph),
            own_functions: Arc::new(graph.ids().filter(is_own_function).collect()),
            implied: with_keys(&bundle.context.lessons.implied),
            live: Closure::new(Arc::clone(&graph), Calls::Followed, Arc::default()),
            dead_bytes: 0,
            callers: Vec::new(),
            shallow: OnceLock::new(),
            live_files: FxHashSet::default(),
            path,
            held: FxHashMap::default(),
        };
        let mut live = dependencies.empty_closure(Calls::Followed);
        live.add(dependencies.entry_points.iter().copied());
        live.add(dependencies.seeds.iter().copied());
        dependencies.live_files = live.parts().map(|part| graph.file(part.decl())).collect();
        dependencies.live = live;
        dependencies.weigh();
        dependencies
    }

    pub fn graph(&self) -> &Arc<Graph> {
        self.live.graph()
    }

    /// What is live once the overloads, members and specialisations that were never chosen are gone. `None` unless a
    /// dump has told which those are.
    pub fn chosen(&self, bundle: &Bundle) -> Option<Closure> {
        let unused = bundle.context.facts.values.unused(self.graph());
        if unused.is_empty() {
            return None;
        }
        let mut closure = self.empty_closure(Calls::Followed);
        closure.leave_out(Arc::new(unused));
        closure.add(self.entry_points.iter().chain(&self.seeds).copied());
        Some(closure)
    }

    /// A closure without roots, which knows what earlier slices have had to put back.
    pub fn empty_closure(&self, calls: Calls) -> Closure {
        let mut closure = Closure::new(Arc::clone(self.graph()), calls, Arc::clone(&self.own_functions));
        for part in &self.implied {
            closure.add_when_met(*part);
        }
        closure
    }

    /// The entry points, the seeds and the calls between them. All other functions of the library are stubs.
    pub fn shallow(&self) -> &Closure {
        self.shallow.get_or_init(|| {
            let mut closure = self.empty_closure(Calls::Stubbed);
            closure.add(self.entry_points.iter().chain(&self.seeds).chain(&self.callers).copied());
            closure
        })
    }

    /// Shares the size of each live part among the tokens that have its name, and so on up to the entry points. Only
    /// when all of those are gone is it freed.
    fn weigh(&mut self) {
        let graph = Arc::clone(self.graph());
        let mut mentions: FxHashMap<Name, Vec<(FileId, usize)>> = FxHashMap::default();
        for part in self.live.parts() {
            let (file, (source, decl)) = (graph.file(part.decl()), graph.decl(part.decl()));
            for at in graph.tokens(part).into_iter().flatten() {
                if source.is_name(at) && Some(at) != decl.name_token() {
                    mentions.entry(source.name(at)).or_default().push((file, source.start(at)));
                }
            }
        }
        let mut weights = vec![0; graph.slots()];
        let mut leads_to_seed = vec![false; weights.len()];
        for seed in &self.seeds {
            leads_to_seed[seed.slot()] = true;
        }
        let mut by_name: FxHashMap<Name, u64> = FxHashMap::default();
        for (part, cause) in self.live.found().iter().rev() {
            let mut weight = weights[part.slot()] + graph.size(*part);
            if leads_to_seed[part.slot()] {
                self.callers.push(*part);
            }
            let Some(user) = cause.user() else { continue };
            leads_to_seed[user.slot()] |= leads_to_seed[part.slot()];
            if let Cause::Token(_, token) = *cause {
                let (file, source) = (graph.file(user.decl()), graph.decl(user.decl()).0);
                weight /= mentions.get(&source.name(token)).map_or(1, Vec::len) as u64;
                *by_name.entry(source.name(token)).or_default() += weight;
                if leads_to_seed[part.slot()] {
                    self.path.entry(file).or_default().push(source.start(token));
                }
            }
            weights[user.slot()] += weight;
        }
        for (name, share) in by_name {
            for (file, offset) in mentions.get(&name).into_iter().flatten() {
                self.held.entry(*file).or_default().push((*offset, share));
            }
        }
        for credits in self.held.values_mut() {
            credits.sort_unstable();
            let mut total = 0;
            for (_, bytes) in credits {
                total += *bytes;
                *bytes = total;
            }
        }
        for id in graph.ids().filter(|id| is_sliced(graph.decl(*id).0, graph.decl(*id).1)) {
            let dead = [Part::Head(id), Part::Body(id)].into_iter().filter(|part| !self.live.is_live(*part));
            self.dead_bytes += dead.map(|part| graph.size(part)).sum::<u64>();
        }
    }

    /// The bytes elsewhere that only this range is taken to keep alive.
    pub fn held_by(&self, file: FileId, range: &Range<usize>) -> u64 {
        let Some(credits) = self.held.get(&file) else { return 0 };
        let before =
            |offset: usize| credits[..credits.partition_point(|(at, _)| *at < offset)].last().map_or(0, |it| it.1);
        before(range.end).saturating_sub(before(range.start))
    }

    pub fn has_live_code(&self, file: FileId) -> bool {
        self.live_files.contains(&file)
    }

    /// Whether the way to the failure leads through this range.
    pub fn is_on_path(&self, file: FileId, range: &Range<usize>) -> bool {
        self.path.get(&file).is_some_and(|offsets| offsets.iter().any(|offset| range.contains(offset)))
    }
}

/// The graph of the sources that the build reads, each after those that it includes.
pub(super) fn graph(bundle: &Bundle, edges: &Edges) -> Graph {
    let reach = bundle.reach();
    let mut seen = vec![false; bundle.files().len()];
    let mut files = Vec::new();
    let others = (0..seen.len()).filter(|file| reach.read[*file]);
    for root in reach.roots.iter().flatten().copied().chain(others) {
        let mut open = vec![(root, None, false)];
        while let Some((id, included_at, includes_are_done)) = open.pop() {
            let file = bundle.file(id);
            if includes_are_done && file.class == Class::Cpp {
                files.push(decl_graph::File {
                    id,
                    source: file.blob.shared_source(),
                    macros: macros(file),
                    included_at,
                });
            } else if !std::mem::replace(&mut seen[id], true) {
                open.push((id, included_at, true));
                for (index, targets) in reach.targets[id].iter().enumerate().rev() {
                    let place = (id, file.blob.scan().references[index].range.start);
                    open.extend(targets.iter().rev().map(|target| (*target, Some(place), false)));
                }
            }
        }
    }
    Graph::new(files, edges)
}

fn macros(file: &File) -> Vec<(Name, Vec<Name>)> {
    let mut macros = Vec::new();
    for directive in &file.blob.scan().directives {
        if directive.kind(file.text()) == include_graph::DirectiveKind::Define {
            let mut names = words_in(&file.text()[directive.operand.clone()]).map(|(_, word)| name_of(word));
            macros.extend(names.next().map(|name| (name, names.collect())));
        }
    }
    macros
}

/// What the compiler works on unasked in the outer code, what a failing program runs before `main`, and all that the
/// user has protected.
fn entry_points(bundle: &Bundle, graph: &Graph) -> Vec<Part> {
    let protection = &bundle.context.protection;
    let is_protected: Vec<bool> = bundle.files().iter().map(|file| protection.keeps(&file.path)).collect();
    let fails_at_run_time = bundle.fails_at_run_time();
    let is_entry_point = |id: &DeclId| {
        let (source, decl) = graph.decl(*id);
        // A list of re-exports would make all of a library live.
        let is_exported = || source.at(decl.span().start) == b"export" && decl.kind != DeclKind::Using;
        let is_active = || graph.class(*id).is_none() && (acts_unasked(source, decl) || is_exported());
        is_sliced(source, decl)
            && (is_protected[graph.file(*id)]
                || (bundle.own_code().declares(graph, *id) && is_active())
                || (fails_at_run_time && is_constructed_at_start(graph, *id)))
    };
    graph.ids().filter(is_entry_point).map(|id| graph.whole(id)).collect()
}

/// Whether this defines an object of a class at namespace scope, as the one that sets up the standard streams.
fn is_constructed_at_start(graph: &Graph, id: DeclId) -> bool {
    let (source, decl) = graph.decl(id);
    let kind = decl.head()..decl.name_token().unwrap_or(decl.head());
    decl.kind == DeclKind::Variable
        && graph.class(id).is_none()
        && !graph.is_templated(id)
        && !kind.clone().any(|at| matches!(source.at(at), b"extern" | b"constexpr" | b"constinit" | b"*" | b"&"))
        && kind.into_iter().any(|at| graph.is_class_name(source.name(at)))
}

/// Whether a declaration at namespace scope is emitted, evaluated or instantiated even if nothing names it.
pub(super) fn acts_unasked(source: &Source, decl: &Decl) -> bool {
    let has = |word: &[u8]| source.find(decl.head()..decl.name_token().unwrap_or(decl.head()), word).is_some();
    let is_on_demand = decl.template_header(source).is_some()
        || has(b"inline")
        || has(b"constexpr")
        || has(b"extern")
        || has(b"static");
    match decl.kind {
        _ if source.at(decl.head()) == b"template" => true,
        DeclKind::Function => decl.is_macro_call(source) || (decl.body().is_some() && !is_on_demand),
        DeclKind::Variable => !is_on_demand,
        DeclKind::Other => decl.span().len() > 1,
        _ => false,
    }
}
