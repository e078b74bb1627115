//! Breaches of the one-definition rule across units.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use decl_graph::key_at;
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Decl, DeclKind, Source, name_of};
use toolchain::Role;

use super::{enclosing, is_at_namespace_scope, units, with_headers};
use crate::analysis::dependencies::acts_unasked;
use crate::analysis::{Bundle, Class, File, FileId};

/// One declaration of an entity with linkage.
struct Declaration<'a> {
    file: FileId,
    /// The named module that it is attached to.
    module: Option<&'a [u8]>,
    /// A hash of its tokens, if it is a definition.
    definition: Option<u64>,
    /// Whether the program may have it only once, as it is neither inline nor a template.
    is_unique: bool,
}

/// The entities with differing definitions, those in two modules and those that two objects define; the includes that
/// put a header into a module; and the macros by which units read one header differently.
pub(super) fn count(bundle: &Bundle) -> [i64; 5] {
    let mut readers: FxHashMap<FileId, Vec<usize>> = FxHashMap::default();
    for (step, sources) in units(bundle) {
        for file in with_headers(bundle, &sources) {
            readers.entry(file).or_default().push(step);
        }
    }
    let mut entities: FxHashMap<u64, Vec<Declaration>> = FxHashMap::default();
    let mut attached_headers = 0;
    let files = || readers.keys().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp);
    let macros: FxHashSet<&[u8]> = files().flat_map(File::defined_macros).collect();
    for file in files() {
        let source = file.source();
        // The outline takes two macros with short names for a variable, which would forbid renaming them.
        let is_a_macro = |decl: &Decl| decl.name_token().is_some_and(|name| macros.contains(source.at(name)));
        for decl in source.decls.iter().filter(|decl| has_linkage(source, decl) && !is_a_macro(decl)) {
            let Some(key) = key_at(source, source.start(decl.head())) else { continue };
            entities.entry(key).or_default().push(declaration(file, decl));
        }
        let includes = file.blob.scan().references.iter().filter(|reference| !reference.import);
        attached_headers += includes.filter(|include| module_at(file, include.range.start).is_some()).count();
    }

    let makes_an_object = |step: &&usize| {
        bundle.reach().map_modules[**step].is_none() && bundle.build().steps[**step].action.header.is_none()
    };
    let (mut differing, mut in_two_modules, mut in_two_objects) = (0, 0, 0);
    for all in entities.values() {
        let pairs = || all.iter().flat_map(|one| all.iter().map(move |other| (one, other)));
        let differ = |(one, other): (&Declaration, &Declaration)| {
            // A unit that reads both finds the second definition by itself.
            let is_read_together = readers[&one.file].iter().any(|unit| readers[&other.file].contains(unit));
            !is_read_together && one.definition.zip(other.definition).is_some_and(|(one, other)| one != other)
        };
        differing += i64::from(pairs().any(differ));
        in_two_modules += i64::from(all.iter().any(|other| other.module != all[0].module));
        let unique = all.iter().filter(|one| one.definition.is_some() && (one.is_unique || one.module.is_some()));
        let objects: FxHashSet<_> = unique.flat_map(|one| &readers[&one.file]).filter(makes_an_object).collect();
        in_two_objects += i64::from(objects.len() > 1);
    }
    [differing, in_two_modules, in_two_objects, attached_headers as i64, differing_macros(bundle, &readers)]
}

/// The declarations of a name in the code that the build reads.
pub fn declarations_named<'a>(bundle: &'a Bundle, name: &str) -> Vec<(&'a File, &'a Decl)> {
    let mut found = Vec::new();
    for file in
        bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id] && file.text().contains_str(name))
    {
        let source = file.source();
        let has_the_name = |decl: &&Decl| decl.name_token().is_some_and(|token| source.at(token) == name.as_bytes());
        found.extend(source.decls.iter().filter(has_the_name).map(|decl| (file, decl)));
    }
    found
}

/// In how many modules a name is declared at namespace scope. All code outside named modules counts as one.
pub fn modules_declaring(bundle: &Bundle, name: &str) -> usize {
    let linked = declarations_named(bundle, name).into_iter().filter(|(file, decl)| has_linkage(file.source(), decl));
    linked.map(|(file, decl)| module_at(file, file.source().start(decl.head()))).collect::<FxHashSet<_>>().len()
}

fn has_linkage(source: &Source, decl: &Decl) -> bool {
    use DeclKind::{Alias, Class, Enum, Function, Variable};
    let is_unnamed = |block: &Decl| source.at(block.head()) == b"namespace" && block.name_token().is_none();
    matches!(decl.kind, Alias | Class | Enum | Function | Variable)
        && is_at_namespace_scope(source, decl)
        && decl.name_token().is_some_and(|name| source.find(decl.head()..name, b"static").is_none())
        && !enclosing(source, decl).any(is_unnamed)
}

fn declaration<'a>(file: &'a File, decl: &Decl) -> Declaration<'a> {
    let source = file.source();
    let has = |word: &[u8]| source.find(decl.head()..decl.name_token().unwrap_or(0), word).is_some();
    let defines = match decl.kind {
        DeclKind::Variable => !has(b"extern"),
        DeclKind::Alias => true,
        _ => decl.body().is_some(),
    };
    let tokens = decl.span().filter(|at| source.at(*at) != b"export");
    let is_constant = decl.kind == DeclKind::Variable && has(b"const");
    // An alias declares no entity of its own, so any module may repeat it.
    let module = if decl.kind == DeclKind::Alias { None } else { module_at(file, source.start(decl.head())) };
    Declaration {
        file: file.id,
        module,
        definition: defines.then(|| tokens.fold(0, |hash: u64, at| hash.rotate_left(5) ^ name_of(source.at(at)))),
        is_unique: acts_unasked(source, decl) && !is_constant && !decl.is_macro_call(source) && !has(b"consteval"),
    }
}

/// The module in whose purview an offset lies, outside any `extern "C++"`.
pub fn module_at(file: &File, offset: usize) -> Option<&[u8]> {
    let module = file.blob.scan().module.as_ref().filter(|module| module.range.start < offset)?;
    let source = file.source();
    let next = source.token_at(offset);
    let is_extern = |decl: &Decl| {
        let start = decl.span().start + usize::from(source.at(decl.span().start) == b"export");
        source.start(start) <= offset && source.at(start) == b"extern" && source.at(start + 1).starts_with(b"\"")
    };
    let is_global = source.decl_at(next).is_some_and(|at| enclosing(source, &source.decls[at]).any(is_extern));
    if is_global { None } else { module.name.split_str(":").next() }
}

/// The macros that a shared header mentions, and that the flags or the sources of its readers define differently.
fn differing_macros(bundle: &Bundle, readers: &FxHashMap<FileId, Vec<usize>>) -> i64 {
    let mut values: BTreeMap<&[u8], FxHashMap<usize, &[u8]>> = BTreeMap::new();
    for (step, sources) in units(bundle) {
        for flag in bundle.build().steps[step].line().values(Role::Define) {
            values.entry(flag.split_str("=").next().unwrap_or_default()).or_default().insert(step, flag);
        }
        for file in sources.iter().filter(|id| readers[id].len() == 1).map(|id| bundle.file(*id)) {
            for line in &file.blob.scan().directives {
                if let Some(name) = line.defined_macro(file.text()) {
                    values.entry(name).or_default().insert(step, &file.text()[line.operand.clone()]);
                }
            }
        }
    }
    let differs = |(name, values): &(&&[u8], &FxHashMap<usize, &[u8]>)| {
        readers.iter().any(|(file, steps)| {
            let text = bundle.file(*file).text();
            steps.iter().any(|step| values.get(step) != values.get(&steps[0]))
                && text.contains_str(name)
                && syntax::words::words_in(text).any(|(_, word)| word == **name)
        })
    };
    values.iter().filter(differs).count() as i64
}
