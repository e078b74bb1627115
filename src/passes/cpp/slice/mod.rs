//! Liveness from the compiler. The first candidate keeps only what the outer code names, directly or
//! not. Each error then says what else to put back. If the code compiles and the bug is gone, the
//! slice grows by a level: first function bodies and implicit members, then more outer code.

mod closure;
mod index;
mod repair;

use std::ops::Range;

use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::{Bundle, File};
use crate::hint::Edit;
use crate::passes::tools::cut;
use crate::passes::{Hints, Repair};
use crate::syntax::DeclKind;
use closure::{Closure, Keep};

/// A smaller library is left to the passes that need one test for each step.
const SMALLEST_LIBRARY: u64 = 6000;
const MOST_TESTS: u32 = 600;
/// With more macros than this, the declarations are probably not what they seem.
const FEW_MACROS: usize = 300;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let library = bundle.library();
    if library.bytes < SMALLEST_LIBRARY || bundle.context.awaits_preprocessor {
        return;
    }
    let is_definition = |file: &File, keyword: &Range<usize>| &file.text()[keyword.clone()] == b"define";
    let macros: usize = bundle
        .sources()
        .map(|file| file.blob.scan().directives.iter().filter(|line| is_definition(file, &line.keyword)).count())
        .sum();
    let plain = macros.saturating_sub(bundle.sources().count()) < FEW_MACROS;
    // Its tests are many, but each compiles little: the cost lies in starting the commands.
    let commands = bundle.build().steps.len().max(1) as u64;
    let slicer = Slicer { closure: None, tests: 0 };
    hints
        .push(Edit::default())
        .repair(slicer)
        .frees(library.bytes)
        .cost(commands * 400_000)
        .odds(if plain { 1.0 } else { 0.1 })
        .salt(u64::from(plain) + 2 * u64::from((library.bytes / library.share.max(1)).ilog2()));
}

struct Slicer {
    closure: Option<Closure>,
    tests: u32,
}

impl Repair for Slicer {
    fn next(&mut self, base: &Bundle, failed: Option<(&Bundle, &[Diagnostic])>) -> Option<Edit> {
        let closure = self.closure.get_or_insert_with(|| Closure::new(base));
        self.tests += 1;
        let progress = match failed {
            None => true,
            Some((_, [])) => closure.grow(base),
            Some((tried, errors)) => closure.repair(base, tried, errors) || closure.grow(base),
        };
        (progress && self.tests <= MOST_TESTS).then(|| removal(base, closure)).filter(|edit| !edit.is_empty())
    }
}

fn removal(bundle: &Bundle, closure: &Closure) -> Edit {
    let mut edit = Edit::default();
    let namespaces = closure.namespaces_to_keep(bundle);
    for file in bundle.sources() {
        let source = file.source();
        let (mut dead, mut done): (Vec<Range<usize>>, usize) = (Vec::new(), 0);
        for (index, decl) in source.decls.iter().enumerate() {
            let span = decl.span();
            if span.start < done {
                continue;
            }
            match closure.kept((file.id, index)) {
                Keep::No
                    if matches!(decl.kind, DeclKind::Namespace | DeclKind::Directive | DeclKind::Other)
                        && namespaces.contains(&(file.id, index)) => {}
                Keep::No => {
                    let start = dead.pop_if(|last| last.end == span.start).map_or(span.start, |last| last.start);
                    dead.push(start..span.end);
                    done = span.end;
                }
                Keep::Head => {
                    let body = decl
                        .body()
                        .filter(|_| decl.kind == DeclKind::Function)
                        .map(|body| decl.colon().unwrap_or(body));
                    body.into_iter().for_each(|body| edit.replace(&file.path, source.bytes(body..span.end), ";"));
                }
                Keep::Whole => {}
            }
        }
        dead.into_iter().for_each(|span| cut_around_directives(&mut edit, file, source.bytes(span)));
    }
    edit
}

fn cut_around_directives(edit: &mut Edit, file: &File, range: Range<usize>) {
    let directives = &file.blob.scan().directives;
    let inside = directives[directives.partition_point(|line| line.range.start < range.start)..].iter();
    let mut start = range.start;
    for directive in inside.take_while(|line| line.range.start < range.end) {
        let line_start = bstr::ByteSlice::rfind_byte(&file.text()[..directive.range.start], b'\n').unwrap_or(0);
        (start < line_start).then(|| edit.remove(&file.path, start..line_start));
        start = directive.range.end + 1 + usize::from(file.text().get(directive.range.end) == Some(&b'\r'));
    }
    (start < range.end).then(|| cut(edit, file, start..range.end));
}
