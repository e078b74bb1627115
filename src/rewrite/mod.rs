//! Edits that several passes need.

mod code;
mod files;
mod from_make;
mod header_rules;
mod header_units;
mod main_function;
mod makefile;
mod makefile_edit;
mod modules;
mod own_headers;
mod stages;
mod test_as_main;
mod textual;

use std::ops::Range;

use bstr::ByteSlice;
use syntax::words::is_word_byte;

use crate::analysis::File;
use crate::edit::Edit;
pub use code::{
    Rewriter, Use, declarations_named, declarations_of_interest, is_balanced, template_parameters, uses_of,
};
pub use files::{
    Moves, content_for, forget_file, forget_probed_header, fresh_bundle, guard_lines, include_line, library_name,
    remove_file, spell_include, stale_outputs,
};
pub use from_make::{hides_its_compilers, with_commands_of_make};
pub use header_rules::{HEADER_RULES, include_of_header_rules, without_header_rules};
pub use header_units::{compile_by_path, header_unit, imports_of, include_instead, spell_import};
pub use main_function::with_new_main;
pub use makefile_edit::MakefileEdit;
pub use modules::remove_steps;
pub use own_headers::{OwnHeaders, copy_own_headers};
pub use stages::{front_end_only, only_generates_code, stop_after_front_end, without_work};
pub use test_as_main::{failing_tests, test_as_main};
pub use textual::{as_text, module_unit};

/// Replaces a range so that no two words run together, and no empty line stays behind.
pub fn splice(edit: &mut Edit, file: &File, range: Range<usize>, replacement: &[u8]) {
    let text = file.text();
    let mut range = if replacement.is_empty() { with_its_line(text, range) } else { range };
    let starts_a_line = |at: usize| at == 0 || text[at - 1] == b'\n';
    if replacement.is_empty() && !range.is_empty() && starts_a_line(range.start) && starts_a_line(range.end) {
        let empty_lines = text[range.end..].lines_with_terminator().take_while(|line| line.trim_ascii().is_empty());
        range.end += empty_lines.map(<[u8]>::len).sum::<usize>();
    }
    let (before, after) = (text[..range.start].last(), text.get(range.end));
    let joins = |left: Option<&u8>, right: Option<&u8>| {
        left.zip(right).is_some_and(|(left, right)| is_word_byte(*left) && is_word_byte(*right))
    };
    let gap = |needed: bool| if needed { &b" "[..] } else { b"" };
    let padded =
        [gap(joins(before, replacement.first().or(after))), replacement, gap(joins(replacement.last(), after))]
            .concat();
    edit.replace(&file.path, range, padded);
}

pub fn cut(edit: &mut Edit, file: &File, range: Range<usize>) {
    splice(edit, file, range, b"");
}

/// The range, or its whole lines if they hold nothing else.
pub fn with_its_line(text: &[u8], range: Range<usize>) -> Range<usize> {
    let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\t' | b'\r');
    let start = range.start - text[..range.start].iter().rev().take_while(is_blank).count();
    let end = range.end + text[range.end..].iter().take_while(is_blank).count();
    let alone = !range.is_empty()
        && text[..start].last().is_none_or(|byte| *byte == b'\n')
        && text.get(end).is_none_or(|byte| *byte == b'\n');
    if alone && !text[range.clone()].ends_with_str("\n") { start..text.len().min(end + 1) } else { range }
}
