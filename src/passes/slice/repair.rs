//! Puts back what the compiler has missed in a slice.

use decl_graph::{Closure, DeclId, Graph, Part, key_at};
use rustc_hash::{FxHashMap, FxHashSet};
use search::Probe;
use search::culprits::Answer;
use syntax::words::words_in;
use syntax::{DeclKind, Name, name_of};
use tuning::slices::{MAX_ERRORS, MAX_FRUITLESS_REPAIRS, MAX_REPAIRS, PRECISE_REPAIRS};

use crate::analysis::Bundle;
use crate::analysis::dependencies::PartKey;
use crate::analysis::diagnostics::{Diagnostic, identity, last_name, locate};
use crate::passes::Tested;
use crate::technique::Technique;

/// From the most precise to the most generous.
#[derive(Clone, Copy)]
enum Remedy {
    /// Put back the bodies that the errors point to, and the declarations of the names that they are about.
    Named,
    /// Put back what the notes of the first error point to or name.
    NamedInNotes,
    /// Put back all members of the classes that the first error mentions.
    Members,
}

/// The repairs of one probe.
#[derive(Default)]
struct Attempts {
    count: u32,
    /// The first error of the last test, and how many repairs it has outlived.
    first_error: Option<Name>,
    fruitless: u32,
    /// What has been put back, each with the error that it is for.
    put_back: Vec<(Name, Part)>,
}

#[derive(Default)]
pub struct Repairs {
    by_probe: FxHashMap<Probe, Attempts>,
    /// What was put back for errors that then disappeared.
    helpful: Vec<Part>,
}

impl Repairs {
    /// Takes the answer to a probe. Says whether it deserves another test, as its closure has been mended.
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
            self.helpful.extend(attempts.put_back.iter().map(|(_, part)| *part));
            return false;
        }
        let Some(tested) = tested.filter(|tested| !tested.errors.is_empty()) else { return false };
        let errors: Vec<Name> = tested.errors.iter().map(identity).collect();
        let has_helped = attempts.put_back.extract_if(.., |(error, _)| !errors.contains(error));
        self.helpful.extend(has_helped.map(|(_, part)| part));
        let is_the_same = attempts.first_error.replace(errors[0]) == Some(errors[0]);
        attempts.fruitless = if is_the_same { attempts.fruitless + 1 } else { 0 };

        let may_go_on = base.context.techniques.has(Technique::Repairs)
            && attempts.count < MAX_REPAIRS
            && attempts.fruitless < MAX_FRUITLESS_REPAIRS;
        let is_mended = may_go_on && attempts.put_back_for(tested, closure, base);
        // libclang may mind what the build's compiler does not.
        if !is_mended && !tested.is_screened {
            return false;
        }
        attempts.count += 1;
        self.by_probe.insert(probe, attempts);
        true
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

impl Attempts {
    /// Says whether the closure has grown.
    fn put_back_for(&mut self, tested: Tested, closure: &mut Closure, base: &Bundle) -> bool {
        let before = closure.parts().len();
        // An instantiation that was not foreseen misses many things, of which each test would show only one.
        if closure.instantiates_nothing() || self.count >= PRECISE_REPAIRS {
            closure.restore_types();
            if closure.parts().len() == before {
                closure.restore_functions();
            }
        }
        for remedy in [Remedy::Named, Remedy::NamedInNotes, Remedy::Members] {
            if closure.parts().len() > before {
                break;
            }
            let count = if matches!(remedy, Remedy::Named) { MAX_ERRORS } else { 1 };
            for error in tested.errors.iter().take(count) {
                for part in missing(remedy, error, closure, base, tested.candidate) {
                    if closure.is_live(part) {
                        continue;
                    }
                    // The compiler may miss a name that the code does not spell.
                    match closure.graph().class(part.decl()) {
                        Some(_) => closure.add_when_met(part),
                        None => closure.add([part]),
                    }
                    self.put_back.push((identity(error), part));
                }
            }
        }
        closure.parts().len() > before
    }
}

fn missing(remedy: Remedy, error: &Diagnostic, closure: &Closure, base: &Bundle, tried: &Bundle) -> Vec<Part> {
    let graph = closure.graph();
    let lines: Vec<&Diagnostic> = match remedy {
        Remedy::Named => vec![error],
        Remedy::NamedInNotes => error.notes.iter().chain(&error.stack).collect(),
        Remedy::Members => {
            let words = error.lines().flat_map(Diagnostic::quoted).flat_map(words_in);
            let classes = words.flat_map(|(_, word)| namesakes(closure, name_of(word)));
            let members = classes.filter(|id| closure.is_live(Part::Body(*id))).flat_map(|id| graph.members_of(id));
            return members.map(|id| Part::Head(*id)).collect();
        }
    };
    let mut parts = Vec::new();
    for line in lines {
        parts.extend(stubs_at(closure, base, tried, line));
        for id in subjects(tried, line).into_iter().flat_map(|name| namesakes(closure, name)) {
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
