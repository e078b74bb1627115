//! Whether two versions of an output differ, and where.

mod bitstreams;
mod objects;

use bstr::ByteSlice;
use serde::Serialize;

use crate::process::Cancel;
use bitstreams::is_bitstream;

/// The lines of a diff are cut to this many characters.
const MAX_WIDTH: usize = 160;

#[derive(Default, Serialize)]
pub struct Difference {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<String>,
    /// The offset of the first byte that differs.
    pub offset: usize,
    pub diff: Vec<String>,
}

impl Difference {
    /// The kind of place, without the names that a reduction changes.
    pub fn place(&self) -> String {
        let section = self.section.as_deref().and_then(|name| name.split('.').nth(1));
        section.or(self.block.as_deref()).unwrap_or_default().into()
    }
}

fn first_difference(first: &[u8], second: &[u8]) -> usize {
    first.iter().zip(second).take_while(|(one, other)| one == other).count()
}

/// Compares outputs. What it finds may take outside programs to explain.
#[derive(Clone, Copy)]
pub struct Comparer<'a> {
    /// Whether the outputs come from other compilers or flags. What merely names those is then left out.
    pub across_toolchains: bool,
    pub cancel: &'a Cancel,
}

impl Comparer<'_> {
    /// `None` if the outputs agree.
    pub fn compare(self, first: &[u8], second: &[u8]) -> Option<Difference> {
        if first == second {
            return None;
        }
        let found = match (object::File::parse(first), object::File::parse(second)) {
            (Ok(one), Ok(other)) => self.in_objects([(first, &one), (second, &other)]),
            _ if is_bitstream(first) && is_bitstream(second) => self.in_bitstreams(first, second),
            _ => self.in_texts(first, second),
        };
        if found.is_none() && self.across_toolchains {
            return None;
        }
        Some(Difference { offset: first_difference(first, second), ..found.unwrap_or_default() })
    }

    fn in_texts(self, first: &[u8], second: &[u8]) -> Option<Difference> {
        let texts = [first, second].map(|content| content.to_str_lossy().replace('\0', "\n"));
        let is_ignored = |line: &str| self.across_toolchains && toolchain::driver::has_release_note(line.as_bytes());
        let [first, second] =
            texts.each_ref().map(|text| text.split('\n').filter(|line| !is_ignored(line)).collect::<Vec<_>>());
        if first == second {
            return None;
        }
        let diff = short_diff(&first, &second).iter().map(|line| line.replace(char::is_control, "?")).collect();
        Some(Difference { diff, ..Difference::default() })
    }
}

/// The first lines in which two texts differ, as a unified diff.
fn short_diff(first: &[&str], second: &[&str]) -> Vec<String> {
    const MAX_COMPARED_LINES: usize = 400;
    const MAX_SHOWN_LINES: usize = 16;
    const CONTEXT: usize = 2;
    let start = first.iter().zip(second).take_while(|(one, other)| one == other).count().saturating_sub(CONTEXT);
    let [first, second] = [first, second].map(|lines| {
        lines.iter().skip(start).take(MAX_COMPARED_LINES).flat_map(|line| [*line, "\n"]).collect::<String>()
    });
    let diff = similar::TextDiff::from_lines(&first, &second).unified_diff().context_radius(CONTEXT).to_string();
    let shown = diff.lines().skip(1).take(MAX_SHOWN_LINES);
    shown.map(|line| line.replace('\t', " ").chars().take(MAX_WIDTH).collect()).collect()
}
