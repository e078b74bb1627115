//! What all runs of make in one evaluation share: the files, the result and the limit on work.

use std::collections::{HashMap, HashSet};

use bstr::BString;

use crate::model::{Files, Makefile, Span};
use crate::path;
use crate::text::Snippet;
use crate::usage::Usage;

/// Work is counted in bytes copied. The limit grows with the input, so that only runaway expansion meets it.
const BASE_BUDGET: usize = 128 << 20;
const BUDGET_PER_SOURCE_BYTE: usize = 256;
/// The cost of anything that allocates.
pub(crate) const STEP: usize = 64;
/// Nested references, includes and sub-makes together must fit a 2 MB stack.
const MAX_DEPTH: usize = 200;

pub(crate) struct Session<'a> {
    pub files: &'a dyn Files,
    pub result: Makefile,
    pub usage: Usage,
    /// A file may be read several times, but is reported once.
    pub rule_indices: HashMap<Span, usize>,
    pub reported_variables: HashSet<Span>,
    sources: HashMap<BString, Snippet>,
    paths: Option<Vec<&'a [u8]>>,
    budget: usize,
    depth: usize,
}

impl<'a> Session<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self {
            files,
            result: Makefile { exact: true, ..Makefile::default() },
            usage: Usage::default(),
            rule_indices: HashMap::new(),
            reported_variables: HashSet::new(),
            sources: HashMap::new(),
            paths: None,
            budget: BASE_BUDGET,
            depth: 0,
        }
    }

    /// Opens a root-relative file, and lists it as a source.
    pub fn open(&mut self, path: &BString) -> Option<Snippet> {
        if let Some(source) = self.sources.get(path) {
            return Some(source.clone());
        }
        let contents = self.files.read(path)?;
        let source = Snippet::new(Some(self.result.sources.len()), contents);
        if self.budget > 0 {
            self.budget = self.budget.saturating_add(contents.len().saturating_mul(BUDGET_PER_SOURCE_BYTE));
        }
        self.result.sources.push(path.clone());
        self.sources.insert(path.clone(), source.clone());
        Some(source)
    }

    pub fn exists(&self, dir: &[u8], name: &[u8]) -> bool {
        self.files.read(&path::join(dir, name)).is_some()
    }

    pub fn glob(&mut self, dir: &[u8], pattern: &[u8]) -> Vec<BString> {
        if !path::is_glob(pattern) && self.exists(dir, pattern) {
            return vec![pattern.into()];
        }
        let count = self.paths.get_or_insert_with(|| self.files.paths()).len();
        if pattern.starts_with(b"/") || !self.spend(count.saturating_mul(pattern.len())) {
            self.inexact();
            return Vec::new();
        }
        path::glob(dir, pattern, self.paths.as_deref().unwrap_or_default())
    }

    pub fn inexact(&mut self) {
        self.result.exact = false;
    }

    /// Whether the work may be done.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        if self.exhausted() {
            self.inexact();
        }
        !self.exhausted()
    }

    pub fn exhausted(&self) -> bool {
        self.budget == 0
    }

    /// Whether another level of recursion is allowed. If so, [`Self::leave`] must follow.
    pub fn enter(&mut self) -> bool {
        if self.depth >= MAX_DEPTH || !self.spend(STEP) {
            self.inexact();
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}
