//! Which files a compiler command reads and writes, and how to make it say so.

use std::path::Path;

use bstr::{BString, ByteSlice};
use include_graph::path;
use makefile::compiler::{self, CommandLine, Family, Role};

use crate::platform;

/// Where GCC keeps its compiled modules, below the working folder.
pub const GCC_MODULES: &[u8] = b"gcm.cache";

/// Flags with which a command reads or writes files that neither it nor its command line lists.
const HIDDEN_FILES: [&str; 11] = [
    "-save-temps",
    "--save-temps",
    "-gsplit-dwarf",
    "-ftime-trace",
    "-fdump-",
    "--coverage",
    "-ftest-coverage",
    "-fsave-optimization-record",
    "-fstack-usage",
    "-serialize-diagnostic",
    "-fmodule-mapper",
];

/// Names are as the command has them, relative to its own folder.
pub struct Footprint {
    pub is_clang: bool,
    pub uses_gcc_modules: bool,
    /// Empty if the command cannot be cached.
    pub outputs: Vec<BString>,
    /// Words that may name a file.
    pub mentions: Vec<BString>,
    /// Any module in these folders may be read.
    pub module_folders: Vec<BString>,
    /// Where the command will list what it read, and the arguments that make it do so.
    pub dependency_file: Option<BString>,
    pub arguments: Vec<BString>,
}

impl Footprint {
    /// `spare` is a file name for our own use.
    pub fn of(words: &[BString], dir: &Path, is_clang: bool, spare: &Path) -> Option<Footprint> {
        let mut mentions = Vec::new();
        let words = with_response_files(words, dir, &mut mentions);
        let command = compiler::parse(&words)?;
        let is_clang = is_clang || command.family == Family::Clang;
        let is_output =
            |role| matches!(role, Role::Output | Role::ModuleOutput | Role::DependencyFile | Role::DependencyOption);
        for arg in command.args.iter().filter(|arg| !is_output(arg.role)) {
            mentions.extend(
                [arg.value.as_slice(), arg.value.rsplit_str("=").next().unwrap_or_default()].map(BString::from),
            );
        }
        let has = |flag: &str| words.iter().any(|word| word == flag);
        let uses_gcc_modules = !is_clang && (has("-fmodules-ts") || has("-fmodules"));
        let mut module_folders: Vec<_> = command.values(Role::PrebuiltModulePath).cloned().collect();
        module_folders.extend(uses_gcc_modules.then(|| GCC_MODULES.into()));
        let mut footprint = Footprint {
            is_clang,
            uses_gcc_modules,
            outputs: outputs(&command),
            mentions,
            module_folders,
            dependency_file: None,
            arguments: Vec::new(),
        };
        let hides_files = words
            .iter()
            .any(|word| HIDDEN_FILES.iter().any(|flag| word.contains_str(flag)) || word.starts_with(b"-Wp,-M"));
        // GCC cannot be made to list system headers once it was told not to.
        if hides_files || has("--") || (has("-MMD") && !is_clang) || command.has(Role::ResponseFile) {
            footprint.outputs.clear();
        } else if !footprint.outputs.is_empty() && command.values(Role::Input).any(|input| needs_preprocessing(input)) {
            footprint.ask_for_dependencies(&command, has("-MD") || has("-MMD"), platform::bytes(spare).into());
        }
        Some(footprint)
    }

    fn ask_for_dependencies(&mut self, command: &CommandLine, already_asked: bool, spare: BString) {
        let cc1 = command.has(Role::Cc1);
        let own = command.values(Role::DependencyFile).last().cloned();
        let own = own
            .filter(|_| already_asked || cc1)
            .or_else(|| already_asked.then(|| with_extension(&self.outputs[0], "d")));
        match &own {
            Some(file) => self.outputs.push(file.clone()),
            None if cc1 => self.arguments.extend(["-MT".into(), "x".into(), "-dependency-file".into(), spare.clone()]),
            None => self.arguments.extend(["-MD".into(), "-MF".into(), spare.clone()]),
        }
        for flag in ["-sys-header-deps", "-module-file-deps"].iter().filter(|_| self.is_clang) {
            self.arguments.extend((!cc1).then(|| "-Xclang".into()).into_iter().chain([(*flag).into()]));
        }
        self.dependency_file = Some(own.unwrap_or(spare));
    }
}

fn needs_preprocessing(input: &[u8]) -> bool {
    !matches!(path::extension(input), b"i" | b"ii" | b"pcm" | b"s" | b"ll" | b"bc")
}

fn with_extension(name: &[u8], extension: &str) -> BString {
    let stem = &name[..name.len() - path::extension(name).len()];
    [stem.strip_suffix(b".").unwrap_or(stem), b".", extension.as_bytes()].concat().into()
}

fn outputs(command: &CommandLine) -> Vec<BString> {
    let inputs: Vec<_> = command.values(Role::Input).collect();
    let compiles = command.has(Role::Compile) || command.has(Role::EmitModule);
    let ([input], Some(output)) = (&inputs[..], command.values(Role::Output).last()) else { return Vec::new() };
    if !compiles || command.has(Role::Preprocess) || command.has(Role::SyntaxOnly) || *input == "-" || output == "-" {
        return Vec::new();
    }
    let module = command
        .values(Role::ModuleOutput)
        .last()
        .map(|file| if file.is_empty() { with_extension(output, "pcm") } else { file.clone() });
    [output.clone()].into_iter().chain(module).collect()
}

fn with_response_files(words: &[BString], dir: &Path, read: &mut Vec<BString>) -> Vec<BString> {
    let mut expanded = Vec::new();
    for word in words {
        match word.strip_prefix(b"@").and_then(|name| Some((name, std::fs::read(dir.join(platform::path(name))).ok()?)))
        {
            Some((name, text)) => {
                read.push(name.into());
                expanded.extend(makefile::response_file_words(&text));
            }
            None => expanded.push(word.clone()),
        }
    }
    expanded
}
