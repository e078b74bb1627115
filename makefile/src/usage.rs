//! Decides which variables are referenced, and which are safe to edit.
//!
//! This goes by names in the text, so that it also covers branches that were not taken. A variable is *exposed* if
//! it may reach anything but a compiler command or a rule's lists.

use std::collections::{HashMap, HashSet};

use bstr::{BString, ByteSlice};

use crate::expand::reference_at;
use crate::model::Variable;
use crate::pattern::{self, words};
use crate::syntax::{Assignment, Operator, Statement};

/// Make reads these itself, or exports them because the environment usually has them.
const SPECIAL: &str = "SHELL MAKE MAKEFLAGS GNUMAKEFLAGS MFLAGS MAKEFILES MAKEOVERRIDES VPATH GPATH SUFFIXES PATH \
    HOME TMPDIR LANG LC_ALL LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH";
/// Beyond this many computed names, all variables count as matching, to keep the time linear.
const MAX_PATTERNS: usize = 256;
/// Names are short; a bound keeps the scan of nested references linear.
const MAX_COMPUTED_NAME: usize = 256;

/// Names of variables. A computed one such as `$($(x)_FLAGS)` is kept as the pattern `%_FLAGS`.
#[derive(Default)]
struct Names {
    exact: HashSet<BString>,
    patterns: HashSet<BString>,
}

impl Names {
    /// Returns whether it is new.
    fn insert(&mut self, name: &[u8]) -> bool {
        let (set, name) = match name.contains(&b'%') {
            true if self.patterns.len() >= MAX_PATTERNS => (&mut self.patterns, &b"%"[..]),
            true => (&mut self.patterns, name),
            false => (&mut self.exact, name),
        };
        !set.contains(name) && set.insert(name.into())
    }

    fn contains(&self, name: &[u8]) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|pattern| pattern::stem(pattern, name).is_some())
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    mentioned: Names,
    exposed: Names,
    /// The names in each variable's values.
    inputs: HashMap<BString, Vec<BString>>,
}

impl Usage {
    /// Covers the mentions in built-in text.
    pub fn note_read(&mut self, name: &[u8]) {
        self.mentioned.insert(name);
    }

    pub fn note_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assignment(assignment) => {
                self.mention(assignment.value.bytes());
                self.expose(assignment.name.bytes());
                for targets in assignment.targets.iter() {
                    self.expose(targets.bytes());
                }
            }
            Statement::Rule(head) => {
                let lists = [&head.targets, &head.prerequisites].into_iter().chain(&head.target_pattern);
                for list in lists {
                    self.mention(list.bytes());
                }
            }
            Statement::Recipe(line) => self.mention(line.command.bytes()),
            Statement::If(condition) | Statement::Else(Some(condition)) if condition.compares => {
                self.expose(condition.operands.bytes());
            }
            Statement::If(condition) | Statement::Else(Some(condition)) => self.expose_list(condition.operands.bytes()),
            Statement::Export(names) if names.range.is_empty() => self.expose_all(),
            Statement::Export(names) => self.expose_list(names.bytes()),
            Statement::Include { names: text, .. }
            | Statement::Unexport(text)
            | Statement::Undefine(text)
            | Statement::Vpath(text)
            | Statement::Expression(text)
            | Statement::Unknown(text) => self.expose(text.bytes()),
            Statement::Else(None) | Statement::Endif => {}
        }
    }

    pub fn note_definition(&mut self, name: &BString, assignment: &Assignment) {
        let inputs = self.inputs.entry(name.clone()).or_default();
        for_each_name(assignment.value.bytes(), |input| inputs.push(input.into()));
        if assignment.operator == Operator::Shell {
            self.expose(assignment.value.bytes());
        }
        if assignment.exported || name.starts_with(b".") {
            self.expose_name(name);
        }
    }

    fn mention(&mut self, text: &[u8]) {
        for_each_name(text, |name| _ = self.mentioned.insert(name));
        // These act wherever they stand, even within a compiler command.
        let mut covered = 0;
        for dollar in text.find_iter("$") {
            let body = text.get(dollar + 2..).unwrap_or_default();
            if dollar >= covered && matches!(leading_name(body), b"shell" | b"eval" | b"file") {
                covered = reference_at(text, dollar).map_or(text.len(), |(_, end)| end);
                self.expose(&text[dollar..covered]);
            }
        }
    }

    /// Exposes the variables that `text` refers to.
    pub fn expose(&mut self, text: &[u8]) {
        for_each_name(text, |name| self.expose_name(name));
    }

    /// Exposes the variables that `text` lists by name.
    fn expose_list(&mut self, text: &[u8]) {
        self.expose(text);
        for name in words(text) {
            self.expose_name(&name_pattern(name));
        }
    }

    pub fn expose_name(&mut self, name: &[u8]) {
        self.mentioned.insert(name);
        self.exposed.insert(name);
    }

    pub fn expose_all(&mut self) {
        self.expose_name(b"%");
    }

    pub fn classify(mut self, variables: &mut [Variable]) {
        for name in words(SPECIAL.as_bytes()) {
            self.expose_name(name);
        }
        let mut pending: Vec<BString> = self.exposed.exact.iter().chain(&self.exposed.patterns).cloned().collect();
        while let Some(name) = pending.pop() {
            let inputs: Vec<BString> = if name.contains(&b'%') {
                let matching = self.inputs.extract_if(|other, _| pattern::stem(&name, other).is_some());
                matching.flat_map(|(_, inputs)| inputs).collect()
            } else {
                self.inputs.remove(&name).unwrap_or_default()
            };
            pending.extend(inputs.into_iter().filter(|input| self.exposed.insert(input)));
        }
        for variable in variables {
            variable.compiler_only = !self.exposed.contains(&variable.name);
            variable.referenced = !variable.compiler_only || self.mentioned.contains(&variable.name);
        }
    }
}

/// `$$(x)` counts too, since `$(eval)` may expand it.
fn for_each_name(text: &[u8], mut visit: impl FnMut(&[u8])) {
    for dollar in text.find_iter("$") {
        match &text[dollar + 1..] {
            [b'(' | b'{', body @ ..] => {
                let name = leading_name(body);
                match (name, body.get(name.len())) {
                    (b"call" | b"value" | b"origin" | b"flavor", Some(b' ' | b'\t')) => {
                        visit(&name_pattern(body[name.len()..].trim_ascii_start()));
                    }
                    (_, Some(b' ' | b'\t' | b'\\')) => {}
                    _ => visit(&name_pattern(body)),
                }
            }
            [b'$', ..] | [] => {}
            [name, ..] => visit(&[*name]),
        }
    }
}

fn leading_name(text: &[u8]) -> &[u8] {
    &text[..text.iter().position(|byte| b"$:,)} \t\r\n\\".contains(byte)).unwrap_or(text.len())]
}

/// The name at the start of `text`, with `%` in place of any computed part.
fn name_pattern(text: &[u8]) -> Vec<u8> {
    let prefix = leading_name(text);
    let mut rest = &text[prefix.len()..text.len().min(prefix.len() + MAX_COMPUTED_NAME)];
    if !rest.starts_with(b"$") {
        return prefix.to_vec();
    }
    let mut suffix: &[u8] = b"";
    while rest.starts_with(b"$") {
        let end = if rest.starts_with(b"$$") { 1 } else { reference_at(rest, 0).map_or(rest.len(), |(_, end)| end) };
        (suffix, rest) = rest[end..].split_at(leading_name(&rest[end..]).len());
    }
    [prefix, b"%", suffix].concat()
}
