//! Removes runs of up to three tokens.

use std::ops::Range;

use crate::analysis::{Bundle, Class};
use crate::passes::{Hints, odds};

/// A bracketed group counts as one token here, so that what remains is balanced.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for length in 1..=3 {
        for (file, region) in bundle.regions() {
            let (source, is_cpp) = (file.source(), file.class == Class::Cpp);
            let closes =
                |index: usize| index >= source.len() || source.partner(index).is_some_and(|partner| partner < index);
            let in_module_line = |index: usize| {
                is_cpp
                    && source.decl_at(index).is_some_and(|decl| source.decls[decl].kind == syntax::DeclKind::Directive)
            };
            for start in region.tokens(file).rev().filter(|start| !in_module_line(*start)) {
                let end = (0..length).try_fold(start, |at, _| (!closes(at)).then(|| source.skip(at)));
                let Some(end) = end.filter(|end| end - start <= 8) else { continue };
                if is_whole_line(file.text(), source.bytes(start..end)) {
                    continue;
                }
                let is_a_lone_semicolon = length == 1 && source.at(start) == b";";
                let stays_in_a_statement = || source.find(start..end, b";").is_none();
                if !is_cpp || is_a_lone_semicolon || stays_in_a_statement() {
                    hints
                        .remove_tokens(file, start..end)
                        .odds(if is_cpp { odds::USUAL } else { odds::SURE } / length as f32);
                }
            }
        }
    }
    // Bytes that no token holds, or a token that is too long as a whole.
    for (file, region) in bundle.regions().filter(|(file, _)| file.class == Class::Text) {
        let comments = file.source().comments.iter().cloned();
        for range in comments
            .chain(file.blob.scan().directives.iter().map(|line| line.range.clone()))
            .filter(|range| region.range.contains(&range.start))
        {
            let words = syntax::words::words_in(&file.text()[range.clone()])
                .map(|(at, word)| range.start + at..range.start + at + word.len());
            for part in [range.clone()].into_iter().chain(words) {
                hints.remove(file, part).odds(odds::SURE);
            }
        }
    }
}

/// The pass `lines` tries those.
fn is_whole_line(text: &[u8], range: Range<usize>) -> bool {
    let is_visible = |byte: &&u8| !b" \t\r".contains(byte);
    let before = text[..range.start].iter().rfind(is_visible);
    let after = text[range.end..].iter().find(is_visible);
    !text[range].contains(&b'\n') && [before, after].iter().all(|end| matches!(end, None | Some(b'\n')))
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_group_counts_as_one_token() {
        check(propose, "int a = f(1, 2);", "int a = f;");
    }

    #[test]
    fn a_whole_line_is_left_to_its_own_pass() {
        check_none(propose, "//--- a.txt\n  one\r\n");
    }
}
