//! What a pass hands in.

use std::ops::Range;

use syntax::{Name, Span};

use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::{Bundle, File};
use crate::edit::Edit;

/// A hint that learns from the compiler's errors what to try next.
pub trait Repair: Send {
    /// The next edit to `base`. After the first, it gets the last candidate and its new errors.
    fn next(&mut self, base: &Bundle, failed: Option<(&Bundle, &[Diagnostic])>) -> Option<Edit>;

    /// A further edit to `base`, after the last one has passed. It must cover that one.
    fn after_success(&mut self, _base: &Bundle) -> Option<Edit> {
        None
    }
}

pub struct Proposal {
    pub edit: Edit,
    /// Bytes that it frees besides those that it removes.
    pub frees: u64,
    pub odds: f32,
    pub alone: bool,
    pub bulk: bool,
    pub names: Vec<Name>,
    pub salt: u64,
    pub identity: Option<u64>,
    pub repair: Option<Box<dyn Repair>>,
    pub cost: Option<u64>,
}

impl Proposal {
    pub fn frees(&mut self, bytes: u64) -> &mut Self {
        self.frees = bytes;
        self
    }

    /// Its chance, relative to the usual hint of the pass.
    pub fn odds(&mut self, odds: f32) -> &mut Self {
        self.odds = odds;
        self
    }

    /// It is never tested together with its neighbours.
    pub fn alone(&mut self) -> &mut Self {
        self.alone = true;
        self
    }

    /// It is tested together with edits to libraries, wherever it is.
    pub fn in_bulk(&mut self) -> &mut Self {
        self.bulk = true;
        self
    }

    /// What the compiler would miss if this were a mistake.
    pub fn provides(&mut self, names: impl IntoIterator<Item = Name>) -> &mut Self {
        self.names.extend(names);
        self
    }

    /// A failed hint counts as new when this number changes.
    pub fn salt(&mut self, salt: u64) -> &mut Self {
        self.salt = salt;
        self
    }

    /// What tells it from the other hints of its pass, where its text changes too often to do so.
    pub fn known_as(&mut self, key: impl std::hash::Hash) -> &mut Self {
        self.identity = Some(std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, key));
        self
    }

    /// From now on the edit only shows where the hint is and what it is worth.
    pub fn repair(&mut self, repair: impl Repair + 'static) -> &mut Self {
        self.repair = Some(Box::new(repair));
        self.alone()
    }

    /// In bytes to compile, where the edited files do not tell.
    pub fn cost(&mut self, cost: u64) -> &mut Self {
        self.cost = Some(cost);
        self
    }
}

#[derive(Default)]
pub struct Hints {
    /// The name of the pass that they are for.
    pub pass: &'static str,
    pub list: Vec<Proposal>,
}

impl Hints {
    /// An empty edit is dropped later, unless it has a repair.
    pub fn push(&mut self, edit: Edit) -> &mut Proposal {
        self.list.push_mut(Proposal {
            edit,
            frees: 0,
            odds: 1.0,
            alone: false,
            bulk: false,
            names: Vec::new(),
            salt: 0,
            identity: None,
            repair: None,
            cost: None,
        })
    }

    pub fn replace(&mut self, file: &File, range: Range<usize>, text: impl AsRef<[u8]>) -> &mut Proposal {
        let mut edit = Edit::default();
        crate::rewrite::splice(&mut edit, file, range, text.as_ref());
        self.push(edit)
    }

    pub fn remove(&mut self, file: &File, range: Range<usize>) -> &mut Proposal {
        self.replace(file, range, b"")
    }

    pub fn replace_tokens(&mut self, file: &File, span: Span, text: impl AsRef<[u8]>) -> &mut Proposal {
        self.replace(file, file.source().bytes(span), text)
    }

    pub fn remove_tokens(&mut self, file: &File, span: Span) -> &mut Proposal {
        self.replace_tokens(file, span, b"")
    }
}
