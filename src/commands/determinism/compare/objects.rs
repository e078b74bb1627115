//! The section and the symbol in which two object files differ.

use bstr::ByteSlice;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};

use super::{Comparer, Difference, first_difference, short_diff};
use crate::commands::determinism::tools::dump;

/// Sections whose names start like this are bound to differ between compilers or flags.
const ABOUT_THE_TOOLCHAIN: [&str; 6] =
    [".comment", ".GCC.command.line", ".rela.debug", ".rel.debug", ".note.gnu.build-id", ".shstrtab"];

struct Section {
    name: String,
    content: Vec<u8>,
    kind: SectionKind,
    index: object::SectionIndex,
}

impl Comparer<'_> {
    /// Each file comes as its bytes, and parsed.
    pub(super) fn in_objects(self, files: [(&[u8], &object::File); 2]) -> Option<Difference> {
        let [first, second] = files.map(|(_, file)| self.sections(file));
        let unlike =
            first.iter().zip(&second).find(|(one, other)| one.name != other.name || one.content != other.content);
        let Some((one, other)) = unlike else {
            let extra = first.get(second.len()).or(second.get(first.len()))?;
            return Some(Difference { section: Some(extra.name.clone()), ..Difference::default() });
        };
        let [(first_bytes, first_file), (second_bytes, _)] = files;
        let symbol = symbol_at(first_file, one, first_difference(&one.content, &other.content));
        let diff = if one.name != other.name {
            vec![format!("-section {}", one.name), format!("+section {}", other.name)]
        } else if let Some(first) = self.disassemble(first_bytes, one)
            && let Some(second) = self.disassemble(second_bytes, one)
            && first != second
        {
            short_diff(&first.lines().collect::<Vec<_>>(), &second.lines().collect::<Vec<_>>())
        } else {
            let exact = Comparer { across_toolchains: false, ..self };
            exact.in_texts(&one.content, &other.content).unwrap_or_default().diff
        };
        Some(Difference { section: Some(one.name.clone()), symbol, diff, ..Difference::default() })
    }

    fn sections(self, file: &object::File) -> Vec<Section> {
        let mut sections = Vec::new();
        for section in file.sections() {
            let Ok(name) = section.name() else { continue };
            if self.across_toolchains && ABOUT_THE_TOOLCHAIN.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let mut content = section.data().unwrap_or_default().to_vec();
            if self.across_toolchains && name == ".debug_str" {
                let mut strings: Vec<_> =
                    content.split_str("\0").filter(|text| !toolchain::driver::has_release_note(text)).collect();
                strings.sort_unstable();
                content = strings.join(&0);
            }
            sections.push(Section { name: name.into(), content, kind: section.kind(), index: section.index() });
        }
        // Code says most about a difference. Tables of symbols and strings mostly follow from it.
        sections.sort_by_key(|section| {
            (section.kind != SectionKind::Text, matches!(section.kind, SectionKind::Metadata | SectionKind::Note))
        });
        sections
    }

    fn disassemble(self, file: &[u8], section: &Section) -> Option<String> {
        let view = if section.kind == SectionKind::Text { &["-dr", "--no-show-raw-insn"][..] } else { &["-s"] };
        dump(&["objdump", "llvm-objdump"], &[view, &["-j", &section.name]].concat(), file, self.cancel)
    }
}

fn symbol_at(file: &object::File, section: &Section, offset: usize) -> Option<String> {
    let address = file.section_by_index(section.index).map_or(0, |section| section.address()) + offset as u64;
    let symbol = file.symbols().find(|symbol| {
        symbol.section_index() == Some(section.index)
            && (symbol.address()..symbol.address() + symbol.size()).contains(&address)
    })?;
    Some(symbol.name().ok()?.into())
}
