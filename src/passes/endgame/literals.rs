//! Shortens numbers and strings.

use std::collections::BTreeMap;
use std::ops::Range;

use base::lex::{TokenKind, lex};
use bstr::ByteSlice;
use include_graph::DirectiveKind;

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::Rewriter;

/// A string of up to this many characters is also tried without each of them.
const SHORT_STRING: usize = 12;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let mut places: BTreeMap<&[u8], Vec<(&File, Range<usize>)>> = BTreeMap::new();
    for (file, _) in super::regions(bundle) {
        for range in literals(file) {
            places.entry(&file.text()[range.clone()]).or_default().push((file, range));
        }
    }
    for (literal, places) in places {
        let forms = if literal.ends_with(b"\"") { shorter_strings(literal) } else { shorter_numbers(literal) };
        for (form, odds) in forms.iter().filter(|(form, _)| form.len() < literal.len()) {
            // Equal literals often have to stay equal, as in two copies of one definition.
            let mut everywhere = Rewriter::default();
            for (file, range) in &places {
                everywhere.replace_bytes(file, range.clone(), form);
                if places.len() > 1 {
                    hints.replace(file, range.clone(), form).odds(odds::VERY_UNLIKELY);
                }
            }
            hints.push(everywhere.finish()).odds(*odds);
        }
    }
}

/// The numbers and strings in the code, in macros and in pragmas.
fn literals(file: &File) -> Vec<Range<usize>> {
    let (text, source) = (file.text(), file.source());
    let is_literal = |kind: TokenKind| matches!(kind, TokenKind::Number | TokenKind::Literal);
    let is_name = |at: usize| matches!(source.before(at), b"import" | b"extern" | b"operator");
    let in_code = (0..source.len()).filter(|at| source.kind(*at).is_some_and(is_literal) && !is_name(*at));
    let mut found: Vec<_> = in_code.map(|at| source.bytes(at..at + 1)).collect();
    for directive in &file.blob.scan().directives {
        if matches!(directive.kind(text), DirectiveKind::Define | DirectiveKind::Pragma | DirectiveKind::Remark) {
            let start = directive.operand.start;
            let tokens = lex(&text[directive.operand.clone()]).filter(|token| is_literal(token.kind));
            found.extend(tokens.map(|token| start + token.range().start..start + token.range().end));
        }
    }
    found
}

/// The pass `expressions` offers 0.
fn shorter_numbers(literal: &[u8]) -> Vec<(Vec<u8>, f32)> {
    let mut forms = vec![(b"1".to_vec(), odds::VERY_LIKELY), (b"9".to_vec(), odds::LESS_LIKELY)];
    if let Some(value) = syntax::integer(literal) {
        let digits = value.to_string().into_bytes();
        forms.push((digits.clone(), odds::USUAL));
        // A limit is most often passed by the greatest number of fewer digits.
        for length in [digits.len() / 2, digits.len() - 1].into_iter().filter(|length| *length > 1) {
            forms.push((b"9".repeat(length), odds::DOUBTFUL));
        }
    } else if literal.contains(&b'.') {
        forms.push((b"1.".to_vec(), odds::USUAL));
    }
    forms.dedup();
    forms
}

fn shorter_strings(literal: &[u8]) -> Vec<(Vec<u8>, f32)> {
    let Some(quote) = literal.find_byte(b'"') else { return Vec::new() };
    let is_raw = literal[..quote].ends_with(b"R");
    let start = if is_raw { literal.find_byte(b'(').unwrap_or(quote) } else { quote } + 1;
    let end = literal.len().saturating_sub(start - quote).max(start);
    let content = &literal[start..end];
    let with = |parts: &[&[u8]]| [&literal[..start], &parts.concat(), &literal[end..]].concat();
    let without = |cut: Range<usize>| with(&[&content[..cut.start], &content[cut.end..]]);

    let mut forms = vec![(with(&[]), odds::VERY_LIKELY), (with(&[b"x"]), odds::LIKELY)];
    let starts = character_starts(content);
    let characters = starts.len() - 1;
    if characters > SHORT_STRING {
        for pieces in [2, 4, 8] {
            let bound = |piece: usize| starts[characters * piece / pieces];
            forms.extend((0..pieces).map(|piece| (without(bound(piece)..bound(piece + 1)), odds::LESS_LIKELY)));
        }
    } else if characters > 1 {
        forms.extend(starts.windows(2).map(|pair| (without(pair[0]..pair[1]), odds::DOUBTFUL)));
    }
    forms
}

/// Where each character starts, and then the end. An escape or a UTF-8 sequence is one character.
fn character_starts(content: &[u8]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut is_escaped = false;
    for (start, _, character) in content.char_indices() {
        if !is_escaped {
            starts.push(start);
        }
        is_escaped = !is_escaped && character == '\\';
    }
    starts.push(content.len());
    starts
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn numbers_shrink_alone_and_together() {
        check(propose, "int a[0x100UL], b[0x100UL];", "int a[256], b[256];");
        check(propose, "int a[0x100UL], b[0x100UL];", "int a[1], b[0x100UL];");
        check(propose, "#define SIZE 123456\n", "#define SIZE 999\n");
    }

    #[test]
    fn strings_shrink_by_whole_characters() {
        check(propose, r#"auto a = L"secret";"#, r#"auto a = L"x";"#);
        check(propose, r#"auto a = "ä\"%n";"#, r#"auto a = "ä%n";"#);
        check(propose, r#"auto a = R"-(0123456789abcdef)-";"#, r#"auto a = R"-(89abcdef)-";"#);
    }

    #[test]
    fn the_names_of_headers_and_languages_are_no_strings() {
        check_none(propose, "#include \"list.h\"\nimport \"map.h\";\nextern \"C\" int a;");
    }
}
