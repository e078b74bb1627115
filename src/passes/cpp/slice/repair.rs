//! Putting back what the compiler has missed.

use bstr::ByteSlice;

use super::closure::{Closure, Keep, Scope, members, operators_for};
use super::index::{DeclId, decl_of};
use crate::analysis::Bundle;
use crate::analysis::diagnostics::Diagnostic;
use crate::syntax::words::{is_keyword, words_in};
use crate::syntax::{DeclKind, Name, name_of};

/// From the most precise to the most generous.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Remedy {
    /// The names that the error is about.
    Names,
    /// Those that its notes name.
    Notes,
    /// The overloads of both that were held back.
    Overloads,
    /// None: the library function in which it arises loses its body.
    Retreat,
    /// All members of the classes that either mentions.
    Classes,
    /// All that is declared near the error.
    Surroundings,
}

impl Closure {
    /// Applies the first remedy that changes anything, as later errors often follow from earlier ones.
    pub fn repair(&mut self, base: &Bundle, tried: &Bundle, errors: &[Diagnostic]) -> bool {
        let before = self.progress;
        for remedy in
            [Remedy::Names, Remedy::Notes, Remedy::Overloads, Remedy::Retreat, Remedy::Classes, Remedy::Surroundings]
        {
            for error in errors {
                self.apply(remedy, base, tried, error);
                self.settle(base);
                if remedy > Remedy::Retreat && self.progress > before {
                    break;
                }
            }
            if self.progress > before {
                return true;
            }
        }
        false
    }

    fn apply(&mut self, remedy: Remedy, base: &Bundle, tried: &Bundle, error: &Diagnostic) {
        let notes = || {
            error
                .notes
                .iter()
                .filter(|note| !note.message.starts_with(b"in instantiation") && !note.message.starts_with(b"while "))
        };
        match remedy {
            Remedy::Names => {
                subjects(tried, error).into_iter().for_each(|name| self.want_everywhere(base, name));
                if ["private", "protected"].iter().any(|word| error.message.contains_str(word)) {
                    error.quoted().flat_map(words_in).for_each(|(_, class)| self.restore_friends(base, name_of(class)));
                }
                let undefined = [error].into_iter().chain(notes()).filter(|line| line.message.contains_str("defined"));
                undefined.flat_map(|line| subjects(tried, line)).for_each(|name| self.restore_bodies(base, name));
            }
            Remedy::Notes => {
                notes().flat_map(|note| subjects(tried, note)).for_each(|name| self.want_everywhere(base, name))
            }
            Remedy::Overloads => {
                for name in [error].into_iter().chain(notes()).flat_map(|line| subjects(tried, line)) {
                    self.declarations(base, name).into_iter().for_each(|id| self.admit(base, id));
                }
            }
            Remedy::Retreat => {
                let around = [error]
                    .into_iter()
                    .chain(&error.notes)
                    .filter(|line| std::ptr::eq(*line, error) || line.message.starts_with(b"in instantiation"));
                around
                    .filter_map(|line| library_function_at(base, tried, line))
                    .take(1)
                    .for_each(|id| self.give_up_body(base, id));
            }
            Remedy::Classes => {
                let quoted = [error].into_iter().chain(&error.notes).flat_map(Diagnostic::quoted);
                let mentioned: Vec<_> =
                    quoted.flat_map(words_in).flat_map(|(_, word)| self.declarations(base, name_of(word))).collect();
                for id in mentioned
                    .into_iter()
                    .filter(|id| self.kept(*id) != Keep::No && decl_of(base, *id).1.kind == DeclKind::Class)
                    .collect::<Vec<_>>()
                {
                    members(base.file(id.0).source(), id.1).for_each(|(place, _)| self.admit(base, (id.0, place)));
                }
            }
            Remedy::Surroundings => {
                const LONGEST_FILE: usize = 100_000;
                let place = error.locate(tried).and_then(|(file, _)| base.id_of(&tried.file(file).path));
                place
                    .into_iter()
                    .filter(|file| base.file(*file).text().len() < LONGEST_FILE)
                    .for_each(|file| self.keep_from(base, file, 0));
            }
        }
    }

    fn want_everywhere(&mut self, base: &Bundle, name: Name) {
        self.want(base, name, Scope::Anywhere);
        self.want_member(base, name);
    }

    /// Those at namespace scope, and in the classes that are kept.
    fn declarations(&self, base: &Bundle, name: Name) -> Vec<DeclId> {
        let in_kept_class =
            |id: &&DeclId| decl_of(base, **id).1.parent().is_some_and(|class| self.kept((id.0, class)) != Keep::No);
        self.index
            .globals
            .get(&name)
            .into_iter()
            .flatten()
            .chain(self.index.members.get(&name).into_iter().flatten().filter(in_kept_class))
            .copied()
            .collect()
    }

    fn restore_friends(&mut self, base: &Bundle, class: Name) {
        let outside =
            self.index.outside.iter().filter(|((_, name), _)| *name == class).flat_map(|(_, definitions)| definitions);
        let mut classes: Vec<_> =
            outside.copied().chain(self.declarations(base, class)).filter(|id| self.kept(*id) != Keep::No).collect();
        classes.sort_unstable();
        for (file, class) in classes {
            let source = base.file(file).source();
            let friends = members(source, class).filter(|(_, member)| source.find(member.span(), b"friend").is_some());
            friends.for_each(|(place, _)| self.admit(base, (file, place)));
        }
    }

    fn restore_bodies(&mut self, base: &Bundle, name: Name) {
        for id in self.declarations(base, name) {
            if self.kept(id) == Keep::Head && decl_of(base, id).1.kind == DeclKind::Function {
                self.insist_on_body(id);
            }
        }
    }
}

/// The names that a message is about: the first that it quotes, the token that it points to, and
/// for a conversion the ways to convert.
fn subjects(tried: &Bundle, line: &Diagnostic) -> Vec<Name> {
    let last_name = |quoted: &[u8]| {
        if let Some((_, symbol)) = quoted.rsplit_once_str("operator").filter(|(_, symbol)| !symbol.is_empty()) {
            let symbol = symbol.trim();
            return include_graph::lex(symbol)
                .next()
                .map(|token| name_of(&[b"operator", &symbol[token.range()]].concat()));
        }
        let mut depth = 0;
        let outside: Vec<u8> = quoted
            .iter()
            .map(|byte| {
                depth += i32::from(matches!(byte, b'<' | b'(')) - i32::from(matches!(byte, b'>' | b')'));
                if depth == 0 { *byte } else { b' ' }
            })
            .collect();
        words_in(&outside).map(|(_, word)| word).filter(|word| !is_keyword(word)).last().map(name_of)
    };
    let converts =
        ["conver", "initializ", "constructor", "cast", "operands"].iter().any(|word| line.message.contains_str(word));
    let mut names: Vec<_> = line
        .quoted()
        .take(if converts || line.message.contains_str("missing") { 4 } else { 1 })
        .filter_map(last_name)
        .collect();
    names.extend(converts.then(|| name_of(b"operator")));
    if let Some((file, offset)) = line.locate(tried) {
        let source = tried.file(file).source();
        let at = source.token_at(offset);
        if source.is_word(at) { names.push(source.name(at)) } else { names.extend(operators_for(source.at(at))) }
    }
    let implied: [(&str, &[&str]); 5] = [
        ("call operator", &["operator("]),
        ("function call to object", &["operator("]),
        ("subscript", &["operator["]),
        ("range expression", &["begin", "end"]),
        ("decompos", &["tuple_size", "tuple_element", "get"]),
    ];
    let implied =
        implied.iter().filter(|(sign, _)| line.message.contains_str(sign)).flat_map(|(_, names)| names.iter());
    names.extend(implied.map(|name| name_of(name.as_bytes())));
    names
}

/// The function of the base in whose body the diagnostic points, unless it is outer code.
fn library_function_at(base: &Bundle, tried: &Bundle, line: &Diagnostic) -> Option<DeclId> {
    let (file, offset) = line.locate(tried)?;
    let (source, original) = (tried.file(file).source(), base.file(base.id_of(&tried.file(file).path)?));
    let function = &source.decls[source.decl_at(source.token_at(offset))?];
    function
        .colon()
        .or(function.body())
        .filter(|body| function.kind == DeclKind::Function && source.start(*body) <= offset)?;
    let (text, there) = (source.text(function.span()), original.source());
    let place = there.decls.iter().position(|decl| there.text(decl.span()) == text)?;
    (!base.focus().is_outer(original.id, there.start(there.decls[place].head()))).then_some((original.id, place))
}
