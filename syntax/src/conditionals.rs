//! The `#if` structure of a file.

use include_graph::{Directive, Scan};

use super::Source;

/// `#if`, each `#elif` and `#else`, and `#endif`.
pub struct Conditional<'a> {
    pub directives: Vec<&'a Directive>,
}

/// The complete conditionals, inner ones first.
pub fn conditionals<'a>(text: &[u8], scan: &'a Scan) -> Vec<Conditional<'a>> {
    let (mut open, mut complete): (Vec<Conditional>, _) = (Vec::new(), Vec::new());
    for directive in &scan.directives {
        match &text[directive.keyword.clone()] {
            b"if" | b"ifdef" | b"ifndef" => open.push(Conditional { directives: vec![directive] }),
            keyword @ (b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif") => {
                if let Some(inner) = open.last_mut() {
                    inner.directives.push(directive);
                }
                complete.extend(open.pop_if(|_| keyword == b"endif"));
            }
            _ => {}
        }
    }
    complete
}

/// The `#ifndef`, `#define` and `#endif` of a guard around the whole file.
pub fn include_guard<'a>(text: &[u8], scan: &'a Scan, source: &Source) -> Option<[&'a Directive; 3]> {
    let outer = conditionals(text, scan).pop()?;
    let [test, end] = outer.directives[..] else { return None };
    let last_word =
        |directive: &Directive| super::words::words_in(&text[directive.operand.clone()]).last().map(|(_, word)| word);
    let negated = &text[test.keyword.clone()] == b"ifndef" || text[test.operand.clone()].starts_with(b"!");
    let defines = |directive: &&Directive| {
        let defined = super::words::words_in(&text[directive.operand.clone()]).next().map(|(_, word)| word);
        &text[directive.keyword.clone()] == b"define" && defined == last_word(test)
    };
    let whole = scan.directives.first() == Some(test) && scan.directives.last() == Some(end);
    let encloses =
        source.is_empty() || (source.start(0) > test.range.start && source.end(source.len() - 1) < end.range.end);
    let define = scan.directives.iter().find(defines)?;
    (negated && whole && encloses).then_some([test, define, end])
}
