//! One declaration of the outline, and the places of its parts.

use super::declarators::declared;
use super::source::{Source, Span};
use super::words::{Name, is_macro_like};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DeclKind {
    /// Also `extern "C" {` and `export {`.
    Namespace,
    Class,
    Enum,
    Function,
    /// `typedef` and `using a = b`.
    Alias,
    /// `using a::b`.
    Using,
    /// Also a concept.
    Variable,
    /// `public:`
    Label,
    /// `using namespace`, and what belongs to C++20 modules.
    Directive,
    Other,
}

pub(super) const NONE: u32 = u32::MAX;

/// Its positions are token indices, kept small because a bundle has many.
#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    pub depth: u8,
    /// A specialisation or an explicit instantiation.
    pub specializes: bool,
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) parent: u32,
    pub(super) head: u32,
    pub(super) name: u32,
    pub(super) parameters: u32,
    pub(super) colon: u32,
    pub(super) body: u32,
}

fn some(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

impl Decl {
    pub fn span(&self) -> Span {
        self.start as usize..self.end as usize
    }

    /// An index into the file's declarations.
    pub fn parent(&self) -> Option<usize> {
        some(self.parent)
    }

    /// The first token after `export` and any `template <...>` with its constraint.
    pub fn head(&self) -> usize {
        self.head as usize
    }

    /// The last part of its name, or the word `operator`.
    pub fn name_token(&self) -> Option<usize> {
        some(self.name)
    }

    /// The `(` of a function.
    pub fn parameters(&self) -> Option<usize> {
        some(self.parameters)
    }

    /// The `:` before a class's bases or a constructor's initialisers.
    pub fn colon(&self) -> Option<usize> {
        some(self.colon)
    }

    /// The `{` of its body.
    pub fn body(&self) -> Option<usize> {
        some(self.body)
    }

    /// The `<` of its first template header.
    pub fn template_header(&self, source: &Source) -> Option<usize> {
        (self.start as usize..self.head()).find(|index| source.at(*index) == b"<")
    }

    pub fn name(&self, source: &Source) -> Option<Name> {
        Some(source.full_name(self.name_token()?))
    }

    /// Its name and any others that it brings in: enumerators and further declarators.
    pub fn names(&self, source: &Source) -> Vec<Name> {
        let mut names: Vec<_> = self.name(source).into_iter().collect();
        let after_body = self.body().map(|body| source.skip(body));
        let declarators = match self.kind {
            DeclKind::Class | DeclKind::Enum => after_body.unwrap_or(self.end as usize),
            DeclKind::Variable | DeclKind::Alias => self.head(),
            _ => return names,
        };
        names.extend(
            source
                .split(declarators..self.end as usize)
                .into_iter()
                .filter_map(|item| declared(source, item))
                .map(|at| source.name(at)),
        );
        if let (DeclKind::Enum, Some(body)) = (self.kind, self.body()) {
            names.extend(
                source.items(body).iter().filter(|item| source.is_name(item.start)).map(|item| source.name(item.start)),
            );
        }
        names.dedup();
        names
    }

    /// Whether it only looks like a function, and is the call of a macro.
    pub fn is_macro_call(&self, source: &Source) -> bool {
        self.kind == DeclKind::Function
            && self.name_token().is_some_and(|name| name == self.head() && is_macro_like(source.at(name)))
    }

    /// Whether it is a function that cannot be called without its body.
    pub fn deduces_result(&self, source: &Source) -> bool {
        let (open, body) = (self.parameters().unwrap_or(0), self.body().unwrap_or(0));
        let is_auto =
            |at: usize| source.at(at) == b"auto" || (source.at(at) == b"decltype" && source.at(at + 2) == b"auto");
        source.top_level(self.head()..open).any(is_auto) && source.find(open..body, b"->").is_none()
    }

    /// The class or namespace before its name, as in `void a<b>::c()`.
    pub fn qualifier(&self, source: &Source) -> Option<usize> {
        let name = self.name_token()?;
        let scope = name
            .checked_sub(1 + usize::from(source.before(name) == b"~"))
            .filter(|scope| source.at(*scope) == b"::")?;
        let last = scope.checked_sub(1)?;
        Some(source.partner(last).map_or(last, |open| open.wrapping_sub(1))).filter(|index| source.is_name(*index))
    }
}
