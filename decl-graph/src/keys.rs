//! Hashes by which a declaration is known again in a later version of the bundle.

use syntax::{Decl, DeclKind, Source, Span};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Keys {
    /// Covers all of it but its body or its value.
    pub exact: u64,
    /// Covers its scope, name and signature, so it outlasts edits to constraints. Redeclarations share it.
    pub loose: u64,
    /// Covers the types of its parameters, so a member shares it with its definition outside the class.
    pub(crate) signature: u64,
}

impl Keys {
    /// `scope` stands for the class or namespace around the declaration.
    pub(crate) fn new(source: &Source, decl: &Decl, scope: u64) -> Keys {
        let hash = |seed: u64, tokens: Span| tokens.fold(seed, |hash, at| xxh3_64_with_seed(source.at(at), hash));
        let mut signature = 0;
        if let Some(open) = decl.parameters() {
            // Two declarations of a template may name its parameters differently.
            let header =
                source.top_level(decl.span().start..decl.head()).filter(|at| source.before(*at) == b"template");
            let items = header.last().map(|open| source.items(open)).unwrap_or_default();
            let own: Vec<&[u8]> =
                items.into_iter().filter_map(|item| Some(source.at(source.declared_in(item)?))).collect();
            let hash = |seed: u64, tokens: Span| {
                tokens.fold(seed, |hash, at| match own.iter().position(|name| *name == source.at(at)) {
                    Some(position) => xxh3_64_with_seed(&[position as u8], hash),
                    None => xxh3_64_with_seed(source.at(at), hash),
                })
            };
            for parameter in source.items(open) {
                let end = source.find(parameter.clone(), b"=").unwrap_or(parameter.end);
                let name = source.declared_in(parameter.clone()).unwrap_or(end);
                signature = hash(hash(signature, parameter.start..name), name + 1..end);
            }
            signature ^= u64::from(source.at(source.skip(open)) == b"const");
        }

        let span = decl.span();
        let value = if decl.kind == DeclKind::Function { None } else { source.find(decl.head()..span.end, b"=") };
        let head_end = decl.colon().or(decl.body()).or(value).unwrap_or(span.end - 1);
        let name = match decl.name_token() {
            Some(name) if decl.specializes => name..source.skip(name + 1),
            Some(name) => name - usize::from(source.before(name) == b"~")..decl.parameters().unwrap_or(name + 1),
            None => span.start..head_end,
        };
        Keys { exact: hash(scope, span.start..head_end), loose: hash(scope ^ signature, name), signature }
    }
}

/// A hash of the declaration around this offset, which is the same before and after an edit inside it.
pub fn key_at(source: &Source, offset: usize) -> Option<u64> {
    let decl = &source.decls[source.decl_at(source.token_at(offset))?];
    // Every hint asks for a key, so hashing a long head each time would take quadratic time.
    const MAX_HEAD_TOKENS: usize = 400;
    let head = decl.span().start..decl.body().unwrap_or(decl.span().end);
    if decl.kind == DeclKind::Namespace || head.len() > MAX_HEAD_TOKENS {
        return None;
    }
    let scope = decl.parent().and_then(|parent| source.decls[parent].name(source));
    Some(Keys::new(source, decl, scope.unwrap_or(0)).loose)
}
