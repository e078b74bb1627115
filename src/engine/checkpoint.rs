//! The best result that has yet to pass a cold test. A run that is killed carries on from it.

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::workspace::{Digest, Entry, Kind, Snapshot};

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The fingerprint of the test that it has passed.
    test: Digest,
    /// The result on disk, which holds the files that have not changed since.
    base: Digest,
    /// All files. One that is as in the base has no content.
    files: Vec<(BString, Option<(Kind, BString)>)>,
}

impl Checkpoint {
    pub const NAME: &str = "checkpoint";

    pub fn new(test: Digest, base: &Snapshot, best: &Snapshot) -> Checkpoint {
        let mut files = Vec::new();
        for (path, entry) in best.entries() {
            let is_unchanged = base.get(path).is_some_and(|old| old.same(entry));
            let content = if is_unchanged { None } else { Some((entry.kind, entry.blob.bytes[..].into())) };
            files.push((path[..].into(), content));
        }
        Checkpoint { test, base: base.digest(), files }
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
        let best = Snapshot::new(input.roots().to_vec(), entries);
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
}
