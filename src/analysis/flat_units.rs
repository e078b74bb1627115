//! The build's commands as plain translation units, which the preprocessor and libclang read without compiled modules.
//!
//! Such a unit reads all that it includes. One for each of many header modules would take quadratic time, so the
//! modules that are built with the same flags share one.

use base::path;
use toolchain::{Argument, Role};

use super::{Bundle, Class, FileId};
use crate::workspace::Step;

pub struct FlatUnit {
    /// The last step that it stands for.
    pub step: usize,
    pub flags: Vec<Argument>,
    /// The files to include, in their order.
    pub files: Vec<FileId>,
    /// By file: whether the unit reads it.
    reads: Vec<bool>,
}

/// What a unit does with the named modules and precompiled headers that its command uses.
#[derive(Clone, Copy, PartialEq)]
pub enum Imports {
    /// Their sources come before its own, so that all names are declared.
    AsText,
    /// They are left to their own units, so that each has only its own macros.
    Ignored,
}

/// `flags_of` gives those flags of a command that matter to the reader.
pub fn flat_units(bundle: &Bundle, imports: Imports, flags_of: impl Fn(&Step) -> Vec<Argument>) -> Vec<FlatUnit> {
    let (steps, reach) = (&bundle.build().steps, bundle.reach());
    let mut units: Vec<FlatUnit> = Vec::new();
    for (index, step) in steps.iter().enumerate().rev().filter(|(_, step)| step.needed) {
        let (mut own, mut flags) = (sources(bundle, index), flags_of(step));
        flags.retain(|flag| !toolchain::flags::seeds_names(&flag.value));
        let imported = if imports == Imports::AsText { imported(bundle, index) } else { Vec::new() };
        for module in imported.iter().flat_map(|file| &reach.owners[*file]).map(|module| &steps[*module]) {
            if module.dir == step.dir {
                add_folders(&mut flags, &flags_of(module));
            }
        }
        let is_header_module = reach.map_modules[index].is_some();
        let mut alike = units.iter_mut().filter(|unit| unit.reads_alike(bundle, index, &flags));
        if is_header_module && let Some(unit) = alike.next() {
            add_folders(&mut unit.flags, &flags);
            unit.include(bundle, own, imports);
            continue;
        }
        if imports == Imports::AsText {
            for unit in alike {
                own.retain(|file| !unit.reads[*file]);
            }
        }
        if !own.is_empty() {
            let unit = units.push_mut(FlatUnit {
                step: index,
                flags,
                files: Vec::new(),
                reads: vec![false; reach.read.len()],
            });
            unit.include(bundle, [imported, own, implicitly_compiled(bundle, step)].concat(), imports);
        }
    }
    units
}

impl FlatUnit {
    /// Whether it reads the files of a step as these flags do. Their folders may differ if no include depends on that.
    fn reads_alike(&self, bundle: &Bundle, step: usize, flags: &[Argument]) -> bool {
        let (steps, reach) = (&bundle.build().steps, bundle.reach());
        let (ours, theirs) = (&steps[self.step], &steps[step]);
        let is_no_folder = |flag: &&Argument| !flag.is_search_folder();
        let is_ambiguous = |file: FileId| reach.targets[file].iter().any(|targets| targets.len() > 1);
        (&ours.dir, ours.program()) == (&theirs.dir, theirs.program())
            && self.flags.iter().filter(is_no_folder).eq(flags.iter().filter(is_no_folder))
            && (self.flags == flags || !reach.compiled_by(step).into_iter().any(is_ambiguous))
    }

    fn include(&mut self, bundle: &Bundle, files: Vec<FileId>, imports: Imports) {
        let is_entered = |file: FileId| imports == Imports::AsText || bundle.file(file).blob.scan().module.is_none();
        for file in files {
            if !self.reads[file] {
                self.files.push(file);
                for read in bundle.reach().closure([file], |next| !self.reads[next] && is_entered(next)) {
                    self.reads[read] = true;
                }
            }
        }
    }

    /// Its source, for a copy of the bundle in the folder `tree` beside that.
    pub fn text(&self, bundle: &Bundle) -> Vec<u8> {
        self.files
            .iter()
            .flat_map(|file| [b"#include \"tree/", &bundle.file(*file).path[..], b"\"\n"].concat())
            .collect()
    }

    pub fn is_c(&self, bundle: &Bundle) -> bool {
        bundle.build().steps[self.step].compiles_c() == Some(true)
    }
}

fn add_folders(flags: &mut Vec<Argument>, others: &[Argument]) {
    for folder in others.iter().filter(|flag| flag.is_search_folder()) {
        if !flags.contains(folder) {
            flags.push(folder.clone());
        }
    }
}

/// The files that a command starts from, but for those that its flags include.
fn sources(bundle: &Bundle, step: usize) -> Vec<FileId> {
    let forced: Vec<_> = bundle.build().steps[step].line().values(Role::ForcedInclude).collect();
    let is_source = |id: &FileId| {
        let file = bundle.file(*id);
        file.class == Class::Cpp && !forced.iter().any(|name| path::file_name(name) == path::file_name(&file.path))
    };
    bundle.reach().roots[step].iter().copied().filter(is_source).collect()
}

/// The headers of the modules that Clang has built on its own for a command, whether or not the command includes them.
fn implicitly_compiled(bundle: &Bundle, step: &Step) -> Vec<FileId> {
    if !step.action.uses_module_maps || bundle.build().module_count() > 0 {
        return Vec::new();
    }
    let seen = bundle.last_report().into_iter().flat_map(|report| report.compilations().next_back());
    let seen = seen.flat_map(|command| command.reads.iter()).filter_map(|name| bundle.find(name));
    seen.filter(|file| bundle.reach().listings[*file].iter().any(|listing| listing.modular.is_some())).collect()
}

/// The sources of the named modules and the precompiled headers that a command uses, each after those that it uses.
fn imported(bundle: &Bundle, step: usize) -> Vec<FileId> {
    let (steps, reach) = (&bundle.build().steps, bundle.reach());
    let mut files: Vec<FileId> = Vec::new();
    for header in steps[step].paths(Role::IncludePch).filter_map(|file| bundle.build().producer(&file)) {
        files.extend(sources(bundle, header));
    }
    if reach.map_modules[step].is_some() {
        return files;
    }
    let own = sources(bundle, step);
    let implemented: Vec<_> = own.iter().filter_map(|id| bundle.file(*id).blob.scan().module.as_ref()).collect();
    let interface = |id: &FileId| bundle.file(*id).blob.scan().module.as_ref().filter(|module| module.importable);
    let all = || (0..steps.len()).flat_map(|step| sources(bundle, step));
    let primary = all().filter(|id| interface(id).is_some_and(|it| implemented.iter().any(|own| own.name == it.name)));
    let used = reach.closure(primary.chain(own.iter().copied()), |_| true);
    for file in all().filter(|id| interface(id).is_some() && used.contains(id) && !own.contains(id)) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::workspace::Snapshot;

    /// The files of each unit of a chain of three modules, where the middle one has these flags too.
    fn units(flags_of_b: &str) -> Vec<String> {
        let mut listing = String::from("//--- Makefile\nm.o: c.pcm\n\tclang++ -fmodules -c m.cc\n");
        let mut files = String::from("//--- m.cc\n#include \"a.h\"\n");
        for (name, below, flags) in [("a", "", ""), ("b", "a.pcm", flags_of_b), ("c", "b.pcm", "-Iinc")] {
            listing += &format!(
                "{name}.pcm: {below}\n\tclang++ -fmodules {flags} -frandom-seed={name} -fmodule-name={name} -Xclang -emit-module -c {name}.cppmap -o $@\n"
            );
            files +=
                &format!("//--- {name}.cppmap\nmodule {name} {{ header \"{name}.h\" }}\n//--- {name}.h\nint {name};\n");
        }
        let bundle = Bundle::new(Snapshot::from_listing(&(listing + &files)), Default::default());
        let flags_of = |step: &Step| toolchain::stand_in::flags(&step.texts(), step.action.toolchain);
        let names = |unit: &FlatUnit| bstr::join(" ", unit.files.iter().map(|file| &bundle.file(*file).path[..]));
        flat_units(&bundle, Imports::AsText, flags_of).iter().map(|unit| names(unit).to_str_lossy().into()).collect()
    }

    #[test]
    fn header_modules_share_a_unit_unless_their_macros_differ() {
        assert_eq!(units(""), ["m.cc c.h b.h"]);
        assert_eq!(units("-DB"), ["m.cc c.h", "b.h"]);
    }
}
