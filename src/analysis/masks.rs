//! The lines that the preprocessor must print as they are, and not act on.

use bstr::ByteSlice;
use include_graph::{Directive, DirectiveKind};
use syntax::words::words_in;
use syntax::{code_guard, conditionals};

use super::{Bundle, Class, File};
use crate::edit::Edit;

/// With this before it, a keyword is a plain name.
const KEYWORD: &str = "__modshrink_masked_";
/// With a number after it, this stands for a whole directive.
const DIRECTIVE: &str = "__modshrink_directive_";

pub(super) struct Masks {
    pub edit: Edit,
    directives: Vec<Vec<u8>>,
}

impl Masks {
    pub fn of(bundle: &Bundle) -> Masks {
        let mut masks = Masks { edit: Edit::default(), directives: Vec::new() };
        let has_header_modules = bundle.build().steps.iter().any(|step| step.action.uses_module_maps);
        for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
            masks.hide_module_lines(file);
            if has_header_modules {
                masks.hide_inner_guards(file);
            }
        }
        masks
    }

    /// The preprocessor would look for each module that is imported, and takes no module's declaration from an included
    /// file.
    fn hide_module_lines(&mut self, file: &File) {
        for line in file.blob.scan().module_lines() {
            self.edit.replace(&file.path, line.start..line.start, KEYWORD);
        }
    }

    /// Several C headers each define a type, unless another has. Which comes first differs from module to module, and
    /// those share one unit, so each header must keep its definition and the guard around it.
    fn hide_inner_guards(&mut self, file: &File) {
        let (text, scan) = (file.text(), file.blob.scan());
        for conditional in conditionals(text, scan) {
            let [test, end] = conditional.directives[..] else { continue };
            let first = scan.directives.partition_point(|line| line.range.start <= test.range.start);
            let Some([define, next]) = scan.directives.get(first..first + 2) else { continue };
            let is_one_line = |line: &Directive| !text[line.range.clone()].contains(&b'\n');
            let has_code = || file.source().token_at(test.range.end) < file.source().token_at(end.range.start);
            let is_outer_guard = || code_guard(text, scan, file.source()).is_some_and(|[outer, ..]| outer == test);
            let guards_only_its_macro = next == end && guards(test, define, text) && is_one_line(test);
            if guards_only_its_macro && has_code() && !is_outer_guard() {
                for line in [test, end] {
                    let spelled = &text[line.range.start..line.operand.end.max(line.keyword.end)];
                    let lines = "\n".repeat(text[line.range.clone()].find_iter("\n").count());
                    self.edit.replace(
                        &file.path,
                        line.range.clone(),
                        format!("{DIRECTIVE}{}{lines}", self.directives.len()),
                    );
                    self.directives.push(spelled.to_vec());
                }
            }
        }
    }

    /// A line of the preprocessor's output, as it would stand in the file.
    pub fn unmask(&self, line: Vec<u8>) -> Vec<u8> {
        let number = line.trim_ascii().strip_prefix(DIRECTIVE.as_bytes());
        match number.and_then(|number| self.directives.get(number.to_str().ok()?.parse::<usize>().ok()?)) {
            Some(directive) => directive.clone(),
            None if line.contains_str(KEYWORD) => line.replace(KEYWORD, ""),
            None => line,
        }
    }
}

/// Whether `test` asks whether the macro of `define` is still undefined.
fn guards(test: &Directive, define: &Directive, text: &[u8]) -> bool {
    let condition = &text[test.operand.clone()];
    let is_negated = test.kind(text) == DirectiveKind::Ifndef || condition.contains(&b'!');
    let Some(defined) = define.defined_macro(text) else { return false };
    is_negated && words_in(condition).any(|(_, word)| word == defined)
}
