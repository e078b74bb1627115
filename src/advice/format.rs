//! Hints as JSON lines. `docs/hints.md` describes the format.

use anyhow::{Context, Result, bail, ensure};
use base::path;
use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::edit::{Action, Edit};
use crate::workspace::{Snapshot, TreePath};

const VERSION: u32 = 1;

/// A string, or an array of bytes for what is not UTF-8.
#[derive(Deserialize, Default)]
struct Text(BString);

impl Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Ok(text) => out.serialize_str(text),
            Err(_) => out.serialize_bytes(&self.0),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Patch {
    Replace {
        path: Text,
        start: usize,
        end: usize,
        #[serde(default)]
        text: Text,
    },
    Delete {
        path: Text,
    },
    Create {
        path: Text,
        text: Text,
    },
    Rename {
        path: Text,
        to: Text,
    },
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    patches: Vec<Patch>,
}

pub fn write(edits: impl Iterator<Item = Edit>) -> String {
    let patch = |(path, action): (TreePath, Action)| {
        let path = Text(path[..].into());
        match action {
            Action::Splice(range, text) => {
                Patch::Replace { path, start: range.start, end: range.end, text: Text(text.into()) }
            }
            Action::Delete => Patch::Delete { path },
            Action::Create(text) => Patch::Create { path, text: Text(text.into()) },
            Action::Rename(to) => Patch::Rename { path, to: Text(to[..].into()) },
        }
    };
    let lines = edits.map(|edit| Line { version: VERSION, patches: edit.patches.into_iter().map(patch).collect() });
    lines.filter_map(|line| serde_json::to_string(&line).ok()).map(|line| line + "\n").collect()
}

/// One hint, whose paths start in the folder `home` of the tree.
pub fn read(line: &[u8], tree: &Snapshot, home: &[u8]) -> Result<Edit> {
    #[derive(Deserialize)]
    struct Heading {
        version: u32,
    }
    let Heading { version } = serde_json::from_slice(line).context("it is no JSON object with a version")?;
    ensure!(version == VERSION, "it has version {version}, and this modshrink reads {VERSION}");
    let inside = |name: &Text| -> Result<TreePath> {
        let leaves = name.0.starts_with(b"/") || name.0.split_str("/").any(|part| part == b"..");
        ensure!(!leaves, "the path {} lies outside the bundle", name.0);
        Ok(path::join(home, &name.0).into())
    };
    let existing = |name: &Text| -> Result<TreePath> {
        let path = inside(name)?;
        ensure!(tree.get(&path).is_some(), "the bundle has no file {}", name.0);
        Ok(path)
    };
    let patch = |patch: Patch| {
        Ok(match patch {
            Patch::Replace { path, start, end, text } => {
                let file = existing(&path)?;
                let length = tree.get(&file).and_then(|entry| entry.text()).map(<[u8]>::len);
                if start > end || length.is_none_or(|length| end > length) {
                    bail!("the range {start}..{end} lies outside {}", path.0);
                }
                (file, Action::Splice(start..end, text.0.into()))
            }
            Patch::Delete { path } => (existing(&path)?, Action::Delete),
            Patch::Create { path, text } => (inside(&path)?, Action::Create(text.0.into())),
            Patch::Rename { path, to } => (existing(&path)?, Action::Rename(inside(&to)?)),
        })
    };
    let Line { patches, .. } = serde_json::from_slice(line)?;
    Ok(Edit { patches: patches.into_iter().map(patch).collect::<Result<_>>()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_action_comes_back_with_any_bytes() {
        let tree = Snapshot::from_listing("//--- a b.h\nint x;\n");
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let text: Vec<u8> = (0..random.usize(..5)).map(|_| *random.choice(b"a\"\n\\\xE9").unwrap()).collect();
            let old: TreePath = b"a b.h"[..].into();
            let new: TreePath = b"\xE9.h"[..].into();
            let edit = Edit::default().with(&old, Action::Splice(1..3, text.clone())).with(&old, Action::Delete);
            let edit = edit.with(&new, Action::Create(text)).with(&old, Action::Rename(new.clone()));
            assert_eq!(read(write([edit.clone()].into_iter()).as_bytes(), &tree, b"").unwrap(), edit);
        }
    }

    #[test]
    fn what_lies_outside_is_refused() {
        let tree = Snapshot::from_listing("//--- a.h\nint x;\n");
        for (patch, cause) in [
            (r#""op":"replace","path":"a.h","start":2,"end":8"#, "range 2..8 lies outside"),
            (r#""op":"replace","path":"a.h","start":3,"end":2"#, "range 3..2 lies outside"),
            (r#""op":"delete","path":"b.h""#, "no file b.h"),
            (r#""op":"create","path":"x/../../b.h","text":"""#, "outside the bundle"),
            (r#""op":"rename","path":"a.h","to":"/b.h""#, "outside the bundle"),
        ] {
            let error = read(format!(r#"{{"version":1,"patches":[{{{patch}}}]}}"#).as_bytes(), &tree, b"").unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
