//! Asks libclang's indexer what each name in a unit refers to, also inside instantiated functions.
//!
//! The library is loaded at run time, as it belongs to whichever Clang is installed. It may crash, so [`index`] is
//! meant for a process of its own.

use std::ffi::{CStr, CString, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use clang_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::syntax_check::Checker;

/// The variable in which [`index`] expects the path of the library.
pub const LIBRARY_VARIABLE: &str = "LIBCLANG_PATH";

/// The indexer reports the references in an instantiation, but not the instantiation itself. The uses of parameters and
/// local variables show those that refer to nothing else.
const OPTIONS: CXIndexOptFlags =
    CXIndexOptIndexImplicitTemplateInstantiations | CXIndexOptIndexFunctionLocalSymbols | CXIndexOptSuppressWarnings;

const FUNCTION_CURSORS: [CXCursorKind; 5] =
    [CXCursor_FunctionDecl, CXCursor_CXXMethod, CXCursor_Constructor, CXCursor_Destructor, CXCursor_ConversionFunction];

/// A place in [`Index::files`], a line and a column in bytes. The last two count from 1.
pub type Position = (u32, u32, u32);

/// An instantiation has the positions of its template.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub files: Vec<BString>,
    /// From each use to the name in the declaration that it means.
    pub references: FxHashSet<(Position, Position)>,
    /// The references in instantiated functions. In their templates, a call may lead to all its overloads.
    pub instantiated: FxHashSet<(Position, Position)>,
    /// From the definition of each function to its first declaration, which is the one that references lead to.
    pub definitions: FxHashSet<(Position, Position)>,
    pub errors: Vec<Position>,
    /// The errors as Clang prints them.
    pub messages: Vec<BString>,
    /// The error at which Clang has stopped, as it does for a missing header.
    pub fatal_error: Option<BString>,
}

/// The libclang that was installed with this driver, whose links must have been resolved.
pub fn library_of(clang: &Path) -> Option<PathBuf> {
    let prefix = clang.parent()?.parent()?;
    let entries = ["lib", "lib64"].into_iter().filter_map(|folder| prefix.join(folder).read_dir().ok()).flatten();
    let is_library = |file: &PathBuf| {
        file.file_name().is_some_and(|name| regex!(r"^libclang(-[0-9.]+)?\.so").is_match(&name.to_string_lossy()))
    };
    entries.flatten().map(|entry| entry.path()).filter(|file| is_library(file) && file.is_file()).max()
}

struct Collector {
    index: Index,
    library: Arc<SharedLibrary>,
    files: FxHashMap<CXFile, u32>,
}

/// `command` starts with the path of Clang's driver, from which the library finds Clang's own headers.
pub fn index(checker: &Checker, command: &[CString]) -> Result<Index, String> {
    let library = get_library().ok_or("it is not loaded")?;
    let mut collector = Collector { index: Index::default(), library, files: FxHashMap::default() };
    let mut callbacks = IndexerCallbacks {
        diagnostic: Some(on_diagnostics),
        indexDeclaration: Some(on_declaration),
        indexEntityReference: Some(on_reference),
        ..IndexerCallbacks::default()
    };
    let words: Vec<_> = command.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: All pointers outlive the call, and only the callbacks touch the collector until it returns.
    let status = unsafe {
        clang_indexSourceFileFullArgv(
            clang_IndexAction_create(checker.0),
            (&raw mut collector).cast(),
            &raw mut callbacks,
            size_of::<IndexerCallbacks>() as u32,
            OPTIONS,
            std::ptr::null(),
            words.as_ptr(),
            words.len() as c_int,
            null_mut(),
            0,
            null_mut(),
            CXTranslationUnit_None,
        )
    };
    if status != CXError_Success {
        return Err(if status == CXError_Crashed { "it has crashed" } else { "it does not take the flags" }.into());
    }
    Ok(collector.index)
}

impl Collector {
    /// # Safety
    /// `data` must be the pointer that [`index`] has given to the library.
    unsafe fn of<'a>(data: CXClientData) -> &'a mut Collector {
        // SAFETY: The library calls back from one thread, while `index` waits.
        let collector = unsafe { &mut *data.cast::<Collector>() };
        // That thread is the library's own, and `clang_sys` knows its library by thread.
        if !is_loaded() {
            set_library(Some(Arc::clone(&collector.library)));
        }
        collector
    }

    /// Inside a macro, this is where the macro or its argument was written.
    fn position(&mut self, location: CXSourceLocation) -> Option<Position> {
        let (mut file, mut line, mut column) = (null_mut(), 0, 0);
        // SAFETY: The location comes from the unit that is being indexed.
        unsafe { clang_getFileLocation(location, &raw mut file, &raw mut line, &raw mut column, null_mut()) };
        if file.is_null() {
            return None;
        }
        let number = *self.files.entry(file).or_insert_with(|| {
            // SAFETY: So does the file.
            self.index.files.push(text(unsafe { clang_getFileName(file) }));
            self.index.files.len() as u32 - 1
        });
        Some((number, line, column))
    }
}

pub(crate) fn text(string: CXString) -> BString {
    // SAFETY: The library has just made the string, and it is copied before it is freed.
    unsafe {
        let start = clang_getCString(string);
        let copy = if start.is_null() { BString::default() } else { CStr::from_ptr(start).to_bytes().into() };
        clang_disposeString(string);
        copy
    }
}

extern "C" fn on_reference(data: CXClientData, reference: *const CXIdxEntityRefInfo) {
    // SAFETY: The library passes our pointer, and a description that is valid during the call.
    unsafe {
        let (collector, reference) = (Collector::of(data), &*reference);
        let Some(target) = reference.referencedEntity.as_ref() else { return };
        if target.kind == CXIdxEntity_CXXNamespace {
            return;
        }
        let from = collector.position(clang_indexLoc_getCXSourceLocation(reference.loc));
        let to = collector.position(clang_getCursorLocation(target.cursor));
        let is_instantiated = reference.container.as_ref().is_some_and(|container| {
            FUNCTION_CURSORS.contains(&container.cursor.kind)
                && clang_Cursor_isNull(clang_getSpecializedCursorTemplate(container.cursor)) == 0
        });
        let Index { references, instantiated, .. } = &mut collector.index;
        if is_instantiated { instantiated } else { references }.extend(from.zip(to));
    }
}

extern "C" fn on_declaration(data: CXClientData, declaration: *const CXIdxDeclInfo) {
    // SAFETY: As for a reference.
    unsafe {
        let (collector, declaration) = (Collector::of(data), &*declaration);
        let Some(function) = declaration.entityInfo.as_ref() else { return };
        if declaration.isDefinition != 0 && FUNCTION_CURSORS.contains(&declaration.cursor.kind) {
            let definition = collector.position(clang_getCursorLocation(declaration.cursor));
            let first = collector.position(clang_getCursorLocation(function.cursor));
            collector.index.definitions.extend(definition.zip(first));
        }
    }
}

extern "C" fn on_diagnostics(data: CXClientData, diagnostics: CXDiagnosticSet, _: *mut c_void) {
    // SAFETY: As for a reference.
    unsafe {
        let collector = Collector::of(data);
        for number in 0..clang_getNumDiagnosticsInSet(diagnostics) {
            let diagnostic = clang_getDiagnosticInSet(diagnostics, number);
            let severity = clang_getDiagnosticSeverity(diagnostic);
            if severity >= CXDiagnostic_Error {
                let position = collector.position(clang_getDiagnosticLocation(diagnostic));
                collector.index.errors.extend(position);
                collector
                    .index
                    .messages
                    .push(text(clang_formatDiagnostic(diagnostic, CXDiagnostic_DisplaySourceLocation)));
            }
            if severity == CXDiagnostic_Fatal {
                collector.index.fatal_error = Some(text(clang_getDiagnosticSpelling(diagnostic)).trim().into());
            }
        }
    }
}
