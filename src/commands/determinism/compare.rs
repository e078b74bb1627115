//! Whether two versions of an output differ, and where.

use bstr::ByteSlice;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use serde::Serialize;

use super::tools::{dump, short_diff};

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
    /// Of the first byte that differs.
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

/// Records that hold a hash or a position of the rest, and so differ whenever anything does.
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

fn first_difference(first: &[u8], second: &[u8]) -> usize {
    first.iter().zip(second).take_while(|(one, other)| one == other).count()
}

/// With `other_toolchain`, what names the compiler and its flags is left out.
pub fn compare(first: &[u8], second: &[u8], other_toolchain: bool) -> Option<Difference> {
    if first == second {
        return None;
    }
    let is_bitstream = |content: &[u8]| content.starts_with(b"CPCH") || content.starts_with(b"BC\xC0\xDE");
    let found = match (object::File::parse(first), object::File::parse(second)) {
        (Ok(one), Ok(other)) => in_objects([(first, &one), (second, &other)], other_toolchain),
        _ if is_bitstream(first) && is_bitstream(second) => in_bitstreams(first, second, other_toolchain),
        _ => in_texts(first, second, other_toolchain),
    };
    let found = found.or_else(|| (!other_toolchain).then(Difference::default))?;
    Some(Difference { offset: first_difference(first, second), ..found })
}

fn names_a_compiler(text: &[u8]) -> bool {
    ["clang version ", "GCC: (", "GNU C", "LLVM version "].iter().any(|sign| text.contains_str(sign))
}

fn in_texts(first: &[u8], second: &[u8], other_toolchain: bool) -> Option<Difference> {
    let texts = [first, second].map(|content| content.to_str_lossy().replace('\0', "\n"));
    let [first, second] = texts.each_ref().map(|text| {
        text.split('\n').filter(|line| !(other_toolchain && names_a_compiler(line.as_bytes()))).collect::<Vec<_>>()
    });
    let printable = |line: String| line.replace(char::is_control, "?");
    (first != second).then(|| Difference {
        diff: short_diff(&first, &second).into_iter().map(printable).collect(),
        ..Difference::default()
    })
}

struct Section {
    name: String,
    content: Vec<u8>,
    kind: SectionKind,
    index: object::SectionIndex,
}

fn sections(file: &object::File, other_toolchain: bool) -> Vec<Section> {
    let about_toolchain =
        [".comment", ".GCC.command.line", ".rela.debug", ".rel.debug", ".note.gnu.build-id", ".shstrtab"];
    let read = |section: object::Section| {
        let (name, mut content) = (section.name().ok()?.to_owned(), section.data().unwrap_or_default().to_vec());
        if other_toolchain && name == ".debug_str" {
            let mut strings: Vec<_> = content.split_str("\0").filter(|text| !names_a_compiler(text)).collect();
            strings.sort_unstable();
            content = strings.join(&0);
        }
        let ignored = other_toolchain && about_toolchain.iter().any(|start| name.starts_with(start));
        (!ignored).then_some(Section { name, content, kind: section.kind(), index: section.index() })
    };
    let mut sections: Vec<_> = file.sections().filter_map(read).collect();
    // Code says most about a difference. Tables of symbols and strings mostly follow from it.
    sections.sort_by_key(|section| {
        (section.kind != SectionKind::Text, matches!(section.kind, SectionKind::Metadata | SectionKind::Note))
    });
    sections
}

fn in_objects(files: [(&[u8], &object::File); 2], other_toolchain: bool) -> Option<Difference> {
    let [first, second] = files.map(|(_, file)| sections(file, other_toolchain));
    let unlike =
        first.iter().zip(&second).find(|(one, other)| (&one.name, &one.content) != (&other.name, &other.content));
    let Some((one, other)) = unlike else {
        let extra = first.get(second.len()).or(second.get(first.len()))?;
        return Some(Difference { section: Some(extra.name.clone()), ..Difference::default() });
    };
    let (file, offset) = (files[0].1, first_difference(&one.content, &other.content) as u64);
    let address = file.section_by_index(one.index).map_or(0, |section| section.address()) + offset;
    let holds = |symbol: &object::Symbol| {
        symbol.section_index() == Some(one.index)
            && (symbol.address()..symbol.address() + symbol.size()).contains(&address)
    };
    let symbol = file.symbols().find(holds).and_then(|symbol| symbol.name().ok().map(String::from));
    let shown = |content: &[u8]| {
        let view = if one.kind == SectionKind::Text { &["-dr", "--no-show-raw-insn"][..] } else { &["-s"] };
        dump(&["objdump", "llvm-objdump"], &[view, &["-j", &one.name]].concat(), content)
    };
    let diff = match (one.name == other.name, shown(files[0].0), shown(files[1].0)) {
        (false, ..) => vec![format!("-section {}", one.name), format!("+section {}", other.name)],
        (_, Some(first), Some(second)) if first != second => {
            short_diff(&first.lines().collect::<Vec<_>>(), &second.lines().collect::<Vec<_>>())
        }
        _ => in_texts(&one.content, &other.content, false).map(|found| found.diff).unwrap_or_default(),
    };
    Some(Difference { section: Some(one.name.clone()), symbol, diff, ..Difference::default() })
}

/// Each record of a dump, with the block that holds it.
fn records(dump: &str, other_toolchain: bool) -> Vec<(&str, &str, &str)> {
    let (mut blocks, mut records) = (Vec::<&str>::new(), Vec::new());
    for line in dump.lines().map(str::trim).take_while(|line| !line.starts_with("Summary of")) {
        let name = line.trim_start_matches(['<', '/']).split([' ', '>', '/']).next().unwrap_or_default();
        let block = blocks.last().copied().unwrap_or_default();
        let is_version = block.starts_with("IDENTIFICATION")
            || (block, name) == ("CONTROL_BLOCK", "METADATA")
            || names_a_compiler(line.as_bytes());
        if line.starts_with("</") {
            blocks.pop();
        } else if line.starts_with('<') && line.contains(" NumWords=") {
            blocks.push(name);
        } else if line.starts_with('<') && !(other_toolchain && is_version) {
            records.push((block, name, line));
        }
    }
    records
}

fn in_bitstreams(first: &[u8], second: &[u8], other_toolchain: bool) -> Option<Difference> {
    let [Some(first), Some(second)] =
        [first, second].map(|content| dump(&["llvm-bcanalyzer"], &["-dump", "--show-binary-blobs"], content))
    else {
        return Some(Difference {
            diff: vec!["install llvm-bcanalyzer to see the block and the record".into()],
            ..Difference::default()
        });
    };
    let (first, second) = (records(&first, other_toolchain), records(&second, other_toolchain));
    let unlike = |with_derived: bool| {
        let wanted = |(block, name, _): &&(&str, &str, &str)| {
            with_derived || !DERIVED.iter().any(|word| name.contains(word) || block.contains(word))
        };
        first.iter().filter(wanted).zip(second.iter().filter(wanted)).find(|(one, other)| one != other)
    };
    let (one, other) = unlike(false).or_else(|| unlike(true).filter(|_| !other_toolchain))?;
    // A long record is shown from where it starts to differ, unless its text says more.
    let start = one.2.floor_char_boundary(first_difference(one.2.as_bytes(), other.2.as_bytes()).saturating_sub(60));
    let shown = |sign: char, line: &str| {
        let text = line
            .split_once(" blob data = ")
            .or(line.split_once(" record string = "))
            .map(|(_, text)| text)
            .filter(|text| text.len() < 160);
        format!("{sign}{}", text.or(line.get(start..)).unwrap_or(line).chars().take(160).collect::<String>())
    };
    Some(Difference {
        block: Some(one.0.into()),
        record: Some(one.1.into()),
        diff: vec![shown('-', one.2), shown('+', other.2)],
        ..Difference::default()
    })
}
