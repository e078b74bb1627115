//! Makes a compiler say which files it reads.
//!
//! A dependency file is complete, but is not written after a crash. Clang can also keep a list of headers as it goes.
//! GCC cannot do that without printing it, so its preprocessor is asked afterwards.

use bstr::{BString, ByteSlice};

use crate::action::{has_flag, with_extension};
use crate::compiler::{CommandLine, Role};
use crate::{Action, Toolchain, is_source, without_side_files};

/// With modules on, GCC 15 and later look for this header wherever a standard header is included. They fail without
/// it, but do not list it.
pub const GCC_PROBED_HEADER: &[u8] = b"bits/stdc++.h";

/// What to add to a command so that it lists what it reads.
#[derive(Debug, Default)]
pub struct ReadListing {
    pub arguments: Vec<BString>,
    pub env: Vec<(BString, BString)>,
    /// The dependency file that it will write, with the system's headers. It is the command's own, if it has one.
    pub dependency_file: Option<BString>,
}

impl ReadListing {
    /// `spare_file` may become the dependency file, and Clang appends to `header_list`.
    pub fn of(line: &CommandLine, action: &Action, spare_file: &[u8], header_list: &[u8]) -> ReadListing {
        let mut listing = ReadListing::default();
        if line.has(Role::Cc1) {
            listing.add(&[b"-sys-header-deps", b"-header-include-file", header_list]);
        } else {
            // Only the driver reads these. They also reach a Clang behind a wrapper.
            listing.env.push(("CC_PRINT_HEADERS".into(), "1".into()));
            listing.env.push(("CC_PRINT_HEADERS_FILE".into(), header_list.into()));
        }
        // Each source would overwrite the list of the one before.
        let has_one_source = line.values(Role::Input).filter(|input| is_source(input)).count() == 1;
        let takes_arguments = !has_flag(line, "--") && !line.has(Role::ResponseFile);
        let lists_past_the_driver = line.args.iter().any(|arg| arg.value.starts_with(b"-Wp,-M"));
        if has_one_source && takes_arguments && !lists_past_the_driver && !line.has(Role::Preprocess) {
            listing.ask_for_dependencies(line, action, spare_file);
        }
        listing
    }

    /// No list has the headers of the modules that Clang builds on its own, so this has it copy them into a folder.
    pub fn copy_implicit_headers(&mut self, line: &CommandLine, action: &Action, folder: &[u8]) {
        let is_clang = action.toolchain == Some(Toolchain::Clang);
        if !is_clang || !action.uses_module_maps || has_flag(line, "-fno-implicit-modules") {
            return;
        }
        if line.has(Role::Cc1) {
            self.add(&[b"-module-dependency-dir", folder]);
        } else {
            self.add(&[b"-Xclang", b"-module-dependency-dir", b"-Xclang", folder]);
        }
    }

    fn add(&mut self, words: &[&[u8]]) {
        self.arguments.extend(words.iter().map(|word| BString::from(*word)));
    }

    fn ask_for_dependencies(&mut self, line: &CommandLine, action: &Action, spare_file: &[u8]) {
        let is_cc1 = line.has(Role::Cc1);
        let omits_system = has_flag(line, "-MMD") || has_flag(line, "--write-user-dependencies");
        let has_asked = omits_system
            || line.values(Role::DependencyOption).any(|flag| flag == "-MD")
            || has_flag(line, "--write-dependencies");
        let file = match (line.values(Role::DependencyFile).last(), &action.output) {
            (Some(own), _) if has_asked || is_cc1 => own.clone(),
            (None, Some(output)) if has_asked && line.has(Role::Output) => with_extension(output, "d"),
            // The name of the file that it writes depends on the compiler's release.
            _ if has_asked => return,
            _ if is_cc1 => {
                self.add(&[b"-MT", b"x", b"-dependency-file", spare_file]);
                spare_file.into()
            }
            _ if line.is_cl => {
                self.add(&[
                    b"-Xclang",
                    b"-MT",
                    b"-Xclang",
                    b"x",
                    b"-Xclang",
                    b"-dependency-file",
                    b"-Xclang",
                    spare_file,
                ]);
                spare_file.into()
            }
            _ => {
                self.add(&[b"-MD", b"-MF", spare_file]);
                self.arguments.extend(without_module_rules(action));
                spare_file.into()
            }
        };
        match action.toolchain {
            Some(Toolchain::Clang) if is_cc1 => self.add(&[b"-module-file-deps"]),
            Some(Toolchain::Clang) => self.add(&[b"-Xclang", b"-sys-header-deps", b"-Xclang", b"-module-file-deps"]),
            // The driver puts `-MMD` after any `-MD`, but what it passes on comes later still.
            Some(Toolchain::Gcc) if omits_system => self.add(&[b"-Xpreprocessor", b"-MD", b"-Xpreprocessor", &file]),
            None if omits_system => return,
            _ => {}
        }
        self.dependency_file = Some(file);
    }
}

/// GCC 16 crashes while it writes the rules for a header unit that lies in a relative folder.
fn without_module_rules(action: &Action) -> Option<BString> {
    (action.toolchain == Some(Toolchain::Gcc) && action.mapper.is_some()).then(|| "-Mno-modules".into())
}

/// The files in Clang's list of headers.
pub fn header_list_names(text: &[u8]) -> impl Iterator<Item = BString> {
    text.lines().map(|line| line.replace("\\\\", "\\").into())
}

/// With this flag, GCC 16 compiles these sources of its library before those of the command.
const COMPILE_STD_MODULE: (&str, [&str; 3]) =
    ("--compile-std-module", ["bits/stdc++.h", "bits/std.cc", "bits/std.compat.cc"]);

/// The same as [`preprocessor_listing`] for each source that a flag adds, as only the last source is listed.
pub fn listings_of_added_sources(words: &[BString], action: &Action) -> Vec<Vec<BString>> {
    let (flag, sources) = COMPILE_STD_MODULE;
    let Some(listing) = preprocessor_listing(words, action).filter(|_| words.iter().any(|word| word == flag)) else {
        return Vec::new();
    };
    let args = crate::Argument::all_of(&[&words[..1], &listing].concat());
    let flags: Vec<_> =
        args.into_iter().filter(|arg| arg.role != Role::Input && arg.value != flag).flat_map(|arg| arg.words).collect();
    sources.map(|source| [&flags[..], &["-fsearch-include-path".into(), "-xc++".into(), source.into()]].concat()).into()
}

/// The arguments with which GCC prints a dependency file for the same sources, and writes nothing.
///
/// `words` start with the compiler. `None` for another compiler, and where no source can be read a second time.
pub fn preprocessor_listing(words: &[BString], action: &Action) -> Option<Vec<BString>> {
    if action.toolchain != Some(Toolchain::Gcc) {
        return None;
    }
    let words = without_side_files(words);
    let line = crate::compiler::parse(&words)?;
    if !line.values(Role::Input).any(|input| is_source(input)) || line.values(Role::Input).any(|input| input == "-") {
        return None;
    }
    let mut arguments: Vec<BString> = vec!["-M".into(), "-w".into()];
    arguments.extend(without_module_rules(action));
    for arg in &line.args {
        if !matches!(arg.role, Role::Output | Role::Compile | Role::Preprocess | Role::SyntaxOnly) {
            arguments.extend_from_slice(&words[arg.words.clone()]);
        }
    }
    Some(arguments)
}
