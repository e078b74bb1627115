//! Make's first phase: running the statements of the makefiles.

use bstr::{BString, ByteSlice};

use crate::expand::split_arguments;
use crate::make::Make;
use crate::model::Variable;
use crate::path;
use crate::pattern::words;
use crate::session::STEP;
use crate::syntax::{self, Assignment, Condition, Operator, Statement, skip_blanks};
use crate::text::Snippet;
use crate::variables::Origin;

/// Parsing costs this much more than copying.
const PARSE_COST: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Waiting,
    /// An earlier branch was taken, or the whole conditional is skipped.
    Over,
}

impl Make<'_, '_> {
    pub fn include(&mut self, name: &[u8], optional: bool) {
        let path = path::join(&self.dir, name);
        self.included.push(path::without_leading_dot(name).into());
        match self.session.open(&path) {
            // One repeat is allowed, since an include guard ends the cycle there.
            Some(source) if self.including.iter().filter(|outer| **outer == path).count() < 2 => {
                let name = Snippet::new(None, name);
                let binding = self.binding("MAKEFILE_LIST".into(), Operator::Append, &name, Origin::File);
                self.bind(binding, true);
                self.including.push(path);
                self.read(&source);
                self.including.pop();
            }
            None if optional => {}
            _ => self.session.inexact(),
        }
    }

    pub fn read(&mut self, source: &Snippet) {
        if !self.session.spend(STEP * STEP + source.range.len() * PARSE_COST) || !self.session.enter() {
            return;
        }
        let parsed = syntax::parse(source);
        self.session.result.comments.extend(parsed.comments.iter().filter_map(Snippet::span));
        let mut branches = Vec::new();
        let mut current_rule = None;
        for statement in &parsed.statements {
            if !self.reading_builtins {
                self.session.usage.note_statement(statement);
            }
            let active = branches.last().is_none_or(|&branch| branch == Branch::Taken);
            match statement {
                Statement::If(condition) => branches.push(if active { self.branch(condition) } else { Branch::Over }),
                Statement::Else(condition) => match branches.last_mut() {
                    Some(branch @ Branch::Waiting) => {
                        *branch = condition.as_ref().map_or(Branch::Taken, |condition| self.branch(condition));
                    }
                    Some(branch) => *branch = Branch::Over,
                    None => self.session.inexact(),
                },
                Statement::Endif => drop(branches.pop()),
                Statement::Assignment(assignment) => self.assignment(assignment, active),
                Statement::Rule(head) if active => current_rule = Some(self.add_rule(head)),
                Statement::Rule(head) => self.on_trial(|make| make.report_skipped_rule(head)),
                Statement::Recipe(line) => {
                    if !self.reading_builtins {
                        self.recipe_lines.push(line.clone());
                    }
                    match current_rule {
                        Some(rule) if active => self.rules.all[rule].recipe.push(line.clone()),
                        None if active && !line.command.trimmed().range.is_empty() => self.session.inexact(),
                        _ => {}
                    }
                }
                _ if active => self.directive(statement),
                _ => {}
            }
        }
        if !branches.is_empty() {
            self.session.inexact();
        }
        self.session.leave();
    }

    fn directive(&mut self, statement: &Statement) {
        match statement {
            Statement::Include { names, optional } => {
                for name in words(&self.expand(names).bytes) {
                    if path::is_glob(name) {
                        for found in self.session.glob(&self.dir, name) {
                            self.include(&found, *optional);
                        }
                    } else {
                        self.include(name, *optional);
                    }
                }
            }
            Statement::Export(names) if names.range.is_empty() => self.export_all(),
            Statement::Export(names) => {
                for name in words(&self.expand(names).bytes) {
                    self.export(name);
                }
            }
            Statement::Unexport(names) => {
                self.variables.export_all &= !names.range.is_empty();
                for name in words(&self.expand(names).bytes) {
                    self.variables.exported.remove(name.as_bstr());
                }
            }
            Statement::Undefine(name) => {
                let name = self.expand(name).bytes;
                self.variables.global.remove(name.trim_ascii());
            }
            Statement::Vpath(operands) => {
                let operands = self.expand(operands).bytes;
                self.rules.vpath(&operands);
            }
            Statement::Expression(text) => {
                // What is left may be a rule, and has been expanded already.
                let rest = self.expand(text).bytes;
                if !rest.trim_ascii().is_empty() {
                    self.read(&Snippet::new(None, &rest.replace("$", "$$")));
                }
            }
            _ => self.session.inexact(),
        }
    }

    fn export(&mut self, name: &[u8]) {
        self.variables.exported.insert(name.into());
        self.session.usage.expose_name(name);
    }

    pub fn export_all(&mut self) {
        self.variables.export_all = true;
        self.session.usage.expose_all();
    }

    fn branch(&mut self, condition: &Condition) -> Branch {
        let holds = if !condition.compares {
            let name = self.expand(&condition.operands).bytes;
            self.look_up(name.trim_ascii()).is_some_and(|value| !value.is_empty())
        } else if let Some((left, right)) = comparison(&condition.operands) {
            self.expand(&left).bytes == self.expand(&right).bytes
        } else {
            self.session.inexact();
            false
        };
        if holds != condition.negated { Branch::Taken } else { Branch::Waiting }
    }

    fn assignment(&mut self, assignment: &Assignment, active: bool) {
        let name =
            if active { self.expand(&assignment.name) } else { self.on_trial(|make| make.expand(&assignment.name)) };
        let name = BString::from(name.bytes.trim_ascii());
        self.session.usage.note_definition(&name, assignment);
        if let Some(span) = assignment.whole.span()
            && self.session.reported_variables.insert(span.clone())
        {
            let variable = Variable { name: name.clone(), span, referenced: true, compiler_only: false };
            self.session.result.variables.push(variable);
        }
        if !active {
            return;
        }
        if assignment.private {
            self.session.inexact();
        }
        if assignment.exported {
            self.export(&name);
        }
        let origin = match (self.reading_builtins, assignment.overrides) {
            (true, _) => Origin::Default,
            (_, true) => Origin::Override,
            _ => Origin::File,
        };
        let binding = self.binding(name, assignment.operator, &assignment.value, origin);
        match &assignment.targets {
            Some(targets) => self.add_specific_variable(targets, binding),
            None => self.bind(binding, true),
        }
    }
}

/// The two sides of `(a,b)` or `"a" 'b'`.
fn comparison(operands: &Snippet) -> Option<(Snippet, Snippet)> {
    if let [b'(', .., b')'] = operands.bytes() {
        let inside = operands.at(operands.range.start + 1..operands.range.end - 1);
        let [left, right] = &split_arguments(&inside, 2)[..] else { return None };
        let left_end = left.range.start + left.bytes().trim_ascii_end().len();
        return Some((left.at(left.range.start..left_end), skip_blanks(right)));
    }
    let quoted = |text: &Snippet| {
        let [quote @ (b'"' | b'\''), rest @ ..] = text.bytes() else { return None };
        Some(text.at(text.range.start + 1..text.range.start + 1 + rest.find_byte(*quote)?))
    };
    let left = quoted(operands)?;
    let right = quoted(&skip_blanks(&operands.at(left.range.end + 1..operands.range.end)))?;
    Some((left, right))
}
