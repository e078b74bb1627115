//! Moves all files into one folder and drops the search paths, or else gives the searched folders short paths.

use std::collections::BTreeSet;

use base::path;

use crate::analysis::{Bundle, Class, File};
use crate::passes::{Hints, odds};
use crate::rewrite::Moves;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(makefile) = &bundle.build().makefile_path else { return };
    if !bundle.focus().complete {
        return;
    }
    let home = path::parent(makefile);
    let outputs = || bundle.build().steps.iter().flat_map(|step| &step.outputs);
    let mut taken: BTreeSet<Vec<u8>> =
        bundle.files().iter().map(|file| file.path.to_vec()).chain(outputs().cloned()).collect();
    let mut place = |old: &[u8]| {
        if path::parent(old) == home {
            return None;
        }
        let name = path::file_name(old);
        let mut choices = (0..).map(|count| path::join(home, &[b"_".repeat(count), name.to_vec()].concat()));
        choices.find(|new| !bundle.snapshot.has_folder(new) && taken.insert(new.clone()))
    };
    let movable = bundle.files().iter().filter(|file| {
        matches!(file.class, Class::Cpp | Class::ModuleMap) && !bundle.context.protection.keeps(&file.path)
    });
    let files = movable.filter_map(|file| Some((file.id, place(&file.path)?))).collect();
    let sources = Moves { files, drop_search_paths: true, ..Moves::default() };
    let all =
        Moves { outputs: outputs().filter_map(|old| Some((old.clone(), place(old)?))).collect(), ..sources.clone() };
    // The script may look for an output by its path.
    for (moves, odds) in [(&all, odds::USUAL), (&sources, odds::DOUBTFUL)]
        .into_iter()
        .filter(|(moves, _)| !moves.files.is_empty() || !moves.outputs.is_empty())
    {
        if let Some(edit) = moves.edit(bundle) {
            hints.push(edit).odds(odds).frees(50).alone();
        }
    }
    shorten_search_folders(bundle, home, hints);
}

/// A bug may need its headers to be found in a system folder.
fn shorten_search_folders(bundle: &Bundle, home: &[u8], hints: &mut Hints) {
    let searched = bundle.build().search_paths.iter().flat_map(|search| search.quoted.iter().chain(&search.angled));
    let folders: BTreeSet<_> = searched.filter(|folder| bundle.snapshot.has_folder(folder)).collect();
    let mut names = (1..).map(|number| if number == 1 { "include".into() } else { format!("include{number}") });
    let is_free = |name: &String| !bundle.snapshot.has_folder(&path::join(home, name.as_bytes()));
    let Some(new) = names.find(is_free).map(|name| path::join(home, name.as_bytes())) else { return };
    for folder in folders {
        if !path::below(home, folder).is_some_and(|inside| inside.contains(&b'/')) {
            continue;
        }
        let moved = |file: &File| Some((file.id, path::join(&new, path::below(folder, &file.path)?)));
        let files = bundle.files().iter().filter_map(moved).collect();
        let moves =
            Moves { files, outputs: [(folder.to_vec(), new.clone())].into(), keep_includes: true, ..Moves::default() };
        if let Some(edit) = moves.edit(bundle) {
            hints.push(edit).odds(odds::UNLIKELY).alone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_system_folder_may_stay_one() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -isystem x/y/z -c m.cc\n//--- m.cc\n#include <b/a.h>\n//--- x/y/z/b/a.h\n",
            "//--- Makefile\nCXX = g++\nm.o: m.cc\n\t$(CXX) -isystem include -c $<\n//--- include/b/a.h\n//--- m.cc\n#include <b/a.h>\n",
        );
    }

    #[test]
    fn equal_names_are_kept_apart() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -Ix -c m.cc\n//--- a.h\n//--- m.cc\n#include <a.h>\n//--- x/a.h\nint a;\n",
            "//--- Makefile\nCXX = g++\nm.o: m.cc\n\t$(CXX) -c $<\n//--- _a.h\nint a;\n//--- a.h\n//--- m.cc\n#include \"_a.h\"\n",
        );
    }
}
