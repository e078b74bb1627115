//! What a compiler command makes, as far as its words tell.

use base::path;
use bstr::{BString, ByteSlice};

use crate::compiler::{CommandLine, Role};
use crate::{Mapper, Toolchain};

const HEADER_EXTENSIONS: [&str; 9] = ["h", "hh", "H", "hp", "hxx", "hpp", "HPP", "h++", "tcc"];

/// What a header is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeaderForm {
    /// A C++20 header unit.
    Unit,
    /// A precompiled header.
    Precompiled,
}

/// The header that a command compiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The input as the command names it.
    pub name: BString,
    pub form: HeaderForm,
}

/// The meaning of one command. Paths are as the command has them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub toolchain: Option<Toolchain>,
    pub header: Option<Header>,
    /// Whether the input is looked up like an `#include`, as with `-x c++-system-header vector`.
    pub searches_input: bool,
    /// Whether that search is like one for `<...>`.
    pub searches_angled: bool,
    /// How GCC finds compiled modules. It is set exactly if GCC's modules are on.
    pub mapper: Option<Mapper>,
    /// Whether Clang's header modules, which module maps describe, are on.
    pub uses_module_maps: bool,
    /// Whether Clang looks for module maps beside the headers that it reads.
    pub searches_module_maps: bool,
    /// The file that `-o` names or would name. GCC writes none for a header unit.
    pub output: Option<BString>,
    /// The module that Clang writes beside that file.
    pub module_output: Option<BString>,
}

/// Whether an input goes through the preprocessor.
pub fn is_source(input: &[u8]) -> bool {
    let is_compiled = matches!(
        path::extension(input),
        b"i" | b"ii" | b"pcm" | b"s" | b"ll" | b"bc" | b"o" | b"obj" | b"lo" | b"a" | b"so"
    );
    !is_compiled && !path::file_name(input).contains_str(".so.")
}

/// Whether Clang finds a module map with this path on its own.
pub fn is_implicit_module_map(file: &[u8]) -> bool {
    matches!(
        path::file_name(file),
        b"module.modulemap" | b"module.private.modulemap" | b"module.map" | b"module_private.map"
    )
}

pub(crate) fn has_flag(line: &CommandLine, flag: &str) -> bool {
    line.args.iter().any(|arg| arg.value == flag)
}

pub(crate) fn with_extension(name: &[u8], extension: &str) -> BString {
    let stem = &name[..name.len() - path::extension(name).len()];
    [stem.strip_suffix(b".").unwrap_or(stem), b".", extension.as_bytes()].concat().into()
}

impl Action {
    /// `real_file` is the compiler's program after all links, where that is known.
    pub fn of(line: &CommandLine, real_file: Option<&[u8]>) -> Action {
        let toolchain = Toolchain::detect(line, real_file);
        let mapper = if toolchain == Some(Toolchain::Clang) { None } else { gcc_mapper(line) };
        let language = line.values(Role::Language).last().map_or(&[][..], |language| language);
        let searches_input = matches!(language, b"c++-system-header" | b"c++-user-header")
            || line.args.iter().any(|arg| arg.value.starts_with(b"-fsearch-include-path"))
            || line.values(Role::EmitModule).any(|flag| flag.starts_with(b"-fmodule-header="));
        let mut action = Action {
            toolchain,
            header: header(line, language, mapper.is_some()),
            searches_input,
            searches_angled: language == b"c++-system-header" || has_flag(line, "-fmodule-header=system"),
            mapper,
            uses_module_maps: toolchain != Some(Toolchain::Gcc) && has_flag(line, "-fmodules"),
            searches_module_maps: toolchain != Some(Toolchain::Gcc)
                && (has_flag(line, "-fmodules") || has_flag(line, "-fimplicit-module-maps"))
                && !has_flag(line, "-fno-implicit-module-maps"),
            output: None,
            module_output: None,
        };
        action.output = action.main_output(line);
        action.module_output = match line.values(Role::ModuleOutput).last() {
            Some(named) if named.is_empty() => action.output.as_ref().map(|output| with_extension(output, "pcm")),
            named => named.cloned(),
        };
        action
    }

    /// Where releases of Clang put the module of a source when no flag gives its path, the usual place first.
    pub fn implied_modules(&self, source: &[u8]) -> Vec<BString> {
        let places = self.output.iter().map(|output| &output[..]).chain([path::file_name(source), source]);
        places.map(|place| with_extension(place, "pcm")).collect()
    }

    pub fn makes_header_unit(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.form == HeaderForm::Unit)
    }

    /// The precompiled header that it writes, if later commands find that by the header's name alone.
    pub fn gch_output(&self) -> Option<&BString> {
        self.output.as_ref().filter(|output| output.ends_with(b".gch") || path::parent(output).ends_with(b".gch"))
    }

    /// Takes the value of [`Mapper::VARIABLE`] into account, which counts where no flag names a mapper.
    pub fn apply_environment(&mut self, env: &[(BString, BString)]) {
        if self.mapper == Some(Mapper::Default)
            && let Some((_, value)) = env.iter().find(|(name, _)| name == Mapper::VARIABLE)
        {
            self.mapper = Some(Mapper::parse(value));
        }
    }

    /// What stands for a language or flag that looks the header up, once the header is named by its path.
    pub fn without_search(&self, value: &[u8]) -> Option<&'static str> {
        match value {
            b"c++-system-header" | b"c++-user-header" if self.mapper.is_some() => Some("c++-header"),
            b"c++-system-header" | b"c++-user-header" => Some("c++-header-unit-header"),
            b"-fmodule-header=system" | b"-fmodule-header=user" => Some("-fmodule-header"),
            _ => None,
        }
    }

    fn main_output(&self, line: &CommandLine) -> Option<BString> {
        let writes_only_module = self.mapper.is_some() && (self.header.is_some() || has_flag(line, "-fmodule-only"));
        if line.has(Role::SyntaxOnly) || (writes_only_module && !line.has(Role::Preprocess)) {
            return None;
        }
        let named = line.values(Role::Output).last();
        if line.is_cl
            && !line.has(Role::Preprocess)
            && !line.has(Role::EmitModule)
            && named.is_none_or(|named| named.ends_with(b"/"))
        {
            let name = path::file_name(line.values(Role::Input).next()?);
            let name = with_extension(name, if line.has(Role::Compile) { "obj" } else { "exe" });
            return Some([named.map_or(&[][..], |folder| folder), &name].concat().into());
        }
        if let Some(named) = named {
            return Some(named.clone());
        }
        if line.has(Role::Preprocess) || line.has(Role::ResponseFile) {
            return None;
        }
        let inputs: Vec<_> = line.values(Role::Input).collect();
        let extension = match &self.header {
            Some(Header { name, form: HeaderForm::Precompiled }) => return Some([name, &b".gch"[..]].concat().into()),
            Some(_) => "pcm",
            None if line.has(Role::EmitModule) => "pcm",
            None if has_flag(line, "-S") && has_flag(line, "-emit-llvm") => "ll",
            None if has_flag(line, "-S") => "s",
            None if has_flag(line, "-emit-llvm") => "bc",
            None if line.has(Role::Compile) || line.has(Role::Cc1) => "o",
            None => return Some("a.out".into()),
        };
        match inputs[..] {
            [input] => Some(with_extension(path::file_name(input), extension)),
            _ => None,
        }
    }
}

/// GCC 15 renamed `-fmodules-ts` to `-fmodules`, and `-fmodule-header` implies either.
fn gcc_mapper(line: &CommandLine) -> Option<Mapper> {
    let mut enabled = false;
    let mut mapper = Mapper::Default;
    for arg in line.args.iter().filter(|arg| matches!(arg.role, Role::ModuleOption | Role::EmitModule)) {
        match arg.value.as_slice() {
            b"-fmodules" | b"-fmodules-ts" => enabled = true,
            b"-fno-modules" | b"-fno-modules-ts" => enabled = false,
            flag if flag.starts_with(b"-fmodule-header") => enabled = true,
            flag => mapper = Mapper::of_flag(flag).unwrap_or(mapper),
        }
    }
    enabled.then_some(mapper)
}

fn header(line: &CommandLine, language: &[u8], has_gcc_modules: bool) -> Option<Header> {
    let [name] = line.values(Role::Input).collect::<Vec<_>>()[..] else { return None };
    let asks_for_unit = matches!(language, b"c++-system-header" | b"c++-user-header" | b"c++-header-unit-header")
        || line
            .values(Role::EmitModule)
            .any(|flag| flag.starts_with(b"-fmodule-header") || flag == "-emit-header-unit");
    let is_header = match language {
        b"" | b"none" => HEADER_EXTENSIONS.iter().any(|known| known.as_bytes() == path::extension(name)),
        _ => language.ends_with(b"-header"),
    };
    let form = if asks_for_unit || (is_header && has_gcc_modules) {
        HeaderForm::Unit
    } else if is_header && !line.has(Role::SyntaxOnly) {
        HeaderForm::Precompiled
    } else {
        return None;
    };
    (!line.has(Role::Preprocess)).then(|| Header { name: name.clone(), form })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(command: &str) -> Action {
        Action::of(&crate::compiler::parse(&command.split(' ').collect::<Vec<_>>()).unwrap(), None)
    }

    #[test]
    fn gcc_names_no_file_for_a_header_unit() {
        for (flags, searches) in [
            ("-fmodules-ts -x c++-header a", false),
            ("-fmodules a.hpp", false),
            ("-fmodules -xc++-system-header a -c -o a.o", true),
            ("-fmodules-ts -x c++-user-header a.h", true),
            ("-fmodule-header a.h", false),
            ("-fmodule-header=system a.h", true),
        ] {
            let action = action(&format!("g++ {flags}"));
            assert!(action.makes_header_unit(), "{flags}");
            assert_eq!((action.searches_input, action.output), (searches, None), "{flags}");
        }
    }

    #[test]
    fn outputs_are_implied() {
        for (command, output) in [
            ("g++ -x c++-header inc/p.h", Some("inc/p.h.gch")),
            ("g++ -c src/a.b.cc", Some("a.b.o")),
            ("g++ -S a.cc", Some("a.s")),
            ("g++ a.cc b.cc", Some("a.out")),
            ("g++ -c a.cc b.cc", None),
            ("g++ -fsyntax-only a.cc", None),
            ("g++ -fmodules -fmodule-only -c a.cc -o a.o", None),
            ("clang++ --precompile a.cppm", Some("a.pcm")),
            ("clang++ -fmodule-header a.h -o x.pcm", Some("x.pcm")),
        ] {
            assert_eq!(action(command).output, output.map(BString::from), "{command}");
        }
        assert_eq!(action("clang++ -fmodule-output -c a.cppm -o out/a.o").module_output.unwrap(), "out/a.pcm");
    }

    #[test]
    fn fmodules_means_another_thing_to_each_compiler() {
        let [gcc, clang] = ["g++-15", "clang++"].map(|compiler| action(&format!("{compiler} -fmodules -c a.cc")));
        assert_eq!((gcc.mapper, gcc.uses_module_maps), (Some(Mapper::Default), false));
        assert_eq!((clang.mapper, clang.uses_module_maps), (None, true));
    }
}
