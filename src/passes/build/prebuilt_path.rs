//! Finds C++20 modules by their folder, and not by one flag each.

use base::path;
use bstr::ByteSlice;
use toolchain::{Role, flags};

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !super::may_try_each_step(bundle, super::FEW_STEPS) {
        return;
    }
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let mut folders: Vec<&[u8]> = Vec::new();
        let mut findable = Vec::new();
        for (place, arg) in step.line().args.iter().enumerate() {
            if arg.role == Role::ModuleFile
                && let Some((name, file)) = arg.value.split_once_str("=")
                && path::file_name(file) == flags::prebuilt_file_name(name)
            {
                findable.push((place, path::parent(file)));
            }
        }
        if findable.len() < 2 {
            continue;
        }
        for (place, folder) in &findable {
            let args = if folders.contains(folder) { Vec::new() } else { vec![vec![flags::prebuilt_folder(folder)]] };
            makefile_edit.replace_arg(index, *place, args);
            folders.push(folder);
        }
    }
    if !makefile_edit.is_empty()
        && let Some(edit) = makefile_edit.finish()
    {
        hints.push(edit);
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn only_files_with_their_modules_names_are_found() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tclang++ -fmodule-file=a=a.pcm -fmodule-file=a:b=a-b.pcm -fmodule-file=c=x.pcm -c m.cc\n",
            "//--- Makefile\nm.o:\n\tclang++ -fprebuilt-module-path=. -fmodule-file=c=x.pcm -c m.cc\n",
        );
    }
}
