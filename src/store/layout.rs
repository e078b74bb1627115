//! Where each INPUT is on disk, where the test sees it, and where its result goes.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use base::path;

use super::{audience, with_suffix};
use crate::platform;
use crate::workspace::{Entry, Kind, Root, Snapshot, TreePath};

#[derive(Clone)]
pub struct Layout {
    pub inputs: Vec<(Root, PathBuf)>,
    pub results: Vec<(Root, PathBuf)>,
    /// The path that `-o` names.
    pub output: Option<PathBuf>,
    /// Where in the tree the test starts. It is not the top only if an INPUT begins with `..`.
    pub test_dir: Vec<u8>,
}

impl Layout {
    pub fn new(given: &[PathBuf], output: Option<&Path>) -> Result<Layout> {
        let working = std::env::current_dir().context("the working folder is gone; change to another one")?;
        let names: Vec<_> = given.iter().map(|input| name_for_the_test(input, &working)).collect();
        let test_dir = test_dir(&names, &working);
        let mut inputs: Vec<(Root, PathBuf)> = Vec::new();
        for (input, name) in given.iter().zip(names) {
            let place = input.canonicalize().with_context(|| format!("cannot read the input {}", input.display()))?;
            let root = Root { path: path::join(&test_dir, &name), is_folder: place.is_dir() };
            for (other_root, other) in &inputs {
                if overlap(&place, other) || overlap(platform::path(&root.path), platform::path(&other_root.path)) {
                    bail!(
                        "the inputs {} and {} overlap; name each file or folder once",
                        other.display(),
                        place.display()
                    );
                }
            }
            if place.parent().is_none() || root.path.starts_with(b"..") {
                bail!("{} cannot be an input; name the folder of the bundle", input.display());
            }
            inputs.push((root, place));
        }
        let Some(output) = output else {
            return Ok(Layout { results: inputs.clone(), inputs, output: None, test_dir });
        };

        let output = resolve(output)?;
        let mut results = Vec::new();
        for (root, input) in &inputs {
            if overlap(&output, input) {
                bail!("the output overlaps the input {}; choose a path outside it", input.display());
            }
            let place = if inputs.len() == 1 { output.clone() } else { output.join(platform::path(&root.path)) };
            results.push((root.clone(), place));
        }
        Ok(Layout { inputs, results, output: Some(output), test_dir })
    }

    /// The path beside which the state is kept.
    pub fn anchor(&self) -> &Path {
        self.output.as_deref().unwrap_or(&self.inputs[0].1)
    }

    /// The files of the input, also after a result has taken its place.
    pub fn sources(&self) -> Vec<PathBuf> {
        let places = self.inputs.iter().flat_map(|(_, place)| [place.clone(), with_suffix(place, ".orig")]);
        audience::files_in(&Vec::from_iter(places))
    }

    /// The inputs with the modes that they may have in the output. A folder is closed at its top as it is written.
    pub fn with_modes_for_output(&self, inputs: Snapshot) -> Snapshot {
        let Some(output) = &self.output else { return inputs };
        let file = |(path, entry): (&TreePath, &Entry)| {
            let place = self.inputs.iter().find(|(root, _)| root.path == **path).map(|(_, place)| place.clone());
            let kind = match (entry.kind, place) {
                (Kind::File { mode }, Some(place)) => {
                    Kind::File { mode: mode & audience::mask(&[place], output, None) }
                }
                (kind, _) => kind,
            };
            (path.clone(), Entry { kind, ..entry.clone() })
        };
        Snapshot::new(inputs.roots().to_vec(), inputs.entries().map(file))
    }

    /// A file that we write would be reduced away where the result goes, and would change an input.
    pub fn refuse_inside(&self, files: impl Iterator<Item = PathBuf>) -> Result<()> {
        for file in files.filter_map(|file| resolve(&file).ok()) {
            if self.results.iter().chain(&self.inputs).any(|(_, place)| file.starts_with(place)) {
                bail!("{} lies among the files to reduce, and would be lost; write it elsewhere", file.display());
            }
        }
        Ok(())
    }

    /// Through an absolute link, a test would read the original in the place of a candidate.
    pub fn refuse_links_to_inputs(&self, inputs: &Snapshot) -> Result<()> {
        for (name, link) in inputs.entries() {
            let target = platform::path(&link.blob.bytes);
            if link.kind != Kind::Symlink || target.is_relative() {
                continue;
            }
            // The target may be something that the build has yet to make.
            let existing = target.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
            let leads_to =
                |input: &Path| existing.starts_with(input) || (target.exists() && input.starts_with(&existing));
            if self.inputs.iter().any(|(_, input)| leads_to(input)) {
                bail!(
                    "the link {0} leads to the input by the absolute path {1}, so tests would read the original and not the \
                     reduced copy; remove it, or make it relative: ln -sfnr {1} {0}",
                    base::shell::quote(&path::relative(&self.test_dir, name)),
                    base::shell::quote(&link.blob.bytes)
                );
            }
        }
        Ok(())
    }

    /// The path in the tree of something on disk, if it lies among the inputs.
    pub fn in_tree(&self, place: &Path) -> Option<Vec<u8>> {
        let place = place.canonicalize().ok()?;
        self.inputs
            .iter()
            .find_map(|(root, input)| Some(path::join(&root.path, platform::bytes(place.strip_prefix(input).ok()?))))
    }
}

/// Whether one path is the other, or lies below it.
fn overlap(first: &Path, second: &Path) -> bool {
    first.starts_with(second) || second.starts_with(first)
}

/// As many of the working folder's last names as any input goes up by `..`, so that all inputs lie within the tree.
fn test_dir(names: &[Vec<u8>], working: &Path) -> Vec<u8> {
    let steps_up = |name: &Vec<u8>| name.split(|byte| *byte == b'/').take_while(|part| *part == b"..").count();
    let depth = names.iter().map(steps_up).max().unwrap_or(0);
    let mut folders = Vec::new();
    for part in working.components() {
        if let Component::Normal(name) = part {
            folders.push(platform::bytes(name));
        }
    }
    folders[folders.len().saturating_sub(depth)..].join(&b'/')
}

/// An absolute path has no place in a scratch folder, so it gives its name from here, or its last part.
fn name_for_the_test(input: &Path, working: &Path) -> Vec<u8> {
    let relative = if input.is_absolute() {
        input.strip_prefix(working).ok().or(input.file_name().map(Path::new))
    } else {
        Some(input)
    };
    path::join(b"", platform::bytes(relative.unwrap_or(Path::new(".."))))
}

/// The absolute path of something that need not exist yet.
fn resolve(output: &Path) -> Result<PathBuf> {
    if let Ok(existing) = output.canonicalize() {
        return Ok(existing);
    }
    let absolute = std::path::absolute(output)?;
    let (Some(parent), Some(name)) = (absolute.parent(), absolute.file_name()) else {
        bail!("{} cannot be an output", output.display());
    };
    let missing = || format!("there is no folder {} for the output; create it", parent.display());
    Ok(parent.canonicalize().with_context(missing)?.join(name))
}
