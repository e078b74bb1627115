//! What holds for any input, tried on seeded random ones.

use std::ops::Range;

use fastrand::Rng;
use modulemap::{MemberKind, TokenKind, parse, quote, spell_module_name, tokens};

use crate::examples::MEMBERS;
use crate::outline::{outline, words};

fn seeded() -> impl Iterator<Item = Rng> {
    (0..2000).map(Rng::with_seed)
}

fn valid_map(rng: &mut Rng) -> String {
    const HEADS: [&str; 4] =
        ["module a {", r#"explicit module "b c".d {"#, "framework module * {", "module e [system] [extern_c] {"];
    let mut text = String::new();
    let mut depth = 0;
    for _ in 0..rng.usize(..30) {
        text += match rng.usize(..if depth == 0 { 2 } else { 8 }) {
            0 => r#"extern module f "f.map""#,
            1 => {
                depth += 1;
                HEADS[rng.usize(..HEADS.len())]
            }
            2 => {
                depth -= 1;
                "}"
            }
            _ => MEMBERS[rng.usize(..MEMBERS.len())].0,
        };
        text += " ";
    }
    text + &"}".repeat(depth)
}

/// Damage to a valid map reaches deeper into the grammar than random bytes do.
fn damaged_map(rng: &mut Rng) -> Vec<u8> {
    const TROUBLE: &[u8] = b"\"\\/*{}[].,#\r\n\0xu7";
    let mut text = valid_map(rng).into_bytes();
    for _ in 0..rng.usize(..40) {
        let start = rng.usize(..=text.len());
        let end = text.len().min(start + rng.usize(..4));
        let byte = if rng.bool() { rng.u8(..) } else { TROUBLE[rng.usize(..TROUBLE.len())] };
        text.splice(start..end, [byte]);
    }
    text.truncate(rng.usize(..=2 * text.len()));
    text
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.start <= inner.end && inner.end <= outer.end
}

#[test]
fn tokens_tile_any_bytes() {
    for mut rng in seeded() {
        let noise = (0..rng.usize(..64)).map(|_| rng.u8(..)).collect();
        for text in [noise, damaged_map(&mut rng)] {
            let mut end = 0;
            for token in tokens(&text) {
                assert_eq!(token.range.start, end, "{}", text.escape_ascii());
                assert!(token.range.end > end, "{}", text.escape_ascii());
                end = token.range.end;
            }
            assert_eq!(end, text.len());
        }
    }
}

#[test]
fn ranges_lie_within_their_owners() {
    for mut rng in seeded() {
        let text = damaged_map(&mut rng);
        let map = parse(&text);
        let check = |outer: &Range<usize>, inner: &Range<usize>| {
            assert!(holds(outer, inner), "{inner:?} is outside {outer:?} in {}", text.escape_ascii());
        };
        let whole = 0..text.len();
        for range in map.comments.iter().chain(&map.skipped) {
            check(&whole, range);
        }
        for module in &map.modules {
            check(module.parent.map_or(&whole, |parent| map.modules[parent].body.as_ref().unwrap()), &module.range);
            let names = module.id.iter().chain(&module.extern_path).map(|name| &name.range);
            for range in names.chain(&module.qualifiers).chain(&module.body) {
                check(&module.range, range);
            }
            for member in &module.members {
                check(module.body.as_ref().unwrap(), &member.range);
                if let MemberKind::Header(header) = &member.kind {
                    check(&member.range, &(header.keyword..header.path.range.end));
                }
            }
        }
    }
}

#[test]
fn each_word_and_string_has_exactly_one_owner() {
    for mut rng in seeded() {
        let text = damaged_map(&mut rng);
        let map = parse(&text);
        let mut owners = map.skipped.clone();
        for module in &map.modules {
            owners.push(module.range.start..module.body.as_ref().map_or(module.range.end, |body| body.start));
            owners.extend(module.members.iter().map(|member| member.range.clone()));
        }
        for token in tokens(&text).iter().filter(|token| matches!(token.kind, TokenKind::Word | TokenKind::String)) {
            let count = owners.iter().filter(|owner| holds(owner, &token.range)).count();
            assert_eq!(count, 1, "{token:?} in {}", text.escape_ascii());
        }
    }
}

#[test]
fn layout_does_not_change_the_structure() {
    const GAPS: [&str; 7] = [" ", "\n", "\r\n", "\t\n\n", "/* } \" */", "// module x {\n", " \\\n"];
    for mut rng in seeded() {
        let original = valid_map(&mut rng).into_bytes();
        let words = words(&original, &(0..original.len()));
        let laid_out: String = words.iter().flat_map(|word| [word, GAPS[rng.usize(..GAPS.len())]]).collect();
        assert!(parse(&original).skipped.is_empty(), "{}", original.escape_ascii());
        assert_eq!(outline(laid_out.as_bytes()), outline(&original), "{laid_out}");
    }
}

#[test]
fn any_name_survives_being_spelled_and_parsed() {
    for mut rng in seeded() {
        let name: Vec<u8> =
            (0..rng.usize(..8)).map(|_| if rng.bool() { rng.u8(..) } else { rng.alphanumeric() as u8 }).collect();
        let text = [b"extern module ", &spell_module_name(&name)[..], b" ", &quote(&name)].concat();
        let module = &parse(&text).modules[0];
        assert_eq!(module.id[0].value, name);
        assert_eq!(module.extern_path.as_ref().unwrap().value, name);
    }
}
