//! Tests of the public interface, in one binary so that they link once.

mod against_make;
mod limits;
mod properties;
mod spans;

use std::collections::BTreeMap;

use bstr::{BStr, ByteSlice};
use makefile::{Files, Makefile, Program, Span, Word};

#[derive(Clone, Default)]
struct Tree(BTreeMap<Vec<u8>, Vec<u8>>);

impl Files for Tree {
    fn read(&self, path: &[u8]) -> Option<&[u8]> {
        self.0.get(path).map(Vec::as_slice)
    }

    fn paths(&self) -> Vec<&[u8]> {
        self.0.keys().map(Vec::as_slice).collect()
    }

    fn program(&self, words: &[Word]) -> Program {
        if toolchain::compiler::parse(words).is_some() { Program::Compiler } else { Program::Other }
    }
}

impl Tree {
    /// The Makefile comes first, and each other file follows a `//--- path` line.
    fn new(fixture: impl AsRef<[u8]>) -> Self {
        let mut parts = fixture.as_ref().split_str("//--- ");
        let mut files = BTreeMap::from([(b"Makefile".to_vec(), parts.next().unwrap().to_vec())]);
        for (path, contents) in parts.filter_map(|part| part.split_once_str("\n")) {
            files.insert(path.trim_ascii().to_vec(), contents.to_vec());
        }
        Self(files)
    }

    fn evaluate(&self) -> Makefile {
        makefile::evaluate(b"Makefile", self)
    }

    fn text(&self, makefile: &Makefile, span: &Span) -> &BStr {
        self.0[makefile.sources[span.file].as_slice()][span.range.clone()].as_bstr()
    }

    fn splice(&self, makefile: &Makefile, span: &Span, replacement: &[u8]) -> Self {
        let mut edited = self.clone();
        let file = edited.0.get_mut(makefile.sources[span.file].as_slice()).unwrap();
        file.splice(span.range.clone(), replacement.iter().copied());
        edited
    }
}

/// Makefiles as people write them.
fn examples() -> impl Iterator<Item = &'static str> {
    include_str!("examples.txt").split("//=== ").skip(1).map(|example| example.split_once('\n').unwrap().1)
}
