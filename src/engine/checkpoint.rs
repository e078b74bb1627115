//! The best result that has yet to pass a cold test. A run that is killed carries on from it.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::workspace::{Digest, Entry, FirstNames, Kind, Renames, Snapshot};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The fingerprint of the test that it has passed.
    test: Digest,
    /// The result on disk, which holds the files that have not changed since.
    base: Digest,
    /// All files. One that is as in the base has no content.
    files: Vec<(BString, Option<(Kind, BString)>)>,
    /// Format 1 lacks them.
    first_names: FirstNames,
}

impl Checkpoint {
    pub const NAME: &str = "checkpoint";
    pub const FORMAT: u32 = 2;

    pub fn decode(format: u32, bytes: &[u8]) -> Option<Checkpoint> {
        if format == Self::FORMAT {
            return postcard::from_bytes(bytes).ok();
        }
        let (test, base, files) = postcard::from_bytes(bytes).ok()?;
        Some(Checkpoint { test, base, files, first_names: FirstNames::new() })
    }

    pub fn new(test: Digest, base: &Snapshot, best: &Snapshot) -> Checkpoint {
        let mut files = Vec::new();
        for (path, entry) in best.entries() {
            let is_unchanged = base.get(path).is_some_and(|old| old.same(entry));
            let content = if is_unchanged { None } else { Some((entry.kind, entry.blob.bytes[..].into())) };
            files.push((path[..].into(), content));
        }
        Checkpoint { test, base: base.digest(), files, first_names: best.renames().first_names.clone() }
    }

    /// `None` unless it was made from this input with this test, and is smaller.
    pub fn restore(self, test: Digest, input: &Snapshot) -> Option<Snapshot> {
        if (self.test, self.base) != (test, input.digest()) {
            return None;
        }
        let mut entries = Vec::new();
        for (path, content) in self.files {
            let entry = match content {
                Some((kind, bytes)) => Entry::new(kind, bytes.into()),
                None => input.get(&path)?.clone(),
            };
            entries.push((path[..].into(), entry));
        }
        let best = Snapshot::new(input.roots().to_vec(), entries).with_renames(Renames::after(self.first_names));
        (best.size().bytes < input.size().bytes).then_some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_only_for_its_own_input_and_test() {
        let input = Snapshot::from_listing("//--- a\nsame\n//--- b\nlong text\n//--- c\ngone\n");
        let best = Snapshot::from_listing("//--- a\nsame\n//--- b\ntext\n//--- d\nnew\n");
        let restore = |test, input: &Snapshot, base| Checkpoint::new(1, base, &best).restore(test, input);
        assert_eq!(restore(1, &input, &input).unwrap().listing(), best.listing());
        assert!(restore(2, &input, &input).is_none());
        assert!(restore(1, &Snapshot::from_listing("//--- a\nedited by the user, and long\n"), &input).is_none());
    }

    #[test]
    fn it_keeps_the_first_names_and_format_1_still_opens() {
        let input = Snapshot::from_listing("//--- a\nint count;\n");
        let renames = Renames::after([("f".into(), "count".into())].into());
        let saved = Checkpoint::new(1, &input, &Snapshot::from_listing("//--- a\nint f;\n").with_renames(renames));
        let restore = |format, bytes: Vec<u8>| Checkpoint::decode(format, &bytes).unwrap().restore(1, &input).unwrap();
        assert_eq!(restore(2, postcard::to_stdvec(&saved).unwrap()).renames().first_name("f"), "count");
        let old = postcard::to_stdvec(&(saved.test, saved.base, &saved.files)).unwrap();
        assert_eq!(restore(1, old).listing(), "//--- a\nint f;\n");
    }
}
