//! Make's second phase: choosing a rule for each target, and ordering them.

use std::collections::HashSet;
use std::rc::Rc;

use bstr::BString;

use crate::make::Make;
use crate::recipe::ExpandedLine;
use crate::rules::Name;
use crate::session::STEP;
use crate::variables::Automatic;
use crate::variables::Scope;
use crate::{path, pattern};

/// The longest chain of pattern rules that is tried.
const MAX_CHAIN: usize = 4;

/// A target with its rules merged.
#[derive(Default)]
pub(crate) struct Step {
    pub target: BString,
    /// Indices of the rules that apply; those that give the recipe come first.
    pub rules: Vec<usize>,
    pub prerequisites: Vec<Name>,
    pub needed: bool,
    pub lines: Vec<ExpandedLine>,
    pub scope: Rc<Scope>,
    recipes: Vec<usize>,
    stem: BString,
}

struct ImplicitMatch {
    rule: usize,
    stem: BString,
    prerequisites: Vec<Name>,
}

impl Make<'_, '_> {
    /// The steps for `goals` (or the default goal) in serial order, then those for all other targets.
    pub fn plan(&mut self, goals: &[BString]) -> Vec<Step> {
        let flags = self.on_trial(|make| make.variable(b"MAKEFLAGS")).bytes;
        self.rules.builtins_disabled |=
            pattern::words(&flags).any(|flag| matches!(flag, b"-r" | b"-R" | b"-rR" | b"-Rr" | b"--no-builtin-rules"));
        let dirs = self.variable(b"VPATH").bytes;
        if !dirs.trim_ascii().is_empty() {
            self.rules.vpath(&[b"% ", dirs.as_slice()].concat());
        }
        let default_goal = [BString::from(self.variable(b".DEFAULT_GOAL").bytes.trim_ascii())];
        let goals = if goals.is_empty() { &default_goal } else { goals };
        let others = self.rules.targets.clone();

        let mut steps = Vec::new();
        let mut visited = HashSet::new();
        let mut recipes_run = HashSet::new();
        for (index, goal) in goals.iter().chain(&others).enumerate() {
            // An explicit stack, since chains of prerequisites can be very long.
            let mut stack: Vec<(Step, usize)> = Vec::new();
            let mut next = Some((BString::from(path::without_leading_dot(goal)), Rc::default()));
            loop {
                if let Some((target, scope)) = next.take()
                    && !target.is_empty()
                    && visited.insert(target.clone())
                {
                    stack.extend(self.resolve(target, scope).map(|step| (step, 0)));
                }
                let Some((step, done)) = stack.last_mut() else { break };
                if let Some(prerequisite) = step.prerequisites.get(*done) {
                    next = Some((prerequisite.text.clone(), step.scope.clone()));
                    *done += 1;
                } else if let Some((mut step, _)) = stack.pop() {
                    step.needed = index < goals.len();
                    step.recipes
                        .retain(|&rule| !self.rules.all[rule].grouped || recipes_run.insert((rule, step.stem.clone())));
                    self.expand_recipe(&mut step);
                    steps.push(step);
                }
            }
        }
        steps
    }

    fn resolve(&mut self, target: BString, inherited: Rc<Scope>) -> Option<Step> {
        let mut step = Step { rules: self.rules.explicit.get(&target).cloned().unwrap_or_default(), ..Step::default() };
        step.recipes = step.rules.iter().copied().filter(|&rule| !self.rules.all[rule].recipe.is_empty()).collect();
        if let Some(&last) = step.recipes.last()
            && !self.rules.all[last].double_colon
        {
            step.recipes = vec![last];
            step.rules.sort_by_key(|&rule| rule != last);
        }
        for &rule in &step.rules {
            let rule = &self.rules.all[rule];
            let stem = rule.target_pattern.as_ref().and_then(|pattern| pattern::stem(pattern, &target));
            for name in &rule.prerequisites {
                let mut name = name.clone();
                if let Some(stem) = stem {
                    name.text = pattern::fill(&name.text, stem).into();
                }
                if !self.session.spend(STEP + name.text.len()) {
                    return None;
                }
                step.prerequisites.push(name);
            }
            if step.stem.is_empty() && !rule.grouped {
                step.stem = stem.unwrap_or(path::split_extension(&target).0).into();
            }
        }
        if step.recipes.is_empty()
            && !self.rules.phony.contains(&target)
            && let Some(found) = self.implicit_rule(&target, &mut Vec::new())
        {
            step.rules.insert(0, found.rule);
            step.recipes.push(found.rule);
            step.stem = found.stem;
            step.prerequisites.splice(0..0, found.prerequisites);
        }
        if step.rules.is_empty() {
            return None;
        }
        if !self.rules.search_paths.is_empty() {
            for name in &mut step.prerequisites {
                name.text = self.locate(&name.text).unwrap_or_else(|| name.text.clone());
            }
        }
        step.scope = self.scope_of(&target, inherited);
        step.target = target;
        Some(step)
    }

    /// `chain` holds the rules that would need `target` as an intermediate file.
    fn implicit_rule(&mut self, target: &[u8], chain: &mut Vec<usize>) -> Option<ImplicitMatch> {
        let mut candidates = self.implicit_candidates(target, chain);
        let direct = |make: &mut Self, name: &Name| {
            make.rules.explicit.contains_key(&name.text)
                || make.locate(&name.text).is_some()
                || make.rules.explicit.get(target).is_some_and(|rules| {
                    let mut own = rules.iter().flat_map(|&rule| &make.rules.all[rule].prerequisites);
                    make.rules.prerequisites.contains(&name.text) && own.any(|own| own.text == name.text)
                })
        };
        let mut found = candidates.iter().position(|one| one.prerequisites.iter().all(|name| direct(self, name)));
        if found.is_none() && chain.len() < MAX_CHAIN {
            // Each built-in link rule has a direct form, so chains from it would only cost time.
            let is_program = path::split_extension(target).1.is_empty();
            candidates.retain(|one| !(is_program && self.rules.all[one.rule].builtin));
            found = candidates.iter().position(|one| {
                chain.push(one.rule);
                let mut names = one.prerequisites.iter();
                let possible = names.all(|name| direct(self, name) || self.implicit_rule(&name.text, chain).is_some());
                chain.pop();
                possible
            });
        }
        Some(candidates.swap_remove(found?))
    }

    /// The pattern rules that match `target`, best first.
    fn implicit_candidates(&mut self, target: &[u8], chain: &[usize]) -> Vec<ImplicitMatch> {
        let mut candidates = Vec::new();
        for &index in self.rules.implicit.iter().filter(|index| !chain.contains(index)) {
            let rule = &self.rules.all[index];
            if !self.session.spend(rule.targets.len()) {
                break;
            }
            let is_disabled = rule.builtin && self.rules.builtins_disabled;
            if rule.recipe.is_empty() || is_disabled {
                continue;
            }
            for Name { text: pattern, .. } in &rule.targets {
                // Like make, do not try to link each source file from something else.
                let is_source = rule.builtin && !path::split_extension(target).1.is_empty();
                if pattern == "%" && (is_source || !chain.is_empty()) {
                    continue;
                }
                let (dir, name) = if pattern.contains(&b'/') { (&b""[..], target) } else { path::split(target) };
                let Some(stem) = pattern::stem(pattern, name).filter(|stem| !stem.is_empty()) else { continue };
                if !self.session.spend((STEP + target.len()) * (1 + rule.prerequisites.len())) {
                    break;
                }
                let mut prerequisites = rule.prerequisites.clone();
                for name in prerequisites.iter_mut().filter(|name| name.text.contains(&b'%')) {
                    name.text = [dir, &pattern::fill(&name.text, stem)].concat().into();
                }
                candidates.push(ImplicitMatch { rule: index, stem: [dir, stem].concat().into(), prerequisites });
            }
        }
        candidates.sort_by_key(|one| (one.stem.len(), self.rules.all[one.rule].builtin));
        candidates
    }

    /// Where an existing file is, here or on a `vpath`.
    fn locate(&mut self, name: &BString) -> Option<BString> {
        if self.session.exists(&self.dir, name) {
            return Some(name.clone());
        }
        if !self.session.spend(self.rules.search_paths.len() * STEP) {
            return None;
        }
        let dirs = self.rules.search_paths.iter().filter(|(pattern, _)| pattern::stem(pattern, name).is_some());
        dirs.map(|(_, dir)| path::join(dir, name)).find(|path| self.session.exists(&self.dir, path))
    }

    fn scope_of(&mut self, target: &BString, inherited: Rc<Scope>) -> Rc<Scope> {
        if !self.session.spend(self.rules.pattern_variables.len()) {
            return inherited;
        }
        let mut patterns: Vec<_> = self
            .rules
            .pattern_variables
            .iter()
            .filter(|(pattern, _)| pattern::stem(pattern, target).is_some())
            .collect();
        patterns.sort_by_key(|(pattern, _)| pattern.len());
        let own = self.rules.target_variables.get(target).into_iter().flatten();
        let bindings: Vec<_> = patterns.into_iter().map(|(_, binding)| binding).chain(own).cloned().collect();
        if bindings.is_empty() || !self.session.spend((inherited.len() + bindings.len()) * STEP) {
            return inherited;
        }
        self.variables.target = inherited;
        for binding in bindings {
            self.bind(binding, false);
        }
        std::mem::take(&mut self.variables.target)
    }

    fn expand_recipe(&mut self, step: &mut Step) {
        self.variables.target = step.scope.clone();
        for &rule in &step.recipes {
            let rule = &self.rules.all[rule];
            let own = if rule.double_colon && !rule.grouped { &rule.prerequisites } else { &step.prerequisites };
            let names = |order_only| own.iter().filter(move |n| n.order_only == order_only).map(|n| n.text.clone());
            self.automatic = Automatic {
                target: step.target.clone(),
                stem: step.stem.clone(),
                prerequisites: names(false).collect(),
                order_only: names(true).collect(),
            };
            if !self.session.spend(rule.recipe.len() * STEP * 2) {
                break;
            }
            for line in rule.recipe.clone() {
                step.lines.push(self.expand_line(line));
            }
        }
        self.variables.target = Rc::default();
    }
}
