//! The kinds of modules, and the flags with which a command makes and loads a new one of each.

use bstr::{BString, ByteSlice};

use crate::compiler::{self, Argument, Role};
use crate::{flags, without_side_files};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum ModuleKind {
    /// A header module of Clang's that a command of its own makes.
    Explicit,
    /// A header module that Clang makes when it is first included.
    Implicit,
    ClangNamed,
    GccNamed,
    ClangHeaderUnit,
    GccHeaderUnit,
}

impl ModuleKind {
    pub fn is_named(self) -> bool {
        matches!(self, ModuleKind::ClangNamed | ModuleKind::GccNamed)
    }

    pub fn has_a_map(self) -> bool {
        matches!(self, ModuleKind::Explicit | ModuleKind::Implicit)
    }

    /// The name of the source of a module.
    pub fn source(self, name: &str) -> String {
        match self {
            ModuleKind::ClangNamed => format!("{name}.cppm"),
            ModuleKind::GccNamed => format!("{name}.cc"),
            _ => format!("{name}.h"),
        }
    }

    /// The line with which code uses a module.
    pub fn import(self, name: &str) -> String {
        match self {
            ModuleKind::Explicit | ModuleKind::Implicit => format!("#include \"{name}.h\"\n"),
            ModuleKind::ClangNamed | ModuleKind::GccNamed => format!("import {name};\n"),
            ModuleKind::ClangHeaderUnit | ModuleKind::GccHeaderUnit => format!("import \"{name}.h\";\n"),
        }
    }

    /// The target and the arguments of the command that makes a module, if it has one.
    pub fn making(self, name: &str, map: &str) -> Option<(String, String)> {
        let (source, pcm) = (self.source(name), format!("{name}.pcm"));
        match self {
            ModuleKind::Explicit => {
                Some((pcm.clone(), format!("-fmodule-name={name} -xc++ -Xclang -emit-module -c {map} -o {pcm}")))
            }
            ModuleKind::Implicit => None,
            ModuleKind::ClangNamed => Some((pcm.clone(), format!("--precompile {source} -o {pcm}"))),
            ModuleKind::GccNamed => Some((format!("{name}.o"), format!("-c {source} -o {name}.o"))),
            ModuleKind::ClangHeaderUnit => Some((pcm.clone(), format!("-fmodule-header {source} -o {pcm}"))),
            ModuleKind::GccHeaderUnit => Some((format!("{name}.gcm"), format!("-x c++-header {source}"))),
        }
    }

    /// The flag with which a command finds a module, if it needs one.
    pub fn loading(self, name: &str) -> Option<BString> {
        let pcm = format!("{name}.pcm");
        match self {
            ModuleKind::Explicit | ModuleKind::ClangHeaderUnit => Some(flags::load_module(None, pcm.as_bytes())),
            ModuleKind::ClangNamed => Some(flags::load_module(Some(name.as_bytes()), pcm.as_bytes())),
            ModuleKind::Implicit | ModuleKind::GccNamed | ModuleKind::GccHeaderUnit => None,
        }
    }
}

/// The flag with which Clang reads a module map.
pub fn loading_a_map(map: &[u8]) -> BString {
    [b"-fmodule-map-file=", map].concat().into()
}

/// The arguments of a command that would serve any other source and module too. `None` unless it runs an ordinary
/// driver, and has all its arguments in sight.
pub fn general_arguments(words: &[BString]) -> Option<Vec<Argument>> {
    let words = without_side_files(words);
    let line = compiler::parse(&words)?;
    let is_special = line.has(Role::Cc1) || line.has(Role::ResponseFile) || line.tool_separator().is_some();
    if is_special || compiler::cl::in_usual_spelling(&words) != words {
        return None;
    }
    let is_about_one_module = |flag: &BString| {
        regex!(r"^-f(modules-(strict-)?decluse|module-mapper=.*|module-only|search-include-path.*|random-seed=.*)$")
            .is_match(&flag.to_str_lossy())
    };
    let mut arguments = Argument::all_of(&words);
    arguments.retain(|argument| match argument.role {
        Role::ModuleOption | Role::Other => !argument.is_action() && !argument.words.iter().any(is_about_one_module),
        Role::Warning | Role::ModuleCachePath => true,
        role => role.shapes_preprocessing(),
    });
    Some(arguments)
}
