//! The edit that leaves only the parts in a closure.

use std::ops::Range;

use bstr::ByteSlice;
use decl_graph::{Closure, Removal};

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::rewrite::{cut, is_balanced};

pub fn removal(bundle: &Bundle, closure: &Closure) -> Edit {
    let mut edit = Edit::default();
    for Removal { file, tokens, text } in closure.removals() {
        let file = bundle.file(file);
        let range = file.source().bytes(tokens);
        if text.is_empty() {
            cut_around_directives(&mut edit, file, range);
        } else if is_balanced(file, range.clone()) {
            edit.replace(&file.path, range, text);
        }
    }
    edit
}

fn cut_around_directives(edit: &mut Edit, file: &File, range: Range<usize>) {
    let directives = &file.blob.scan().directives;
    let following = &directives[directives.partition_point(|line| line.range.start < range.start)..];
    let mut start = range.start;
    for directive in following.iter().take_while(|line| line.range.start < range.end) {
        let line_start = file.text()[..directive.range.start].rfind_byte(b'\n').unwrap_or(0);
        if start < line_start {
            edit.remove(&file.path, start..line_start);
        }
        start = directive.range.end + 1 + usize::from(file.text().get(directive.range.end) == Some(&b'\r'));
    }
    if start < range.end {
        cut(edit, file, start..range.end);
    }
}
