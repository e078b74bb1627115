//! Whether the units that depend on a name can see it.

use bstr::ByteSlice;
use include_graph::Target;
use modulemap::MemberKind;
use rustc_hash::FxHashSet;
use syntax::{Decl, DeclKind, Name, Source, name_of};

use super::{enclosing, units};
use crate::analysis::{Bundle, Class, File, FileId};

/// The units from which a name is hidden although their imports declare it. If there are any, only the types of its
/// arguments lead to it, so the other counts are of what would end that: declarations and calls without a class among
/// their arguments, declarations without a namespace, and friends that have gone.
pub(super) fn count(bundle: &Bundle, spelling: &str) -> [Option<i64>; 4] {
    let (name, files) = (name_of(spelling.as_bytes()), files_with(bundle, spelling));
    let declaring = declaring(&files, spelling);
    let hidden =
        units(bundle).filter(|(step, sources)| is_hidden(bundle, *step, sources, &declaring, name)).count() as i64;
    if hidden == 0 {
        return [Some(0), None, None, None];
    }
    let (mut plain_declarations, mut plain_uses, mut friends) = (0, 0, 0);
    for source in files.iter().map(|file| file.source()) {
        let functions: Vec<&Decl> = declarations(source, name).filter(|decl| decl.kind == DeclKind::Function).collect();
        for decl in &functions {
            friends += i64::from(source.find(decl.head()..decl.span().end, b"friend").is_some());
            let parameters = decl.parameters().map(|open| source.items(open)).unwrap_or_default();
            let has_class = |item: &syntax::Span| {
                item.clone().any(|at| source.is_name(at) && Some(at) != source.declared_in(item.clone()))
            };
            let is_in_a_namespace =
                enclosing(source, decl).any(|outer| outer.kind == DeclKind::Namespace && outer.name_token().is_some());
            plain_declarations += i64::from(!parameters.iter().any(has_class)) + i64::from(!is_in_a_namespace);
        }
        let is_use = |at: &usize| {
            source.at(*at) == spelling.as_bytes() && functions.iter().all(|decl| decl.name_token() != Some(*at))
        };
        for at in (0..source.len()).filter(is_use) {
            let is_typed =
                |item: &syntax::Span| source.at(item.start) != b"{" && item.clone().any(|at| source.is_name(at));
            let is_call = source.at(at + 1) == b"(" && source.before(at) != b"::";
            plain_uses += i64::from(!is_call || !source.items(at + 1).iter().any(is_typed));
        }
    }
    [hidden, plain_declarations, plain_uses, -friends].map(Some)
}

fn files_with<'a>(bundle: &'a Bundle, spelling: &str) -> Vec<&'a File> {
    let word = if spelling.starts_with("operator") { "operator" } else { spelling };
    bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id] && file.text().contains_str(word)).collect()
}

/// Those of the files that declare a name, or define it as a macro.
fn declaring(files: &[&File], spelling: &str) -> Vec<FileId> {
    let defines_macro = |file: &File| file.defined_macros().any(|name| name == spelling.as_bytes());
    let declares = |file: &File| declarations(file.source(), name_of(spelling.as_bytes())).next().is_some();
    files.iter().filter(|file| declares(file) || defines_macro(file)).map(|file| file.id).collect()
}

/// Whether a unit would see one of the declarations as text, and sees none with modules.
fn is_hidden(bundle: &Bundle, step: usize, sources: &[FileId], declaring: &[FileId], name: Name) -> bool {
    let reachable = bundle.reach().closure(sources.iter().copied(), |_| true);
    let seen = visible_files(bundle, step, sources);
    let is_seen = |id: &FileId| {
        let source = bundle.file(*id).source();
        let is_exported = |decl| enclosing(source, decl).any(|decl| source.at(decl.span().start) == b"export");
        seen.contains(&(*id, Seen::Whole))
            || (seen.contains(&(*id, Seen::Exports)) && declarations(source, name).any(is_exported))
    };
    declaring.iter().any(|id| reachable.contains(id)) && !declaring.iter().any(is_seen)
}

/// Whether modules hide a name from a unit that has this file as its own source.
pub fn is_hidden_from(bundle: &Bundle, source: FileId, spelling: &str) -> bool {
    let declaring = declaring(&files_with(bundle, spelling), spelling);
    let mut own_units = units(bundle).filter(|(_, sources)| sources.contains(&source));
    own_units.any(|(step, _)| is_hidden(bundle, step, &[source], &declaring, name_of(spelling.as_bytes())))
}

/// The names that a named module exports and one of its importers spells. Each is counted for every candidate, so
/// there are only so many.
pub fn imported_names(bundle: &Bundle) -> Vec<String> {
    const MAX_NAMES: usize = 16;
    let mut names = Vec::new();
    for module in bundle.files_of(Class::Cpp).filter(|file| file.blob.scan().module.is_some()) {
        let source = module.source();
        let is_exported = |decl: &&Decl| {
            decl.kind != DeclKind::Namespace
                && super::is_at_namespace_scope(source, decl)
                && enclosing(source, decl).any(|decl| source.at(decl.span().start) == b"export")
        };
        for word in source.decls.iter().filter(is_exported).filter_map(Decl::name_token).map(|at| source.at(at)) {
            let spells_it = |(id, _): &(FileId, usize)| {
                bundle.file(*id).source().name_counts().iter().any(|(name, _)| *name == name_of(word))
            };
            let spelling = word.to_str_lossy().into_owned();
            if names.len() < MAX_NAMES
                && !names.contains(&spelling)
                && bundle.reach().includers[module.id].iter().any(spells_it)
            {
                names.push(spelling);
            }
        }
    }
    names
}

fn declarations(source: &Source, name: Name) -> impl Iterator<Item = &Decl> {
    source.decls.iter().filter(move |decl| decl.kind != DeclKind::Namespace && decl.names(source).contains(&name))
}

/// How much of a file a unit sees.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Seen {
    Whole,
    Exports,
}

fn visible_files(bundle: &Bundle, step: usize, sources: &[FileId]) -> FxHashSet<(FileId, Seen)> {
    let reach = bundle.reach();
    let primary = |id: FileId| bundle.file(id).blob.scan().module.as_ref()?.name.split_str(":").next();
    let own_module = sources.iter().find_map(|id| primary(*id));
    let siblings =
        units(bundle).flat_map(|(_, files)| files).filter(|id| own_module.is_some() && primary(*id) == own_module);
    let header_module =
        |id: FileId| reach.listings[id].iter().find(|line| line.modular.is_some()).map(|line| (line.map, line.module));
    let re_exports = |(map, module): (FileId, usize)| {
        let modules = &bundle.file(map).blob.module_map().modules;
        let within = modules.iter().filter(|inner| modules[module].range.contains(&inner.range.start));
        within.flat_map(|inner| &inner.members).any(|member| matches!(member.kind, MemberKind::Export(_)))
    };

    // Each file comes with the module of a map whose text it is part of, unless that is the unit itself.
    let mut open: Vec<_> = sources.iter().copied().chain(siblings).map(|id| (id, Seen::Whole, None)).collect();
    let (mut seen, mut visited) = (FxHashSet::default(), FxHashSet::default());
    while let Some((id, extent, within)) = open.pop() {
        if !visited.insert((id, extent, within)) {
            continue;
        }
        seen.insert((id, extent));
        let file = bundle.file(id);
        for (reference, targets) in file.blob.scan().references.iter().zip(&reach.targets[id]) {
            let is_re_export = file.text()[reference.range.clone()].starts_with(b"export");
            if reference.import && extent == Seen::Exports && !is_re_export {
                continue;
            }
            for target in targets.iter().copied() {
                let module = header_module(target).filter(|module| reach.map_modules[step] != Some(*module));
                match &reference.target {
                    Target::Module(_) => open.push((target, Seen::Exports, None)),
                    _ if reference.import => open.push((target, Seen::Whole, None)),
                    _ if module.is_none() || module == within => open.push((target, extent, within)),
                    _ if within.is_none_or(re_exports) => open.push((target, extent, module)),
                    _ => {}
                }
            }
        }
    }
    seen
}
