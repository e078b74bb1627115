//! Makes a compiler say which files it reads.
//!
//! A dependency file is complete, but is not written after a crash. Clang can also keep a list of headers as it goes.
//! GCC cannot do that without printing it, so its preprocessor is asked afterwards.
//!
//! Releases differ in their flags for this. A flag that a compiler has refused is never given to it again.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bstr::{BString, ByteSlice};

use crate::action::{has_flag, with_extension};
use crate::compiler::{CommandLine, Role};
use crate::{Action, Toolchain, is_source, without_side_files};

/// With modules on, GCC 15 and later look for this header wherever a standard header is included. They fail without
/// it, but do not list it.
pub const GCC_PROBED_HEADER: &[u8] = b"bits/stdc++.h";

/// Each compiler with a flag that it has refused.
fn refusals() -> MutexGuard<'static, BTreeSet<(BString, &'static str)>> {
    static REFUSALS: Mutex<BTreeSet<(BString, &str)>> = Mutex::new(BTreeSet::new());
    REFUSALS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Repeats `run` while [`ReadListing::learn_from`] finds new refusals, as such a failure is ours and not the user's.
pub fn until_no_flag_is_refused<T>(mut run: impl FnMut() -> T) -> T {
    loop {
        let known = refusals().len();
        let result = run();
        if refusals().len() == known {
            return result;
        }
    }
}

/// What to add to a command so that it lists what it reads.
#[derive(Debug, Default)]
pub struct ReadListing {
    pub arguments: Vec<BString>,
    pub env: Vec<(BString, BString)>,
    /// The dependency file that it will write, with the system's headers. It is the command's own, if it has one.
    pub dependency_file: Option<BString>,
    /// Whether the compiler takes no spelling of some flag, so that its lists may miss files.
    pub lacks_a_flag: bool,
    compiler: BString,
    is_cc1: bool,
    flags: Vec<&'static str>,
}

impl ReadListing {
    /// `spare_file` may become the dependency file, and Clang appends to `header_list`.
    pub fn of(compiler: &[u8], line: &CommandLine, action: &Action, spare_file: &[u8], header_list: &[u8]) -> Self {
        let mut listing = ReadListing { compiler: compiler.into(), is_cc1: line.has(Role::Cc1), ..Self::default() };
        if listing.is_cc1 {
            listing.add(&["-sys-header-deps"], None);
            listing.add(&["-header-include-file"], Some(header_list));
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
        if is_clang && action.uses_module_maps && !has_flag(line, "-fno-implicit-modules") {
            self.add(&["-Xclang -module-dependency-dir"], Some(folder));
        }
    }

    /// Remembers each added flag that an error in the command's output is about.
    pub fn learn_from(&self, output: &[u8]) {
        let output = crate::crash::plain_text(output);
        for error in regex!(r"(?m)^(?:\S+: )?(?:fatal )?error: [^'\n]*'(-[^'\n]*)'").captures_iter(&output) {
            if let Some(flag) = self.flags.iter().find(|flag| **flag == &error[1]) {
                refusals().insert((self.compiler.clone(), flag));
            }
        }
    }

    /// Adds the first spelling that the compiler has not refused. One may start with the flag that passes it on.
    fn add(&mut self, spellings: &[&'static str], operand: Option<&[u8]>) {
        for spelling in spellings {
            let (passing, flag) = spelling.split_once(' ').map_or((None, *spelling), |(by, flag)| (Some(by), flag));
            if refusals().contains(&(self.compiler.clone(), flag)) {
                continue;
            }
            self.flags.push(flag);
            for word in [flag.as_bytes()].into_iter().chain(operand) {
                if !self.is_cc1 {
                    self.arguments.extend(passing.map(BString::from));
                }
                self.arguments.push(word.into());
            }
            return;
        }
        self.lacks_a_flag = true;
    }

    fn ask_for_dependencies(&mut self, line: &CommandLine, action: &Action, spare_file: &[u8]) {
        const MODULE_FILES: [&str; 3] =
            ["-fmodule-file-deps", "-Xclang -module-file-deps", "-Xclang -module-file-deps=all"];
        let is_cc1 = self.is_cc1;
        // clang-cl has none of the usual driver's flags for this.
        let is_past_the_driver = is_cc1 || line.is_cl;
        let omits_system = has_flag(line, "-MMD") || has_flag(line, "--write-user-dependencies");
        let has_asked = omits_system
            || line.values(Role::DependencyOption).any(|flag| flag == "-MD")
            || has_flag(line, "--write-dependencies");
        let file = match (line.values(Role::DependencyFile).last(), &action.output) {
            (Some(own), _) if has_asked || is_cc1 => own.clone(),
            (None, Some(output)) if has_asked && line.has(Role::Output) => with_extension(output, "d"),
            // The name of the file that it writes depends on the compiler's release.
            _ if has_asked => return,
            _ if is_past_the_driver => {
                self.add(&["-Xclang -MT"], Some(b"x"));
                self.add(&["-Xclang -dependency-file"], Some(spare_file));
                spare_file.into()
            }
            _ => {
                self.add(&["-MD"], None);
                self.add(&["-MF"], Some(spare_file));
                if let Some(flag) = without_module_rules(action) {
                    self.add(&[flag], None);
                }
                spare_file.into()
            }
        };
        match action.toolchain {
            Some(Toolchain::Clang) => {
                if line.is_cl || omits_system {
                    self.add(&["-Xclang -sys-header-deps"], None);
                }
                self.add(&MODULE_FILES[usize::from(is_past_the_driver)..], None);
            }
            // The driver puts `-MMD` after any `-MD`, but what it passes on comes later still.
            Some(Toolchain::Gcc) if omits_system => self.add(&["-Xpreprocessor -MD"], Some(&file)),
            None if omits_system => return,
            _ => {}
        }
        self.dependency_file = Some(file);
    }
}

/// GCC 16 crashes while it writes the rules for a header unit that lies in a relative folder.
fn without_module_rules(action: &Action) -> Option<&'static str> {
    (action.toolchain == Some(Toolchain::Gcc) && action.mapper.is_some()).then_some("-Mno-modules")
}

/// The files in Clang's list of headers.
pub fn header_list_names(text: &[u8]) -> impl Iterator<Item = BString> {
    text.lines().map(|line| line.replace("\\\\", "\\").into())
}

/// With this flag, GCC 16 compiles these sources of its library before those of the command.
const COMPILE_STD_MODULE: (&str, [&str; 3]) =
    ("--compile-std-module", ["bits/stdc++.h", "bits/std.cc", "bits/std.compat.cc"]);

/// One [`preprocessor_listing`] for each source that a flag adds, as a command lists only its last source.
pub fn listings_of_added_sources(words: &[BString], action: &Action) -> Vec<Vec<BString>> {
    let (flag, sources) = COMPILE_STD_MODULE;
    if !words.iter().any(|word| word == flag) {
        return Vec::new();
    }
    let Some(listing) = preprocessor_listing(words, action) else {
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
    arguments.extend(without_module_rules(action).map(BString::from));
    for arg in &line.args {
        if !matches!(arg.role, Role::Output | Role::Compile | Role::Preprocess | Role::SyntaxOnly) {
            arguments.extend_from_slice(&words[arg.words.clone()]);
        }
    }
    Some(arguments)
}
