//! Instantiates a late link of the failure's stack directly, so that the links before it can go.

use std::sync::Arc;

use bstr::ByteSlice;
use syntax::{DeclKind, Source};
use toolchain::diagnostics::Instance;

use super::slice::Repairs;
use crate::analysis::Bundle;
use crate::analysis::dependencies::{Closure, DeclId, Part, body_tokens, entry_points};
use crate::analysis::diagnostics::{Diagnostic, locate};
use crate::edit::Edit;
use crate::passes::{Hints, Repair};
use crate::sync::lock;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (Some(dependencies), Some(failure)) = (bundle.known_dependencies(), bundle.failure()) else { return };
    let Some(caller) = caller(bundle, failure) else { return };
    let (source, decl) = dependencies.index().decl(bundle, caller);
    let held = dependencies.held_by(dependencies.index().entry(caller).file, &source.bytes(body_tokens(decl)));
    let instances: Vec<_> = failure.stack.iter().filter_map(Diagnostic::instance).collect();
    for (depth, instance) in instances.iter().enumerate() {
        let body = match instance {
            Instance::Class(name) => [b"{ (void)sizeof(", &name[..], b"); }"].concat(),
            Instance::Function(name) => [b"{ auto volatile p = &", &name[..], b"; }"].concat(),
        };
        // A link frees those before it, and this takes them all to hold alike.
        let frees = held * (instances.len() - depth) as u64 / (instances.len() + 1) as u64;
        if frees > body.len() as u64 {
            let shortcut = Shortcut { caller, body: body.clone(), closure: None, repairs: Repairs::default() };
            hints.push(Edit::default()).repair(shortcut).frees(frees + dependencies.dead_bytes).known_as(body);
        }
    }
}

/// The function in which the stack starts, or else the last entry point.
fn caller(bundle: &Bundle, failure: &Diagnostic) -> Option<DeclId> {
    let index = bundle.dependencies().index();
    let is_function = |id: &DeclId| index.decl(bundle, *id).1.kind == DeclKind::Function;
    let entries: Vec<DeclId> = entry_points(bundle, index).iter().map(|part| part.decl).filter(is_function).collect();
    let outermost = failure.stack.last().and_then(|frame| locate(bundle, frame));
    let start = outermost.and_then(|(file, offset)| index.at(bundle, file, offset));
    start.filter(|id| entries.contains(id)).or(entries.last().copied())
}

struct Shortcut {
    caller: DeclId,
    /// What takes the place of the caller's body.
    body: Vec<u8>,
    closure: Option<Closure>,
    repairs: Repairs,
}

impl Shortcut {
    fn slice(&self, base: &Bundle) -> Closure {
        let index = Arc::clone(&base.dependencies().live.index);
        let lessons = lock(&base.context.lessons).clone();
        let mut closure = Closure::new(base, Arc::clone(&index), &lessons, true);
        closure.ignored = Some(Part::body(self.caller));
        closure.add(base, [Part::head(self.caller)]);
        closure.add(base, entry_points(base, &index));
        closure.add_code(base, self.caller, &Source::parse(self.body[..].into()));
        closure.add(base, base.dependencies().needed.iter().copied().chain(base.dependencies().failing));
        closure
    }
}

impl Repair for Shortcut {
    fn next(&mut self, base: &Bundle, failed: Option<(&Bundle, &[Diagnostic])>) -> Option<Edit> {
        let mut closure = self.closure.take().unwrap_or_else(|| self.slice(base));
        let (source, caller) = closure.index.decl(base, self.caller);
        let file = base.file(closure.index.entry(self.caller).file);
        if let Some((tried, errors)) = failed {
            // An error in the new code means that the link cannot be named from outside.
            let is_in_new_code = errors.first().and_then(|error| locate(tried, error)).is_some_and(|(id, offset)| {
                tried.file(id).path == file.path
                    && tried
                        .file(id)
                        .text()
                        .find(&self.body)
                        .is_some_and(|start| (start..start + self.body.len()).contains(&offset))
            });
            if is_in_new_code || !self.repairs.mend(&mut closure, None, base, tried, errors) {
                return None;
            }
        }
        let mut edit = self.repairs.edit(base, &closure);
        edit.replace(&file.path, source.bytes(body_tokens(caller)), &self.body);
        self.closure = Some(closure);
        Some(edit)
    }
}
