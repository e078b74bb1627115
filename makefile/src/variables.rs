//! The values of variables.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use bstr::BString;

use crate::syntax::Operator;
use crate::text::{Snippet, Text, Uses};

/// Where a value came from, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Origin {
    Default,
    Environment,
    File,
    CommandLine,
    Override,
}

#[derive(Clone)]
pub(crate) struct Value {
    /// One for the assignment and one for each `+=`.
    pub parts: Vec<(Part, Uses)>,
    pub simple: bool,
    pub origin: Origin,
}

#[derive(Clone)]
pub(crate) enum Part {
    Deferred(Snippet),
    Expanded(Rc<Text>),
}

impl Part {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Part::Deferred(snippet) => snippet.bytes(),
            Part::Expanded(text) => &text.bytes,
        }
    }
}

impl Value {
    pub fn fixed(bytes: &[u8], origin: Origin) -> Rc<Self> {
        let part = Part::Expanded(Rc::new(Text::computed(bytes)));
        Rc::new(Self { parts: vec![(part, Uses::default())], simple: true, origin })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(|(part, _)| part.bytes().is_empty())
    }
}

pub(crate) type Scope = HashMap<BString, Rc<Value>>;

#[derive(Default)]
pub(crate) struct Variables {
    pub global: Scope,
    /// Specific to the current target, or inherited from those that need it.
    pub target: Rc<Scope>,
    /// The variables of `$(foreach)` and the arguments of `$(call)`, innermost last.
    pub locals: Vec<(BString, Vec<u8>)>,
    pub exported: BTreeSet<BString>,
    pub export_all: bool,
}

impl Variables {
    pub fn get(&self, name: &[u8]) -> Option<&Rc<Value>> {
        self.target.get(name).or_else(|| self.global.get(name))
    }

    pub fn local(&self, name: &[u8]) -> Option<&[u8]> {
        self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, value)| value.as_slice())
    }
}

/// An assignment whose `:=` has been expanded, but which is not yet applied.
#[derive(Clone)]
pub(crate) struct Binding {
    pub name: BString,
    pub operator: Operator,
    pub part: Part,
    pub uses: Uses,
    pub origin: Origin,
}

/// The automatic variables of one target.
#[derive(Default)]
pub(crate) struct Automatic {
    pub target: BString,
    pub stem: BString,
    pub prerequisites: Vec<BString>,
    pub order_only: Vec<BString>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct AutomaticReads {
    pub target: bool,
    pub prerequisites: bool,
}
