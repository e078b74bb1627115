//! Joins the start of one construct to the end of a later one, as `a = b; c = d;` becomes `a = d;`.

use syntax::Source;

use crate::analysis::Bundle;
use crate::passes::Hints;

/// The most tokens that one hint removes. C-Vise's longest run is as long.
const MAX_TOKENS: usize = 16;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for (file, _) in super::regions(bundle) {
        let source = file.source();
        for start in (0..source.len()).rev() {
            // What is removed may close brackets if it opens the same kinds again.
            let (mut closed, mut opened) = (Vec::new(), Vec::new());
            let mut has_seam = false;
            for last in (start..source.len()).take(MAX_TOKENS) {
                match source.partner(last) {
                    Some(partner) if partner > last => opened.push(source.at(last)),
                    Some(partner) if partner < start => closed.insert(0, source.at(partner)),
                    Some(_) => _ = opened.pop(),
                    None => {}
                }
                has_seam |= !closed.is_empty() || (opened.is_empty() && source.at(last) == b";");
                if has_seam && closed == opened && fits(source, start, last + 1) {
                    hints.remove_tokens(file, start..last + 1).alone();
                }
            }
        }
    }
}

/// Whether the code at `end` can go on where that at `start` did, as both follow like tokens inside a construct.
fn fits(source: &Source, start: usize, end: usize) -> bool {
    if matches!(source.at(end), b"}" | b"") {
        return false;
    }
    let is_same = source.before(start) == source.before(end) && !matches!(source.before(start), b";" | b"}");
    let are_operands = source.ends_operand(start.wrapping_sub(1)) && source.ends_operand(end - 1);
    let takes_value = source.is_assignment(start.wrapping_sub(1))
        && matches!(source.before(end), b";" | b"return")
        && (source.is_name(end) || !source.is_word(end));
    is_same
        || takes_value
        || (are_operands && source.at(end) != b";" && !source.is_word(end) && source.at(start) == b";")
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn two_constructs_become_one() {
        check(propose, "void f() { a = b; c = d; }", "void f() { a = d; }");
        check(propose, "void f() { g(a); h(b, c); }", "void f() { g(b, c); }");
        check(propose, "void f() { a[1]; b % c; }", "void f() { a[1] % c; }");
    }

    #[test]
    fn whole_statements_are_left_to_other_passes() {
        check_none(propose, "int a; long b; char c;");
    }
}
