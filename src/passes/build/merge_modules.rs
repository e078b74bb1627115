//! Moves the headers of one header module or header unit into another.

use std::collections::BTreeMap;

use base::path;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::passes::Hints;
use crate::rewrite::{cut, header_unit, imports_of, include_instead, remove_steps, spell_import};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (gone, heir) in pairs(bundle) {
        let Some(moved) = merge_maps(bundle, gone, heir).or_else(|| merge_units(bundle, gone, heir)) else { continue };
        let Some(mut edit) = remove_steps(bundle, &BTreeMap::from([(gone, Some(heir))])) else { continue };
        edit.extend(moved);
        hints.push(edit).alone().known_as([gone, heir].map(|step| &bundle.build().steps[step].outputs));
    }
}

fn merge_maps(bundle: &Bundle, gone: usize, heir: usize) -> Option<Edit> {
    let reach = bundle.reach();
    let (from, (map, module)) = reach.map_modules[gone].zip(reach.map_modules[heir])?;
    let map = bundle.file(map);
    let body = map.blob.module_map().modules[module].body.as_ref()?;
    let mut lines = Vec::new();
    for (file, listings) in bundle.files().iter().zip(&reach.listings) {
        for listing in listings.iter().filter(|listing| (listing.map, listing.module) == from) {
            let keywords = &bundle.file(listing.map).text()[listing.member.start..listing.path.start];
            let name = modulemap::quote(&path::relative(reach.home_of(&map.path), &file.path));
            lines.extend([b"\n  ", keywords, &name].concat());
        }
    }
    // The module that came first keeps its headers first.
    let mut edit = Edit::default();
    edit.replace(&map.path, body.start..body.start, [&lines[..], b"\n"].concat());
    Some(edit)
}

/// The heir includes the other header, and is imported in its place.
fn merge_units(bundle: &Bundle, gone: usize, heir: usize) -> Option<Edit> {
    let (from, into) = header_unit(bundle, gone).zip(header_unit(bundle, heir))?;
    let mut edit = Edit::default();
    if !bundle.reach().targets[into.id].iter().flatten().any(|target| *target == from.id) {
        let start = base::bom_length(into.text());
        let include = [b"#include ", &spell_import(bundle, gone, from, into)[..], b"\n"].concat();
        edit.replace(&into.path, start..start, include);
    }
    for (importer, import) in imports_of(bundle, from.id) {
        if importer.id == into.id {
            include_instead(&mut edit, importer, [import]);
        } else if imports_of(bundle, into.id).any(|(other, _)| other.id == importer.id) {
            cut(&mut edit, importer, import.range.clone());
        } else {
            edit.replace(&importer.path, import.operand.clone(), spell_import(bundle, heir, into, importer));
        }
    }
    Some(edit)
}

/// Each step with a later one that could do its work too, which no step between the two may need.
pub(super) fn pairs(bundle: &Bundle) -> Vec<(usize, usize)> {
    if !super::may_try_each_step(bundle, super::FEW_STEPS) {
        return Vec::new();
    }
    let build = bundle.build();
    let mut pairs = Vec::new();
    for gone in (0..build.steps.len()).filter(|gone| build.steps[*gone].needed) {
        for heir in (gone + 1..build.steps.len()).filter(|heir| build.steps[*heir].needed) {
            let uses = &build.steps[heir].uses;
            // A long build has too many pairs, so only neighbours are tried.
            let is_due = build.steps.len() <= super::FEW_STEPS || heir == gone + 1 || uses.contains(&gone);
            if is_due && !uses.iter().any(|between| build.depends_on(*between, gone)) {
                pairs.push((gone, heir));
            }
        }
    }
    pairs
}
