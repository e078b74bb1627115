//! Puts all modules into one map.

use base::path;
use bstr::ByteSlice;

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;
use crate::rewrite::Moves;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    let reach = bundle.reach();
    let maps: Vec<_> = bundle.files_of(Class::ModuleMap).filter(|map| reach.read[map.id]).collect();
    let Some((first, others)) = maps.split_first() else { return };
    let others: Vec<_> = others
        .iter()
        .filter(|map| {
            reach.home_of(&map.path) == reach.home_of(&first.path)
                && path::extension(&map.path) == path::extension(&first.path)
        })
        .collect();
    // To the commands, the other maps have moved to where the first is.
    let moves = Moves {
        outputs: others.iter().map(|map| (map.path.to_vec(), first.path.to_vec())).collect(),
        ..Moves::default()
    };
    if !others.is_empty()
        && let Some(mut edit) = moves.edit(bundle)
    {
        let texts = others.iter().flat_map(|map| [b"\n", map.text().trim()]).flatten().copied().collect::<Vec<_>>();
        edit.replace(&first.path, first.text().len()..first.text().len(), texts);
        for map in others.iter() {
            edit.delete(&map.path);
        }
        hints.push(edit).alone();
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn commands_name_the_one_that_stays() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tclang++ -fmodules -fmodule-map-file=a.cppmap -fmodule-map-file=b.cppmap -c m.cc\n//--- a.cppmap\nmodule a {}\n//--- b.cppmap\nmodule b {}\n//--- m.cc\n",
            "//--- Makefile\nCXX = clang++\nm.o: m.cc\n\t$(CXX) -fmodules -fmodule-map-file=a.cppmap -fmodule-map-file=a.cppmap -c $<\n//--- a.cppmap\nmodule a {} module b {}\n//--- m.cc\n",
        );
    }
}
