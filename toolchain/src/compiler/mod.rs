//! The command lines of Clang and GCC.

mod argument;
pub mod cl;
mod options;
mod program;
mod tool;

use std::ops::Range;

use bstr::BString;

pub use argument::Argument;
use options::Operands;
pub(crate) use program::has_source_extension;
pub use program::{family, is_cache, may_be_wrapper};
pub use tool::{DRIVER_OF_TOOLS, SYNTAX_ONLY, TIDY_SETTINGS, as_compilation};

/// Which compiler a command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    /// `clang` or `clang++`.
    Clang,
    /// `gcc` or `g++`.
    Gcc,
    /// `cc`, `c++`, or a wrapper that is recognised only by its flags.
    Unknown,
}

/// A compiler command, divided into arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommandLine {
    /// The index of the compiler's word.
    pub program: usize,
    /// Which compiler that is.
    pub family: Family,
    /// Whether it takes the options of clang-cl.
    pub is_cl: bool,
    /// These cover all words after the compiler's, in order.
    pub args: Vec<Arg>,
}

/// An input, or an option with all its operands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Arg {
    /// Indices of its words, including any `-Xclang`.
    pub words: Range<usize>,
    /// What it is for.
    pub role: Role,
    /// The operand, or the flag without `-Xclang` if it has none. Always a suffix of the last word.
    ///
    /// For [`Role::ModuleOption`], [`Role::EmitModule`], [`Role::Warning`] and [`Role::Other`], a one-word option
    /// such as `-fmodule-mapper=x` is kept whole.
    pub value: BString,
}

/// What an argument is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A file to compile or link, or `-`.
    Input,
    /// `-o`.
    Output,
    /// `-x`.
    Language,
    /// `-c`, `-S` or `-emit-obj`.
    Compile,
    /// `-E`, `-M` or `-MM`.
    Preprocess,
    /// `-fsyntax-only`.
    SyntaxOnly,
    /// `-emit-module`, `--precompile`, `-fmodule-header`, `-emit-pch` and the like.
    EmitModule,
    /// `-fmodule-output[=PATH]`. The value is empty without a path.
    ModuleOutput,
    /// `-fmodule-name=`.
    ModuleName,
    /// `-fmodule-map-file=`.
    ModuleMapFile,
    /// `-fmodule-file=`. The value is `PATH` or `NAME=PATH`.
    ModuleFile,
    /// `-fprebuilt-module-path=`.
    PrebuiltModulePath,
    /// `-fmodules-cache-path=`.
    ModuleCachePath,
    /// `-include-pch`.
    IncludePch,
    /// Every other flag about modules.
    ModuleOption,
    /// `-iquote`.
    QuoteDir,
    /// `-I`.
    IncludeDir,
    /// `-isystem` and its variants.
    SystemDir,
    /// `-idirafter`.
    AfterDir,
    /// `--sysroot` or `-isysroot`.
    Sysroot,
    /// `-include` or `-imacros`.
    ForcedInclude,
    /// `-D`.
    Define,
    /// `-U`.
    Undefine,
    /// `-nostdinc` and the like.
    NoStandardIncludes,
    /// `-std=`.
    Standard,
    /// `-W...` or `-w`, but not `-Wl,`, `-Wa,` or `-Wp,`.
    Warning,
    /// `-MF` or `-dependency-file`.
    DependencyFile,
    /// `-MD`, `-MT` and the like.
    DependencyOption,
    /// An `@file` that was not spliced in. The value is the path.
    ResponseFile,
    /// `-cc1`.
    Cc1,
    /// Anything else.
    Other,
}

impl Role {
    /// Whether such an argument decides which files the preprocessor finds, or which macros it starts with.
    pub fn shapes_preprocessing(self) -> bool {
        use Role::*;
        let finds_files = matches!(self, QuoteDir | IncludeDir | SystemDir | AfterDir | Sysroot | NoStandardIncludes);
        finds_files || matches!(self, ForcedInclude | Define | Undefine | Standard)
    }

    /// Whether such an argument switches modules on, or says where they are.
    pub fn configures_modules(self) -> bool {
        matches!(
            self,
            Role::ModuleOption
                | Role::ModuleFile
                | Role::ModuleMapFile
                | Role::ModuleName
                | Role::ModuleCachePath
                | Role::PrebuiltModulePath
        )
    }
}

impl CommandLine {
    /// The values of the arguments with this role, in order.
    pub fn values(&self, role: Role) -> impl Iterator<Item = &BString> {
        self.args.iter().filter(move |arg| arg.role == role).map(|arg| &arg.value)
    }

    /// For a tool such as clang-tidy, the index of the `--` that ends its own arguments. It has the role
    /// [`Role::SyntaxOnly`], as that is what the tool does with the flags after it.
    pub fn tool_separator(&self) -> Option<usize> {
        self.args.iter().position(|arg| arg.role == Role::SyntaxOnly && arg.value == "--")
    }

    /// Whether it links a program or a library.
    pub fn links(&self) -> bool {
        let stops_early = [Role::Compile, Role::Preprocess, Role::SyntaxOnly, Role::EmitModule, Role::Cc1];
        !stops_early.into_iter().any(|role| self.has(role))
    }

    /// Whether any argument has this role.
    pub fn has(&self, role: Role) -> bool {
        self.values(role).next().is_some()
    }
}

/// Parses a compiler command, skipping assignments and launchers such as `env` and `ccache`.
///
/// A program of unknown name counts only if its arguments clearly are a compiler's.
pub fn parse<W: AsRef<[u8]>>(words: &[W]) -> Option<CommandLine> {
    let words: Vec<&[u8]> = words.iter().map(AsRef::as_ref).collect();
    let program = program::position(&words)?;
    if let Some(line) = tool::parse(&words, program) {
        return Some(line);
    }
    let known = family(words[program]);
    if known.is_none() && !may_be_wrapper(words[program]) {
        return None;
    }
    // As in `./launcher clang++ -c x.cc`.
    let launched = if known.is_none() { words.get(program + 1).and_then(|next| family(next)) } else { None };
    let program = program + usize::from(launched.is_some());
    let family = known.or(launched).unwrap_or(Family::Unknown);
    let is_cl = cl::is_used(&words[program..]);
    let line = CommandLine { program, family, is_cl, args: arguments(&words, program + 1, is_cl) };
    (known.is_some() || program::clearly_compiles(&line)).then_some(line)
}

fn arguments(words: &[&[u8]], mut at: usize, is_cl: bool) -> Vec<Arg> {
    let mut args = Vec::new();
    let mut only_inputs = false;
    while at < words.len() {
        let start = at;
        let forwarded = if only_inputs { None } else { forwarded(words, at) };
        let flag;
        (flag, at) = forwarded.unwrap_or((words[at], at + 1));
        let (mut role, operands) = match forwarded {
            _ if only_inputs => (Role::Input, Operands::None),
            None if is_cl => cl::classify(flag),
            _ => options::classify(flag),
        };
        only_inputs |= words[start] == b"--";
        if forwarded.is_some() && role == Role::Input {
            // More likely the operand of an option that is not in the table.
            role = Role::Other;
        }
        let mut value = flag;
        match operands {
            Operands::None => {}
            Operands::Joined(offset) => value = &flag[offset..],
            Operands::Separate(count) => {
                for _ in 0..count {
                    let plain = || words.get(at).map(|word| (*word, at + 1));
                    let operand = if forwarded.is_some() { self::forwarded(words, at) } else { plain() };
                    (value, at) = operand.unwrap_or((b"", at));
                }
            }
        }
        args.push(Arg { words: start..at, role, value: value.into() });
    }
    args
}

/// The word that the driver passes on from `at`, and the index after it.
fn forwarded<'a>(words: &[&'a [u8]], at: usize) -> Option<(&'a [u8], usize)> {
    match *words.get(at)? {
        b"-Xclang" | b"-Xpreprocessor" => Some((words.get(at + 1)?, at + 2)),
        word => Some((
            ["-Xclang=", "/clang:", "-clang:"].iter().find_map(|start| word.strip_prefix(start.as_bytes()))?,
            at + 1,
        )),
    }
}
