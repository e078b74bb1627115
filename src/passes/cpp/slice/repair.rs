//! Puts back what the compiler has missed in a slice, or drops the code that misses it.

use rustc_hash::{FxHashMap, FxHashSet};
use syntax::words::words_in;
use syntax::{DeclKind, Name, name_of};

use super::removal::removal;
use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, DeclId, Part, has_body, is_inseparable, key_at, operators_for};
use crate::analysis::diagnostics::{Diagnostic, last_name, locate};
use crate::edit::Edit;
use crate::sync::lock;

/// Later errors mostly follow from earlier ones.
const MAX_ERRORS: usize = 12;

/// A candidate that still has errors after this many repairs counts as one without the bug. Each repair reaches one
/// level further down a chain of calls, and a library's chains are long.
const MAX_REPAIRS: u32 = 32;

/// One error gets a repair for each remedy, and no more.
const MAX_REPAIRS_OF_ONE_ERROR: u32 = 6;

/// From the most precise to the most generous.
#[derive(Clone, Copy)]
enum Remedy {
    /// If the first error is about access, put back the friends of live classes whose names live code has.
    Friends,
    /// Declare or define the names that the errors are about, where the slice has nothing of them.
    Absent,
    /// The same for the names that their notes are about.
    AbsentInNotes,
    /// Define the classes that the first error mentions, where the slice only declares them.
    Incomplete,
    /// Put back the other overloads, members and specialisations of the names that the first error is about.
    Namesakes,
    /// Put back all members of the classes that the first error mentions.
    Members,
}

struct PutBack {
    decl: DeclId,
    /// Whether the candidate had its name or its class before. Otherwise nothing in the code leads to it.
    was_met: bool,
}

/// The repairs of a row of candidates.
#[derive(Default)]
pub struct Repairs {
    /// How often the present candidate has been mended.
    count: u32,
    /// The same for each error that has come first.
    counts: FxHashMap<Name, u32>,
    /// The first error of the last test, and what the last remedies have put back for it.
    pending: Option<(Name, Vec<PutBack>)>,
    /// The errors that no remedy has cured. A trait that has gone wrong in silence gives such errors.
    incurable: FxHashSet<Name>,
    /// The parts that candidates leave out although their closures have them.
    dropped: FxHashSet<Part>,
    /// The same for all candidates so far.
    ever_dropped: FxHashSet<Part>,
}

impl Repairs {
    /// What a failed candidate has dropped comes back, as the bug may lie in it.
    pub fn start_anew(&mut self, has_passed: bool) {
        if !has_passed {
            self.dropped.clear();
        }
        self.count = 0;
        self.counts.clear();
        self.pending = None;
    }

    pub fn edit(&self, base: &Bundle, trying: &Closure) -> Edit {
        removal(base, trying, &self.dropped)
    }

    /// Changes the candidate so that its errors may go, and says whether there was a way. With `kept`, it may drop
    /// code that is not in there.
    pub fn mend(
        &mut self,
        trying: &mut Closure,
        kept: Option<&Closure>,
        base: &Bundle,
        tried: &Bundle,
        errors: &[Diagnostic],
    ) -> bool {
        let Some(first) = errors.first() else { return false };
        self.count += 1;
        if self.count > MAX_REPAIRS {
            return false;
        }
        if self.put_back(trying, base, tried, errors) {
            return true;
        }
        self.pending = None;
        self.incurable.insert(name_of(&first.message));
        let Some(kept) = kept else { return false };
        let broken = |error| broken_suspect(trying, kept, &self.dropped, base, tried, error);
        if broken(first).is_none() {
            return false;
        }
        let suspects: Vec<Part> = errors.iter().filter_map(broken).collect();
        // What was broken in an earlier candidate is likely to be so again.
        self.ever_dropped.extend(suspects);
        self.dropped.extend(self.ever_dropped.iter().filter(|part| !kept.is_live(**part)));
        true
    }

    /// Applies the first remedy that changes anything, and says whether there was one.
    fn put_back(&mut self, trying: &mut Closure, base: &Bundle, tried: &Bundle, errors: &[Diagnostic]) -> bool {
        let (error, errors) = (name_of(&errors[0].message), &errors[..errors.len().min(MAX_ERRORS)]);
        let count = self.counts.entry(error).or_default();
        *count += 1;
        if *count > MAX_REPAIRS_OF_ONE_ERROR || self.incurable.contains(&error) {
            return false;
        }
        for remedy in [
            Remedy::Friends,
            Remedy::Absent,
            Remedy::AbsentInNotes,
            Remedy::Incomplete,
            Remedy::Namesakes,
            Remedy::Members,
        ] {
            let mut missing = missing(remedy, trying, base, tried, errors);
            missing.retain(|id| !is_whole(trying, base, *id));
            if missing.is_empty() {
                continue;
            }
            let put_back = missing.iter().map(|id| PutBack { decl: *id, was_met: trying.has_met(base, *id) });
            self.pending.get_or_insert((error, Vec::new())).1.extend(put_back);
            for id in missing {
                trying.add_in_spite_of_facts(base, id);
            }
            return true;
        }
        false
    }

    /// If the error that was being mended is gone, all later candidates and slices get what was put back for it.
    pub fn keep_what_helped(&mut self, kept: &mut Closure, base: &Bundle, errors: &[Diagnostic]) {
        let is_cured =
            |(error, _): &mut (Name, Vec<PutBack>)| errors.first().map(|first| name_of(&first.message)) != Some(*error);
        for PutBack { decl: id, was_met } in
            self.pending.take_if(is_cured).map(|(_, helpful)| helpful).unwrap_or_default()
        {
            let key = kept.index.entry(id).keys.loose;
            if was_met {
                lock(&base.context.lessons).implied.insert(key);
                kept.add_when_met(base, id);
            } else {
                lock(&base.context.lessons).needed.insert((key, has_body(kept.index.decl(base, id).1)));
                kept.add_in_spite_of_facts(base, id);
            }
        }
    }
}

/// The outermost part on the way to this error that the candidate can do without.
fn broken_suspect(
    trying: &Closure,
    kept: &Closure,
    dropped: &FxHashSet<Part>,
    base: &Bundle,
    tried: &Bundle,
    error: &Diagnostic,
) -> Option<Part> {
    let mut lines = error.stack.iter().rev().chain([error]);
    lines.find_map(|line| {
        let parts = parts_at(trying, base, tried, line);
        parts.into_iter().find(|part| !kept.is_live(*part) && !dropped.contains(part))
    })
}

/// The parts of `base` that a line about the candidate `tried` may point to. Overloads can share their key.
fn parts_at(trying: &Closure, base: &Bundle, tried: &Bundle, line: &Diagnostic) -> Vec<Part> {
    let Some((file, offset)) = locate(tried, line) else { return Vec::new() };
    let (file, sliced) = (base.id_of(&tried.file(file).path), tried.file(file).source());
    let (Some(file), Some(key)) = (file, key_at(sliced, offset)) else { return Vec::new() };
    let token = sliced.token_at(offset);
    let is_in_body = sliced.decl_at(token).and_then(|place| sliced.decls[place].body()).is_some_and(|at| at <= token);

    let source = base.file(file).source();
    let mut parts = Vec::new();
    for (place, decl) in source.decls.iter().enumerate() {
        let Some(id) = trying.index.id(file, place) else { continue };
        if trying.is_live(Part::head(id)) && key_at(source, source.start(decl.head())) == Some(key) {
            let can_lose_body =
                decl.kind == DeclKind::Function && !is_inseparable(source, decl, trying.index.entry(id));
            parts.push(Part { decl: id, is_body: is_in_body && can_lose_body });
        }
    }
    parts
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
        Remedy::Friends if first.is_about_access() => absent_friends(closure, base),
        Remedy::Friends => Vec::new(),
        Remedy::Absent => errors.iter().flat_map(|error| subjects(tried, error)).flat_map(absent).collect(),
        Remedy::AbsentInNotes => {
            let notes = errors.iter().flat_map(|error| &error.notes);
            notes.flat_map(|note| subjects(tried, note)).flat_map(absent).collect()
        }
        Remedy::Namesakes => {
            let lines = [first].into_iter().chain(&first.notes);
            lines.flat_map(|line| subjects(tried, line)).flat_map(|name| namesakes(closure, name)).collect()
        }
        Remedy::Incomplete => mentioned_classes(closure, base, first, Part::head),
        Remedy::Members => {
            let classes = mentioned_classes(closure, base, first, Part::body);
            classes.into_iter().flat_map(|class| closure.index.members_of(base, class)).collect()
        }
    }
}

/// Those that are only declared, so that they bring little along.
fn absent_friends(closure: &Closure, base: &Bundle) -> Vec<DeclId> {
    let is_wanted = |id: &DeclId| {
        let (source, decl) = closure.index.decl(base, *id);
        let is_named = decl.name(source).is_some_and(|name| closure.has_seen(name));
        let is_operator = decl.name_token().is_some_and(|name| source.at(name) == b"operator");
        decl.body().is_none() && is_named && !is_operator && closure.has_met(base, *id)
    };
    closure.index.ids().filter(|id| closure.index.entry(*id).is_friend).filter(is_wanted).collect()
}

/// The classes that an error or its notes name anywhere, and of which this part is live.
fn mentioned_classes(closure: &Closure, base: &Bundle, error: &Diagnostic, part: fn(DeclId) -> Part) -> Vec<DeclId> {
    let words = [error].into_iter().chain(&error.notes).flat_map(Diagnostic::quoted).flat_map(words_in);
    let mentioned = words.flat_map(|(_, word)| namesakes(closure, name_of(word)));
    mentioned
        .filter(|id| closure.index.decl(base, *id).1.kind == DeclKind::Class && closure.is_live(part(*id)))
        .collect()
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
