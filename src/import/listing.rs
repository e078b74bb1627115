//! The commands of a build, as a source has listed them.

use bstr::BString;
use tempfile::TempDir;

use super::command::Listed;
use crate::process::Exit;

pub enum Origin {
    /// A file that lists commands.
    File,
    /// A lit test. Its parts stay on disk while this lives.
    Lit { _parts: TempDir },
    /// The user's command, which ran in this folder.
    Watched {
        dir: Vec<u8>,
        exit: Exit,
        /// The names of the programs that were let go.
        unwatched: Vec<BString>,
        /// The folders that it has removed stay on disk while this lives.
        _restored: Option<TempDir>,
    },
}

pub struct Listing {
    pub origin: Origin,
    pub all: Vec<Listed>,
    /// The commands of `--target`, if the source knows which they are.
    pub of_target: Vec<Listed>,
}

impl Listing {
    pub fn of_file(all: Vec<Listed>) -> Listing {
        Listing { origin: Origin::File, all, of_target: Vec::new() }
    }
}
