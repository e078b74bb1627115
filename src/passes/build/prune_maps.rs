use modulemap::{HeaderRole, MemberKind};

use crate::analysis::{Bundle, Class};
use crate::passes::Hints;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let reach = bundle.reach();
    let mut found = Vec::new();
    for map in bundle.files_of(Class::ModuleMap).filter(|map| reach.read[map.id]) {
        let parsed = map.blob.module_map();
        found.extend(parsed.comments.iter().chain(&parsed.skipped).map(|range| (1.6, map, range.clone())));
        for (index, module) in parsed.modules.iter().enumerate() {
            if !reach.map_modules.contains(&Some((map.id, index))) {
                found.push((1.0, map, module.range.clone()));
            }
            found.extend(module.qualifiers.iter().map(|range| (1.0, map, range.clone())));
            for member in &module.members {
                let odds = match &member.kind {
                    MemberKind::Header(header) => {
                        found.extend(header.attributes.clone().map(|range| (1.6, map, range)));
                        found.extend(header.private.then_some((1.0, map, member.range.start..header.keyword)));
                        if matches!(header.role, HeaderRole::Textual | HeaderRole::Excluded) { 1.6 } else { 0.2 }
                    }
                    MemberKind::Export(_) | MemberKind::UmbrellaDirectory(_) => 0.7,
                    _ => 1.6,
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
