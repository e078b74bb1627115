//! What aliases and constants have come to, and which overloads were chosen, from the dump of a small bundle.

use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use decl_graph::{DeclId, Graph, Keys};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::DeclKind;
use toolchain::ast_dump::{self, Usage, Value};

use super::Reading;
use super::units::Lines;
use crate::process::{Invocation, as_error};
use crate::technique::Technique;

/// A dump is a hundred to a thousand times as long as its source, and is given up at this length.
const MAX_DUMP_BYTES: u64 = 64 << 20;
const MAX_SOURCE_BYTES: u64 = MAX_DUMP_BYTES / 128;

#[derive(Clone, Default)]
pub struct Fact {
    pub usage: Usage,
    pub values: Vec<Value>,
}

/// The facts about declarations, under both their exact and their loose keys.
#[derive(Default)]
pub struct Values(FxHashMap<u64, Fact>);

impl Values {
    pub fn of(&self, keys: Keys) -> Option<&Fact> {
        self.0.get(&keys.exact).or_else(|| self.0.get(&keys.loose))
    }

    /// The declarations that Clang would have marked if anything had used them, and has not.
    pub fn unused(&self, graph: &Graph) -> FxHashSet<DeclId> {
        let is_unused = |id: &DeclId| self.of(graph.keys(*id)).is_some_and(|fact| fact.usage == Usage::Unused);
        // The dump gives an explicit instantiation its own place, and not that of its template.
        let instantiated: FxHashSet<_> =
            graph.ids().filter(|id| graph.is_explicit_instantiation(*id)).map(|id| graph.name(id)).collect();
        let is_instantiated =
            |id: &DeclId| graph.decl(*id).1.kind == DeclKind::Class && instantiated.contains(&graph.name(*id));
        graph
            .ids()
            .filter(|id| is_unused(id) && !is_instantiated(id))
            .filter(|id| is_marked_when_used(graph, *id))
            .collect()
    }

    fn add(&mut self, keys: Keys, usage: Usage, values: &[Value]) {
        for key in [keys.exact, keys.loose] {
            let fact = self.0.entry(key).or_default();
            fact.usage = fact.usage.max(usage);
            if fact.values.is_empty() {
                fact.values = values.to_vec();
            }
        }
    }
}

fn is_marked_when_used(graph: &Graph, id: DeclId) -> bool {
    let (source, decl) = graph.decl(id);
    let has = |word: &[u8]| source.find(decl.head()..decl.span().end, word).is_some();
    let has_parameters = decl.template_header(source).is_some_and(|open| source.at(open + 1) != b">");
    match decl.kind {
        DeclKind::Function => !has(b"delete"),
        DeclKind::Class => decl.body().is_some() && has_parameters,
        DeclKind::Alias | DeclKind::Variable => graph.class(id).is_some() && !has_parameters && !has(b"friend"),
        _ => false,
    }
}

/// `None` while the bundle is too large.
pub(super) fn dump(reading: Reading, clang: &Path, graph: &Graph) -> Result<Option<Values>> {
    let Reading { bundle, units, .. } = reading;
    if bundle.snapshot.size().nonblank > MAX_SOURCE_BYTES || !bundle.context.techniques.has(Technique::AstDump) {
        return Ok(None);
    }
    let (mut values, output) = (Values::default(), units.folder.join("dump"));
    for unit in &units.list {
        let words =
            [clang.into()].into_iter().chain(ast_dump::FLAGS.map(Into::into)).chain(unit.arguments.iter().cloned());
        let invocation = Invocation { words: words.collect(), dir: unit.dir.to_vec(), ..Invocation::default() };
        let invocation = invocation.with_start_of_output_to(&output, MAX_DUMP_BYTES);
        reading.run(invocation).map_err(as_error)?;
        let dump = std::fs::File::open(&output)?;
        if dump.metadata()?.len() == MAX_DUMP_BYTES {
            return Ok(None);
        }
        let mut found = Vec::new();
        for (name, declarations) in ast_dump::read(BufReader::with_capacity(1 << 20, dump))? {
            let Some(file) = units.file(bundle, unit, &name) else { continue };
            let lines = Lines::of(bundle.file(file).text());
            for ((line, column), declaration) in declarations {
                found.extend(lines.offset(line, column).map(|offset| (file, offset, declaration)));
            }
        }
        found.sort_by_key(|(file, offset, _)| (*file, *offset));
        for (file, offset, declaration) in found {
            let Some(id) = graph.at(file, offset) else { continue };
            let (source, decl) = graph.decl(id);
            let name = decl.name_token().map(|name| name - usize::from(source.before(name) == b"~"));
            if name.map(|name| source.start(name)) != Some(offset) {
                continue;
            }
            let usage = if declaration.invalid { Usage::Used } else { declaration.usage };
            values.add(graph.keys(id), usage, &declaration.values);
            // Only one of a function's declarations carries the mark.
            for other in graph.redeclarations(id) {
                values.add(graph.keys(other), usage, &[]);
            }
        }
    }
    Ok(Some(values))
}
