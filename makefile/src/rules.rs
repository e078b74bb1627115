//! The database of rules.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use crate::model::Word;
use crate::syntax::RecipeLine;
use crate::text::{Snippet, Text};
use crate::variables::Binding;
use crate::{path, pattern};

const DEFAULT_SUFFIXES: [&str; 8] = [".o", ".c", ".cc", ".C", ".cpp", ".s", ".S", ".h"];

/// A target or prerequisite. It becomes a [`Word`] once all uses of variables are counted.
#[derive(Clone)]
pub(crate) struct Name {
    pub text: BString,
    pub order_only: bool,
    pub origin: Option<(Rc<Text>, Range<usize>)>,
}

impl Name {
    pub fn computed(text: BString, order_only: bool) -> Self {
        Self { text, order_only, origin: None }
    }

    pub fn word(&self) -> Word {
        match &self.origin {
            Some((list, range)) => list.word(self.text.clone(), range.clone()),
            None => Word { text: self.text.clone(), span: None, shared: false },
        }
    }
}

pub(crate) struct Entry {
    /// The index in the result's rules.
    pub reported: Option<usize>,
    pub targets: Vec<Name>,
    pub target_pattern: Option<BString>,
    pub prerequisites: Vec<Name>,
    pub recipe: Vec<RecipeLine>,
    pub written_targets: Snippet,
    pub written_prerequisites: Snippet,
    pub double_colon: bool,
    /// Whether one run of the recipe makes all the targets.
    pub grouped: bool,
    pub builtin: bool,
}

#[derive(Default)]
pub(crate) struct Rules {
    pub all: Vec<Entry>,
    pub explicit: HashMap<BString, Vec<usize>>,
    /// The keys of `explicit`, in the order written.
    pub targets: Vec<BString>,
    pub implicit: Vec<usize>,
    pub prerequisites: HashSet<BString>,
    pub phony: HashSet<BString>,
    pub target_variables: HashMap<BString, Vec<Binding>>,
    pub pattern_variables: Vec<(BString, Binding)>,
    /// A pattern, and a folder in which to look for its files.
    pub search_paths: Vec<(BString, BString)>,
    pub one_shell: bool,
    pub ignores_errors: bool,
    pub builtins_disabled: bool,
    pub suffixes: HashSet<BString>,
}

impl Rules {
    /// Whether a recipe may make this makefile. Make would run that first, and then read everything again.
    pub fn may_remake(&self, makefile: &[u8]) -> bool {
        let names_it = |target: &Name| target.text == makefile || pattern::stem(&target.text, makefile).is_some();
        self.all.iter().any(|rule| !rule.builtin && !rule.recipe.is_empty() && rule.targets.iter().any(names_it))
    }

    /// Runs a `vpath` directive.
    pub fn vpath(&mut self, operands: &[u8]) {
        let mut words = pattern::words(operands);
        let Some(pattern) = words.next() else { return self.search_paths.clear() };
        let dirs: Vec<_> = words.flat_map(|word| word.split_str(":")).filter(|dir| !dir.is_empty()).collect();
        if dirs.is_empty() {
            self.search_paths.retain(|(other, _)| other != pattern);
        }
        self.search_paths.extend(dirs.into_iter().map(|dir| (pattern.into(), dir.into())));
    }

    /// The target and prerequisite patterns of a name such as `.cc.o`.
    pub fn suffix_rule(&self, name: &[u8]) -> Option<(BString, BString)> {
        let known = |suffix: &[u8]| {
            self.suffixes.contains(suffix) || DEFAULT_SUFFIXES.iter().any(|default| default.as_bytes() == suffix)
        };
        let (from, to) = if known(name) { (name, &b""[..]) } else { path::split_extension(name) };
        (known(from) && (to.is_empty() || known(to)))
            .then(|| ([b"%", to].concat().into(), [b"%", from].concat().into()))
    }
}
