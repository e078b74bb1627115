//! The compiled modules and headers that a command finds without naming them.
//!
//! - Clang does not list a module map that it has looked for in vain. So a command that searches for maps depends on all
//!   that have the usual names.
//! - No flag names GCC's modules. A `.gcm` that has changed, in `gcm.cache` or among the files of a mapper, is a command's
//!   output if its notes name the command's source. They also name what it imports. A command that makes no module depends
//!   on all of them, and one whose mapper is a server is not cached.
//! - GCC lists neither a `.gch` nor what is in it, so each of its commands depends on all that the test has made so far.
//!   Which `.gch` files and header units exist is part of the key, as they change what an `#include` does.
//! - GCC 15 and later need `bits/stdc++.h` to exist, and do not list it. Every command with GCC's modules is taken to read it.

use std::fs;

use base::path;
use bstr::BString;
use toolchain::{CompiledModule, DEFAULT_MODULE_FOLDER, Mapping, Toolchain, flags, is_implicit_module_map};
use walkdir::WalkDir;

use super::footprint::Footprint;
use super::{Call, Watch};
use crate::platform::{self, Stamp};
use crate::sync::lock;

/// The files that were within a command's reach before it ran. Names are from the top of the tree.
pub struct Findable {
    /// Clang's prebuilt modules and module maps, and GCC's precompiled headers. No list tells which of them were used.
    unlisted: Vec<BString>,
    gcc_modules: Vec<(BString, Stamp)>,
    /// The precompiled headers, module maps and header units, whose mere presence changes what an `#include` does.
    pub replacing_headers: Vec<BString>,
}

/// Which compiled modules and headers a command has used and made.
#[derive(Default)]
pub struct ModuleUse {
    pub read: Vec<BString>,
    pub written: Option<BString>,
}

impl Watch<'_> {
    pub(super) fn findable(&self, call: &Call, footprint: &Footprint) -> Findable {
        let mut unlisted = Vec::new();
        if footprint.action.toolchain != Some(Toolchain::Clang) {
            unlisted.extend(lock(&self.precompiled_headers).iter().cloned());
        }
        if footprint.action.searches_module_maps {
            unlisted.extend(self.sandbox.names().filter(|name| is_implicit_module_map(name)).map(BString::from));
            unlisted.sort_unstable();
        }
        let mut replacing_headers = unlisted.clone();
        for folder in &footprint.prebuilt_folders {
            unlisted.extend(self.files_in(call, folder, 1, "pcm"));
        }
        let gcc_modules = self.gcc_modules(call, footprint);
        if footprint.mapping == Some(Mapping::Default) {
            // Named modules lie at the top of the folder, and header units below it.
            let top = self.name(&call.dir, DEFAULT_MODULE_FOLDER);
            let names = gcc_modules.iter().map(|(name, _)| name);
            replacing_headers.extend(names.filter(|name| path::parent(name) != top).cloned());
        }
        Findable { unlisted, gcc_modules, replacing_headers }
    }

    /// `inputs` are the files that the command names or has found as its source. `None` if the use cannot be told.
    pub(super) fn module_use(
        &self,
        call: &Call,
        footprint: &Footprint,
        before: Findable,
        inputs: &[BString],
    ) -> Option<ModuleUse> {
        let Some(mapping) = &footprint.mapping else { return Some(ModuleUse { read: before.unlisted, written: None }) };
        let is_input =
            |source: &[u8]| inputs.iter().any(|input| self.name(&call.dir, input) == self.name(&call.dir, source));
        let mut own = None;
        for (file, _) in self.gcc_modules(call, footprint).into_iter().filter(|now| !before.gcc_modules.contains(now)) {
            let module = CompiledModule::parse(&fs::read(self.place(&file)).ok()?)?;
            // Under `make -j`, other commands write modules meanwhile.
            if is_input(&module.source) {
                own = Some((file, module));
            }
        }
        let mut read = before.unlisted;
        let Some((written, module)) = own else {
            // Only a module tells what was imported, so an object may depend on any.
            read.extend(before.gcc_modules.into_iter().map(|(name, _)| name));
            return Some(ModuleUse { read, written: None });
        };
        let imported = module.imported_files(mapping, |file| self.place(&self.name(&call.dir, file)).is_file())?;
        read.extend(imported.iter().map(|file| BString::from(self.name(&call.dir, file))));
        Some(ModuleUse { read, written: Some(written) })
    }

    fn gcc_modules(&self, call: &Call, footprint: &Footprint) -> Vec<(BString, Stamp)> {
        let names = match &footprint.mapping {
            Some(Mapping::Default) => {
                self.files_in(call, DEFAULT_MODULE_FOLDER, usize::MAX, flags::GCC_MODULE_EXTENSION)
            }
            Some(Mapping::Listed(modules)) => {
                modules.iter().map(|(_, file)| self.name(&call.dir, file).into()).collect()
            }
            None => Vec::new(),
        };
        let stamped = |name: BString| {
            let stamp = Stamp::of_content(&fs::metadata(self.place(&name)).ok()?);
            Some((name, stamp))
        };
        names.into_iter().filter_map(stamped).collect()
    }

    fn files_in(&self, call: &Call, folder: &[u8], depth: usize, extension: &str) -> Vec<BString> {
        let items = WalkDir::new(self.place(&self.name(&call.dir, folder))).max_depth(depth).sort_by_file_name();
        let files =
            items.into_iter().flatten().filter(|item| item.path().extension().is_some_and(|own| own == extension));
        files.map(|item| self.name(b"", platform::bytes(item.path())).into()).collect()
    }
}
