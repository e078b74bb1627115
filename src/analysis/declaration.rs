//! A declaration as a user would name it.

use bstr::{BString, ByteSlice};
use include_graph::DirectiveKind;
use regex::bytes::regex;
use syntax::Decl;

use super::File;

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub file: &'a File,
    pub decl: &'a Decl,
}

impl<'a> Declaration<'a> {
    /// The first token of its qualified name.
    pub fn start_of_name(&self) -> usize {
        let (source, name) = (self.file.source(), self.decl.name_token().unwrap_or_default());
        let own = name - usize::from(source.before(name) == b"~");
        self.decl.qualifier(source).map_or(own, |scope| source.chain_start(scope))
    }

    /// The classes and namespaces around it, the innermost first.
    pub fn scopes(&self) -> impl Iterator<Item = &'a Decl> + use<'a> {
        let decls = &self.file.source().decls;
        std::iter::successors(self.decl.parent(), |inner| decls[*inner].parent()).map(|outer| &decls[outer])
    }

    pub fn name(&self) -> BString {
        let (source, own) = (self.file.source(), self.decl.name_token().unwrap_or_default());
        let end = match self.decl.parameters().filter(|open| *open > own) {
            Some(open) if self.decl.is_macro_call(source) => source.skip(open),
            Some(open) => open,
            None => own + 1,
        };
        let without_attribute = source.text(self.start_of_name()..end).split_str("[[").next().unwrap_or_default();
        let mut name = bstr::join(" ", without_attribute.fields());
        for scope in self.scopes().filter_map(Decl::name_token) {
            name = [source.at(scope), b"::", &name].concat();
        }
        name.into()
    }

    /// The file and the line that the line markers of preprocessed code give.
    pub fn marked_place(&self) -> Option<(BString, usize)> {
        let (text, start) = (self.file.text(), self.file.source().start(self.start_of_name()));
        let mut earlier = self.file.blob.scan().directives.iter().rev().filter(|line| line.range.start < start);
        let marker = earlier.find(|line| line.kind(text) == DirectiveKind::LineMarker)?;
        let (_, [number, name]) = regex!(r#"(?-u)([0-9]+) "(.*)""#).captures(&text[marker.range.clone()])?.extract();
        let lines_since = text[marker.range.start..start].find_iter("\n").count().checked_sub(1)?;
        Some((name.into(), number.to_str().ok()?.parse::<usize>().ok()?.checked_add(lines_since)?))
    }

    pub fn line(&self) -> usize {
        self.file.line_at(self.file.source().start(self.start_of_name()))
    }
}
