//! Removes lines, submodules, modules and comments from module maps.

use modulemap::{HeaderRole, MemberKind};

use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let mut found = Vec::new();
    for map in bundle.files_of(Class::ModuleMap).filter(|map| reach.read[map.id]) {
        let parsed = map.blob.module_map();
        found.extend(parsed.comments.iter().chain(&parsed.skipped).map(|range| (odds::LIKELY, map, range.clone())));
        for (index, module) in parsed.modules.iter().enumerate() {
            if !reach.map_modules.contains(&Some((map.id, index))) {
                found.push((odds::USUAL, map, module.range.clone()));
            }
            found.extend(module.qualifiers.iter().map(|range| (odds::USUAL, map, range.clone())));
            for member in &module.members {
                let odds = match &member.kind {
                    MemberKind::Header(header) => {
                        found.extend(header.attributes.clone().map(|range| (odds::LIKELY, map, range)));
                        found.extend(header.private.then_some((odds::USUAL, map, member.range.start..header.keyword)));
                        if matches!(header.role, HeaderRole::Textual | HeaderRole::Excluded) {
                            odds::LIKELY
                        } else {
                            odds::UNLIKELY
                        }
                    }
                    MemberKind::Export(_) | MemberKind::UmbrellaDirectory(_) => odds::LESS_LIKELY,
                    _ => odds::LIKELY,
                };
                found.push((odds, map, member.range.clone()));
            }
        }
    }
    // Lines of one kind stand together, whichever map they are in.
    found.sort_by_key(|(odds, ..): &(f32, _, _)| std::cmp::Reverse(odds.to_bits()));
    for (odds, map, range) in found {
        hints.remove(map, range).odds(odds);
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_submodule_goes_as_a_whole() {
        check(propose, "//--- m.modulemap\nmodule a { module b { export * } }", "//--- m.modulemap\nmodule a {}");
    }
}
