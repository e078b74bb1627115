//! The includes and macros that a slice leaves without a purpose. They go with it, and the sweep then takes the files
//! and the modules that nothing reaches any more. Otherwise they would outweigh the code of every probe.

use std::ops::Range;

use decl_graph::Closure;
use include_graph::{DirectiveKind, Reference};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;
use syntax::{DeclKind, code_guard, conditionals};

use crate::analysis::macros::macro_of;
use crate::analysis::{Bundle, Class, File, FileId};

/// Whole directives, by their files.
pub fn needless_directives<'a>(bundle: &'a Bundle, closure: &Closure) -> Vec<(&'a File, Range<usize>)> {
    let sources = || bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]);
    let mut needless = needless_includes(bundle, &files_with_a_purpose(bundle, closure));
    // The compiler's own headers may test any macro.
    for file in sources().filter(|file| !includes_the_host(bundle, file)) {
        for directive in &file.blob.scan().directives {
            if macro_of(file, directive).is_some_and(|name| !bundle.macro_uses().may_be_used(name)) {
                needless.push((file, directive.range.clone()));
            }
        }
    }
    needless.retain(|(file, _)| !bundle.context.protection.is_marked(&file.path));
    needless
}

fn includes_the_host(bundle: &Bundle, file: &File) -> bool {
    let references = file.blob.scan().references.iter().zip(&bundle.reach().targets[file.id]);
    references.into_iter().any(|(reference, targets)| targets.is_empty() && !reference.import)
}

/// By file: whether it gives its includers anything besides other files.
fn files_with_a_purpose(bundle: &Bundle, closure: &Closure) -> Vec<bool> {
    let (reach, graph) = (bundle.reach(), closure.graph());
    let mut has_purpose = vec![false; bundle.files().len()];
    for part in closure.parts() {
        has_purpose[graph.file(part.decl())] = true;
    }
    for id in closure.scaffolding() {
        has_purpose[graph.file(id)] |= matches!(graph.decl(id).1.kind, DeclKind::Namespace | DeclKind::Directive);
    }
    for file in bundle.files().iter().filter(|file| reach.read[file.id]) {
        let is_shared = |directive| macro_of(file, directive).is_some_and(|name| bundle.macro_uses().is_shared(name));
        has_purpose[file.id] |= file.class != Class::Cpp
            || file.blob.scan().module.is_some()
            || file.blob.scan().directives.iter().any(is_shared)
            || includes_the_host(bundle, file)
            || bundle.context.protection.is_marked(&file.path);
    }
    // A module that compiles a header as text has a copy of its own, which many bugs are about.
    let compiles_any = |header: FileId, has_purpose: &[bool]| {
        reach.closure([header], |next| reach.owners[next].is_empty()).into_iter().any(|file| has_purpose[file])
    };
    let modular = (0..has_purpose.len()).filter(|file| !reach.owners[*file].is_empty());
    for header in modular.filter(|header| compiles_any(*header, &has_purpose)).collect::<Vec<_>>() {
        has_purpose[header] = true;
    }
    has_purpose
}

/// The includes that lead to no file with a purpose which an earlier include of their file has not led to.
fn needless_includes<'a>(bundle: &'a Bundle, has_purpose: &[bool]) -> Vec<(&'a File, Range<usize>)> {
    let reach = bundle.reach();
    let mut includes = DiGraph::<(), ()>::with_capacity(has_purpose.len(), 0);
    for _ in has_purpose {
        includes.add_node(());
    }
    for (file, references) in reach.targets.iter().enumerate() {
        for target in references.iter().flatten() {
            includes.add_edge(NodeIndex::new(file), NodeIndex::new(*target), ());
        }
    }
    // By file: the files with a purpose that it may lead to, and those that it leads to whatever the macros are.
    let mut may_give = vec![FxHashSet::<FileId>::default(); has_purpose.len()];
    let mut gives = may_give.clone();
    let mut needless = Vec::new();
    // Each group of files that include each other comes after those that it includes.
    for group in petgraph::algo::kosaraju_scc(&includes) {
        let group: Vec<FileId> = group.into_iter().map(NodeIndex::index).collect();
        let mut possible: FxHashSet<FileId> = group.iter().copied().filter(|file| has_purpose[*file]).collect();
        for target in group.iter().flat_map(|file| reach.targets[*file].iter().flatten()) {
            possible.extend(&may_give[*target]);
        }
        for file in &group {
            may_give[*file] = possible.clone();
        }
        for file in group.iter().map(|id| bundle.file(*id)).filter(|file| !reach.targets[file.id].is_empty()) {
            let mut given = FxHashSet::default();
            for (reference, targets) in file.blob.scan().references.iter().zip(&reach.targets[file.id]) {
                let is_old = |other: &FileId| given.contains(other) && !may_repeat(bundle, *other);
                let adds_nothing = targets.iter().all(|target| may_give[*target].iter().all(is_old));
                if adds_nothing && !targets.is_empty() && !reference.import {
                    needless.push((file, reference.range.clone()));
                } else if let [target] = targets[..]
                    && !group.contains(&target)
                    && !reference.import
                    && !is_conditional(file, reference)
                {
                    given.extend(&gives[target]);
                }
            }
            gives[file.id] = given;
        }
        for file in group.iter().filter(|file| has_purpose[**file]) {
            gives[*file].insert(*file);
        }
        // What a module compiles as text does not spare its importers a copy of their own.
        for file in group.iter().filter(|file| !reach.owners[**file].is_empty()) {
            for files in [&mut may_give[*file], &mut gives[*file]] {
                files.retain(|other| !reach.owners[*other].is_empty());
            }
        }
    }
    needless
}

/// Whether a second include of a file may give code again, as that of a list for a macro does.
fn may_repeat(bundle: &Bundle, file: FileId) -> bool {
    let file = bundle.file(file);
    let (text, scan) = (file.text(), file.blob.scan());
    let is_guard = |line: &include_graph::Directive| {
        line.is_pragma_once(text) || matches!(line.kind(text), DirectiveKind::Ifndef | DirectiveKind::If)
    };
    bundle.reach().owners[file.id].is_empty() && !scan.directives.iter().any(is_guard)
}

fn is_conditional(file: &File, reference: &Reference) -> bool {
    let (text, scan) = (file.text(), file.blob.scan());
    let guard = code_guard(text, scan, file.source()).map(|[test, ..]| test);
    conditionals(text, scan).iter().any(|conditional| {
        let (first, last) = (conditional.directives[0], conditional.directives[conditional.directives.len() - 1]);
        Some(first) != guard && (first.range.start..last.range.end).contains(&reference.range.start)
    })
}
