//! The block and the record in which two PCMs or bitcode files differ.

use super::{Comparer, Difference, MAX_WIDTH, first_difference};
use crate::commands::determinism::tools::dump;

/// Records and blocks with these words in their names hold a hash or a position of the rest, and so differ whenever
/// anything does.
const DERIVED: [&str; 9] = [
    "SIGNATURE",
    "AST_BLOCK_HASH",
    "HASH",
    "OFFSET",
    "INPUT_FILE_HASH",
    "SYMTAB",
    "IMPORT",
    "BLOCKINFO",
    "SOURCE_LOCATION_PRELOADS",
];

/// One line of `llvm-bcanalyzer -dump`.
#[derive(PartialEq)]
struct Record<'a> {
    block: &'a str,
    name: &'a str,
    line: &'a str,
}

impl Record<'_> {
    fn is_derived(&self) -> bool {
        DERIVED.iter().any(|word| self.name.contains(word) || self.block.contains(word))
    }

    fn is_version(&self) -> bool {
        self.block.starts_with("IDENTIFICATION")
            || (self.block == "CONTROL_BLOCK" && self.name == "METADATA")
            || toolchain::driver::has_release_note(self.line.as_bytes())
    }

    /// The record's text if it has a short one, or else its line from `start` on.
    fn excerpt(&self, start: usize) -> String {
        let text = self.line.split_once(" blob data = ").or(self.line.split_once(" record string = "));
        let shown = match text {
            Some((_, text)) if text.len() < MAX_WIDTH => text,
            _ => self.line.get(start..).unwrap_or(self.line),
        };
        shown.chars().take(MAX_WIDTH).collect()
    }
}

pub(super) fn is_bitstream(content: &[u8]) -> bool {
    content.starts_with(b"CPCH") || content.starts_with(b"BC\xC0\xDE")
}

impl Comparer<'_> {
    pub(super) fn in_bitstreams(self, first: &[u8], second: &[u8]) -> Option<Difference> {
        /// A long record is shown from this many bytes before its first difference.
        const CONTEXT: usize = 60;
        let analyse = |content| dump(&["llvm-bcanalyzer"], &["-dump", "--show-binary-blobs"], content, self.cancel);
        let [Some(first), Some(second)] = [first, second].map(analyse) else {
            let diff = vec!["install llvm-bcanalyzer to see the block and the record".into()];
            return Some(Difference { diff, ..Difference::default() });
        };
        let [first, second] = [&first, &second].map(|dump| self.records(dump));
        let [first_own, second_own] =
            [&first, &second].map(|records| records.iter().filter(|record| !record.is_derived()));
        let mut unlike = first_own.zip(second_own).find(|(one, other)| one != other);
        if unlike.is_none() && !self.across_toolchains {
            unlike = first.iter().zip(&second).find(|(one, other)| one != other);
        }
        let (one, other) = unlike?;
        let same_bytes = first_difference(one.line.as_bytes(), other.line.as_bytes());
        let start = one.line.floor_char_boundary(same_bytes.saturating_sub(CONTEXT));
        Some(Difference {
            block: Some(one.block.into()),
            record: Some(one.name.into()),
            diff: vec![format!("-{}", one.excerpt(start)), format!("+{}", other.excerpt(start))],
            ..Difference::default()
        })
    }

    fn records(self, dump: &str) -> Vec<Record<'_>> {
        let mut open_blocks: Vec<&str> = Vec::new();
        let mut records = Vec::new();
        for line in dump.lines().map(str::trim).take_while(|line| !line.starts_with("Summary of")) {
            let Some(tag) = line.strip_prefix('<') else { continue };
            let name = tag.split([' ', '>', '/']).next().unwrap_or_default();
            if tag.starts_with('/') {
                open_blocks.pop();
            } else if line.contains(" NumWords=") {
                open_blocks.push(name);
            } else {
                records.push(Record { block: open_blocks.last().copied().unwrap_or_default(), name, line });
            }
        }
        if self.across_toolchains {
            records.retain(|record| !record.is_version());
        }
        records
    }
}
