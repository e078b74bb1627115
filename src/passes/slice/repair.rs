//! Puts back what the compiler has missed in a slice.

use decl_graph::{Closure, DeclId, Graph, Part, key_at};
use rustc_hash::{FxHashMap, FxHashSet};
use search::Probe;
use search::culprits::Answer;
use syntax::words::words_in;
use syntax::{DeclKind, Name, name_of};

use crate::analysis::Bundle;
use crate::analysis::dependencies::PartKey;
use crate::analysis::diagnostics::{Diagnostic, last_name, locate};
use crate::passes::Tested;

/// Later errors mostly follow from earlier ones.
const MAX_ERRORS: usize = 12;

/// A closure seldom misses anything, so a slice that is still broken after this many repairs is given up.
const MAX_REPAIRS: u32 = 5;
/// After so many, a slice that has left out unused declarations takes them back.
const PRECISE_REPAIRS: u32 = 3;

/// From the most precise to the most generous.
#[derive(Clone, Copy)]
enum Remedy {
    /// Put back the bodies that the errors point to, and the declarations of the names that they are about.
    Named,
    /// The same for the notes of the first error.
    NamedInNotes,
    /// Put back all members of the classes that the first error mentions.
    Members,
}

/// The repairs of one probe.
#[derive(Default)]
struct Attempts {
    count: u32,
    put_back: Vec<Part>,
}

#[derive(Default)]
pub struct Repairs {
    by_probe: FxHashMap<Probe, Attempts>,
    /// What was put back in the slices that then compiled.
    helpful: Vec<Part>,
}

impl Repairs {
    /// Takes the answer to a probe. Says whether its closure has been mended, and deserves another test.
    pub fn mend(
        &mut self,
        probe: Probe,
        closure: &mut Closure,
        base: &Bundle,
        answer: Answer,
        tested: Option<Tested>,
    ) -> bool {
        let mut attempts = self.by_probe.remove(&probe).unwrap_or_default();
        if answer != Answer::CannotTell {
            self.helpful.extend(attempts.put_back);
            return false;
        }
        let Some(tested) = tested.filter(|tested| !tested.errors.is_empty() && attempts.count < MAX_REPAIRS) else {
            return false;
        };
        // An instantiation that was not foreseen misses many things, of which each test would show only one.
        if closure.instantiates_nothing() || attempts.count >= PRECISE_REPAIRS {
            let before = closure.parts().len();
            closure.relent();
            if closure.parts().len() > before {
                self.by_probe.insert(probe, Attempts { count: attempts.count + 1, ..attempts });
                return true;
            }
        }
        for remedy in [Remedy::Named, Remedy::NamedInNotes, Remedy::Members] {
            let before = closure.parts().len();
            for part in missing(remedy, closure, base, tested) {
                if !closure.is_live(part) {
                    // The compiler may miss a name that the code does not spell.
                    match closure.graph().class(part.decl()) {
                        Some(_) => closure.add_when_met(part),
                        None => closure.add([part]),
                    }
                    attempts.put_back.push(part);
                }
            }
            if closure.parts().len() > before {
                attempts.count += 1;
                self.by_probe.insert(probe, attempts);
                return true;
            }
        }
        false
    }

    pub fn apply_helpful(&self, closure: &mut Closure) {
        for part in &self.helpful {
            closure.add_when_met(*part);
        }
    }

    pub fn helpful_keys(&self, graph: &Graph) -> FxHashSet<PartKey> {
        self.helpful.iter().map(|part| PartKey::of(graph, *part)).collect()
    }
}

fn missing(remedy: Remedy, closure: &Closure, base: &Bundle, tested: Tested) -> Vec<Part> {
    let (graph, first) = (closure.graph(), &tested.errors[0]);
    let lines: Vec<&Diagnostic> = match remedy {
        Remedy::Named => tested.errors.iter().take(MAX_ERRORS).collect(),
        Remedy::NamedInNotes => first.notes.iter().chain(&first.stack).collect(),
        Remedy::Members => {
            let words = first.lines().flat_map(Diagnostic::quoted).flat_map(words_in);
            let classes = words.flat_map(|(_, word)| namesakes(closure, name_of(word)));
            let members = classes.filter(|id| closure.is_live(Part::Body(*id))).flat_map(|id| graph.members_of(id));
            return members.map(|id| Part::Head(*id)).collect();
        }
    };
    let mut parts = Vec::new();
    for line in lines {
        parts.extend(stubs_at(closure, base, tested.candidate, line));
        for id in subjects(tested.candidate, line).into_iter().flat_map(|name| namesakes(closure, name)) {
            let is_function = graph.decl(id).1.kind == DeclKind::Function;
            parts.push(if is_function && !line.misses_a_definition() { Part::Head(id) } else { graph.whole(id) });
        }
    }
    parts
}

/// The bodies that the function at which a line points has lost. Overloads can share their key.
fn stubs_at(closure: &Closure, base: &Bundle, tried: &Bundle, line: &Diagnostic) -> Vec<Part> {
    let Some((file, offset)) = locate(tried, line) else { return Vec::new() };
    let (key, file) = (key_at(tried.file(file).source(), offset), base.id_of(&tried.file(file).path));
    let graph = closure.graph();
    let is_meant = |id: &DeclId| {
        let (source, decl) = graph.decl(*id);
        Some(graph.file(*id)) == file && key.is_some() && key_at(source, source.start(decl.head())) == key
    };
    let heads = closure.parts().filter(|part| !part.is_body()).map(Part::decl);
    heads.filter(|id| !closure.is_live(graph.whole(*id))).filter(is_meant).map(Part::Body).collect()
}

/// The declarations of this name at namespace scope, and in the classes that the slice keeps.
fn namesakes(closure: &Closure, name: Name) -> Vec<DeclId> {
    let graph = closure.graph();
    let all = graph.globals(name).iter().chain(graph.members(name)).copied();
    all.filter(|id| graph.class(*id).is_none_or(|class| closure.is_live(Part::Body(class)))).collect()
}

/// The names that a message is about: the first that it quotes, the token that it points to, and those that it implies.
fn subjects(tried: &Bundle, line: &Diagnostic) -> Vec<Name> {
    let mut names: Vec<Name> = line.quoted().take(1).filter_map(last_name).collect();
    names.extend(line.implied_names().into_iter().map(|name| name_of(name.as_bytes())));
    if let Some((file, offset)) = locate(tried, line) {
        let source = tried.file(file).source();
        let at = source.token_at(offset);
        names.push(if source.is_word(at) { source.name(at) } else { name_of(&[b"operator", source.at(at)].concat()) });
    }
    names
}
