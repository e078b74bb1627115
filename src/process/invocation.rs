//! A program to run, with its arguments, environment and folder.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub words: Vec<OsString>,
    /// These variables are added to our own environment. Of two with one name, the later one counts.
    pub env: Vec<(OsString, OsString)>,
    /// These are taken out of it first.
    pub hidden_variables: Vec<OsString>,
    /// The folder in which the program starts, from the top of the tree.
    pub dir: Vec<u8>,
    pub program: Program,
    /// Whether the confinement lists the headers that it reads elsewhere.
    pub lists_headers: bool,
    /// Whether it is the user's own test, which may append to a log elsewhere.
    pub may_log: bool,
    /// The only folder in which a confined program really changes files.
    pub own_folder: Option<PathBuf>,
}

/// What an invocation runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Program {
    /// A program that is installed wherever tests run.
    #[default]
    Installed,
    /// The user's test, which is a file on this machine. A farm gets a copy.
    Script,
    /// Our own `make` on the tree's Makefile, in whatever wrapper. The shim sees its compilers, and it gets no cache of
    /// the user's.
    Make,
}

impl Invocation {
    /// An installed program that starts at the top of the tree.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Invocation {
        let words = words.into_iter().map(|word| word.as_ref().to_owned()).collect();
        Invocation { words, ..Invocation::default() }
    }

    pub fn within(self, own_folder: &Path) -> Invocation {
        Invocation { own_folder: Some(own_folder.into()), ..self }
    }

    /// Gives the program its own `TMPDIR` and its own cache of implicit modules, unless `env` names others.
    pub fn with_temp_folder(mut self, folder: &Path) -> Invocation {
        let private = [("TMPDIR", folder.to_owned()), ("CLANG_MODULE_CACHE_PATH", folder.join("module-cache"))];
        self.env.splice(..0, private.map(|(name, value)| (name.into(), value.into())));
        // A script of the user's may need its other caches.
        if self.program == Program::Make {
            self.env.insert(0, (toolchain::environment::CACHE_HOME.into(), folder.into()));
        }
        self
    }

    /// Sends standard output to a file, which takes any length and keeps it apart from the program's warnings.
    pub fn with_output_to(mut self, file: &Path) -> Invocation {
        self.words.splice(..0, ["sh".into(), "-c".into(), r#"exec "$@" > "$0""#.into(), file.into()]);
        self
    }

    /// Sends so many bytes of standard output to a file, and then ends the program.
    pub fn with_start_of_output_to(mut self, file: &Path, bytes: u64) -> Invocation {
        let script = format!(r#""$@" | head -c {bytes} > "$0""#);
        self.words.splice(..0, ["sh".into(), "-c".into(), script.into(), file.into()]);
        self
    }
}
