//! An argument that owns its words, for those who rewrite commands.

use bstr::{BString, ByteSlice};

use super::Role;

/// An input, or an option with its operands.
#[derive(Clone, PartialEq)]
pub struct Argument {
    pub role: Role,
    pub words: Vec<BString>,
    /// The end of its last word, as in [`super::Arg::value`].
    pub value: BString,
}

impl Argument {
    /// The arguments of a compiler's command. Any other command has none.
    pub fn all_of(words: &[BString]) -> Vec<Argument> {
        let args = super::parse(words).into_iter().flat_map(|line| line.args);
        args.map(|arg| Argument { role: arg.role, words: words[arg.words].to_vec(), value: arg.value }).collect()
    }

    /// An option of no particular role.
    pub fn flag(words: &[&[u8]]) -> Argument {
        let words: Vec<BString> = words.iter().map(|word| (*word).into()).collect();
        Argument { role: Role::Other, value: words.last().cloned().unwrap_or_default(), words }
    }

    /// An option with one operand, which joins a flag that is empty or ends in `=`.
    pub fn new(role: Role, flag: &str, value: &[u8]) -> Argument {
        let words = if flag.is_empty() || flag.ends_with('=') {
            vec![[flag.as_bytes(), value].concat().into()]
        } else {
            vec![flag.into(), value.into()]
        };
        Argument { role, words, value: value.into() }
    }

    /// Whether it is this flag, also behind `-Xclang`.
    pub fn is_flag(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word.strip_prefix(b"-Xclang=").unwrap_or(word) == flag.as_bytes())
    }

    /// The operand of a one-letter flag such as `-L`, in the same word or in the next.
    pub fn operand_of(&self, flag: &str) -> Option<&[u8]> {
        match &self.words[..] {
            [word] => word.strip_prefix(flag.as_bytes()),
            [first, operand] if first == flag => Some(operand),
            _ => None,
        }
    }

    /// Whether it names a file of the virtual file system.
    pub fn is_overlay(&self) -> bool {
        ["-ivfsoverlay", "-vfsoverlay", "--vfsoverlay"].iter().any(|flag| self.is_flag(flag))
    }

    /// Whether it names a folder in which headers, modules or libraries are looked for.
    pub fn is_search_folder(&self) -> bool {
        use Role::*;
        matches!(self.role, QuoteDir | IncludeDir | SystemDir | AfterDir | Sysroot | PrebuiltModulePath)
            || self.operand_of("-L").or(self.operand_of("-F")).is_some()
            || self.is_flag("-iframework")
            || self.value.starts_with(b"--embed-dir=")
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
                let folder = self.operand_of("-L").or(self.operand_of("-F"));
                folder.or(self.value.split_once_str("=").map(|(_, value)| value))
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

    pub fn set_value(&mut self, value: &[u8]) {
        if let Some(last) = self.words.last_mut() {
            *last = [&last[..last.len() - self.value.len()], value].concat().into();
        }
        self.value = value.into();
    }

    /// Whether it says what the command makes.
    pub fn is_action(&self) -> bool {
        matches!(self.role, Role::Compile | Role::EmitModule | Role::SyntaxOnly) || self.value.starts_with(b"-emit-")
    }

    /// Whether the command would make the same of the same input without it.
    pub fn is_optional(&self) -> bool {
        !self.is_action() && !matches!(self.role, Role::Input | Role::Output)
    }
}
