//! Makes one file of all headers that the same sources read.
//!
//! A slice leaves dozens of headers with a few lines each. One by one, each would cost a test or two.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use syntax::{conditionals, include_guard};

use super::inline_header::are_headers_worth_moving;
use crate::analysis::{Bundle, File, FileId};
use crate::edit::{Edit, rewrite};
use crate::passes::Hints;
use crate::rewrite::{forget_file, guard_lines, include_line, library_name, splice};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !are_headers_worth_moving(bundle) {
        return;
    }
    let groups = groups(bundle);
    // One pair is left to the passes that have more than one way to join it.
    if groups.iter().map(|group| group.len() - 1).sum::<usize>() > 1 {
        hints.push(joined(bundle, &groups)).known_as(()).alone();
    }
}

/// The headers that can be moved, by the sources that read them. The first of each group takes in the others.
fn groups(bundle: &Bundle) -> Vec<Vec<FileId>> {
    let reach = bundle.reach();
    let mut readers = vec![Vec::new(); bundle.files().len()];
    let mut sources = reach.roots.concat();
    sources.sort_unstable();
    sources.dedup();
    for source in &sources {
        for header in reach.closure([*source], |next| reach.owners[next].is_empty()) {
            readers[header].push(*source);
        }
    }
    let mut groups: BTreeMap<&[FileId], Vec<FileId>> = BTreeMap::new();
    for header in bundle.sources().filter(|file| !sources.contains(&file.id) && can_be_moved(bundle, file)) {
        groups.entry(&readers[header.id]).or_default().push(header.id);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    // A library's code would cause warnings outside the system's folders.
    for group in &mut groups {
        group.sort_by_key(|header| library_name(bundle, *header).is_none());
    }
    groups
}

fn can_be_moved(bundle: &Bundle, header: &File) -> bool {
    let (reach, includers) = (bundle.reach(), &bundle.reach().includers[header.id]);
    let is_plain_include = |(file, index): &(FileId, usize)| {
        !bundle.file(*file).blob.scan().references[*index].import && reach.targets[*file][*index].len() == 1
    };
    !includers.is_empty()
        && includers.iter().all(is_plain_include)
        && reach.listings[header.id].is_empty()
        && reach.owners[header.id].is_empty()
        && !has_branches(header)
        && !bundle.context.protection.is_marked(&header.path)
}

/// Whether a file has any conditional besides its guard.
fn has_branches(file: &File) -> bool {
    let (text, scan) = (file.text(), file.blob.scan());
    conditionals(text, scan).len() > usize::from(include_guard(text, scan, file.source()).is_some())
}

fn joined(bundle: &Bundle, groups: &[Vec<FileId>]) -> Edit {
    let mut heirs = vec![None; bundle.files().len()];
    for group in groups {
        for header in group {
            heirs[*header] = Some(group[0]);
        }
    }
    let mut joining = Joining {
        bundle,
        heirs,
        texts: BTreeMap::new(),
        visited: FxHashSet::default(),
        includes: FxHashSet::default(),
        edit: Edit::default(),
    };
    for source in bundle.reach().roots.concat() {
        joining.visit(source);
    }
    let Joining { mut edit, mut texts, .. } = joining;
    for group in groups {
        let (heir, text) = (bundle.file(group[0]), texts.remove(&group[0]).unwrap_or_default());
        edit.replace(&heir.path, 0..heir.text().len(), guarded(bundle, group, text));
        for header in &group[1..] {
            edit.extend(forget_file(bundle, bundle.file(*header)));
        }
    }
    edit
}

/// Gives the text the first guard of its group. Modules treat the two kinds of guards differently.
fn guarded(bundle: &Bundle, group: &[FileId], text: Vec<u8>) -> Vec<u8> {
    for header in group.iter().map(|id| bundle.file(*id)) {
        let lines: Vec<&[u8]> = guard_lines(header).into_iter().map(|line| &header.text()[line]).collect();
        match lines[..] {
            [test, define, end, ..] => return [test, define, &text, end, b""].join(&b'\n'),
            [once, ..] => return [once, &text].join(&b'\n'),
            [] => {}
        }
    }
    text
}

/// Follows the includes in the preprocessor's order.
struct Joining<'a> {
    bundle: &'a Bundle,
    /// By file: the header that takes it in.
    heirs: Vec<Option<FileId>>,
    /// The new text of each heir, so far.
    texts: BTreeMap<FileId, Vec<u8>>,
    visited: FxHashSet<FileId>,
    /// The files that have got an include, each with the heir that this names.
    includes: FxHashSet<(FileId, FileId)>,
    /// What changes in the files that stay.
    edit: Edit,
}

impl Joining<'_> {
    fn visit(&mut self, id: FileId) {
        let text = self.new_text(id);
        if let Some(heir) = self.heirs[id] {
            self.texts.entry(heir).or_default().extend(text);
        }
    }

    /// Empty for a file that has been met before. So it is for one that stays, whose includes are edited in place.
    fn new_text(&mut self, id: FileId) -> Vec<u8> {
        if !self.visited.insert(id) {
            return Vec::new();
        }
        let (bundle, heir) = (self.bundle, self.heirs[id]);
        let (file, host) = (bundle.file(id), bundle.file(heir.unwrap_or(id)));
        let mut changes = Vec::new();
        for (reference, targets) in file.blob.scan().references.iter().zip(&bundle.reach().targets[id]) {
            let their_heir = targets.first().and_then(|target| self.heirs[*target]);
            if heir.is_some() && their_heir == heir {
                changes.push((reference.range.clone(), self.new_text(targets[0])));
                continue;
            }
            for target in targets {
                self.visit(*target);
            }
            let included = match (their_heir, &targets[..]) {
                (Some(included), _) => included,
                (None, [target]) if heir.is_some() && !reference.import => *target,
                (None, _) => continue,
            };
            let is_needed = self.includes.insert((host.id, included)) || has_branches(file);
            let line = if is_needed { include_line(bundle, &host.path, included) } else { Vec::new() };
            changes.push((reference.range.clone(), line.trim_ascii_end().to_vec()));
        }
        if heir.is_none() {
            for (range, line) in changes {
                splice(&mut self.edit, file, range, &line);
            }
            return Vec::new();
        }
        changes.extend(guard_lines(file).into_iter().map(|line| (line, Vec::new())));
        let text = rewrite(file.text(), base::bom_length(file.text())..file.text().len(), changes);
        [text.trim_ascii(), b"\n"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    const MAKEFILE: &str = "//--- Makefile\nall:\n\tg++ -c m.cc\n\tg++ -c n.cc\n";

    #[test]
    fn each_source_sees_what_it_saw_in_the_same_order() {
        let headers = "//--- a.h\n#ifndef A\n#define A\n#include \"c.h\"\nint a;\n#include \"b.h\"\n#endif\n\
            //--- b.h\n#pragma once\n#include \"d.h\"\nint b;\n\
            //--- c.h\n#pragma once\nint c;\n//--- d.h\n#pragma once\n#include \"c.h\"\nint d;\n";
        check(
            propose,
            &format!(
                "{MAKEFILE}{headers}//--- m.cc\n#include \"a.h\"\n#include \"b.h\"\n//--- n.cc\n#include \"d.h\"\n"
            ),
            &format!(
                "{MAKEFILE}//--- a.h\n#ifndef A\n#define A\n#include \"d.h\"\nint a;\nint b;\n#endif\n\
                 //--- d.h\n#pragma once\nint c;\nint d;\n\
                 //--- m.cc\n#include \"a.h\"\n//--- n.cc\n#include \"d.h\"\n"
            ),
        );
    }

    #[test]
    fn a_header_that_macros_may_change_stays() {
        let header = |name: &str| format!("//--- {name}.h\n#if X\nint {name};\n#endif\n");
        let source = "//--- m.cc\n#include \"a.h\"\n#include \"b.h\"\n#include \"c.h\"\n//--- n.cc\n";
        check_none(propose, &[MAKEFILE, &header("a"), &header("b"), &header("c"), source].concat());
    }
}
