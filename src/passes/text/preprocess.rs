use bstr::ByteSlice;
use include_graph::{Observed, path};

use crate::analysis::{Bundle, File};
use crate::hint::{Edit, rewrite};
use crate::passes::Hints;
use crate::passes::tools::cut;
use crate::syntax::{Source, conditionals, include_guard, name_of};

/// Attributes that change no meaning within one program. Expanded, they can outweigh the code.
const INERT_ATTRIBUTES: &str = "visibility type_visibility abi_tag exclude_from_explicit_instantiation nodebug deprecated \
    unused nothrow leaf nonnull always_inline noinline warn_unused_result pure const malloc format access alloc_size \
    no_sanitize cold standalone_debug";

/// Each hint stands alone, because the `#define`s stay until no file needs them.
pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    for file in
        bundle.sources().filter(|file| !bundle.focus().is_outer(file.id, 0) && file.blob.scan().module.is_none())
    {
        let Some(observed) = bundle.context.preprocessed.of(file) else { continue };
        let mut edit = Edit::default();
        match observed.expansion().map(|text| expanded(file, text)).filter(|text| text.len() < file.text().len() * 2) {
            Some(text) if text.len() + 16 < file.text().len() || has_macro_uses(file, &text) => {
                edit.replace(&file.path, 0..file.text().len(), text)
            }
            Some(_) => {}
            None => remove_dead_text(file, observed, &mut edit),
        }
        hints.push(edit).provides([name_of(path::file_name(&file.path))]);
    }
}

fn has_macro_uses(file: &File, expanded: &[u8]) -> bool {
    Source::parse(expanded.into()).len() != file.source().len()
}

fn expanded(file: &File, output: &[u8]) -> Vec<u8> {
    let (text, scan) = (file.text(), file.blob.scan());
    let mut lines: Vec<Vec<u8>> = Vec::new();
    let guard = include_guard(text, scan, file.source());
    // The preprocessor obeys these without printing them.
    let pragmas = scan.directives.iter().filter(|directive| &text[directive.keyword.clone()] == b"pragma");
    let unprinted = pragmas
        .filter(|pragma| ["once", "system_header"].iter().any(|word| text[pragma.operand.clone()].ends_with_str(word)));
    lines.extend(
        guard
            .map(|[test, ..]| test)
            .into_iter()
            .chain(unprinted.take(1))
            .map(|directive| text[directive.range.start..directive.operand.end].to_vec()),
    );
    lines.push(without_inert_attributes(output).trim_end().to_vec());
    lines.extend(guard.map(|_| b"#endif".to_vec()));
    lines.into_iter().flat_map(|line| line.into_iter().chain([b'\n'])).collect()
}

fn without_inert_attributes(text: &[u8]) -> Vec<u8> {
    if !text.contains_str("__attribute__") {
        return text.to_vec();
    }
    let source = Source::parse(text.into());
    let inert = |item: &std::ops::Range<usize>| {
        INERT_ATTRIBUTES.split_whitespace().any(|name| source.at(item.start).trim_with(|c| c == '_') == name.as_bytes())
    };
    let attributes = (0..source.len())
        .filter(|index| source.at(*index) == b"__attribute__" && source.closer(index + 2, b"(").is_some());
    let dropped = attributes.filter(|index| source.items(index + 2).iter().all(inert));
    rewrite(
        text,
        0..text.len(),
        dropped.map(|index| (source.bytes(index..source.skip(index + 1)), Vec::new())).collect(),
    )
}

/// For a file that gives different text each time: only comments go, and what never gave any.
fn remove_dead_text(file: &File, observed: &Observed, edit: &mut Edit) {
    for conditional in conditionals(file.text(), file.blob.scan()) {
        let branches = || conditional.directives.windows(2);
        let is_dead = |branch: &[&include_graph::Directive]| !observed.any_live(branch[0].line + 1..branch[1].line);
        if let (true, [first, .., last]) = (branches().all(is_dead), &conditional.directives[..]) {
            cut(edit, file, first.range.start..last.range.end);
        } else {
            let bodies = branches()
                .filter(|branch| is_dead(branch))
                .map(|branch| branch[0].range.end..branch[1].range.start.saturating_sub(1));
            bodies
                .filter(|body| body.len() > 1 && file.text()[body.end] == b'\n')
                .for_each(|body| edit.remove(&file.path, body));
        }
    }
    file.source().comments.iter().for_each(|comment| edit.remove(&file.path, comment.clone()));
}
