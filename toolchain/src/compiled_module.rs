//! What a module file from GCC says about itself. It is an ELF file with a section of notes.

use bstr::{BString, ByteSlice};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

use crate::Mapping;

/// In a compiled module, the working folder follows these bytes. GCC never reads that note back.
pub const FOLDER_NOTE: &[u8] = b"\0cwd: ";

/// The notes in one `.gcm` file.
#[derive(Debug, Default)]
pub struct CompiledModule {
    /// The file that it was made from, as the compiler found it.
    pub source: BString,
    /// Each has the name of a module that it imports directly, a blank, and that module's file.
    imports: Vec<BString>,
}

impl CompiledModule {
    pub fn parse(content: &[u8]) -> Option<CompiledModule> {
        let header = elf::FileHeader32::<Endianness>::parse(content).ok()?;
        let endian = header.endian().ok()?;
        let (_, section) = header.sections(endian, content).ok()?.section_by_name(endian, b".gnu.c++.README")?;
        let mut module = CompiledModule::default();
        for note in section.data(endian, content).ok()?.split_str("\0") {
            match note.split_once_str(": ") {
                Some((b"source", file)) => module.source = file.into(),
                Some((b"import" | b"export", import)) => module.imports.push(import.into()),
                _ => {}
            }
        }
        Some(module)
    }

    /// The files of its direct imports. `None` if one of them is not among those that `exist`.
    pub fn imported_files(&self, mapping: &Mapping, exists: impl Fn(&[u8]) -> bool) -> Option<Vec<BString>> {
        let file_of = |import: &BString| {
            // The path of a header may hold blanks too.
            let names = import.find_iter(" ").map(|blank| &import[..blank]);
            names.filter_map(|name| mapping.file_of(name)).find(|file| exists(file))
        };
        self.imports.iter().map(file_of).collect()
    }
}
