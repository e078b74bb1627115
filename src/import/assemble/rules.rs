//! The bundle's Makefile: one rule for each command, with its paths rewritten.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::{BString, ByteSlice};
use makefile::quote_in_recipe;
use toolchain::environment::OTHER_VARIABLES;
use toolchain::{Argument, Role, Toolchain, flags, tools};

use super::places::without_places;
use super::{Assembly, Extent, Run, or_dot};
use crate::import::command::{Command, absolute, is_of_the_system};
use crate::import::compiler::is_clangs_own;
use crate::import::path_map::PathMap;
use crate::rewrite::{HEADER_RULES, include_of_header_rules};

fn rule(head: Vec<BString>, recipe: Vec<BString>) -> Vec<u8> {
    bstr::concat([b"\n", &bstr::join(" ", head)[..], b"\n\t", &bstr::join(" ", recipe), b"\n"])
}

impl Assembly<'_> {
    fn words(&self, command: &Command, arg: &Argument, places: &PathMap) -> Vec<BString> {
        let unchanged = || match self.extent {
            Extent::Portable if arg.role != Role::Input => without_places(arg, places),
            _ => arg.words.clone(),
        };
        let Some(file) = arg.path().map(|name| absolute(&command.dir, name)) else { return unchanged() };
        match arg.role {
            Role::ModuleCachePath => arg.with_path(b"module-cache"),
            Role::PrebuiltModulePath if places.outputs.keys().any(|output| path::parent(output) == file) => {
                arg.with_path(b".")
            }
            _ if arg.is_overlay() => Vec::new(),
            _ if is_clangs_own(&[&file[..], b"/"].concat()) => unchanged(),
            Role::Output if command.gch_output().is_some() => arg.with_path(&places.of(&file)),
            _ if places.outputs.contains_key(&file) || self.files.contains(&file) => arg.with_path(&places.of(&file)),
            _ if arg.operand_of("-L").is_some() && is_of_the_system(&[&file[..], b"/"].concat()) => unchanged(),
            _ if arg.is_search_folder() => {
                let is_used = self.holds_files(&file) || self.passages.contains(&file);
                if is_used { arg.with_path(&or_dot(places.of(&file))) } else { Vec::new() }
            }
            _ => unchanged(),
        }
    }

    /// Puts the copies in the place of the folders that the compiler would search on its own.
    fn system_flags(&self, command: &Command, folders: &[Vec<u8>], places: &PathMap) -> Vec<BString> {
        let mut words = Vec::<BString>::new();
        let mut flag = flags::SYSTEM_FOLDER;
        for folder in folders {
            if is_clangs_own(folder) {
                flag = flags::LAST_FOLDER;
            } else if self.holds_files(folder) {
                words.extend([flag.into(), places.of(folder).into()]);
            }
        }
        if !words.is_empty() {
            words.insert(0, command.toolchain().unwrap_or(Toolchain::Gcc).no_system_headers_flag().into());
        }
        words
    }

    fn arguments(&self, command: &Command, system: &[Vec<u8>], places: &PathMap) -> Vec<BString> {
        let system_flags = self.system_flags(command, system, places);
        let mut words: Vec<_> = command.args.iter().flat_map(|arg| self.words(command, arg, places)).collect();
        if !system_flags.is_empty() && !command.links() {
            // Its only work was to choose the folders, and Clang would warn that it is unused.
            words.retain(|word| !flags::chooses_library(word));
        }
        words.extend(system_flags);
        words
    }

    /// The assignments before a command, for the variables that the build has set and that no flag can stand for.
    fn assignments(&self, command: &Command) -> Vec<BString> {
        if self.extent != Extent::Full {
            return Vec::new();
        }
        let set = command.env.iter().filter(|(name, _)| OTHER_VARIABLES.iter().any(|known| name == known));
        set.map(|(name, value)| [name, &b"="[..], &quote_in_recipe(value)].concat().into()).collect()
    }

    /// The Makefile, and any file from which a tool takes its flags.
    pub(super) fn build_files(&self, places: &PathMap, system: &[Vec<Vec<u8>>]) -> Vec<(&'static str, Vec<u8>)> {
        let mut files = Vec::new();
        let commands = &self.build.commands;
        let target = |index: usize| {
            let name = commands[index].target().and_then(|file| makefile::quote_target(&places.of(&file)));
            name.unwrap_or("check".into())
        };
        let mut needed_commands = self.needed.iter().map(|needed| &commands[needed.command]);
        let last_compiler = needed_commands.rfind(|command| command.is_compiler && command.as_compilation().is_none());
        let compiler =
            last_compiler.map_or(toolchain::compiler::DRIVER_OF_TOOLS.into(), |command| command.program.clone());
        let goal = self.needed.last().map(|needed| target(needed.command)).unwrap_or_default();
        let mut text =
            bstr::concat([b"CXX = ", &quote_in_recipe(&compiler).replace("#", "\\#")[..], b"\n\nall: ", &goal, b"\n"]);
        for (needed, folders) in self.needed.iter().zip(system) {
            let command = &commands[needed.command];
            let mut head = vec![BString::from([&target(needed.command)[..], b":"].concat())];
            let sources = command.paths(&[Role::Input]).into_iter().filter(|input| self.files.contains(input));
            head.extend(sources.filter_map(|source| makefile::quote_target(&places.of(&source))));
            head.extend(needed.uses.iter().map(|used| target(*used)));

            if command.is_a_run {
                let recipe = Run::new(command, needed, places).words().into_iter().map(|word| quote_in_recipe(&word));
                text.extend(rule(head, recipe.collect()));
                continue;
            }
            let mut recipe = self.assignments(command);
            recipe.extend(command.scanner.iter().map(|word| quote_in_recipe(word)));
            recipe.push(if command.program == compiler { "$(CXX)".into() } else { quote_in_recipe(&command.program) });
            let mut arguments = self.arguments(command, folders, places);
            if tools::is_clangd(&command.program) {
                let flags;
                (arguments, flags) = tools::for_clangd(&arguments);
                files.push((tools::CLANGD_FLAGS, flags));
            }
            recipe.extend(arguments.iter().map(|word| quote_in_recipe(word)));
            text.extend(rule(head, recipe));
        }
        let headers = self.header_rules(places, target);
        if !headers.is_empty() {
            text.extend(include_of_header_rules());
            files.push((HEADER_RULES, headers));
        }
        files.push(("Makefile", text));
        files
    }

    /// Each target with the files that it reads, unless one that it waits for has read them. Each file is a target too,
    /// so that it may be deleted.
    fn header_rules(&self, places: &PathMap, target: impl Fn(usize) -> BString) -> Vec<u8> {
        let (mut text, mut all) = (Vec::new(), BTreeSet::new());
        let numbers: BTreeMap<&Vec<u8>, usize> = self.files.iter().zip(0..).collect();
        let mut covered: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for needed in self.needed {
            let command = &self.build.commands[needed.command];
            let mut known =
                BTreeSet::from_iter(needed.uses.iter().filter_map(|used| covered.get(used)).flatten().copied());
            known.extend(command.paths(&[Role::Input]).iter().filter_map(|source| numbers.get(source)));
            let mut names = Vec::new();
            for name in command.args.iter().filter_map(Argument::path).chain(needed.reads.iter().map(|it| &it[..])) {
                let file = absolute(&command.dir, name);
                if numbers.get(&file).is_some_and(|number| known.insert(*number)) {
                    names.extend(makefile::quote_target(&places.of(&file)));
                }
            }
            if !names.is_empty() {
                text.extend(bstr::concat([&target(needed.command)[..], b": ", &bstr::join(" ", &names), b"\n"]));
            }
            all.extend(names);
            covered.insert(needed.command, known);
        }
        // An empty recipe spares make the search for a rule of its own.
        if !all.is_empty() {
            text.extend([&bstr::join(" ", all)[..], b": ;\n"].concat());
        }
        text
    }
}
