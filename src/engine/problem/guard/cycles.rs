//! Finds a candidate whose headers include each other without end.
//!
//! A compiler follows each path through such a cycle 200 files deep, so its test would run into the timeout.

use petgraph::graphmap::DiGraphMap;
use syntax::conditionals;

use crate::analysis::{Bundle, Class, File};
use crate::workspace::Blob;

pub fn opens_an_endless_cycle(before: &Bundle, after: &Bundle) -> bool {
    let has_lost_a_guard = |file: &File| {
        let changed = after.snapshot.get(&file.path).filter(|entry| entry.blob.digest != file.blob.digest);
        changed.is_some_and(|entry| unguarded_includes(&entry.blob).len() > unguarded_includes(&file.blob).len())
    };
    before.files_of(Class::Cpp).any(has_lost_a_guard) && has_an_endless_cycle(after) && !has_an_endless_cycle(before)
}

fn has_an_endless_cycle(bundle: &Bundle) -> bool {
    let reach = bundle.reach();
    let mut includes = DiGraphMap::<usize, ()>::new();
    for file in bundle.files_of(Class::Cpp).filter(|file| reach.read[file.id]) {
        for index in unguarded_includes(&file.blob) {
            // A header of a module is entered once, and another choice of file may end the cycle.
            if let [target] = reach.targets[file.id][index][..]
                && reach.owners[target].is_empty()
            {
                includes.add_edge(file.id, target, ());
            }
        }
    }
    petgraph::algo::toposort(&includes, None).is_err()
}

/// The indices of the includes that the preprocessor follows each time that it is asked for the file.
fn unguarded_includes(file: &Blob) -> Vec<usize> {
    let (text, scan) = (&file.bytes, file.scan());
    if scan.references.is_empty() || scan.directives.iter().any(|line| line.is_pragma_once(text)) {
        return Vec::new();
    }
    let mut guarded = Vec::new();
    for conditional in conditionals(text, scan) {
        let lines = &conditional.directives;
        guarded.push(lines[0].range.start..lines[lines.len() - 1].range.end);
    }
    let is_unguarded = |index: &usize| {
        let reference = &scan.references[*index];
        !reference.import && !guarded.iter().any(|range| range.contains(&reference.range.start))
    };
    (0..scan.references.len()).filter(is_unguarded).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::Snapshot;

    fn bundle(guard_of_a: (&str, &str), guard_of_b: (&str, &str)) -> Bundle {
        let header = |(start, end): (&str, &str), other: &str| format!("{start}#include \"{other}.h\"\n{end}");
        let (a, b) = (header(guard_of_a, "b"), header(guard_of_b, "a"));
        let listing = format!("//--- a.h\n{a}//--- b.h\n{b}//--- m.cc\n#include \"a.h\"\n");
        Bundle::new(Snapshot::from_listing(&listing), Default::default())
    }

    #[test]
    fn the_last_guard_of_a_cycle_stays() {
        let none = ("", "");
        for guard in [("#ifndef G\n#define G\n", "#endif\n"), ("#pragma once\n", "")] {
            assert!(!opens_an_endless_cycle(&bundle(guard, guard), &bundle(guard, none)));
            assert!(opens_an_endless_cycle(&bundle(guard, none), &bundle(none, none)));
        }
    }
}
