//! Make's built-in functions.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use crate::expand::split_arguments;
use crate::make::Make;
use crate::path;
use crate::pattern::{self, words};
use crate::session::STEP;
use crate::syntax::skip_blanks;
use crate::text::{Snippet, Text};
use crate::variables::Origin;

impl Make<'_, '_> {
    pub fn function(&mut self, name: &[u8], arguments: &Snippet) -> Text {
        let arity = match name {
            b"call" | b"and" | b"or" => usize::MAX,
            b"if" | b"foreach" | b"subst" | b"patsubst" | b"wordlist" => 3,
            b"addprefix" | b"addsuffix" | b"filter" | b"filter-out" | b"findstring" | b"word" | b"join" => 2,
            _ => 1,
        };
        let arguments = split_arguments(&skip_blanks(arguments), arity);
        match (name, arguments.as_slice()) {
            (b"if", [condition, branches @ ..]) => {
                let branch = usize::from(self.expand_condition(condition).is_empty());
                branches.get(branch).map(|branch| self.expand(branch)).unwrap_or_default()
            }
            (b"and" | b"or", _) => {
                let mut last = Vec::new();
                for argument in &arguments {
                    last = self.expand_condition(argument);
                    if last.is_empty() == (name == b"and") {
                        break;
                    }
                }
                Text::computed(last)
            }
            (b"foreach", [variable, list, body]) => self.foreach(variable, list, body),
            _ => {
                let values: Vec<_> = arguments.iter().map(|argument| self.expand(argument).bytes).collect();
                let values: Vec<_> = values.iter().map(Vec::as_slice).collect();
                self.stateful_function(name, &values).or_else(|| self.text_function(name, &values)).unwrap_or_else(
                    || {
                        self.session.inexact();
                        Text::default()
                    },
                )
            }
        }
    }

    fn expand_condition(&mut self, condition: &Snippet) -> Vec<u8> {
        self.expand(&skip_blanks(condition).trimmed()).bytes
    }

    fn foreach(&mut self, variable: &Snippet, list: &Snippet, body: &Snippet) -> Text {
        let variable = self.expand(variable).bytes;
        let list = self.expand(list).bytes;
        let mut results = Vec::new();
        for word in words(&list) {
            if !self.session.spend(STEP + variable.len()) {
                break;
            }
            self.variables.locals.push((variable.trim_ascii().into(), word.to_vec()));
            results.push(self.expand(body).bytes);
            self.variables.locals.pop();
        }
        Text::computed(bstr::join(" ", results))
    }

    fn call(&mut self, arguments: &[&[u8]]) -> Text {
        let outer = self.variables.locals.len();
        // The arguments of an outer call must not show through.
        let outer_count = self.call_arity;
        self.call_arity = outer_count.max(arguments.len());
        self.session.spend(self.call_arity * STEP + outer);
        for index in 0..self.call_arity {
            let value = arguments.get(index).copied().unwrap_or_default();
            self.variables.locals.push((index.to_string().into(), value.to_vec()));
        }
        let text = self.stored_value(arguments[0].trim_ascii());
        self.variables.locals.truncate(outer);
        self.call_arity = outer_count;
        text
    }

    fn stateful_function(&mut self, name: &[u8], arguments: &[&[u8]]) -> Option<Text> {
        Some(match (name, arguments) {
            // A name without a variable may be that of a built-in function.
            (b"call", [callee, ..]) if self.variables.get(callee.trim_ascii()).is_some() => self.call(arguments),
            (b"eval", [text]) => {
                if !self.trial {
                    self.read(&Snippet::new(None, text));
                }
                Text::default()
            }
            (b"info" | b"warning", _) => Text::default(),
            (b"wildcard", [patterns]) => {
                let found = words(patterns).flat_map(|pattern| self.session.glob(&self.dir, pattern));
                Text::computed(bstr::join(" ", found))
            }
            (b"origin", [name]) => Text::computed(match self.look_up(name).map(|value| value.origin) {
                None => "undefined",
                Some(Origin::Default) => "default",
                Some(Origin::Environment) => "environment",
                Some(Origin::File) => "file",
                Some(Origin::CommandLine) => "command line",
                Some(Origin::Override) => "override",
            }),
            _ => return None,
        })
    }

    fn text_function(&mut self, name: &[u8], arguments: &[&[u8]]) -> Option<Text> {
        let number = |text: &[u8]| text.trim_ascii().to_str().ok()?.parse::<usize>().ok();
        Some(match (name, arguments) {
            (b"subst", [b"", to, text]) => Text::computed([*text, to].concat()),
            (b"subst", [from, to, text]) => {
                let growth = text.find_iter(from).count().saturating_mul(to.len());
                if !self.session.spend(growth) {
                    return None;
                }
                Text::computed(text.replace(from, to))
            }
            (b"patsubst", [from, to, list]) => self.map_words(list, |word| pattern::substitute(from, to, word)),
            (b"addprefix", [prefix, list]) => self.map_words(list, |word| [prefix, word].concat()),
            (b"addsuffix", [suffix, list]) => self.map_words(list, |word| [word, suffix].concat()),
            (b"filter" | b"filter-out", [patterns, list]) => {
                let (patterns, names): (HashSet<_>, HashSet<_>) = words(patterns).partition(|w| w.contains(&b'%'));
                if !self.session.spend(patterns.len().saturating_mul(list.len())) {
                    return None;
                }
                self.map_words(list, |word| {
                    let matches = names.contains(word) || patterns.iter().any(|p| pattern::stem(p, word).is_some());
                    if matches == (name == b"filter") { word } else { b"" }
                })
            }
            (b"findstring", [needle, text]) => Text::computed(if text.contains_str(needle) { *needle } else { b"" }),
            (b"strip", [list]) => self.map_words(list, |word| word),
            (b"sort", [list]) => Text::computed(bstr::join(" ", words(list).collect::<BTreeSet<_>>())),
            (b"dir", [list]) => self.map_words(list, |word| match path::split(word).0 {
                b"" => b"./",
                dir => dir,
            }),
            (b"notdir", [list]) => self.map_words(list, |word| path::split(word).1),
            (b"basename", [list]) => self.map_words(list, |word| path::split_extension(word).0),
            (b"suffix", [list]) => self.map_words(list, |word| path::split_extension(word).1),
            // As for `$(CURDIR)`, a relative path stands in for the absolute one. Only make knows what exists.
            (b"abspath" | b"realpath", [list]) => {
                if name == b"realpath" {
                    self.session.inexact();
                }
                self.map_words(list, |word| match path::join(b"", word) {
                    path if path.is_empty() => ".".into(),
                    path => path,
                })
            }
            (b"firstword", [list]) => Text::computed(words(list).next().unwrap_or_default()),
            (b"lastword", [list]) => Text::computed(words(list).last().unwrap_or_default()),
            (b"words", [list]) => Text::computed(words(list).count().to_string()),
            (b"word", [n, list]) => Text::computed(words(list).nth(number(n)?.checked_sub(1)?).unwrap_or_default()),
            (b"wordlist", [first, last, list]) => {
                Text::computed(bstr::join(" ", words(list).take(number(last)?).skip(number(first)?.checked_sub(1)?)))
            }
            (b"join", [left, right]) => {
                let mut right = words(right);
                let mut joined: Vec<_> =
                    words(left).map(|word| [word, right.next().unwrap_or_default()].concat()).collect();
                joined.extend(right.map(<[u8]>::to_vec));
                Text::computed(bstr::join(" ", joined))
            }
            _ => return None,
        })
    }
}
