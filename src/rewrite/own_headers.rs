//! Copying a compiler's own headers, such as `<emmintrin.h>`, into the bundle, so that they can be reduced too.

use std::collections::BTreeMap;
use std::ops::Range;

use base::path;
use bstr::{BString, ByteSlice};
use include_graph::{DirectiveKind, Reference, Resolver, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::DeclKind;
use syntax::words::words_in;

use super::{spell_include, with_its_line};
use crate::analysis::{Bundle, Class, File};
use crate::edit::{Action, Edit, rewrite};
use crate::workspace::Blob;

/// The folder of the bundle that gets the copies.
const FOLDER: &[u8] = b"compiler";

/// Where there is no folder, a header is pasted once for each way to it. This bounds the result.
const MAX_PASTED_BYTES: usize = 8 << 20;

/// The content of each header, by the name under which it is included.
pub type OwnHeaders = BTreeMap<BString, Blob>;

/// The edits that make the bundle use copies, the likeliest first. There are none if it includes no such header.
pub fn copy_own_headers(bundle: &Bundle, headers: &OwnHeaders) -> Vec<Edit> {
    let includes = includes_of(bundle, headers);
    if includes.is_empty() {
        return Vec::new();
    }
    let folder = bundle.snapshot.roots().iter().find(|root| root.is_folder).map(|root| path::join(&root.path, FOLDER));
    let edit = |headers: &OwnHeaders| match &folder {
        Some(folder) => Some(as_files(&includes, headers, folder)),
        None => pasted(&includes, headers),
    };
    // A control compiler may lack the builtins in functions that nothing calls.
    [edit(&without_unused_functions(bundle, headers)), edit(headers)].into_iter().flatten().collect()
}

/// The name of the header among `headers` that an `#include` names. `from` is the including one, if it is among them.
fn included<'a>(headers: &'a OwnHeaders, from: Option<&[u8]>, reference: &Reference) -> Option<&'a BString> {
    let Target::Header { name, angled, next } = &reference.target else { return None };
    if reference.import || (*next && from.is_some()) {
        return None;
    }
    let find = |name: &[u8]| headers.get_key_value(name.as_bstr()).map(|(name, _)| name);
    match from {
        Some(from) if !angled => find(&path::join(path::parent(from), name)).or(find(name)),
        _ => find(name),
    }
}

/// Each `#include` in the bundle that leads to one of the headers.
fn includes_of<'a>(bundle: &'a Bundle, headers: &'a OwnHeaders) -> Vec<(&'a File, Range<usize>, &'a BString)> {
    let resolver = Resolver {
        search_paths: &bundle.build().search_paths,
        observations: &Default::default(),
        find: |path: &[u8]| bundle.find(path),
    };
    let mut includes = Vec::new();
    for file in bundle.files_of(Class::Cpp) {
        for reference in &file.blob.scan().references {
            if let Target::Header { name, angled, next } = &reference.target
                && let Some(header) = included(headers, None, reference)
                && resolver.look_up(&file.path, name, *angled, *next).is_empty()
            {
                includes.push((file, reference.range.clone(), header));
            }
        }
    }
    includes
}

/// Includes are spelled as paths, so that no command has to change.
fn as_files(includes: &[(&File, Range<usize>, &BString)], headers: &OwnHeaders, folder: &[u8]) -> Edit {
    let include =
        |from: &[u8], name: &[u8]| [b"#include ", &spell_include(from, &path::join(folder, name))[..]].concat();
    let mut edit = Edit::default();
    for (file, range, name) in includes {
        edit.replace(&file.path, range.clone(), include(&file.path, name));
    }
    for (name, header) in headers {
        let place = path::join(folder, name);
        let mut changes = Vec::new();
        for reference in &header.scan().references {
            if let Some(other) = included(headers, Some(name), reference) {
                changes.push((reference.range.clone(), include(&place, other)));
            }
        }
        edit.patches.push((place.into(), Action::Create(rewrite(&header.bytes, 0..header.bytes.len(), changes))));
    }
    edit
}

fn pasted(includes: &[(&File, Range<usize>, &BString)], headers: &OwnHeaders) -> Option<Edit> {
    let mut edit = Edit::default();
    for (file, range, name) in includes {
        let mut text = Vec::new();
        paste(headers, name, &mut Vec::new(), &mut text)?;
        edit.replace(&file.path, range.clone(), text);
    }
    Some(edit)
}

/// `open` holds the headers that are being pasted, as some include each other.
fn paste<'a>(
    headers: &'a OwnHeaders,
    name: &'a BString,
    open: &mut Vec<&'a BString>,
    text: &mut Vec<u8>,
) -> Option<()> {
    if open.contains(&name) {
        return Some(());
    }
    open.push(name);
    let header = &headers[name];
    let mut copied = 0;
    for reference in &header.scan().references {
        if let Some(other) = included(headers, Some(name), reference) {
            text.extend_from_slice(&header.bytes[copied..reference.range.start]);
            paste(headers, other, open, text)?;
            copied = reference.range.end;
        }
    }
    text.extend_from_slice(&header.bytes[copied..]);
    open.pop();
    (text.len() <= MAX_PASTED_BYTES).then_some(())
}

/// The name and the bytes of each function and macro that a header defines.
fn definitions(header: &Blob) -> Vec<(&[u8], Range<usize>)> {
    let (text, source) = (&header.bytes, header.source());
    let mut found = Vec::new();
    for decl in source.decls.iter().filter(|decl| decl.kind == DeclKind::Function && decl.body().is_some()) {
        let is_member = decl.parent().is_some_and(|parent| source.decls[parent].kind != DeclKind::Namespace);
        if let Some(name) = decl.name_token().map(|token| source.at(token))
            && !is_member
            && name != b"operator"
        {
            found.push((name, source.bytes(decl.span())));
        }
    }
    for directive in header.scan().directives.iter().filter(|directive| directive.kind(text) == DirectiveKind::Define) {
        if let Some((_, name)) = words_in(&text[directive.operand.clone()]).next() {
            found.push((name, directive.range.clone()));
        }
    }
    found
}

/// Strips the headers of comments, and of the functions and macros that no chain of names leads to.
fn without_unused_functions(bundle: &Bundle, headers: &OwnHeaders) -> OwnHeaders {
    let without = |header: &Blob, ranges: Vec<Range<usize>>| {
        let cuts = ranges.into_iter().map(|range| (with_its_line(&header.bytes, range), Vec::new()));
        let comments = header.source().comments.iter().map(|range| (range.clone(), b" ".to_vec()));
        rewrite(&header.bytes, 0..header.bytes.len(), cuts.chain(comments).collect())
    };
    let mut bodies: FxHashMap<&[u8], Vec<&[u8]>> = FxHashMap::default();
    let mut remainders = Vec::new();
    for header in headers.values() {
        let defined = definitions(header);
        for (name, range) in &defined {
            bodies.entry(name).or_default().push(&header.bytes[range.clone()]);
        }
        remainders.push(without(header, defined.into_iter().map(|(_, range)| range).collect()));
    }

    let mut open: Vec<&[u8]> = bundle.files_of(Class::Cpp).map(File::text).collect();
    open.extend(remainders.iter().map(Vec::as_slice));
    let mut used = FxHashSet::default();
    while let Some(text) = open.pop() {
        for (_, word) in words_in(text) {
            if used.insert(word) {
                open.extend(bodies.get(word).into_iter().flatten());
            }
        }
    }

    let mut pruned = OwnHeaders::new();
    for (name, header) in headers {
        let unused = definitions(header).into_iter().filter(|(name, _)| !used.contains(name)).map(|(_, range)| range);
        pruned.insert(name.clone(), Blob::new(without(header, unused.collect())));
    }
    pruned
}
