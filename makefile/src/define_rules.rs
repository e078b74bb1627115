//! Enters the rules of a makefile into the database.

use std::rc::Rc;

use bstr::BString;

use crate::make::Make;
use crate::model::Rule;
use crate::path;
use crate::session::STEP;
use crate::syntax::RuleHead;
use crate::text::Snippet;
use crate::variables::{Binding, Origin, Value};

use crate::rules::{Entry, Name};

impl Make<'_, '_> {
    /// Returns the new rule's index in [`Rules::all`].
    pub fn add_rule(&mut self, head: &RuleHead) -> usize {
        let mut targets = self.names(&head.targets);
        let mut prerequisites = self.names(&head.prerequisites);
        let target_pattern = head.target_pattern.as_ref().and_then(|pattern| Some(self.names(pattern).pop()?.text));
        let suffix_rule = targets.first().and_then(|first| self.rules.suffix_rule(&first.text));
        let suffix_rule = if prerequisites.is_empty() { suffix_rule } else { None };
        let implicit = suffix_rule.is_some() || targets.iter().any(|target| target.text.contains(&b'%'));
        let reported = self.report_rule(head, &targets, &prerequisites, implicit);
        if let Some((target, prerequisite)) = suffix_rule {
            (targets, prerequisites) = (vec![Name::computed(target, false)], vec![Name::computed(prerequisite, false)]);
        }
        let index = self.rules.all.len();
        if implicit {
            self.rules.implicit.push(index);
        } else {
            self.rules.prerequisites.extend(prerequisites.iter().map(|name| name.text.clone()));
            for target in &targets {
                if !self.special_target(&target.text, &prerequisites) {
                    self.add_explicit_target(&target.text, index);
                }
            }
        }
        self.rules.all.push(Entry {
            reported,
            targets,
            target_pattern,
            prerequisites,
            recipe: Vec::new(),
            written_targets: head.targets.clone(),
            written_prerequisites: head.prerequisites.clone(),
            double_colon: head.double_colon,
            grouped: head.grouped || implicit,
            builtin: self.reading_builtins,
        });
        index
    }

    fn add_explicit_target(&mut self, target: &BString, rule: usize) {
        let rules = self.rules.explicit.entry(target.clone()).or_default();
        if rules.is_empty() {
            self.rules.targets.push(target.clone());
        }
        if rules.last() != Some(&rule) {
            rules.push(rule);
        }
        let can_be_default = !target.starts_with(b".") || target.contains(&b'/');
        if can_be_default && self.variables.get(b".DEFAULT_GOAL").is_none_or(|goal| goal.is_empty()) {
            self.variables.global.insert(".DEFAULT_GOAL".into(), Value::fixed(target, Origin::File));
        }
    }

    /// Applies a target such as `.PHONY`, and returns whether it was one.
    fn special_target(&mut self, target: &[u8], prerequisites: &[Name]) -> bool {
        let names = prerequisites.iter().map(|name| name.text.clone());
        match target {
            b".PHONY" => self.rules.phony.extend(names),
            b".SUFFIXES" if prerequisites.is_empty() => self.rules.builtins_disabled = true,
            b".SUFFIXES" => self.rules.suffixes.extend(names),
            b".IGNORE" => self.rules.ignores_errors = true,
            b".ONESHELL" => self.rules.one_shell = true,
            b".EXPORT_ALL_VARIABLES" => self.export_all(),
            b".SECONDEXPANSION" | b".DEFAULT" => self.session.inexact(),
            b".PRECIOUS" | b".INTERMEDIATE" | b".NOTINTERMEDIATE" | b".SECONDARY" | b".DELETE_ON_ERROR" => {}
            b".SILENT" | b".NOTPARALLEL" | b".POSIX" | b".LOW_RESOLUTION_TIME" | b".WAIT" => {}
            _ => return false,
        }
        true
    }

    pub fn report_skipped_rule(&mut self, head: &RuleHead) {
        let targets = self.names(&head.targets);
        let prerequisites = self.names(&head.prerequisites);
        self.report_rule(head, &targets, &prerequisites, head.targets.bytes().contains(&b'%'));
    }

    fn report_rule(&mut self, head: &RuleHead, targets: &[Name], inputs: &[Name], implicit: bool) -> Option<usize> {
        let span = head.whole.span()?;
        let rules = &mut self.session.result.rules;
        Some(*self.session.rule_indices.entry(span.clone()).or_insert_with(|| {
            rules.push(Rule {
                span,
                targets: targets.iter().map(Name::word).collect(),
                prerequisites: inputs.iter().map(Name::word).collect(),
                prerequisites_end: head.prerequisites_end,
                recipe: head.recipe.iter().filter_map(Snippet::span).collect(),
                pattern: implicit || head.target_pattern.is_some(),
            });
            rules.len() - 1
        }))
    }

    pub fn add_specific_variable(&mut self, targets: &Snippet, binding: Binding) {
        for target in self.names(targets) {
            if !self.session.spend(binding.name.len()) {
                break;
            } else if target.text.contains(&b'%') {
                self.rules.pattern_variables.push((target.text, binding.clone()));
            } else {
                self.rules.target_variables.entry(target.text).or_default().push(binding.clone());
            }
        }
    }

    /// Expands a list of targets or prerequisites.
    fn names(&mut self, list: &Snippet) -> Vec<Name> {
        let list = Rc::new(self.expand(list));
        let mut names = Vec::new();
        let mut at = 0;
        let mut order_only = false;
        while let Some(&byte) = list.bytes.get(at) {
            if byte.is_ascii_whitespace() || byte == b'|' {
                order_only |= byte == b'|';
                at += 1;
                continue;
            }
            if !self.session.spend(STEP) {
                break;
            }
            let (text, length) = unescape_name(&list.bytes[at..]);
            let text = path::without_leading_dot(&text);
            let found = if path::is_glob(text) { self.session.glob(&self.dir, text) } else { Vec::new() };
            if found.is_empty() {
                names.push(Name { text: text.into(), order_only, origin: Some((list.clone(), at..at + length)) });
            }
            names.extend(found.into_iter().map(|text| Name::computed(text, order_only)));
            at += length;
        }
        names
    }
}

/// The first name of a list, and its length as written.
fn unescape_name(list: &[u8]) -> (Vec<u8>, usize) {
    let mut name = Vec::new();
    let mut rest = list;
    loop {
        rest = match rest {
            [b'\\', byte @ (b' ' | b':' | b'|' | b';'), after @ ..] => {
                name.push(*byte);
                after
            }
            [byte, after @ ..] if !byte.is_ascii_whitespace() && *byte != b'|' => {
                name.push(*byte);
                after
            }
            _ => return (name, list.len() - rest.len()),
        };
    }
}
