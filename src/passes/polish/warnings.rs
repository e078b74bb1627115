//! Mends the warnings that a reduction commonly causes. A report that opens with a warning looks like the user's fault.

use syntax::DeclKind;
use toolchain::validity::{self, Blemish};
use toolchain::{Role, flags};

use super::mend::return_statement;
use crate::analysis::diagnostics::{locate, warnings_of};
use crate::analysis::{Bundle, File};
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    // The places in an inherited report may have moved.
    let Some(report) = bundle.report.get() else { return };
    let mut seen = Vec::new();
    for warning in warnings_of(report) {
        let found = (validity::blemish(&warning.message), locate(bundle, &warning));
        if seen.contains(&found) {
            continue;
        }
        seen.push(found);
        match found {
            (Some(Blemish::UnusedValue), Some((file, offset))) => cast_to_void(bundle.file(file), offset, hints),
            (Some(Blemish::UndefinedFunction), Some((file, offset))) => define(bundle.file(file), offset, hints),
            (Some(Blemish::HeaderTakenForC), _) => name_the_language(bundle, hints),
            _ => {}
        }
    }
}

fn cast_to_void(file: &File, offset: usize, hints: &mut Hints) {
    let tree = file.blob.tree();
    let around = |node: &syntax::Node| node.kind() == "expression_statement" && node.range.contains(&offset);
    let statement = tree.nodes.iter().rposition(around);
    let Some(expression) = statement.and_then(|statement| tree.children(statement).next()) else { return };
    let expression = &tree.nodes[expression];
    let text = &file.text()[expression.range.clone()];
    if text.starts_with(b"(void)") {
        return;
    }
    let cast = match expression.kind() {
        "binary_expression" | "conditional_expression" | "comma_expression" => [b"(void)(", text, b")"].concat(),
        _ => [b"(void)", text].concat(),
    };
    hints.replace(file, expression.range.clone(), cast);
}

fn define(file: &File, offset: usize, hints: &mut Hints) {
    let source = file.source();
    let Some(function) = source.decl_at(source.token_at(offset)).map(|index| &source.decls[index]) else { return };
    let end = function.span().end - 1;
    if function.kind == DeclKind::Function && function.body().is_none() && source.at(end) == b";" {
        let body = format!(" {{{}}}", return_statement(file, function).unwrap_or_default());
        hints.replace_tokens(file, end..end + 1, body);
    }
}

fn name_the_language(bundle: &Bundle, hints: &mut Hints) {
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let line = step.line();
        let header = line.args.iter().position(|arg| arg.role == Role::Input && arg.value.ends_with(b".h"));
        if let Some(place) = header
            && !line.has(Role::Language)
        {
            let words = vec![vec![flags::AS_CXX_HEADER.into()], vec![line.args[place].value.clone()]];
            makefile_edit.replace_arg(index, place, words);
        }
    }
    if !makefile_edit.is_empty()
        && let Some(edit) = makefile_edit.finish()
    {
        hints.push(edit);
    }
}
