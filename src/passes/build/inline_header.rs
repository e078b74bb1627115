//! Puts a header's text in the place of its includes, or merges it into one includer.

use crate::analysis::{Bundle, File};
use crate::edit::Edit;
use crate::passes::{Hints, odds};
use crate::rewrite::{content_for, cut, forget_file, spell_include};

/// Until a bundle is small, or the other passes have stalled on all of it, its headers are better deleted than moved.
pub(super) fn are_headers_worth_moving(bundle: &Bundle) -> bool {
    const MAX_BUNDLE_BYTES: u64 = 200_000;
    bundle.snapshot.size().nonblank <= MAX_BUNDLE_BYTES || bundle.focus().complete
}

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !are_headers_worth_moving(bundle) {
        return;
    }
    let reach = bundle.reach();
    let is_included = |(id, index): &(usize, usize)| !bundle.file(*id).blob.scan().references[*index].import;
    let single = |id: usize| matches!(&reach.includers[id][..], [only] if only.0 != id) && reach.owners[id].is_empty();
    for header in bundle.sources() {
        let includers = &reach.includers[header.id];
        if includers.is_empty()
            || !includers.iter().all(is_included)
            || includers.iter().any(|(id, _)| *id == header.id)
        {
            continue;
        }
        let mut hosts: Vec<_> = includers.iter().map(|(id, _)| bundle.file(*id)).collect();
        hosts.sort_by_key(|host| host.id);
        hosts.dedup_by_key(|host| host.id);
        let odds = if reach.owners[header.id].is_empty() { odds::USUAL } else { odds::UNLIKELY };
        if let [only] = hosts[..] {
            // Innermost first: a header that is itself moving cannot take in another at the same time.
            let takes_in = reach.targets[header.id].iter().flatten().any(|target| single(*target));
            let hint = hints
                .push(inline(bundle, header, &hosts, only))
                .known_as((&header.path, &only.path))
                .odds(odds * if takes_in { odds::DOUBTFUL } else { odds::USUAL });
            if takes_in {
                hint.alone();
            }
        } else if hosts.len() <= 4 {
            hints.push(inline(bundle, header, &hosts, hosts[0])).known_as(&header.path).odds(odds).alone();
            let headers = hosts.iter().filter(|host| !reach.includers[host.id].is_empty());
            for host in headers {
                hints
                    .push(inline(bundle, header, &[host], host))
                    .known_as((&header.path, &host.path, true))
                    .odds(odds * odds::UNLIKELY)
                    .alone();
            }
        }
    }
}

/// Puts the text into each of `hosts`. Other files include `heir` instead.
fn inline(bundle: &Bundle, header: &File, hosts: &[&File], heir: &File) -> Edit {
    let (mut edit, mut served) = (forget_file(bundle, header), Vec::new());
    for (id, index) in &bundle.reach().includers[header.id] {
        let includer = bundle.file(*id);
        let range = includer.blob.scan().references[*index].range.clone();
        if served.contains(id) {
            cut(&mut edit, includer, range);
        } else if hosts.iter().any(|host| host.id == *id) {
            edit.replace(&includer.path, range, content_for(bundle, header, includer));
        } else {
            edit.replace(
                &includer.path,
                range,
                [b"#include ", &spell_include(&includer.path, &heir.path)[..]].concat(),
            );
        }
        served.push(*id);
    }
    edit
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn the_guard_and_a_second_include_go() {
        check(
            propose,
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- a.h\n#ifndef A\n#define A\nint a;\n#endif\n//--- m.cc\n#include \"a.h\"\n#include \"a.h\"\n",
            "//--- Makefile\nm.o:\n\tg++ -c m.cc\n//--- m.cc\nint a;\n",
        );
    }
}
