//! Breaches of C++20's rules that its first compilers let pass, and that later ones reject.

use syntax::{Decl, Source};

use super::enclosing;
use crate::analysis::{Bundle, Class, File};

/// The module declarations that come too late, and the constraints on functions outside any template.
pub(super) fn count(bundle: &Bundle) -> [i64; 2] {
    let (mut late_modules, mut plain_constraints) = (0, 0);
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        late_modules += i64::from(declares_its_module_late(file));
        let source = file.source();
        plain_constraints +=
            source.decls.iter().filter(|decl| constrains_a_plain_function(source, decl)).count() as i64;
    }
    [late_modules, plain_constraints]
}

/// Only a global fragment may come before the declaration, and nothing before that.
fn declares_its_module_late(file: &File) -> bool {
    let (scan, source) = (file.blob.scan(), file.source());
    let Some(module) = &scan.module else { return false };
    let first = scan.global_fragment.as_ref().unwrap_or(&module.range).start;
    scan.directives.iter().any(|line| line.range.start < first) || (!source.is_empty() && source.start(0) < first)
}

fn constrains_a_plain_function(source: &Source, decl: &Decl) -> bool {
    let Some(open) = decl.parameters() else { return false };
    let head_end = decl.colon().or(decl.body()).unwrap_or(decl.span().end);
    source.find(open..head_end, b"requires").is_some()
        && !(open..source.skip(open)).any(|at| source.at(at) == b"auto")
        && enclosing(source, decl).all(|outer| outer.template_header(source).is_none())
}
