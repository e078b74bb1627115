//! Puts back what the compiler has missed in a slice.

use rustc_hash::FxHashSet;
use syntax::words::words_in;
use syntax::{DeclKind, Name, name_of};

use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, DeclId, Part, has_body, operators_for};
use crate::analysis::diagnostics::{Diagnostic, identity, last_name, locate};
use crate::sync::lock;

/// Later errors mostly follow from earlier ones.
const MAX_ERRORS: usize = 12;

/// A candidate that still has errors after this many repairs counts as one without the bug.
const MAX_REPAIRS: u32 = 8;

/// From the most precise to the most generous.
#[derive(Clone, Copy)]
enum Remedy {
    /// Declare or define the names that the errors are about, where the slice has nothing of them.
    Absent,
    /// The same for the names that their notes are about.
    AbsentInNotes,
    /// Put back the other overloads, members and specialisations of the names that the first error is about.
    Namesakes,
    /// Put back all members of the classes that the first error mentions.
    Members,
}

/// The repairs of a row of candidates.
#[derive(Default)]
pub struct Repairs {
    /// How often the present candidate has been mended.
    count: u32,
    /// The first error of the last test, and what the last remedies have put back for it.
    pending: Option<(Name, Vec<DeclId>)>,
    /// The errors that no remedy has cured. A trait that has gone wrong in silence gives such errors.
    incurable: FxHashSet<Name>,
}

impl Repairs {
    pub fn start_anew(&mut self) {
        self.count = 0;
        self.pending = None;
    }

    /// Applies the first remedy that changes anything, and says whether there was one.
    pub fn mend(&mut self, trying: &mut Closure, base: &Bundle, tried: &Bundle, errors: &[Diagnostic]) -> bool {
        let errors = &errors[..errors.len().min(MAX_ERRORS)];
        let Some(error) = errors.first().map(identity) else { return false };
        self.count += 1;
        if self.count > MAX_REPAIRS || self.incurable.contains(&error) {
            return false;
        }
        for remedy in [Remedy::Absent, Remedy::AbsentInNotes, Remedy::Namesakes, Remedy::Members] {
            let mut missing = missing(remedy, trying, base, tried, errors);
            missing.retain(|id| !is_whole(trying, base, *id));
            if missing.is_empty() {
                continue;
            }
            for id in &missing {
                trying.add_in_spite_of_facts(base, *id);
            }
            self.pending.get_or_insert((error, Vec::new())).1.extend(missing);
            return true;
        }
        self.incurable.insert(error);
        false
    }

    /// If the error that was being mended is gone, all later candidates and slices get what was put back for it.
    pub fn keep_what_helped(&mut self, kept: &mut Closure, base: &Bundle, errors: &[Diagnostic]) {
        let is_cured = |(error, _): &mut (Name, Vec<DeclId>)| errors.first().map(identity) != Some(*error);
        for id in self.pending.take_if(is_cured).map(|(_, helpful)| helpful).unwrap_or_default() {
            remember(kept, base, id);
            kept.add_in_spite_of_facts(base, id);
        }
    }
}

fn missing(remedy: Remedy, closure: &Closure, base: &Bundle, tried: &Bundle, errors: &[Diagnostic]) -> Vec<DeclId> {
    let Some(first) = errors.first() else { return Vec::new() };
    let absent = |name: Name| {
        let mut found = namesakes(closure, name);
        if !closure.index.globals.contains_key(&name) && !closure.index.members.contains_key(&name) {
            found.extend(closure.index.first_to_mention(base, name));
        }
        if found.iter().any(|id| is_whole(closure, base, *id)) {
            found.clear();
        } else if found.iter().any(|id| closure.is_live(Part::head(*id))) {
            found.retain(|id| closure.is_live(Part::head(*id)));
        }
        found
    };
    match remedy {
        Remedy::Absent => errors.iter().flat_map(|error| subjects(tried, error)).flat_map(absent).collect(),
        Remedy::AbsentInNotes => {
            let notes = errors.iter().flat_map(|error| &error.notes);
            notes.flat_map(|note| subjects(tried, note)).flat_map(absent).collect()
        }
        Remedy::Namesakes => {
            let lines = [first].into_iter().chain(&first.notes);
            lines.flat_map(|line| subjects(tried, line)).flat_map(|name| namesakes(closure, name)).collect()
        }
        Remedy::Members => {
            let words = [first].into_iter().chain(&first.notes).flat_map(Diagnostic::quoted).flat_map(words_in);
            let mentioned = words.flat_map(|(_, word)| namesakes(closure, name_of(word)));
            let is_open_class = |id: &DeclId| {
                closure.index.decl(base, *id).1.kind == DeclKind::Class && closure.is_live(Part::body(*id))
            };
            mentioned.filter(is_open_class).flat_map(|class| closure.index.members_of(base, class)).collect()
        }
    }
}

fn is_whole(closure: &Closure, base: &Bundle, id: DeclId) -> bool {
    closure.is_live(Part { decl: id, is_body: has_body(closure.index.decl(base, id).1) })
}

/// The declarations of this name at namespace scope, and in the classes that the slice keeps.
fn namesakes(closure: &Closure, name: Name) -> Vec<DeclId> {
    let index = &closure.index;
    let all = index.globals.get(&name).into_iter().chain(index.members.get(&name)).flatten().copied();
    all.filter(|id| index.entry(*id).class.is_none_or(|class| closure.is_live(Part::body(class)))).collect()
}

/// Spares later slices the same repair.
fn remember(closure: &Closure, base: &Bundle, id: DeclId) {
    let (entry, (source, decl)) = (closure.index.entry(id), closure.index.decl(base, id));
    let mut lessons = lock(&base.context.lessons);
    if entry.class.is_some() || decl.name(source).is_some_and(|name| closure.has_seen(name)) {
        lessons.implied.insert(entry.keys.loose);
    } else {
        lessons.needed.insert((entry.keys.loose, has_body(decl)));
    }
}

/// The names that a message is about: the first that it quotes, the token that it points to, and those that it implies.
fn subjects(tried: &Bundle, line: &Diagnostic) -> Vec<Name> {
    let mut names: Vec<Name> = line.quoted().take(1).filter_map(last_name).collect();
    names.extend(line.implied_names().into_iter().map(|name| name_of(name.as_bytes())));
    if let Some((file, offset)) = locate(tried, line) {
        let source = tried.file(file).source();
        let at = source.token_at(offset);
        if source.is_word(at) {
            names.push(source.name(at));
        } else {
            names.extend(operators_for(source.at(at)));
        }
    }
    names
}
