use std::collections::BTreeMap;

use include_graph::path;

use crate::analysis::Bundle;
use crate::passes::Hints;
use crate::passes::tools::remove_steps;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    for (gone, heir) in pairs(bundle) {
        let (Some(from), Some((map, module))) = (reach.map_modules[gone], reach.map_modules[heir]) else { continue };
        let map = bundle.file(map);
        let Some(body) = &map.blob.module_map().modules[module].body else { continue };
        let Some(mut edit) = remove_steps(bundle, &BTreeMap::from([(gone, Some(heir))])) else { continue };
        let mut lines = Vec::new();
        for (file, listings) in bundle.files().iter().zip(&reach.listings) {
            for listing in listings.iter().filter(|listing| (listing.map, listing.module) == from) {
                let keywords = &bundle.file(listing.map).text()[listing.member.start..listing.path.start];
                lines.extend(
                    [b"\n  ", keywords, &modulemap::quote(&path::relative(reach.home_of(&map.path), &file.path))]
                        .concat(),
                );
            }
        }
        // The module that came first keeps its headers first.
        let at = if gone < heir { body.start } else { body.end };
        edit.replace(&map.path, at..at, [&lines[..], b"\n"].concat());
        hints.push(edit).alone().known_as([gone, heir].map(|step| &bundle.build().steps[step].outputs));
    }
}

/// Each step with another that could do its work too, which no step between the two may need.
pub(super) fn pairs(bundle: &Bundle) -> Vec<(usize, usize)> {
    let build = bundle.build();
    let steps = if build.steps.len() <= super::FEW_STEPS { 0..build.steps.len() } else { 0..0 };
    let all = steps.clone().flat_map(|gone| (gone + 1..steps.end).map(move |heir| (gone, heir)));
    let between = |gone: usize, heir: usize| {
        steps.clone().any(|other| build.depends_on(other, gone) && build.depends_on(heir, other))
    };
    all.filter(|(gone, heir)| build.steps[*gone].needed && build.steps[*heir].needed && !between(*gone, *heir))
        .collect()
}
