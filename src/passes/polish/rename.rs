//! Gives identifiers short names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use include_graph::DirectiveKind;
use syntax::DeclKind;
use syntax::words::{is_keyword, words_in};

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{declarations_named, template_parameters};

/// Each kind of name has its letters, as in a textbook.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Type,
    Parameter,
    Function,
    Namespace,
    Macro,
    Variable,
}

impl Kind {
    fn names(self) -> impl Iterator<Item = Vec<u8>> {
        let own: &[u8] = match self {
            Kind::Type => b"ABCDEFGHIJKLS",
            Kind::Parameter => b"TUVWXYZ",
            Kind::Function => b"fghklpq",
            Kind::Namespace => b"nm",
            Kind::Macro => b"MNOPQR",
            Kind::Variable => b"xyzuvwijrst",
        };
        let same_case = if own[0].is_ascii_uppercase() { b'A'..=b'Z' } else { b'a'..=b'z' };
        let numbered = (1..).map(move |number: u32| [&own[..1], number.to_string().as_bytes()].concat());
        own.iter().copied().chain(same_case).map(|letter| vec![letter]).chain(numbered)
    }
}

struct Identifier<'a> {
    name: &'a [u8],
    kind: Kind,
    places: Vec<(&'a File, Range<usize>)>,
}

impl Identifier<'_> {
    fn rename(&self, edit: &mut Edit, new: &[u8]) {
        for (file, range) in self.places.iter() {
            edit.replace(&file.path, range.clone(), new);
        }
    }
}

pub fn shorten(bundle: &Bundle, hints: &mut Hints) {
    let identifiers = identifiers(bundle);
    let mut taken: BTreeSet<_> = identifiers.iter().map(|identifier| identifier.name.to_vec()).collect();
    for identifier in identifiers.iter().filter(|identifier| identifier.name.len() > 1) {
        let Some(new) =
            identifier.kind.names().find(|name| !taken.contains(name)).filter(|new| new.len() < identifier.name.len())
        else {
            continue;
        };
        let mut edit = Edit::default();
        identifier.rename(&mut edit, &new);
        hints.push(edit).known_as(identifier.name);
        taken.insert(new);
    }
}

/// Closes the gaps that later removals have left in the alphabet.
pub fn in_order(bundle: &Bundle, hints: &mut Hints) {
    let (identifiers, mut taken, mut edit) = (identifiers(bundle), BTreeSet::new(), Edit::default());
    for identifier in identifiers.iter().filter(|identifier| identifier.name.len() == 1) {
        let new = identifier.kind.names().find(|name| taken.insert(name.clone())).unwrap_or_default();
        if new.len() > 1 {
            return;
        }
        if new != identifier.name {
            identifier.rename(&mut edit, &new);
        }
    }
    hints.push(edit);
}

/// In the order in which the compiler meets them.
fn identifiers(bundle: &Bundle) -> Vec<Identifier<'_>> {
    if !bundle.focus().complete {
        return Vec::new();
    }
    let kinds = kinds(bundle);
    let mut found: Vec<Identifier> = Vec::new();
    let mut index: BTreeMap<&[u8], usize> = BTreeMap::new();
    for file in bundle.sources().collect::<Vec<_>>().into_iter().rev() {
        let (source, text) = (file.source(), file.text());
        let in_module_line = |at: usize| {
            source.decl_at(at).is_some_and(|decl| matches!(source.at(source.decls[decl].head()), b"import" | b"module"))
        };
        let in_code = (0..source.len())
            .filter(|at| source.is_name(*at) && !in_module_line(*at))
            .map(|at| source.bytes(at..at + 1));
        let lines = file.blob.scan().directives.iter().filter(|line| {
            use DirectiveKind::*;
            matches!(line.kind(text), Define | Undef | If | Ifndef | Elif)
        });
        let in_lines = lines.flat_map(|line| {
            words_in(&text[line.operand.clone()])
                .map(|(at, word)| line.operand.start + at..line.operand.start + at + word.len())
        });
        for range in in_code.chain(in_lines) {
            let name = &text[range.clone()];
            let is_builtin = (name.starts_with(b"__")
                && !kinds.contains_key(name)
                && text.get(range.end).is_some_and(|next| b"(<".contains(next)))
                || name == b"main";
            if !is_builtin && !is_keyword(name) {
                let place = *index.entry(name).or_insert(found.len());
                if place == found.len() {
                    let kind = kinds.get(name).copied().unwrap_or(Kind::Variable);
                    found.push(Identifier { name, kind, places: Vec::new() });
                }
                found[place].places.push((file, range));
            }
        }
    }
    found
}

fn kinds(bundle: &Bundle) -> BTreeMap<&[u8], Kind> {
    let mut kinds = BTreeMap::new();
    for file in bundle.sources() {
        let source = file.source();
        let headers =
            (1..source.len()).filter(|at| source.at(*at) == b"<" && matches!(source.before(*at), b"template" | b"]"));
        kinds.extend(
            headers
                .flat_map(|open| template_parameters(source, open))
                .filter_map(|parameter| Some((source.at(parameter.name?), Kind::Parameter))),
        );
        kinds.extend(file.defined_macros().map(|name| (name, Kind::Macro)));
    }
    for (name, decls) in declarations_named(bundle) {
        let is = |wanted: &[DeclKind]| decls.iter().any(|(_, decl)| wanted.contains(&decl.kind));
        let kind = if is(&[DeclKind::Class, DeclKind::Enum, DeclKind::Alias]) {
            Kind::Type
        } else if is(&[DeclKind::Function]) {
            Kind::Function
        } else if is(&[DeclKind::Namespace]) {
            Kind::Namespace
        } else {
            Kind::Variable
        };
        kinds.insert(name, kind);
    }
    kinds
}

#[cfg(test)]
mod tests {
    use super::shorten;
    use crate::passes::check::check;

    #[test]
    fn a_macro_is_renamed_in_conditions_too() {
        check(
            shorten,
            "#define LIMIT 1\n#if LIMIT\nint main();\n#endif\n",
            "#define M 1\n#if M\nint main();\n#endif\n",
        );
    }
}
