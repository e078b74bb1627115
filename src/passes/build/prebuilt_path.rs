//! Finds C++20 modules by their folder, and not by one flag each.

use base::path;
use bstr::ByteSlice;
use toolchain::Role;

use super::Effort;
use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    offer(bundle, hints, Effort::Usual);
}

pub(super) fn offer(bundle: &Bundle, hints: &mut Hints, effort: Effort) {
    if !effort.covers(bundle, super::FEW_STEPS) {
        return;
    }
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let mut folders: Vec<&[u8]> = Vec::new();
        let findable = step.line.args.iter().enumerate().filter(|(_, arg)| arg.role == Role::ModuleFile).filter_map(
            |(place, arg)| {
                let (name, file) = arg.value.split_once_str("=")?;
                (path::file_name(file) == [&name.replace(":", "-")[..], b".pcm"].concat())
                    .then(|| (place, path::parent(file)))
            },
        );
        let findable: Vec<_> = findable.collect();
        if findable.len() < 2 {
            continue;
        }
        for (place, folder) in &findable {
            let flag = [&b"-fprebuilt-module-path="[..], if folder.is_empty() { &b"."[..] } else { folder }].concat();
            makefile_edit.replace_arg(
                index,
                *place,
                if folders.contains(folder) { Vec::new() } else { vec![vec![flag.into()]] },
            );
            folders.push(folder);
        }
    }
    if !makefile_edit.is_empty()
        && let Some(edit) = makefile_edit.finish()
    {
        hints.push(edit);
    }
}
