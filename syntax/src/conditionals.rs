//! The `#if` structure of a file.

use include_graph::{Directive, DirectiveKind, Scan};

use super::Source;

/// `#if`, each `#elif` and `#else`, and `#endif`.
pub struct Conditional<'a> {
    pub directives: Vec<&'a Directive>,
}

/// The complete conditionals, inner ones first.
pub fn conditionals<'a>(text: &[u8], scan: &'a Scan) -> Vec<Conditional<'a>> {
    let mut open: Vec<Conditional> = Vec::new();
    let mut complete = Vec::new();
    for directive in &scan.directives {
        match directive.kind(text) {
            DirectiveKind::If | DirectiveKind::Ifndef => open.push(Conditional { directives: vec![directive] }),
            kind @ (DirectiveKind::Elif | DirectiveKind::Else | DirectiveKind::Endif) => {
                if let Some(inner) = open.last_mut() {
                    inner.directives.push(directive);
                }
                if kind == DirectiveKind::Endif {
                    complete.extend(open.pop());
                }
            }
            _ => {}
        }
    }
    complete
}

/// The `#ifndef`, `#define` and `#endif` of a guard around the whole file.
pub fn include_guard<'a>(text: &[u8], scan: &'a Scan, source: &Source) -> Option<[&'a Directive; 3]> {
    let guard @ [test, _, end] = as_guard(&conditionals(text, scan).pop()?, text, scan, source)?;
    if scan.directives.first() == Some(test) && scan.directives.last() == Some(end) { Some(guard) } else { None }
}

/// The `#ifndef`, `#define` and `#endif` of a guard around all code of the file. Other directives may stand outside it.
pub fn code_guard<'a>(text: &[u8], scan: &'a Scan, source: &Source) -> Option<[&'a Directive; 3]> {
    if source.is_empty() {
        return include_guard(text, scan, source);
    }
    conditionals(text, scan).iter().rev().find_map(|conditional| as_guard(conditional, text, scan, source))
}

fn as_guard<'a>(outer: &Conditional<'a>, text: &[u8], scan: &'a Scan, source: &Source) -> Option<[&'a Directive; 3]> {
    let [test, end] = outer.directives[..] else { return None };
    let negated = test.kind(text) == DirectiveKind::Ifndef || text[test.operand.clone()].starts_with(b"!");
    let encloses =
        source.is_empty() || (source.start(0) > test.range.start && source.end(source.len() - 1) < end.range.end);
    if !negated || !encloses {
        return None;
    }
    let (_, tested) = super::words::words_in(&text[test.operand.clone()]).last()?;
    let define = scan.directives.iter().find(|directive| directive.defined_macro(text) == Some(tested))?;
    Some([test, define, end])
}
