//! Workarounds that move or repeat one include, where that leaves the code's meaning alone.
//!
//! Standard headers may come in any order, and each may include any other. A named module passes no macros on, but its
//! declarations may serve the user's headers after it. No library needs them, and no header needs those of `std`.

use std::collections::BTreeSet;
use std::ops::Range;

use base::lex::{TokenKind, lex};
use bstr::{BString, ByteSlice};
use include_graph::{Reference, Target};

use super::{Candidate, Search};
use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::Edit;

fn imports_a_module(reference: &Reference) -> bool {
    matches!(reference.target, Target::Module(_))
}

/// Only the standard's headers have a name without a folder, an ending or a capital. `<cassert>` is the one whose place
/// counts.
fn includes_a_standard_header(file: &File, reference: &Reference) -> bool {
    let name = &file.text()[reference.operand.clone()];
    !reference.import && regex::bytes::regex!("^<[a-z_]+>$").is_match(name) && name != b"<cassert>"
}

fn has_no_code(text: &[u8]) -> bool {
    lex(text).into_iter().all(|token| token.kind == TokenKind::Comment)
}

/// The whole line of an include or an import, if it has nothing else but a comment that ends with it.
fn line_of(file: &File, reference: &Reference) -> Option<Range<usize>> {
    let (text, Range { start, end }) = (file.text(), reference.range.clone());
    let line = text[..start].rfind_byte(b'\n').map_or(base::bom_length(text).min(start), |before| before + 1)
        ..end + text[end - 1..].find_byte(b'\n')?;
    let rest = text[end..line.end].trim();
    (text[line.start..start].trim().is_empty() && (rest.is_empty() || rest.starts_with(b"//"))).then_some(line)
}

/// The farthest of `others` that an include can pass. They are its neighbours on one side, the nearest first.
fn farthest<'a>(
    file: &File,
    include: &'a Reference,
    is_a_library: bool,
    others: impl Iterator<Item = &'a Reference>,
) -> Option<&'a Reference> {
    let mut passed = None;
    for other in others {
        let last: &Reference = passed.unwrap_or(include);
        let gap = last.range.end.min(other.range.end)..last.range.start.max(other.range.start);
        let are_standard = includes_a_standard_header(file, include) && includes_a_standard_header(file, other);
        let is_next = file.text().get(gap).is_some_and(has_no_code) && line_of(file, other).is_some();
        let is_needless = |module: &BString| is_a_library || module.split_str(".").next() == Some(b"std");
        if !is_next || !(are_standard || matches!(&other.target, Target::Module(name) if is_needless(name))) {
            break;
        }
        passed = Some(other);
    }
    passed
}

/// Each include of a file, with the header that it leads to.
fn includes_in<'a>(bundle: &'a Bundle, file: &'a File) -> impl Iterator<Item = (usize, &'a Reference, FileId)> {
    let references = file.blob.scan().references.iter().zip(&bundle.reach().targets[file.id]).enumerate();
    let includes = references.filter(|(_, (reference, _))| !reference.import);
    includes.filter_map(|(index, (reference, targets))| Some((index, reference, *targets.first()?)))
}

impl<'a> Search<'a> {
    /// The nearest to the end of the build come first.
    fn users_files(&self) -> Vec<&'a File> {
        let (bundle, is_the_users) = (self.original.bundle, self.is_the_users());
        let mut files = Vec::from_iter(bundle.files_of(Class::Cpp).filter(|file| is_the_users(file)));
        files.retain(|file| bundle.reach().depth(bundle, file.id).is_some());
        files.sort_by_key(|file| bundle.reach().depth(bundle, file.id));
        files
    }

    pub(super) fn moved_includes(&self) -> Vec<Candidate> {
        let (mut candidates, is_the_users) = (Vec::new(), self.is_the_users());
        for file in self.users_files() {
            let (references, text) = (&file.blob.scan().references, file.text());
            let mut orders = BTreeSet::new();
            for (index, include, header) in includes_in(self.original.bundle, file) {
                let Some(line) = line_of(file, include) else { continue };
                let is_a_library = !is_the_users(self.original.bundle.file(header));
                let above = farthest(file, include, is_a_library, references[..index].iter().rev());
                let below = farthest(file, include, is_a_library, references[index + 1..].iter());
                for other in above.into_iter().chain(below) {
                    let Some(place) = line_of(file, other) else { continue };
                    let (side, at) =
                        if place.start < line.start { ("above", place.start) } else { ("below", place.end) };
                    let changes = vec![(line.clone(), Vec::new()), (at..at, text[line.clone()].to_vec())];
                    let moved = crate::edit::rewrite(text, 0..text.len(), changes);
                    let edit = Edit::between(&file.path, text, &moved);
                    let [include, other] = [include, other]
                        .map(|it| text[it.range.clone()].split_str("//").next().unwrap_or_default().trim().as_bstr());
                    let advice = format!("move `{include}` {side} `{other}` in {}", self.name_of(file));
                    if orders.insert(crate::workspace::digest(&moved)) {
                        candidates.push(Candidate { advice, edit, header });
                    }
                }
            }
        }
        candidates
    }

    /// A unit gets a standard header that one of the modules which it imports has included.
    pub(super) fn repeated_includes(&self) -> Vec<Candidate> {
        let (bundle, reach) = (self.original.bundle, self.original.bundle.reach());
        let mut candidates = Vec::new();
        for file in self.users_files().into_iter().filter(|file| reach.is_root(file.id)) {
            let (scan, text) = (file.blob.scan(), file.text());
            let Some(first_import) = scan.references.iter().find(|it| imports_a_module(it)) else { continue };
            let end = if text.contains_str("\r\n") { "\r\n" } else { "\n" };
            let (at, opening) = match &scan.module {
                Some(module) if scan.global_fragment.is_none() => (module.range.start, format!("module;{end}")),
                Some(module) => (module.range.start, String::new()),
                None => (first_import.range.start, String::new()),
            };
            let mut included = BTreeSet::from_iter(includes_in(bundle, file).map(|(.., header)| header));
            let imports = scan.references.iter().zip(&reach.targets[file.id]).filter(|(it, _)| imports_a_module(it));
            for module in imports.flat_map(|(_, targets)| targets).map(|id| bundle.file(*id)) {
                for (_, include, header) in includes_in(bundle, module) {
                    if includes_a_standard_header(module, include) && included.insert(header) {
                        let line = format!("#include {}", BString::from(&module.text()[include.operand.clone()]));
                        let mut edit = Edit::default();
                        edit.replace(&file.path, at..at, format!("{opening}{line}{end}"));
                        let advice = format!("add `{line}` before the imports of {}", self.name_of(file));
                        candidates.push(Candidate { advice, edit, header });
                    }
                }
            }
        }
        candidates
    }
}
