//! Where the files of the user's machine go in the bundle.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::ByteSlice;

/// The folder for what lies outside the project, under its whole path.
const SYSTEM: &[u8] = b"system";

pub struct PathMap {
    /// The innermost folder that holds all of the project's files. Its path is private, so it is left out.
    project: Vec<u8>,
    system: Vec<Vec<u8>>,
    /// They all go to the top, so that the Makefile has no folders to make.
    pub outputs: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl PathMap {
    /// All paths are absolute. `folders` must be in the bundle too, if they hold any of the files.
    pub fn new(
        files: &BTreeSet<Vec<u8>>,
        folders: &[Vec<u8>],
        mut system: Vec<Vec<u8>>,
        outputs: Vec<Vec<u8>>,
    ) -> PathMap {
        system.extend([b"/usr/include".to_vec(), b"/usr/lib".to_vec()]);
        let mut places = PathMap { project: Vec::new(), system, outputs: BTreeMap::new() };
        let own: Vec<_> = files.iter().filter(|file| !places.is_system(file)).collect();
        let holds = |folder: &&Vec<u8>| !places.is_system(folder) && own.iter().any(|file| is_within(folder, file));
        let mut needed =
            own.iter().map(|file| path::parent(file)).chain(folders.iter().filter(holds).map(Vec::as_slice));
        let mut project = needed.next().unwrap_or(b"/");
        for folder in needed {
            while !is_within(project, folder) {
                project = path::parent(project);
            }
        }
        places.project = project.to_vec();
        let tops = files.iter().map(|file| places.of(file).split_str("/").next().unwrap_or_default().to_vec());
        let mut taken: BTreeSet<_> = tops.chain(["Makefile", "all", "clean"].map(Into::into)).collect();
        for output in outputs {
            let plain: Vec<u8> = path::file_name(&output)
                .iter()
                .map(|byte| if byte.is_ascii_alphanumeric() || b"-+.".contains(byte) { *byte } else { b'_' })
                .collect();
            let mut names =
                (1..).map(
                    |count| if count == 1 { plain.clone() } else { [format!("{count}-").as_bytes(), &plain].concat() },
                );
            places
                .outputs
                .entry(output)
                .or_insert_with(|| names.find(|name| taken.insert(name.clone())).unwrap_or_default());
        }
        places
    }

    pub fn project(&self) -> &[u8] {
        &self.project
    }

    pub fn is_system(&self, file: &[u8]) -> bool {
        self.system.iter().any(|folder| is_within(folder, file))
    }

    /// The path from the top of the bundle; empty for the top itself.
    pub fn of(&self, file: &[u8]) -> Vec<u8> {
        match self.outputs.get(file) {
            Some(name) => name.clone(),
            None if self.is_system(file) || !is_within(&self.project, file) => [SYSTEM, file].concat(),
            None => file[self.project.len()..].trim_start_with(|c| c == '/').to_vec(),
        }
    }
}

pub fn is_within(folder: &[u8], file: &[u8]) -> bool {
    folder == b"/" || folder == file || path::below(folder, file).is_some()
}
