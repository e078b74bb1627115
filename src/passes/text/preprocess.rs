//! Replaces a library file by what the preprocessor made of it.

use std::ops::Range;

use bstr::ByteSlice;
use include_graph::{Directive, DirectiveKind, Observed};
use syntax::{Source, code_guard, conditionals};

use crate::analysis::{Bundle, File};
use crate::edit::{Edit, rewrite};
use crate::passes::{Hints, odds};
use crate::rewrite::cut;

/// Attributes that only steer warnings and tools. Expanded, they can outweigh the code.
const INERT_ATTRIBUTES: &str = "visibility type_visibility nodebug deprecated unused warn_unused_result format no_sanitize \
    standalone_debug";
/// These steer the optimiser, or say which symbols a library has, so only a program that runs needs them.
const ATTRIBUTES_OF_PROGRAMS: &str = "abi_tag exclude_from_explicit_instantiation nothrow leaf nonnull always_inline \
    noinline pure const malloc access alloc_size cold";

/// Each hint stands alone, because the `#define`s stay until no file needs them.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let odds = if bundle.context.lessons.is_expansion_hopeless() { odds::LAST_RESORT } else { odds::USUAL };
    let runs = bundle.fails_at_run_time();
    // One file that keeps its macros keeps all their definitions too, so it may grow by a part of the whole.
    let allowed_growth = (bundle.snapshot.size().nonblank as usize / 16).max(10_000);
    // Outer code is left as it was written, unless it hides behind a library's macros.
    let calls_macro = |file: &File| {
        let (source, uses) = (file.source(), bundle.library().uses_in(file.id, 0..usize::MAX));
        uses.iter()
            .map(|(offset, _)| source.token_at(*offset))
            .any(|at| source.at(at + 1) == b"(" && !source.at(at).iter().any(u8::is_ascii_lowercase))
    };
    for file in bundle.sources().filter(|file| {
        file.blob.scan().module.is_none() && (!bundle.own_code().contains(file.id, 0) || calls_macro(file))
    }) {
        let Some(observed) = bundle.context.preprocessed.of(file) else { continue };
        let mut edit = Edit::default();
        let expansion = bundle.context.preprocessed.observations.expansion(&file.path).and_then(|output| {
            let guard = guard(file, &output);
            let gives_the_same_each_time = guard.is_some() || !observed.is_sometimes_empty();
            gives_the_same_each_time.then(|| expanded(file, guard, &output, runs))
        });
        match expansion {
            Some(text) if text.len() < file.text().len() * 3 + allowed_growth => {
                if text.len() + 16 < file.text().len() || has_macro_uses(file, &text) {
                    edit.replace(&file.path, 0..file.text().len(), text);
                }
            }
            _ => remove_dead_text(file, observed, runs, &mut edit),
        }
        // The slice can take most of a file once its macros are gone.
        hints.push(edit).in_bulk().odds(odds).frees(file.blob.nonblank).answers_for(file);
    }
}

/// The line that tests the file's guard. That may lie in one branch of another conditional, as in a file that also
/// serves as its own template. Then the output starts by defining it.
fn guard<'a>(file: &'a File, output: &[u8]) -> Option<&'a Directive> {
    let (text, scan) = (file.text(), file.blob.scan());
    if let Some([test, ..]) = code_guard(text, scan, file.source()) {
        return Some(test);
    }
    let name = output.lines().next()?.strip_prefix(b"#define ")?.fields().next()?;
    scan.directives.iter().find(|line| line.kind(text) == DirectiveKind::Ifndef && &text[line.operand.clone()] == name)
}

fn has_macro_uses(file: &File, expanded: &[u8]) -> bool {
    Source::parse(expanded.into()).len() != file.source().len()
}

fn expanded(file: &File, guard: Option<&Directive>, output: &[u8], runs: bool) -> Vec<u8> {
    let (text, scan) = (file.text(), file.blob.scan());
    let mut lines: Vec<Vec<u8>> = Vec::new();
    // The preprocessor obeys these without printing them.
    let pragmas = scan.directives.iter().filter(|directive| directive.kind(text) == DirectiveKind::Pragma);
    let unprinted = pragmas
        .filter(|pragma| ["once", "system_header"].iter().any(|word| text[pragma.operand.clone()].ends_with_str(word)));
    lines.extend(
        guard
            .into_iter()
            .chain(unprinted.take(1))
            .map(|directive| text[directive.range.start..directive.operand.end].to_vec()),
    );
    lines.push(
        rewrite(
            output,
            0..output.len(),
            inert_attributes(output, runs).into_iter().map(|range| (range, Vec::new())).collect(),
        )
        .trim_end()
        .to_vec(),
    );
    lines.extend(guard.map(|_| b"#endif".to_vec()));
    lines.into_iter().flat_map(|line| line.into_iter().chain([b'\n'])).collect()
}

/// Also those in macro definitions, or the files that stay as they are would disagree with the rest.
fn inert_attributes(text: &[u8], runs: bool) -> Vec<Range<usize>> {
    const LONGEST: usize = 200;
    let attribute = |start: usize| {
        let source = Source::parse(text[start..text.len().min(start + LONGEST)].into());
        let end = source.closer(2, b"(").and(source.closer(1, b"("))?;
        let inert = |item: &Range<usize>| {
            let name = source.at(item.start).trim_with(|c| c == '_');
            let is_in = |list: &str| list.split_whitespace().any(|known| name == known.as_bytes());
            is_in(INERT_ATTRIBUTES) || (!runs && is_in(ATTRIBUTES_OF_PROGRAMS))
        };
        source.items(2).iter().all(inert).then(|| start..start + source.end(end))
    };
    let (mut found, mut known): (Vec<Range<usize>>, Vec<&[u8]>) = Default::default();
    for start in text.find_iter("__attribute__") {
        let again = known.iter().find(|same| text[start..].starts_with(same)).map(|same| start..start + same.len());
        found.extend(again.or_else(|| attribute(start).inspect(|new| known.push(&text[new.clone()]))));
    }
    found
}

/// For a file that gives different text each time: only comments go, and what never gave any.
fn remove_dead_text(file: &File, observed: &Observed, runs: bool, edit: &mut Edit) {
    for conditional in conditionals(file.text(), file.blob.scan()) {
        let branches = || conditional.directives.windows(2);
        let is_dead = |branch: &[&Directive]| !observed.any_live(branch[0].line + 1..branch[1].line);
        if let (true, [first, .., last]) = (branches().all(is_dead), &conditional.directives[..]) {
            cut(edit, file, first.range.start..last.range.end);
        } else {
            for branch in branches().filter(|branch| is_dead(branch)) {
                let between = &file.text()[branch[0].range.end..branch[1].range.start];
                let lines =
                    between.find_byte(b'\n').zip(between.rfind_byte(b'\n')).filter(|(first, last)| first < last);
                if let Some((first, last)) = lines {
                    edit.remove(&file.path, branch[0].range.end + first + 1..branch[0].range.end + last + 1);
                }
            }
        }
    }
    for range in file.source().comments.iter().cloned().chain(inert_attributes(file.text(), runs)) {
        edit.remove(&file.path, range);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_program_keeps_the_attributes_that_its_link_and_its_optimiser_see() {
        let text = b"__attribute__((__always_inline__)) __attribute__((deprecated)) void f();";
        assert_eq!(super::inert_attributes(text, false).len(), 2);
        let inert = super::inert_attributes(text, true);
        assert_eq!(Vec::from_iter(inert.into_iter().map(|range| &text[range])), [b"__attribute__((deprecated))"]);
    }
}
