//! What is known about one snapshot. Each part is worked out when a pass first asks for it.
//! All of it may be wrong: that costs tests, never correctness.

mod costs;
mod declaration;
mod defects;
pub mod dependencies;
pub mod diagnostics;
pub mod facts;
mod fingerprints;
mod flat_units;
mod focus;
mod library;
pub mod macros;
mod masks;
mod origins;
mod own_code;
mod phase;
pub mod preprocess;
pub mod programs;
mod protect;
mod reach;
pub mod roots;
pub mod scripts;
mod user_paths;
pub mod variables;
mod wrong_code;

use std::sync::{Arc, OnceLock};

use base::path;
use rustc_hash::FxHashMap;
use syntax::{Decl, DeclKind, Name, Source, conditionals, include_guard};
use toolchain::Role;

use crate::oracle::Report;
use crate::technique::Techniques;
use crate::workspace::{Blob, Build, Digest, RECORD_OF_THE_BUG, RecordedCommand, Snapshot, TreePath};
pub use costs::Costs;
pub use declaration::Declaration;
pub use defects::{
    Defects, Invariants, declarations_named, flags_with_meaning, imported_names, is_hidden_from, module_at,
    modules_declaring,
};
use dependencies::{Dependencies, Lessons};
use diagnostics::Diagnostic;
use facts::Facts;
use fingerprints::Fingerprints;
pub use focus::{Focus, Region};
pub use library::LibraryUses;
use macros::MacroUses;
pub use origins::{Origin, origins};
use own_code::OwnCode;
pub use own_code::system_files;
pub use phase::{Phase, Situation};
pub use preprocess::Preprocessed;
pub use protect::Protection;
pub use reach::Reach;
pub use user_paths::UserPaths;
pub use wrong_code::{DirectCall, NewText, WayToFail, WrongCode};

/// What holds for many snapshots.
#[derive(Clone, Default)]
pub struct Context {
    pub protection: Protection,
    pub techniques: Techniques,
    /// The commands of the first test, and the Makefile that they came from.
    pub recorded: Arc<[RecordedCommand]>,
    pub recorded_makefile: Option<Digest>,
    /// The errors that belong to the bug.
    pub expected_errors: Arc<[Name]>,
    pub preprocessed: Knowledge<Preprocessed>,
    pub facts: Knowledge<Facts>,
    pub phase: Phase,
    pub lessons: Arc<Lessons>,
    /// The declarations that the failing compiler has logged, the last one first.
    pub logged_names: Arc<[String]>,
    /// Set if the built-in test holds the failure of a built program.
    pub wrong_code: Option<Arc<WrongCode>>,
    pub invariants: Invariants,
    pub input_bytes: u64,
    /// Whether all sources count as plain text.
    pub not_c: bool,
    /// The latest from each adviser, by its name.
    pub advice: FxHashMap<&'static str, Arc<crate::edit::Advice>>,
}

/// What a program beside the tests finds out. Until it has, and if it never will, the value says that nothing is known.
#[derive(Default)]
pub struct Knowledge<T> {
    value: Arc<T>,
    is_awaited: bool,
}

impl<T: Default> Knowledge<T> {
    pub fn awaited() -> Knowledge<T> {
        Knowledge { is_awaited: true, ..Knowledge::default() }
    }

    pub fn of(value: T) -> Knowledge<T> {
        Knowledge { value: Arc::new(value), is_awaited: false }
    }

    /// Whether the first answer is still to come.
    pub fn is_awaited(&self) -> bool {
        self.is_awaited
    }

    pub fn give_up_waiting(&mut self) {
        self.is_awaited = false;
    }

    fn is_same(&self, other: &Knowledge<T>) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }
}

impl<T> Clone for Knowledge<T> {
    fn clone(&self) -> Self {
        Knowledge { value: Arc::clone(&self.value), is_awaited: self.is_awaited }
    }
}

impl<T> std::ops::Deref for Knowledge<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Class {
    Cpp,
    ModuleMap,
    Make,
    /// It decides which commands run, and loses only its comments. See [`scripts`].
    Script,
    /// In any other language.
    Text,
    /// Binary, or no regular file.
    Opaque,
}

/// An index into [`Bundle::files`].
pub type FileId = usize;

pub struct File {
    pub id: FileId,
    pub path: TreePath,
    pub blob: Arc<Blob>,
    pub class: Class,
}

impl File {
    pub fn text(&self) -> &[u8] {
        &self.blob.bytes
    }

    pub fn line_at(&self, offset: usize) -> usize {
        memchr::memchr_iter(b'\n', &self.text()[..offset]).count() + 1
    }

    pub fn source(&self) -> &Source {
        self.blob.source()
    }

    pub fn defined_macros(&self) -> impl Iterator<Item = &[u8]> {
        self.blob.scan().directives.iter().filter_map(|line| line.defined_macro(self.text()))
    }

    pub fn definition_of_main(&self) -> Option<&Decl> {
        let source = self.source();
        let mut functions = source.decls.iter().filter(|decl| decl.kind == DeclKind::Function && decl.depth == 0);
        functions.find(|decl| decl.body().is_some() && decl.name_token().is_some_and(|name| source.at(name) == b"main"))
    }
}

pub struct Bundle {
    pub snapshot: Snapshot,
    pub context: Arc<Context>,
    /// The test that found it interesting.
    pub report: OnceLock<Arc<Report>>,
    /// Until it has had a test: that of an earlier version, and the failure in it at its place in this one.
    pub inherited: OnceLock<(Arc<Report>, Option<Diagnostic>)>,
    /// The identities of the errors that libclang has found in it.
    pub flat_errors: OnceLock<Vec<Name>>,
    build: OnceLock<Arc<Build>>,
    files: OnceLock<(Vec<File>, FxHashMap<TreePath, FileId>)>,
    reach: OnceLock<Arc<Reach>>,
    graph: OnceLock<Arc<decl_graph::Graph>>,
    costs: OnceLock<Costs>,
    focus: OnceLock<Focus>,
    library: OnceLock<LibraryUses>,
    failure: OnceLock<Option<Diagnostic>>,
    fails_at_run_time: OnceLock<bool>,
    is_preprocessed: OnceLock<bool>,
    unexpanded_bytes: OnceLock<u64>,
    fits_a_graph: OnceLock<bool>,
    has_named_declarations: OnceLock<bool>,
    defects: OnceLock<Defects>,
    fingerprints: OnceLock<Fingerprints>,
    macro_uses: OnceLock<MacroUses>,
    dependencies: OnceLock<Dependencies>,
    name_counts: OnceLock<FxHashMap<Name, u32>>,
}

const CPP_EXTENSIONS: &str =
    "c cc cp cpp cxx c++ C i ii iim h hh hpp hxx h++ H inc inl ipp tcc tpp def cppm ccm cxxm c++m ixx mpp m mm cu";

impl Bundle {
    pub fn new(snapshot: Snapshot, context: Arc<Context>) -> Bundle {
        Bundle {
            snapshot,
            context,
            report: OnceLock::new(),
            inherited: OnceLock::new(),
            flat_errors: OnceLock::new(),
            fingerprints: OnceLock::new(),
            macro_uses: OnceLock::new(),
            build: OnceLock::new(),
            files: OnceLock::new(),
            reach: OnceLock::new(),
            graph: OnceLock::new(),
            costs: OnceLock::new(),
            focus: OnceLock::new(),
            library: OnceLock::new(),
            failure: OnceLock::new(),
            fails_at_run_time: OnceLock::new(),
            is_preprocessed: OnceLock::new(),
            unexpanded_bytes: OnceLock::new(),
            fits_a_graph: OnceLock::new(),
            has_named_declarations: OnceLock::new(),
            defects: OnceLock::new(),
            dependencies: OnceLock::new(),
            name_counts: OnceLock::new(),
        }
    }

    /// This content, seen with other knowledge. It keeps the dear views that this leaves as they are.
    pub fn with_context(&self, context: Arc<Context>) -> Bundle {
        let (old, mut new) = (&self.context, Bundle::new(self.snapshot.clone(), context));
        (new.report, new.inherited) = (self.report.clone(), self.inherited.clone());
        new.flat_errors = self.flat_errors.clone();
        if Arc::ptr_eq(&old.recorded, &new.context.recorded) {
            new.build = self.build.clone();
            if old.preprocessed.is_same(&new.context.preprocessed) {
                new.reach = self.reach.clone();
                if old.facts.is_same(&new.context.facts) {
                    new.graph = self.graph.clone();
                }
            }
        }
        new
    }

    /// A copy for keeping, with nothing worked out.
    pub fn without_views(&self) -> Arc<Bundle> {
        let context = Context {
            preprocessed: Knowledge::default(),
            facts: Knowledge::default(),
            ..Context::clone(&self.context)
        };
        Arc::new(Bundle { report: self.report.clone(), ..Bundle::new(self.snapshot.without_views(), context.into()) })
    }

    /// An edited snapshot. It shares the build if the edit cannot have changed that.
    pub fn successor(&self, snapshot: Snapshot, context: Arc<Context>, same_build: bool) -> Bundle {
        Bundle {
            build: if same_build { self.build.clone() } else { OnceLock::new() },
            ..Bundle::new(snapshot, context)
        }
    }

    pub fn build(&self) -> &Build {
        self.build.get_or_init(|| {
            let makefile = Build::find_makefile(&self.snapshot)
                .and_then(|path| self.snapshot.get(path))
                .map(|entry| entry.blob.digest);
            let recorded = if makefile == self.context.recorded_makefile { &self.context.recorded[..] } else { &[] };
            Arc::new(Build::new(&self.snapshot, recorded))
        })
    }

    fn indexed(&self) -> &(Vec<File>, FxHashMap<TreePath, FileId>) {
        self.files.get_or_init(|| {
            let build = self.build();
            let maps: rustc_hash::FxHashSet<_> =
                build.steps.iter().flat_map(|step| step.paths(Role::ModuleMapFile)).collect();
            let class = |path: &[u8], entry: &crate::workspace::Entry| match path::extension(path) {
                _ if entry.text().is_none() || entry.blob.is_binary() => Class::Opaque,
                _ if path::file_name(path) == RECORD_OF_THE_BUG.as_bytes() => Class::Opaque,
                _ if build.is_make_source(path) => Class::Make,
                b"mk" => Class::Make,
                b"" if path.ends_with(b"akefile") => Class::Make,
                _ if self.context.protection.scripts.all.contains(path) => Class::Script,
                _ if self.context.not_c => Class::Text,
                b"cppmap" | b"modulemap" => Class::ModuleMap,
                _ if maps.contains(path) || path::file_name(path) == b"module.map" => Class::ModuleMap,
                extension if CPP_EXTENSIONS.split(' ').any(|known| known.as_bytes() == extension) => Class::Cpp,
                // As the standard library's headers are.
                b"" if !build.steps.is_empty() && !entry.blob.bytes.starts_with(b"#!") => Class::Cpp,
                _ => Class::Text,
            };
            let file = |(id, (path, entry)): (usize, (&TreePath, _))| File {
                id,
                path: path.clone(),
                class: class(path, entry),
                blob: entry.blob.clone(),
            };
            let files: Vec<File> = self.snapshot.entries().enumerate().map(file).collect();
            let ids = files.iter().map(|file| (file.path.clone(), file.id)).collect();
            (files, ids)
        })
    }

    pub fn files(&self) -> &[File] {
        &self.indexed().0
    }

    pub fn file(&self, id: FileId) -> &File {
        &self.files()[id]
    }

    /// The file at this path, or the one that links lead to from there.
    pub fn find(&self, path: &[u8]) -> Option<FileId> {
        let (files, ids) = self.indexed();
        ids.get(path)
            .filter(|id| files[**id].class != Class::Opaque)
            .or_else(|| ids.get(self.snapshot.follow(path)?))
            .copied()
    }

    pub fn id_of(&self, path: &[u8]) -> Option<FileId> {
        self.indexed().1.get(path).copied()
    }

    pub fn files_of(&self, class: Class) -> impl Iterator<Item = &File> {
        self.files().iter().filter(move |file| file.class == class)
    }

    /// The C++ files that a command names, as opposed to those that they include.
    pub fn root_sources(&self) -> impl Iterator<Item = &File> {
        self.files_of(Class::Cpp).filter(|file| self.reach().is_root(file.id))
    }

    /// The C++ files that are worth editing, from the outside in.
    pub fn sources(&self) -> impl Iterator<Item = &File> {
        self.focus().order.iter().map(|id| self.file(*id)).filter(|file| file.class == Class::Cpp)
    }

    /// The parts of files that fine passes work on.
    pub fn regions(&self) -> impl Iterator<Item = (&File, &Region)> {
        self.focus().regions.iter().map(|region| (self.file(region.file), region))
    }

    pub fn cpp_regions(&self) -> impl Iterator<Item = (&File, &Region)> {
        self.regions().filter(|(file, _)| file.class == Class::Cpp)
    }

    pub fn reach(&self) -> &Reach {
        self.reach.get_or_init(|| Arc::new(Reach::new(self)))
    }

    pub fn costs(&self) -> &Costs {
        self.costs.get_or_init(|| Costs::new(self))
    }

    pub fn focus(&self) -> &Focus {
        self.focus.get_or_init(|| Focus::new(self))
    }

    pub fn own_code(&self) -> &OwnCode {
        &self.focus().own_code
    }

    pub fn library(&self) -> &LibraryUses {
        self.library.get_or_init(|| LibraryUses::new(self))
    }

    /// Its own test, or else the inherited one. The places in that may have moved since.
    pub fn last_report(&self) -> Option<&Arc<Report>> {
        self.report.get().or(self.inherited.get().map(|(report, _)| report))
    }

    /// Whether the build makes a program, and no compiler fails.
    pub fn fails_at_run_time(&self) -> bool {
        let Some(report) = self.last_report() else { return false };
        *self
            .fails_at_run_time
            .get_or_init(|| self.build().link_steps().next().is_some() && diagnostics::compilers_succeed(report))
    }

    pub fn macro_uses(&self) -> &MacroUses {
        self.macro_uses.get_or_init(|| MacroUses::of(self))
    }

    pub fn fingerprints(&self) -> &Fingerprints {
        self.fingerprints.get_or_init(|| Fingerprints::of(self))
    }

    /// The first error of the test that found the bundle interesting, or the place of its crash.
    pub fn failure(&self) -> Option<&Diagnostic> {
        let Some(report) = self.report.get() else { return self.inherited.get()?.1.as_ref() };
        self.failure.get_or_init(|| diagnostics::failure_of(report)).as_ref()
    }

    /// Whether most of the code is free of conditionals, so that its declarations are what they seem.
    pub fn is_preprocessed(&self) -> bool {
        *self
            .is_preprocessed
            .get_or_init(|| self.unexpanded_bytes() * 2 <= self.sources().map(|file| file.blob.nonblank).sum())
    }

    /// The non-blank bytes of the sources that have conditionals besides their guard.
    pub fn unexpanded_bytes(&self) -> u64 {
        *self.unexpanded_bytes.get_or_init(|| {
            let has_conditionals = |file: &&File| {
                let (text, scan) = (file.text(), file.blob.scan());
                match conditionals(text, scan).len() {
                    1 => include_guard(text, scan, file.source()).is_none(),
                    count => count > 1,
                }
            };
            self.sources().filter(has_conditionals).map(|file| file.blob.nonblank).sum()
        })
    }

    /// Whether a graph of its declarations, and the slices that are made of it, fit into a part of the memory.
    pub fn fits_a_graph(&self) -> bool {
        const BYTES_PER_DECLARATION: u64 = 2000;
        *self.fits_a_graph.get_or_init(|| {
            let declarations: usize = self.sources().map(|file| file.source().decls.len()).sum();
            declarations as u64 * BYTES_PER_DECLARATION <= crate::platform::usable_memory() / 8
        })
    }

    /// The defects that no build without modules would show.
    pub fn defects(&self) -> &Defects {
        self.defects.get_or_init(|| Defects::of(self))
    }

    pub fn graph(&self) -> &Arc<decl_graph::Graph> {
        self.graph.get_or_init(|| Arc::new(dependencies::graph(self, &self.context.facts.edges)))
    }

    pub fn dependencies(&self) -> &Dependencies {
        self.dependencies.get_or_init(|| Dependencies::new(self))
    }

    /// Whether the macros are gone, and the declarations make a graph that fits into memory.
    pub fn can_be_sliced(&self) -> bool {
        let is_readable = !self.context.preprocessed.is_awaited() && self.is_preprocessed();
        is_readable && self.fits_a_graph() && (self.focus().complete || self.has_named_declarations())
    }

    /// Whether a good part of the declarations is named by other code.
    fn has_named_declarations(&self) -> bool {
        *self.has_named_declarations.get_or_init(|| {
            let (mut all, mut named) = (0.0, 0.0);
            for source in self.sources().map(File::source) {
                for name in source.decls.iter().filter_map(|decl| decl.name(source)) {
                    all += 1.0;
                    named += f64::from(self.occurrences(name) > 1);
                }
            }
            named >= all * tuning::slices::MIN_NAMED_SHARE
        })
    }

    /// What the failure needs, unless macros or missing facts would make that a waste of time.
    pub fn known_dependencies(&self) -> Option<&Dependencies> {
        if !self.context.facts.is_awaited() && self.can_be_sliced() { Some(self.dependencies()) } else { None }
    }

    /// What the failure needs, while that is a library which is too large for the fine passes. Passes use it to skip
    /// edits that would remove a declaration which live code names.
    pub fn live_library(&self) -> Option<&Dependencies> {
        if self.context.phase.relies_on_slices() { self.known_dependencies() } else { None }
    }

    /// How often an identifier occurs in all sources.
    pub fn occurrences(&self, name: Name) -> u32 {
        let counts = self.name_counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for (name, count) in self.sources().flat_map(|file| file.source().name_counts()) {
                *counts.entry(*name).or_default() += count;
            }
            counts
        });
        counts.get(&name).copied().unwrap_or(0)
    }

    /// The number of modules, whether commands build them or the compiler does so on its own.
    pub fn module_count(&self) -> usize {
        let steps = &self.build().steps;
        let named = steps
            .iter()
            .filter(|step| !step.makes_module)
            .flat_map(|step| step.paths(Role::Input))
            .filter_map(|input| self.find(&input));
        let named = named
            .filter(|id| self.file(*id).blob.scan().module.as_ref().is_some_and(|module| module.importable))
            .count();
        let implicit = || {
            self.files_of(Class::ModuleMap)
                .flat_map(|map| &map.blob.module_map().modules)
                .filter(|module| module.parent.is_none())
                .count()
        };
        match self.build().module_count() + named {
            0 if steps.iter().any(|step| step.line().has(Role::ModuleOption)) => implicit(),
            explicit => explicit,
        }
    }
}
