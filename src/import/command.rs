//! One command of the user's build, and the files that it names.

use std::collections::BTreeSet;
use std::time::SystemTime;

use base::path;
use base::response_file;
use base::script::assignment;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use toolchain::environment::{SEARCH_VARIABLES, Work, search_flags};
use toolchain::{Action, Argument, Role, Toolchain, compiler, driver, tools};

use crate::platform;
use crate::process::programs;

/// The variables that belong to one run of a build, or that would make a compiler write elsewhere.
const UNWANTED_VARIABLES: [&str; 12] = [
    "PWD",
    "OLDPWD",
    "TMPDIR",
    "TMP",
    "TEMP",
    "MAKEFLAGS",
    "LANGUAGE",
    "CLANG_MODULE_CACHE_PATH",
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "CC_PRINT_HEADERS",
    "CC_PRINT_HEADERS_FILE",
];

/// A command as its source lists it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub dir: Vec<u8>,
    /// What differs from our own environment.
    pub env: Vec<(BString, BString)>,
    pub words: Vec<BString>,
    pub status: Status,
    /// When it was seen to start.
    pub started: Option<SystemTime>,
}

/// What the source knows about how a command ends.
#[derive(Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Unknown,
    Passed,
    Failed,
    /// It has failed, and the build has gone on as if that were expected.
    Tolerated,
    /// It has failed, and the build has gone on until another compiler's command failed.
    Superseded,
    /// It is meant to fail with errors, so only a crash is a bug.
    ErrorsExpected,
}

impl Status {
    pub fn has_failed(self) -> bool {
        matches!(self, Status::Failed | Status::Tolerated | Status::Superseded)
    }
}

impl Listed {
    pub fn new(dir: &[u8], words: Vec<BString>) -> Listed {
        Listed { dir: dir.to_vec(), env: Vec::new(), words, status: Status::Unknown, started: None }
    }

    /// Its words, with those of the response files that exist now.
    pub fn expanded_words(&self) -> Vec<BString> {
        response_file::expand(self.words.clone(), &mut |name| {
            let text = crate::text::read(platform::path(&absolute(&self.dir, name))).ok()?;
            Some(base::response_file::words(&text))
        })
    }
}

#[cfg(test)]
impl std::fmt::Display for Listed {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}: {}", self.dir.as_bstr(), bstr::join("|", &self.words).as_bstr())
    }
}

/// The command of a compiler or of another tool, or the run of a program that the build has made. Its folder is absolute.
#[derive(Clone, PartialEq, Default)]
pub struct Command {
    pub dir: Vec<u8>,
    pub env: Vec<(BString, BString)>,
    /// The words before the program, if it is clang-scan-deps that reads the compiler's source.
    pub scanner: Vec<BString>,
    pub program: BString,
    pub args: Vec<Argument>,
    pub is_compiler: bool,
    /// Whether its program is one that the build has made.
    pub is_a_run: bool,
    pub status: Status,
    /// When it was seen to start, if it is a compiler's.
    pub started: Option<SystemTime>,
    /// What it does, if it is a compiler's.
    pub action: Option<Action>,
}

/// The absolute path of a name. Links stay as they are named, unless `..` leads out of them.
pub fn absolute(dir: &[u8], name: &[u8]) -> Vec<u8> {
    let whole = if name.starts_with(b"/") { [name, b"/"].concat() } else { [dir, b"/", name, b"/"].concat() };
    let resolved = whole.rfind("/../").and_then(|at| {
        let real = platform::path(&whole[..at + 3]).canonicalize().ok()?;
        Some(path::join(platform::bytes(&real), &whole[at + 4..]))
    });
    resolved.unwrap_or_else(|| path::join(dir, name))
}

pub fn is_of_the_system(file: &[u8]) -> bool {
    let inside = ["/usr/local/", "/usr/", "/"].iter().find_map(|prefix| file.strip_prefix(prefix.as_bytes()));
    let top = inside.and_then(|inside| inside.split(|byte| *byte == b'/').next());
    matches!(top, Some(b"lib" | b"lib32" | b"lib64" | b"include"))
}

/// The flags of a `--config` file come before all others, or last if they are for a link. So a command can have them in
/// its place.
fn with_config_files(words: Vec<BString>, dir: &[u8]) -> Vec<BString> {
    let Some(line) = compiler::parse(&words) else { return words };
    let (mut first, mut rest, mut last) = (words[..=line.program].to_vec(), Vec::new(), Vec::new());
    for arg in Argument::all_of(&words) {
        match read_config(&arg, dir, 0) {
            Some((for_all, for_links)) => {
                first.extend(for_all);
                if line.links() {
                    last.extend(for_links);
                }
            }
            None => rest.extend(arg.words),
        }
    }
    [first, rest, last].concat()
}

/// The flags for every command and those for a link, from the `--config` file that an argument names and from those that
/// it includes. `None` if it names none that can be read.
fn read_config(arg: &Argument, dir: &[u8], depth: usize) -> Option<(Vec<BString>, Vec<BString>)> {
    /// Files that include each other would otherwise be read for ever.
    const MAX_DEPTH: usize = 16;
    if depth >= MAX_DEPTH {
        return None;
    }
    let file = absolute(dir, driver::config_file(arg)?);
    let folder = path::parent(&file);
    let (own, mut for_links) = driver::config_flags(&crate::text::read(platform::path(&file)).ok()?, folder);
    let mut for_all = Vec::new();
    for inner in Argument::all_of(&Listed::new(folder, [vec!["cc".into()], own].concat()).expanded_words()) {
        let (more_for_all, more_for_links) =
            read_config(&inner, folder, depth + 1).unwrap_or((inner.words, Vec::new()));
        for_all.extend(more_for_all);
        for_links.extend(more_for_links);
    }
    Some((for_all, for_links))
}

impl Command {
    /// Nothing unless it runs a compiler on some input. Each command that is returned has one output, and names it.
    pub fn compilers(listed: &Listed) -> Vec<Command> {
        let Some(whole) = Command::compiler(listed) else { return Vec::new() };
        let mut commands = whole.one_for_each_source();
        for command in &mut commands {
            command.action = command.find_action();
            command.name_outputs();
        }
        commands
    }

    fn compiler(listed: &Listed) -> Option<Command> {
        let words = with_config_files(listed.expanded_words(), &listed.dir);
        let line = compiler::parse(&words)?;
        // A line of a log that only quotes a command would pass for one with a wrapper.
        let is_real = assignment(&words[0]).is_some()
            || words[0] == "exec"
            || compiler::family(&words[0]).is_some()
            || compiler::is_cache(&words[0])
            || (line.tool_separator().is_some() && path::file_name(&words[0]).starts_with(b"clang"))
            || path::file_name(&words[0]) == b"cmake"
            || which::which_in(platform::os(&words[0]), std::env::var_os("PATH"), platform::path(&listed.dir)).is_ok();
        let scanner = if tools::is_scanner(&words[0]) { words[..line.program].to_vec() } else { Vec::new() };
        // A scan only tells the build tool its order, so it counts only where it has failed.
        let is_scan = !scanner.is_empty() || line.has(Role::DependencyOption) && line.has(Role::Preprocess);
        if !is_real
            || (is_scan && !listed.status.has_failed())
            || !(line.has(Role::Input) || line.has(Role::ResponseFile))
        {
            return None;
        }
        let assigned = words[..line.program].iter().filter_map(|word| assignment(word));
        let mut env = listed.env.clone();
        env.extend(assigned.map(|(name, value)| (name.into(), value.into())));
        env.retain(|(name, _)| UNWANTED_VARIABLES.iter().all(|unwanted| name != unwanted));
        let mut command = Command {
            dir: listed.dir.clone(),
            env,
            program: words[line.program].clone(),
            args: Argument::all_of(&toolchain::without_side_files(&words)),
            scanner,
            is_compiler: true,
            is_a_run: false,
            status: listed.status,
            started: listed.started,
            action: None,
        };
        command.follow_own_path();
        command.spell_out_search_variables();
        Some(command)
    }

    /// The value that a variable has for this command.
    pub fn variable(&self, name: &str) -> Option<BString> {
        let own = self.env.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone());
        own.or_else(|| std::env::var_os(name).map(|value| platform::bytes(&value).into()))
    }

    /// The build may find another compiler under a name than we would.
    fn follow_own_path(&mut self) {
        let Some((_, folders)) = self.env.iter().rfind(|(name, _)| name == "PATH") else { return };
        if let Some(found) =
            programs::find(&self.program, Some(platform::os(folders).into()), platform::path(&self.dir))
        {
            self.program = platform::bytes(&found).into();
        }
    }

    /// Puts flags in the place of `CPATH` and its like, so that their folders are copied and rewritten as any other.
    fn spell_out_search_variables(&mut self) {
        let compiles = !self.has(Role::Cc1) && self.sources().next().is_some();
        let work =
            Work { compiles_c: compiles && self.is_c(), compiles_cxx: compiles && !self.is_c(), links: self.links() };
        for name in SEARCH_VARIABLES {
            let Some(value) = self.variable(name) else { continue };
            self.args.extend(Argument::all_of(&[vec!["cc".into()], search_flags(name, &value, work)].concat()));
            self.env.push((name.into(), BString::default()));
        }
    }

    /// `cc -c a.c b.c` has no place for the names of its outputs.
    fn one_for_each_source(self) -> Vec<Command> {
        let inputs: Vec<_> = self.args.iter().filter(|arg| arg.role == Role::Input).collect();
        if inputs.len() < 2 || !self.has(Role::Compile) || self.has(Role::Output) {
            return vec![self];
        }
        let alone = |input: &Argument| {
            let end = self.args.iter().position(|arg| arg == input).unwrap_or_default();
            let applies = |(index, arg): &(usize, &Argument)| match arg.role {
                Role::Input => *index == end,
                Role::Language => *index < end,
                _ => true,
            };
            let args = self.args.iter().enumerate().filter(applies).map(|(_, arg)| arg.clone()).collect();
            Command { args, ..self.clone() }
        };
        inputs.into_iter().map(alone).collect()
    }

    /// The run of a program that is one of these files.
    pub fn run_of(listed: &Listed, made: &BTreeSet<Vec<u8>>) -> Option<Command> {
        let (program, args) =
            listed.words.split_first().filter(|(program, _)| made.contains(&absolute(&listed.dir, program)))?;
        // These are set by shells and build tools for their own use, or lead to the user's own outputs.
        let is_incidental = |name: &BString| {
            regex::bytes::regex!("^(_|SHLVL|PATH|LD_LIBRARY_PATH|MFLAGS|MAKE.*|C(TEST|MAKE)_.*)$").is_match(name)
                || UNWANTED_VARIABLES.iter().any(|unwanted| name == unwanted)
        };
        Some(Command {
            dir: listed.dir.clone(),
            env: listed.env.iter().filter(|(name, _)| !is_incidental(name)).cloned().collect(),
            program: program.clone(),
            args: args.iter().map(|word| Argument::new(Role::Input, "", word)).collect(),
            is_a_run: true,
            status: listed.status,
            ..Command::default()
        })
    }

    /// The command of a linker, an assembler or one of LLVM's tools. The system's libraries stay where they are.
    pub fn tool(listed: &Listed, made: &BTreeSet<Vec<u8>>) -> Option<Command> {
        let words = listed.expanded_words();
        let (program, words) = words.split_first().filter(|(program, _)| tools::transforms_files(program))?;
        let is_file = |word: &[u8]| {
            let file = absolute(&listed.dir, word);
            made.contains(&file) || (platform::path(&file).is_file() && !is_of_the_system(&file))
        };
        let program = if program.contains(&b'/') { absolute(&listed.dir, program).into() } else { program.clone() };
        let args = tools::arguments(words, is_file);
        let command = Command { dir: listed.dir.clone(), program, args, status: listed.status, ..Command::default() };
        command.has(Role::Input).then_some(command)
    }

    /// The command that makes a static library of these members, with the archiver that the build has used.
    pub fn archiver(listed: &Listed, archive: &[u8], members: &[Vec<u8>]) -> Command {
        let mut args = vec![Argument::flag(&[b"qcs"]), Argument::new(Role::Output, "", archive)];
        args.extend(members.iter().map(|member| Argument::new(Role::Input, "", member)));
        let name = path::file_name(&listed.words[0]);
        let program = if which::which(platform::os(name)).is_ok() { name.into() } else { listed.words[0].clone() };
        Command { dir: listed.dir.clone(), program, args, ..Command::default() }
    }

    /// The inputs that go through the preprocessor.
    pub fn sources(&self) -> impl Iterator<Item = &BString> {
        self.values(Role::Input).filter(|input| toolchain::is_source(input))
    }

    pub fn is_c(&self) -> bool {
        match self.values(Role::Language).last() {
            Some(language) => language == "c" || language == "c-header",
            None => self.sources().all(|input| input.ends_with(b".c")) && !driver::is_cxx_driver(&self.program),
        }
    }

    pub fn links(&self) -> bool {
        let stops_before = [Role::Compile, Role::EmitModule, Role::SyntaxOnly, Role::Preprocess, Role::Cc1];
        let compiles_a_header = self.action.as_ref().is_some_and(|action| action.header.is_some());
        !compiles_a_header && !stops_before.into_iter().any(|role| self.has(role))
    }

    /// For a tool such as clang-tidy, the command in which its own release of Clang reads the same files.
    pub fn as_compilation(&self) -> Option<Command> {
        let flags = compiler::as_compilation(&self.words())?;
        let file = programs::real_file(&self.program);
        let beside = file.map(|file| file.with_file_name(compiler::DRIVER_OF_TOOLS)).filter(|driver| driver.exists());
        let program: BString = beside.as_ref().map_or(compiler::DRIVER_OF_TOOLS.as_bytes(), platform::bytes).into();
        let mut command =
            Command { args: Argument::all_of(&[vec![program.clone()], flags].concat()), program, ..self.clone() };
        command.action = command.find_action();
        Some(command)
    }

    /// The program with all its arguments.
    pub fn words(&self) -> Vec<BString> {
        [&self.program].into_iter().chain(self.args.iter().flat_map(|arg| &arg.words)).cloned().collect()
    }

    /// Works out what the command does with its present program and arguments.
    pub fn find_action(&self) -> Option<Action> {
        let found = programs::find(&self.program, std::env::var_os("PATH"), platform::path(&self.dir));
        let real_file = found.and_then(|file| file.canonicalize().ok());
        let mut action = Action::of(&compiler::parse(&self.words())?, real_file.as_ref().map(platform::bytes));
        action.apply_environment(&self.env);
        Some(action)
    }

    pub fn toolchain(&self) -> Option<Toolchain> {
        self.action.as_ref()?.toolchain
    }

    /// The precompiled header that it makes, if that is found by lying beside its header.
    pub fn gch_output(&self) -> Option<Vec<u8>> {
        Some(absolute(&self.dir, self.action.as_ref()?.gch_output()?))
    }

    fn name_outputs(&mut self) {
        let Some(action) = &self.action else { return };
        if let Some(output) = &action.output
            && !self.has(Role::Output)
        {
            // After `--`, all words are inputs.
            let end = self.args.iter().position(|arg| arg.value == "--").unwrap_or(self.args.len());
            self.args.insert(end, Argument::new(Role::Output, "-o", output));
        }
        // clang-cl takes a folder too.
        for arg in self.args.iter_mut().filter(|arg| arg.role == Role::Output && arg.value.ends_with(b"/")) {
            arg.set_value(action.output.as_ref().unwrap_or(&arg.value.clone()));
        }
    }

    pub fn values(&self, role: Role) -> impl Iterator<Item = &BString> {
        self.args.iter().filter(move |arg| arg.role == role).map(|arg| &arg.value)
    }

    pub fn has(&self, role: Role) -> bool {
        self.values(role).next().is_some()
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg.is_flag(flag))
    }

    pub fn paths(&self, roles: &[Role]) -> Vec<Vec<u8>> {
        let args = roles.iter().flat_map(|role| self.args.iter().filter(move |arg| arg.role == *role));
        args.filter_map(Argument::path).map(|name| absolute(&self.dir, name)).collect()
    }

    /// Its `-o` file comes first.
    pub fn outputs(&self) -> Vec<Vec<u8>> {
        let mut outputs = self.paths(&[Role::Output, Role::ModuleOutput]);
        outputs.retain(|output| output != b"/dev/null");
        outputs
    }

    /// The file that stands for it in a Makefile. GCC names no file for a header unit, so one is made up.
    pub fn target(&self) -> Option<Vec<u8>> {
        let made_up = || {
            self.action.as_ref()?.mapper.as_ref()?;
            Some(absolute(&self.dir, &[&self.title()[..], b".gcm"].concat()))
        };
        let is_check = self.has(Role::SyntaxOnly) || self.has(Role::Preprocess);
        self.outputs().into_iter().next().or_else(|| if is_check { None } else { made_up() })
    }

    /// The files that it names and that another command may make.
    pub fn wants(&self) -> Vec<Vec<u8>> {
        let mut files = self.paths(&[Role::Input, Role::ModuleFile, Role::IncludePch]);
        if self.is_a_run {
            files.push(absolute(&self.dir, &self.program));
        }
        files
    }

    /// The name by which `--target` finds it from the current folder.
    pub fn name_as_target(&self) -> BString {
        let named = self.paths(&[Role::Output]).into_iter().chain(self.paths(&[Role::Input])).next();
        let file = if self.is_a_run { absolute(&self.dir, &self.program) } else { named.unwrap_or_default() };
        let here = std::env::current_dir().unwrap_or_default();
        path::below(platform::bytes(&here), &file).unwrap_or(&file).into()
    }

    /// What messages call it.
    pub fn title(&self) -> BString {
        self.values(Role::Output).last().or(self.values(Role::Input).next()).unwrap_or(&self.program).clone()
    }
}
