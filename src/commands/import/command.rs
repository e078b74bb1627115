//! One command of the user's build, and the files that it names.

use base::path;
use bstr::{BString, ByteSlice};
use toolchain::{Action, Role, Toolchain, compiler};

use crate::platform;

/// A command as its source lists it.
#[derive(Clone, PartialEq)]
pub struct Listed {
    pub dir: Vec<u8>,
    pub words: Vec<BString>,
}

/// An option with its operands. `value` ends its last word.
#[derive(Clone, PartialEq)]
pub struct Argument {
    pub role: Role,
    pub words: Vec<BString>,
    pub value: BString,
}

/// A compiler's command, or the run of a program that the build has made. Its folder is absolute.
#[derive(Clone, PartialEq)]
pub struct Command {
    pub dir: Vec<u8>,
    pub env: Vec<(BString, BString)>,
    pub program: BString,
    pub args: Vec<Argument>,
    pub is_compiler: bool,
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

pub fn expand_response_files(
    words: &[BString],
    read: &impl Fn(&[u8]) -> Option<Vec<BString>>,
    depth: u32,
) -> Vec<BString> {
    const DEEPEST: u32 = 16;
    let expand = |word: &BString| match word.strip_prefix(b"@").filter(|_| depth < DEEPEST).and_then(read) {
        Some(inner) => expand_response_files(&inner, read, depth + 1),
        None => vec![word.clone()],
    };
    words.iter().flat_map(expand).collect()
}

impl Argument {
    pub fn new(role: Role, flag: &str, value: &[u8]) -> Argument {
        let words = if flag.is_empty() || flag.ends_with('=') {
            vec![[flag.as_bytes(), value].concat().into()]
        } else {
            vec![flag.into(), value.into()]
        };
        Argument { role, words, value: value.into() }
    }

    pub fn is_flag(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// The part of the value that may be a path.
    pub fn path(&self) -> Option<&[u8]> {
        use Role::*;
        match self.role {
            ModuleFile => Some(self.value.split_once_str("=").map_or(&self.value[..], |(_, file)| file)),
            Input | Output | ModuleOutput | ModuleMapFile | PrebuiltModulePath | ModuleCachePath | IncludePch
            | QuoteDir | IncludeDir | SystemDir | AfterDir | Sysroot | ForcedInclude => Some(self.value.as_slice()),
            Other if self.words.len() > 1 && !self.value.starts_with(b"-") && !self.is_flag("-main-file-name") => {
                Some(self.value.as_slice())
            }
            Other | ModuleOption => {
                self.value.split_once_str("=").map(|(_, value)| value).or(self.value.strip_prefix(b"-L"))
            }
            _ => None,
        }
        .filter(|name| !name.is_empty() && *name != b"-")
    }

    /// Its words, with another path.
    pub fn with_path(&self, new: &[u8]) -> Vec<BString> {
        let mut words = self.words.clone();
        if let (Some(last), Some(old)) = (words.last_mut(), self.path()) {
            *last = [&last[..last.len() - old.len()], new].concat().into();
        }
        words
    }
}

pub fn arguments(words: &[BString]) -> Vec<Argument> {
    let line = compiler::parse(words).into_iter().flat_map(|line| line.args);
    line.map(|arg| Argument { role: arg.role, words: words[arg.words].to_vec(), value: arg.value }).collect()
}

impl Command {
    /// `None` unless it runs a compiler on some input. Every file that it writes is named afterwards.
    pub fn compiler(listed: &Listed) -> Option<Command> {
        let read = |name: &[u8]| {
            std::fs::read(platform::path(&absolute(&listed.dir, name)))
                .ok()
                .map(|text| toolchain::response_file_words(&text))
        };
        let words = expand_response_files(&listed.words, &read, 0);
        let line = compiler::parse(&words)?;
        let program = words[line.program].clone();
        // A line of a log that only quotes a command would pass for one with a wrapper.
        let exists = |word: &BString| {
            which::which_in(platform::os(word), std::env::var_os("PATH"), platform::path(&listed.dir)).is_ok()
        };
        let is_real = |word: &BString| {
            super::shell::assignment(word).is_some()
                || word == "exec"
                || compiler::family(word).is_some()
                || exists(word)
        };
        let is_scan =
            words[0].contains_str("scan-deps") || line.has(Role::DependencyOption) && line.has(Role::Preprocess);
        if !is_real(&words[0]) || is_scan || !(line.has(Role::Input) || line.has(Role::ResponseFile)) {
            return None;
        }
        let env = words[..line.program].iter().filter_map(|word| super::shell::assignment(word));
        let env = env.filter(|(name, _)| *name != b"PWD").map(|(name, value)| (name.into(), value.into())).collect();
        let args = arguments(&toolchain::without_side_files(&words));
        let mut command = Command { dir: listed.dir.clone(), env, program, args, is_compiler: true, action: None };
        command.action = command.find_action();
        command.name_outputs();
        Some(command)
    }

    /// The run of a program that is one of these files.
    pub fn run_of(listed: &Listed, made: &[Vec<u8>]) -> Option<Command> {
        let (program, args) =
            listed.words.split_first().filter(|(program, _)| made.contains(&absolute(&listed.dir, program)))?;
        let args = args.iter().map(|word| Argument::new(Role::Input, "", word)).collect();
        Some(Command {
            dir: listed.dir.clone(),
            env: Vec::new(),
            program: program.clone(),
            args,
            is_compiler: false,
            action: None,
        })
    }

    /// The program with all its arguments.
    pub fn words(&self) -> Vec<BString> {
        [&self.program].into_iter().chain(self.args.iter().flat_map(|arg| &arg.words)).cloned().collect()
    }

    /// Works out what the command does with its present program and arguments.
    pub fn find_action(&self) -> Option<Action> {
        let found = which::which_in(platform::os(&self.program), std::env::var_os("PATH"), platform::path(&self.dir));
        let real_file = found.ok().and_then(|file| file.canonicalize().ok());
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
            self.args.push(Argument::new(Role::Output, "-o", output));
        }
        for arg in self.args.iter_mut().filter(|arg| arg.role == Role::ModuleOutput && arg.value.is_empty()) {
            if let Some(module) = &action.module_output {
                *arg = Argument::new(Role::ModuleOutput, "-fmodule-output=", module);
            }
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
        let program = (!self.is_compiler).then(|| absolute(&self.dir, &self.program));
        self.paths(&[Role::Input, Role::ModuleFile, Role::IncludePch]).into_iter().chain(program).collect()
    }

    /// What messages call it.
    pub fn title(&self) -> BString {
        self.values(Role::Output).last().or(self.values(Role::Input).next()).unwrap_or(&self.program).clone()
    }
}
