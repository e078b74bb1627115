//! The parts that a bug may need although nothing on the way to it names them, the likeliest first.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use syntax::DeclKind;

use crate::analysis::dependencies::{Closure, DeclId, Part, entry_points, has_body, is_sliced};
use crate::analysis::{Bundle, OwnCode};
use crate::sync::lock;

/// All parts that `kept` lacks, in kinds, and where each kind ends. A search tries the first suspects together, so a
/// kind that brings much of a library along, as a list of re-exports does, must come late.
pub fn suspects(bundle: &Bundle, kept: &Closure) -> (Vec<Part>, Vec<usize>) {
    let index = Arc::clone(&kept.index);
    let mut all = Vec::new();
    for id in index.ids() {
        let (source, decl) = index.decl(bundle, id);
        if is_sliced(source, decl) {
            all.push(Part::head(id));
            if has_body(decl) {
                all.push(Part::body(id));
            }
        }
    }
    let mut named = Closure::new(bundle, Arc::clone(&index), &lock(&bundle.context.lessons), false);
    named.add(bundle, entry_points(bundle, &index));
    named.add(bundle, kept.parts());

    let own_code = OwnCode::new(bundle);
    let is_using = |part: Part| index.decl(bundle, part.decl).1.kind == DeclKind::Using;
    let is_outer = |part: Part| {
        let (source, decl) = index.decl(bundle, part.decl);
        bundle.focus().is_outer(index.entry(part.decl).file, source.start(decl.head()))
    };
    let is_own = |part: Part| own_code.has(index.entry(part.decl).file, index.entry(part.decl).place);
    let those = |is_wanted: &dyn Fn(Part) -> bool| all.iter().copied().filter(|part| is_wanted(*part)).collect();
    let kinds: [Vec<Part>; 8] = [
        re_exports(bundle, kept),
        those(&|part| is_outer(part) && !is_using(part)),
        those(&|part| is_own(part) && !is_using(part)),
        those(&|part| is_instantiation(bundle, kept, part.decl)),
        those(&|part| kept.has_left_out(bundle, part)),
        those(&|part| may_instantiate(bundle, kept, part)),
        named.parts().collect(),
        those(&|_| true),
    ];

    let mut listed = FxHashSet::default();
    let (mut suspects, mut boundaries) = (Vec::new(), Vec::new());
    for kind in kinds {
        suspects.extend(kind.into_iter().filter(|part| !kept.is_live(*part) && listed.insert(*part)));
        boundaries.push(suspects.len());
    }
    (suspects, boundaries)
}

/// The using-declarations at namespace scope whose names occur in this closure.
pub fn re_exports(bundle: &Bundle, closure: &Closure) -> Vec<Part> {
    let mut usings: Vec<DeclId> = closure.index.usings.values().flatten().copied().collect();
    usings.retain(|id| closure.has_met(bundle, *id));
    usings.sort_unstable();
    usings.into_iter().map(Part::head).collect()
}

/// Whether this is an explicit instantiation of a live class, or says that one exists elsewhere.
fn is_instantiation(bundle: &Bundle, kept: &Closure, id: DeclId) -> bool {
    kept.index.instantiated_templates(bundle, id).into_iter().any(|template| kept.is_live(Part::body(template)))
}

/// Whether this is code outside any template that names a live class. It is compiled even if nothing uses it.
fn may_instantiate(bundle: &Bundle, kept: &Closure, part: Part) -> bool {
    let index = &kept.index;
    let (source, decl) = index.decl(bundle, part.decl);
    let is_live_type = |at: usize| source.is_name(at) && kept.names_live_type(bundle, source.name(at));
    part.is_body
        && !index.is_in_template(bundle, part.decl)
        && (decl.span().start..decl.body().unwrap_or(decl.span().end)).any(is_live_type)
}
