//! What a pass hands in.

use std::ops::Range;

use search::Probe;
use search::culprits::Answer;
use syntax::{Name, Span, name_of};

use crate::analysis::dependencies::Lessons;
use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::{Bundle, File};
use crate::edit::Edit;

/// A candidate that has been tested, with the errors that the edit has caused.
#[derive(Clone, Copy)]
pub struct Tested<'a> {
    pub candidate: &'a Bundle,
    pub errors: &'a [Diagnostic],
    /// Whether those are libclang's. The same candidate gets a real test if it is offered again.
    pub is_screened: bool,
}

/// A hint that takes several tests. It is [`search::Inquiry`] in the terms of bundles.
pub trait Inquiry: Send {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)>;

    fn report(&mut self, base: &Bundle, probe: Probe, answer: Answer, tested: Option<Tested>);

    fn wants(&self, _probe: Probe) -> bool {
        true
    }

    fn is_a_result(&self, _probe: Probe) -> bool {
        true
    }

    fn lesson(&mut self) -> Option<Lessons> {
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
    pub place: Option<Name>,
    pub salt: u64,
    pub identity: Option<u64>,
    pub inquiry: Option<Box<dyn Inquiry>>,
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

    /// It is blamed if a test that it shares with others has an error in this file.
    pub fn answers_for(&mut self, file: &File) -> &mut Self {
        self.place = Some(name_of(&file.path));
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
    pub fn inquiry(&mut self, inquiry: impl Inquiry + 'static) -> &mut Self {
        self.inquiry = Some(Box::new(inquiry));
        self.alone()
    }

    /// In bytes to compile, where the edited files do not tell.
    pub fn cost(&mut self, cost: u64) -> &mut Self {
        self.cost = Some(cost);
        self
    }
}

pub struct Hints {
    /// The name of the pass that they are for.
    pub pass: &'static str,
    pub list: Vec<Proposal>,
    /// Any further hint takes the place of the last.
    limit: usize,
}

impl Default for Hints {
    fn default() -> Hints {
        Hints { pass: "", list: Vec::new(), limit: usize::MAX }
    }
}

impl Hints {
    /// A hint takes a few hundred bytes, so a pass gets only so many for a large bundle. It gets more after a stall.
    pub fn within_memory(pass: &'static str, bundle: &Bundle) -> Hints {
        const MIN_HINTS: usize = 10_000;
        const BYTES_PER_HINT: usize = 2000;
        let usual =
            (bundle.snapshot.size().bytes as usize / BYTES_PER_HINT).max(MIN_HINTS).max(2 * bundle.files().len());
        Hints { pass, list: Vec::new(), limit: usual << bundle.context.phase.width() }
    }

    /// An empty edit is dropped later, unless it has an inquiry.
    pub fn push(&mut self, edit: Edit) -> &mut Proposal {
        self.list.truncate(self.limit - 1);
        self.list.push_mut(Proposal {
            edit,
            frees: 0,
            odds: 1.0,
            alone: false,
            bulk: false,
            place: None,
            salt: 0,
            identity: None,
            inquiry: None,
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
