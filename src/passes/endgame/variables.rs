//! Removes a variable or a member and keeps the code around its uses. A member's item goes from each initialiser.

use super::survey::Survey;
use crate::analysis::Bundle;
use crate::passes::{Hints, odds};
use crate::rewrite::Rewriter;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let survey = Survey::of(bundle);
    for entity in survey.entities.iter().rev() {
        let mut rewriter = Rewriter::default();
        survey.remove(&mut rewriter, entity);
        for &(file, at) in &entity.uses {
            let source = file.source();
            let (mut start, mut end) = (source.operand_start(at), source.operand_end(at));
            if source.before(at) == b"." && matches!(source.before(start), b"." | b"{" | b",") && start == at {
                // A designator goes with its item.
                continue;
            }
            while matches!(source.before(start), b"*" | b"&" | b"++" | b"--")
                && !source.ends_operand(start.wrapping_sub(2))
            {
                start -= 1;
            }
            end += usize::from(matches!(source.at(end), b"++" | b"--"));
            // An assignment to it gives way to its value, and any other use to 0.
            if source.is_assignment(end) {
                rewriter.remove(file, start..end + 1);
            } else {
                rewriter.replace(file, start..end, b"0");
            }
        }
        let hint = hints.push(rewriter.finish());
        if entity.uses.is_empty() {
            hint.odds(odds::VERY_LIKELY);
        } else {
            hint.odds(odds::DOUBTFUL).alone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn a_member_goes_with_its_items() {
        check(
            propose,
            "struct S { int a, b; }; S s = {1, 2}, t[2] = {{3, 4}, {.b = 5, .a = 6}};",
            "struct S { int a; }; S s = {1}, t[2] = {{3}, {.a = 6}};",
        );
        check(propose, "struct { int a; } s = {1};", "struct {} s;");
    }

    #[test]
    fn the_code_around_its_uses_stays() {
        check(propose, "int *p, q; int f() { *p = g(); return 2 * p[1]; }", "int q; int f() { g(); return 2 * 0; }");
        check(
            propose,
            "int f(int a, int b) { return a + b; } int c = f(1, 2);",
            "int f(int a) { return a + 0; } int c = f(1);",
        );
        check(propose, "void f() { for (int i = 0;;); }", "void f() { for (;;); }");
    }
}
