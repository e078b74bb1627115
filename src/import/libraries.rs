//! Makes each link name the project's libraries by their files, and find the shared ones wherever the bundle is.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use toolchain::{Argument, Role, link};

use super::command::{Command, absolute};
use crate::platform;

/// `made` has the files that the build's commands write.
pub fn name_by_file(command: &mut Command, made: &BTreeSet<Vec<u8>>) {
    command.args = command.args.iter().map(|arg| as_file(command, arg, made)).collect();
    let is_shared = |file: &Vec<u8>| made.contains(file) && base::path::file_name(file).contains_str(".so");
    let loads_one = command.paths(&[Role::Input]).iter().any(is_shared);
    if command.is_compiler && (loads_one || command.has_flag("-shared")) {
        // The bundle has no links under the libraries' other names, and all its outputs lie in one folder.
        let is_the_builds =
            |folder: &&[u8]| made.iter().any(|file| base::path::parent(file) == absolute(&command.dir, folder));
        let is_void = |flag: &[u8]| {
            link::names_a_library(flag)
                || link::run_paths(flag).is_some_and(|folders| folders.iter().all(is_the_builds))
        };
        command.args.retain(|arg| !is_void(&arg.value));
        command.args.extend(loads_one.then(|| Argument::flag(&[link::LIBRARIES_BESIDE_THE_PROGRAM.as_bytes()])));
    }
}

fn as_file(command: &Command, arg: &Argument, made: &BTreeSet<Vec<u8>>) -> Argument {
    let known = |file: Vec<u8>| {
        let real = platform::path(&file).canonicalize().ok().map(|real| platform::bytes(&real).to_vec());
        let is_archive = real.is_some() && !file.starts_with(b"/usr/lib") && file.ends_with(b".a");
        if made.contains(&file) || is_archive { Some(file) } else { real.filter(|real| made.contains(real)) }
    };
    let library = match arg.operand_of("-l") {
        Some(name) => {
            let folders = command.args.iter().filter_map(|arg| arg.operand_of("-L"));
            let file = |folder, suffix: &str| {
                absolute(&command.dir, &[folder, &b"/lib"[..], name, suffix.as_bytes()].concat())
            };
            folders.flat_map(|folder| [file(folder, ".so"), file(folder, ".a")]).find_map(known)
        }
        None if arg.role == Role::Input && arg.value.contains_str(".so") => known(absolute(&command.dir, &arg.value)),
        None => None,
    };
    library.map_or_else(|| arg.clone(), |file| Argument::new(Role::Input, "", &file))
}
