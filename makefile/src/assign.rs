//! Assignment to variables.

use std::rc::Rc;

use bstr::BString;

use crate::make::Make;
use crate::session::STEP;
use crate::syntax::Operator;
use crate::text::{Snippet, Uses};
use crate::variables::{Binding, Origin, Part, Value};

impl Make<'_, '_> {
    /// A variable's value. The environment would override a missing or built-in one, and its values are not known.
    pub fn look_up(&mut self, name: &[u8]) -> Option<Rc<Value>> {
        let value = self.variables.get(name).cloned();
        let is_open = value.as_ref().is_none_or(|value| value.origin == Origin::Default);
        let is_makes_own = matches!(name, b"SHELL" | b"PWD" | b"CURDIR" | b"MAKE" | b"MAKEFLAGS" | b"MAKELEVEL");
        if is_open && !is_makes_own && self.session.files.is_in_environment(name) {
            self.session.inexact();
        }
        value
    }

    pub fn binding(&mut self, name: BString, operator: Operator, value: &Snippet, origin: Origin) -> Binding {
        let part = match operator {
            Operator::Simple => Part::Expanded(Rc::new(self.expand(value))),
            Operator::Shell => {
                self.session.inexact();
                Part::Expanded(Rc::default())
            }
            _ => Part::Deferred(value.clone()),
        };
        Binding { name, operator, part, uses: Uses::default(), origin }
    }

    /// Applies a binding globally, or else to the current target.
    pub fn bind(&mut self, binding: Binding, global: bool) {
        let Binding { name, operator, mut part, uses, origin } = binding;
        if matches!(operator, Operator::IfUnset | Operator::Append) {
            self.look_up(&name);
        }
        let old = self.variables.get(&name);
        // A target's own value beats a global `override`, but not the command line.
        let beats = |old: &Rc<Value>| old.origin > origin && (global || old.origin == Origin::CommandLine);
        if old.is_some_and(|old| operator == Operator::IfUnset || beats(old)) {
            return;
        }
        let mut value = Value { parts: Vec::new(), simple: operator == Operator::Simple, origin };
        if operator == Operator::Append {
            if let Part::Deferred(snippet) = &part
                && global
                && old.is_some_and(|old| old.simple)
            {
                part = Part::Expanded(Rc::new(self.expand(snippet)));
            }
            // Taking the value out avoids a copy for each `+=`.
            let old = if global { self.variables.global.remove(&name) } else { self.variables.get(&name).cloned() };
            if let Some(old) = old {
                self.session.spend(if Rc::strong_count(&old) > 1 { old.parts.len() * STEP } else { 0 });
                value = Value { origin, ..Rc::unwrap_or_clone(old) };
            }
        }
        value.parts.push((part, uses));
        let scope = if global { &mut self.variables.global } else { Rc::make_mut(&mut self.variables.target) };
        scope.insert(name, Rc::new(value));
    }
}
