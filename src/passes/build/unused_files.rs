//! Deletes the files that no command reads.

use rustc_hash::FxHashSet;

use crate::analysis::{Bundle, Class, File};
use crate::passes::{Hints, odds};
use crate::rewrite::forget_file;

/// What the last test was seen to read counts for more than what the graph expects.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (reach, build) = (bundle.reach(), bundle.build());
    let seen = bundle
        .report
        .get()
        .into_iter()
        .flat_map(|report| report.compilations())
        .flat_map(|command| command.reads.iter());
    // Only a test can tell whether this release of GCC needs that header.
    let seen = seen.filter(|name| !name.ends_with(toolchain::GCC_PROBED_HEADER));
    let seen: FxHashSet<_> = seen.filter_map(|name| bundle.find(name)).collect();
    let odds = |file: &File| match reach.read[file.id] {
        // Clang reads each map that it finds, whatever is in it.
        _ if is_an_empty_map(file) => Some(odds::USUAL),
        // Where no command is known, an empty file should go now. As the last success, it would outdate all failures.
        _ if build.steps.is_empty() && file.blob.nonblank == 0 && reach.includers[file.id].is_empty() => {
            Some(odds::USUAL)
        }
        _ if seen.contains(&file.id) || build.is_make_source(&file.path) => None,
        // A link may lie on the way to a file that is read.
        _ if file.class == Class::Opaque && file.blob.bytes.len() < 4096 => Some(odds::DOUBTFUL),
        false => Some(odds::USUAL),
        true => (!seen.is_empty() && !reach.includers[file.id].is_empty()).then_some(odds::LESS_LIKELY),
    };
    let mut unused: Vec<_> = bundle.files().iter().filter_map(|file| Some((odds(file)?, file))).collect();
    // Deleting a file that a map lists rebuilds its module. Any other deletion is free.
    unused.sort_by_key(|(odds, file)| (!reach.listings[file.id].is_empty(), odds.to_bits()));
    for (odds, file) in unused {
        let free = reach.listings[file.id].is_empty();
        if !free && bundle.context.phase.keeps_the_cache() {
            break;
        }
        hints.push(forget_file(bundle, file)).odds(if free { odds } else { odds * odds::LESS_LIKELY });
    }
}

fn is_an_empty_map(file: &File) -> bool {
    file.class == Class::ModuleMap && file.blob.module_map().modules.is_empty()
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn only_what_no_command_reads_goes() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\nint a;\n//--- m.cc\nint b;\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- m.cc\nint b;\n",
        );
        check_none(propose, "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\nint a;\n//--- m.cc\n#include \"a.h\"\n");
    }

    #[test]
    fn an_empty_file_goes_where_no_command_is_known() {
        check(propose, "//--- a.h\n//--- b.h\nint b;\n", "//--- b.h\nint b;\n");
    }
}
