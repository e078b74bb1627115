//! The head and the body of a declaration, which are kept or removed apart.

use syntax::{Decl, DeclKind, Source, Span};

use crate::{DeclId, Graph};

/// The unit of slicing. Without its body, a function or a class is only declared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Part {
    Head(DeclId),
    Body(DeclId),
}

impl Part {
    pub fn decl(self) -> DeclId {
        let (Part::Head(id) | Part::Body(id)) = self;
        id
    }

    pub fn is_body(self) -> bool {
        matches!(self, Part::Body(_))
    }

    /// Its place in a table with one row for each part.
    pub fn slot(self) -> usize {
        2 * self.decl().index() + usize::from(self.is_body())
    }
}

pub fn has_body(decl: &Decl) -> bool {
    decl.body().is_some() && matches!(decl.kind, DeclKind::Function | DeclKind::Class)
}

/// The tokens that become `;` when a function or a class loses its body.
pub fn body_tokens(decl: &Decl) -> Span {
    decl.colon().or(decl.body()).unwrap_or(decl.span().end)..decl.span().end
}

/// Namespaces, directives and macros that stand alone go with what they serve, and not by their own names.
pub fn is_sliced(source: &Source, decl: &Decl) -> bool {
    let is_lone_macro = decl.kind == DeclKind::Other && decl.span().len() == 1 && source.is_name(decl.head());
    !is_lone_macro && !matches!(decl.kind, DeclKind::Namespace | DeclKind::Directive)
}

impl Graph {
    /// The number of rows that [`Part::slot`] needs.
    pub fn slots(&self) -> usize {
        2 * self.ids().len()
    }

    /// The part that brings all of a declaration along.
    pub fn whole(&self, id: DeclId) -> Part {
        if has_body(self.decl(id).1) { Part::Body(id) } else { Part::Head(id) }
    }

    /// The tokens of a part, without those of a class's members.
    pub fn tokens(&self, part: Part) -> [Span; 2] {
        let (source, decl) = self.decl(part.decl());
        let body = body_tokens(decl);
        let open = if has_body(decl) { decl.body() } else { None };
        match (part, open) {
            (Part::Head(_), None) => [decl.span(), 0..0],
            (Part::Head(_), Some(_)) => [decl.span().start..body.start, 0..0],
            (Part::Body(_), Some(open)) if decl.kind == DeclKind::Class => {
                [body.start..open, source.skip(open)..body.end]
            }
            (Part::Body(_), Some(_)) => [body, 0..0],
            (Part::Body(_), None) => [0..0, 0..0],
        }
    }

    /// The non-blank bytes of a part's tokens.
    pub fn size(&self, part: Part) -> u64 {
        let source = self.decl(part.decl()).0;
        self.tokens(part).into_iter().flatten().map(|at| source.at(at).len() as u64).sum()
    }

    /// The innermost part around an offset in a file.
    pub fn part_at(&self, file: usize, offset: usize) -> Option<Part> {
        let id = self.at(file, offset)?;
        let (source, decl) = self.decl(id);
        let is_in_body = has_body(decl) && offset >= source.start(body_tokens(decl).start);
        is_sliced(source, decl).then_some(if is_in_body { Part::Body(id) } else { Part::Head(id) })
    }
}
