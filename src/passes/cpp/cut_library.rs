//! Replaces a use of a library by what the compiler says it is, or by one of its arguments, so that the library can go.

use std::ops::Range;

use search::Probe;
use search::culprits::Answer;
use syntax::{DeclKind, Source, Span};

use super::probe::{self, covers, library_names};
use crate::analysis::diagnostics::Diagnostic;
use crate::analysis::{Bundle, File, FileId};
use crate::edit::Edit;
use crate::passes::{Hints, Inquiry, Tested, odds};
use crate::rewrite::{cut, declarations_named, splice};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let (library, declared) = (bundle.library(), declarations_named(bundle));
    let is_alias = |word: &[u8]| {
        declared.get(word).is_some_and(|decls| decls.iter().any(|(_, decl)| decl.kind == DeclKind::Alias))
    };
    for (file, region) in bundle.cpp_regions() {
        let (source, holders) = (file.source(), library.holders(bundle, file.id));
        for chain in source.chains(region.tokens(file)).collect::<Vec<_>>().into_iter().rev() {
            let last = source.top_level(chain.clone()).filter(|at| source.is_word(*at)).last().unwrap_or(chain.start);
            let around = source.decl_at(last).map(|decl| &source.decls[decl]);
            if around.is_some_and(|decl| decl.name_token() == Some(last) && !decl.is_macro_call(source)) {
                continue;
            }
            let is_base = around.is_some_and(|decl| {
                decl.kind == DeclKind::Class
                    && decl
                        .colon()
                        .zip(decl.body())
                        .is_some_and(|(colon, body)| source.top_level(colon..body).any(|at| at == chain.start))
            });
            let head = source.top_level(chain.clone()).find(|at| source.is_name(*at)).unwrap_or(last);
            let foreign = !library.uses_in(file.id, source.bytes(head..head + 1)).is_empty();
            let aliased = source.top_level(chain.clone()).any(|at| is_alias(source.at(at)));
            let computed = source
                .top_level(chain.clone())
                .any(|at| source.at(at) == b"decltype" || (source.at(at) == b"::" && source.before(at) == b">"));
            let cut_at = |range: Range<usize>| Cut {
                file: file.id,
                includes: freed_includes(file, &holders, &range),
                range,
                plan: Vec::new(),
                question: None,
                turn: Turn::First,
            };
            let may_hide_a_library = aliased && (library.bytes > 0 || source.before(last) == b"::");
            if foreign || computed || may_hide_a_library {
                // A class that only has a long name is what it says it is.
                let plain_class = foreign && !aliased && !computed && is_class(bundle, source, last);
                let cut = Cut { question: Some((chain.clone(), false)), ..cut_at(source.bytes(chain.clone())) };
                let frees = if aliased { 2 * library.share } else { 0 } + cut.frees(bundle);
                hints
                    .remove_tokens(file, chain.clone())
                    .frees(frees)
                    .inquiry(cut)
                    .odds(if plain_class { odds::LAST_RESORT } else { odds::USUAL })
                    .salt(1);
            }
            if foreign {
                let call = source
                    .closer(chain.end, b"(")
                    .filter(|close| *close > chain.end + 1)
                    .map(|close| chain.start..close + 1);
                for whole in call.into_iter().chain([chain.clone()]) {
                    let mut texts = stand_ins(bundle, source, whole.clone(), whole != chain);
                    texts.retain(|text| !is_base || could_be_a_class(text));
                    for (rank, text) in texts.into_iter().enumerate() {
                        let cut = Cut { plan: vec![text.clone()], ..cut_at(source.bytes(whole.clone())) };
                        hints
                            .replace_tokens(file, whole.clone(), text)
                            .frees(cut.frees(bundle))
                            .inquiry(cut)
                            .odds(odds::LESS_LIKELY.powi(rank as i32 + 1));
                    }
                }
            }
        }
    }
}

fn could_be_a_class(text: &[u8]) -> bool {
    !(text[0].is_ascii_digit() || text.ends_with(b"*") || syntax::words::is_builtin_type(text))
}

fn is_class(bundle: &Bundle, source: &Source, name: usize) -> bool {
    let name = source.name(name);
    let mut kinds = bundle.library().declarers(name).iter().flat_map(|id| {
        let there = bundle.file(*id).source();
        there.decls.iter().filter(move |decl| decl.depth < 5 && decl.name(there) == Some(name)).map(|decl| decl.kind)
    });
    kinds.any(|kind| matches!(kind, DeclKind::Class | DeclKind::Function))
}

/// Its arguments at any depth that owe nothing to the library, then what a trait may make of one.
fn stand_ins(bundle: &Bundle, source: &Source, whole: Span, is_call: bool) -> Vec<Vec<u8>> {
    let lists = whole.clone().rev().filter(|at| source.closer(*at, b"<").or(source.closer(*at, b"(")).is_some());
    // A macro's `(type, name)` most often declares something.
    let unpacked = |item: Span| match source.closer(item.start, b"(").filter(|close| is_call && close + 1 == item.end) {
        Some(_) => bstr::join(" ", source.items(item.start).into_iter().map(|part| source.text(part))),
        None => source.text(item).to_vec(),
    };
    let lists = lists.filter(|open| !(source.at(*open) == b"(" && matches!(source.before(*open), b"," | b"(")));
    let arguments = lists.flat_map(|open| source.items(open)).map(unpacked);
    let mut found: Vec<Vec<u8>> = Vec::new();
    // A declaration that a macro makes may be the trigger, whatever it names. It is cut loose later.
    let is_macro = is_call && !source.at(whole.start).iter().any(u8::is_ascii_lowercase);
    for argument in arguments.filter(|text| (is_macro || library_names(bundle, text) == 0) && !text.is_empty()) {
        if !found.contains(&argument) {
            found.push(argument);
        }
    }
    found.sort_by_key(|text| (text[0].is_ascii_digit(), text == b"int", library_names(bundle, text)));
    found.truncate(4);
    let pointer = if is_call { None } else { found.first().map(|first| [&first[..], b" *"].concat()) };
    let constant: &[&[u8]] = if is_call { &[b"0"] } else { &[b"int", b"1"] };
    found.into_iter().chain(pointer).chain(constant.iter().map(|text| text.to_vec())).collect()
}

/// The includes that only this range needs.
fn freed_includes(file: &File, holders: &[Vec<usize>], range: &Range<usize>) -> Vec<usize> {
    (0..file.blob.scan().references.len()).filter(|index| covers(range, &holders[*index])).collect()
}

/// Asks the compiler if need be, and then tries each text with and without the includes.
struct Cut {
    file: FileId,
    range: Range<usize>,
    includes: Vec<usize>,
    /// The tokens to ask about, and whether as a value.
    question: Option<(Span, bool)>,
    plan: Vec<Vec<u8>>,
    turn: Turn,
}

enum Turn {
    First,
    /// The last test has failed, and this is the next edit, if there is one.
    Next(Option<Edit>),
}

impl Cut {
    fn frees(&self, bundle: &Bundle) -> u64 {
        // A library that the compiler has named can seldom be cut loose, so only a cheap try is worth it.
        if bundle.live_library().is_some() && !bundle.costs().is_cheap(bundle.costs().files[self.file]) {
            return 0;
        }
        self.includes.iter().map(|index| bundle.reach().held_by_reference(bundle, self.file, *index)).sum()
    }

    /// The next edit, given the errors of the last one.
    fn edit(&mut self, base: &Bundle, failed: Option<&[Diagnostic]>) -> Option<Edit> {
        let file = base.file(self.file);
        match (self.question.clone(), failed) {
            (Some((span, is_value)), None) => return Some(probe::question(file, span, is_value)),
            (Some((span, is_value)), Some(errors)) => {
                let Some(answer) = probe::answer(file, span.start, errors) else {
                    self.question = Some((span.clone(), true));
                    return (!is_value && !errors.is_empty()).then(|| probe::question(file, span, true));
                };
                let old = &file.text()[self.range.clone()];
                let better = answer.len() < old.len() || library_names(base, &answer) < library_names(base, old);
                (self.question, self.plan) = (None, better.then_some(answer).into_iter().collect());
            }
            // If the code compiled, the includes were not the trouble.
            (None, Some(errors)) if errors.is_empty() || std::mem::take(&mut self.includes).is_empty() => {
                return None;
            }
            (None, _) => {}
        }
        let mut edit = Edit::default();
        splice(&mut edit, file, self.range.clone(), self.plan.first()?);
        for index in self.includes.iter() {
            cut(&mut edit, file, file.blob.scan().references[*index].range.clone());
        }
        Some(edit)
    }
}

impl Inquiry for Cut {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        let edit = match std::mem::replace(&mut self.turn, Turn::Next(None)) {
            Turn::First => self.edit(base, None),
            Turn::Next(edit) => edit,
        };
        Some((0, edit?))
    }

    fn report(&mut self, base: &Bundle, _: Probe, answer: Answer, tested: Option<Tested>) {
        // A question may leave the bug as it is, and still have its answer.
        if let Some(tested) = tested
            && (answer != Answer::Fails || self.question.is_some())
        {
            self.turn = Turn::Next(self.edit(base, Some(tested.errors)));
        }
    }
}
