//! Rewrites a build without modules of any kind: each import becomes an `#include`, through to the link.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use base::lex::{TokenKind, lex};
use bstr::{BString, ByteSlice};
use include_graph::Target;
use syntax::words::words_in;
use toolchain::compiler::SYNTAX_ONLY;
use toolchain::{Arg, Role, flags};

use super::{MakefileEdit, spell_include};
use crate::analysis::{Bundle, Class, File, FileId};
use crate::edit::{Action, Edit};
use crate::workspace::Step;

/// `None` if the bundle has no modules, or if the source of one is missing.
///
/// A named module's definitions end up in each of its importers, so a link may meet them more than once.
pub fn as_text(bundle: &Bundle) -> Option<Edit> {
    let mut edit = commands(bundle)?;
    let sources: Vec<_> = bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]).collect();
    let mut interfaces = BTreeMap::new();
    for file in &sources {
        if let Some(module) = file.blob.scan().module.as_ref().filter(|module| module.importable) {
            interfaces.insert(&module.name, *file);
        }
    }
    for file in sources {
        let declarations = replace_declarations(file, &interfaces, &mut edit)?;
        if file.blob.scan().module.as_ref().is_some_and(|module| module.importable) {
            define_own_macros(bundle, file, &mut edit);
        }
        if !interfaces.is_empty() {
            remove_exports(file, &declarations, &mut edit);
        }
    }
    if edit.is_empty() { None } else { Some(edit) }
}

/// The unit of a named module that a path stands for: that file, or the source of that compiled file.
pub fn module_unit<'a>(bundle: &'a Bundle, path: &[u8]) -> Option<&'a File> {
    let build = bundle.build();
    let mut path = path.to_vec();
    // A Makefile may hold a circle.
    for _ in 0..=build.steps.len() {
        let Some(producer) = build.producer(&path) else {
            let file = bundle.file(bundle.find(&path)?);
            return (file.class == Class::Cpp && file.blob.scan().module.is_some()).then_some(file);
        };
        path = build.steps[producer].paths(Role::Input).next()?;
    }
    None
}

fn commands(bundle: &Bundle) -> Option<Edit> {
    let steps = &bundle.build().steps;
    let mut makefile_edit = MakefileEdit::new(bundle);
    let (unread_modules, mut new_sources) = (modules_with_unread_headers(bundle), Edit::default());
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.needed) {
        let is_goal = bundle.reach().goals[index];
        let is_input = steps.iter().flat_map(|user| user.paths(Role::Input)).any(|input| step.outputs.contains(&input));
        let is_named = step.paths(Role::Input).any(|input| module_unit(bundle, &input).is_some());
        let is_header_module = makes_header_module(bundle, index);
        let is_needless = if is_header_module {
            !unread_modules.contains(&index)
        } else {
            is_named && step.line().has(Role::EmitModule)
        };
        if is_needless && !is_goal && !is_input {
            makefile_edit.remove_step(index, Vec::new());
            continue;
        }
        let mut inherited = flags_of_imports(bundle, index);
        for (place, arg) in step.line().args.iter().enumerate() {
            match arg.role {
                role if role.configures_modules() => makefile_edit.drop_arg(index, place),
                Role::ModuleOutput => makefile_edit.drop_arg(index, place),
                Role::Language if is_named => makefile_edit.drop_arg(index, place),
                Role::Language | Role::EmitModule | Role::Compile if is_header_module => {
                    makefile_edit.drop_arg(index, place)
                }
                Role::Input if is_header_module => {
                    let action = if is_input { flags::PREPROCESS } else { SYNTAX_ONLY };
                    let source = source_of_headers(bundle, index, &mut new_sources)?;
                    let args = [action.into(), flags::plain_language(step.line()), source];
                    makefile_edit.replace_arg(index, place, args.map(|word| vec![word]).into());
                }
                // A later command compiles the module's file, which then holds the preprocessed unit.
                Role::EmitModule if is_named => makefile_edit.replace_arg(
                    index,
                    place,
                    vec![vec![if is_input { flags::PREPROCESS } else { flags::COMPILE }.into()]],
                ),
                Role::Input
                    if flags::is_clang_module(&arg.value) || (is_named && needs_a_language(step, &arg.value)) =>
                {
                    makefile_edit.replace_arg(index, place, as_plain_source(step, place))
                }
                _ => {}
            }
        }
        // They come last, so that the unit's own folders are searched first.
        if let Some(last) = step.line().args.iter().rposition(|arg| arg.role == Role::Input || arg.role == Role::Output)
            && !inherited.is_empty()
        {
            let own = makefile_edit.args.entry((index, last)).or_insert(vec![step.text_of(&step.line().args[last])]);
            own.append(&mut inherited);
        }
    }
    if !makefile_edit.is_empty() {
        new_sources.extend(makefile_edit.finish()?);
    }
    Some(new_sources)
}

fn makes_header_module(bundle: &Bundle, step: usize) -> bool {
    bundle.build().steps[step].action.makes_header_unit() || bundle.reach().map_modules[step].is_some()
}

fn headers_of<'a>(bundle: &'a Bundle, step: usize) -> impl Iterator<Item = FileId> + 'a {
    bundle.reach().roots[step].iter().copied().filter(move |file| bundle.reach().owners[*file].contains(&step))
}

/// The steps of the header modules that have a header which no later command includes. The failure may lie in that.
fn modules_with_unread_headers(bundle: &Bundle) -> BTreeSet<usize> {
    let (reach, mut modules) = (bundle.reach(), BTreeSet::new());
    let mut is_read = vec![false; reach.read.len()];
    for (index, _) in bundle.build().steps.iter().enumerate().rev().filter(|(_, step)| step.needed) {
        if makes_header_module(bundle, index) && headers_of(bundle, index).any(|header| !is_read[header]) {
            modules.insert(index);
        }
        for file in reach.closure(reach.roots[index].iter().copied(), |file| !is_read[file]) {
            is_read[file] = true;
        }
    }
    modules
}

/// Creates a source that includes the headers of a step's module, and returns its name for that step.
fn source_of_headers(bundle: &Bundle, index: usize, edit: &mut Edit) -> Option<BString> {
    let step = &bundle.build().steps[index];
    let home = base::path::parent(bundle.build().makefile_path.as_ref()?);
    let source = base::path::join(home, format!("modshrink-headers-{index}.cc").as_bytes());
    let mut names: Vec<_> = headers_of(bundle, index).map(|id| spell_include(&source, &bundle.file(id).path)).collect();
    // A header unit may be made of a header of the system.
    if let (true, Some(header)) = (names.is_empty(), &step.action.header) {
        names.push([b"<", &header.name[..], b">"].concat());
    }
    let text = names.iter().flat_map(|name| [b"#include ", &name[..], b"\n"].concat()).collect();
    edit.patches.push((source[..].into(), Action::Create(text)));
    Some(base::path::relative(&step.dir, &source).into())
}

/// The flags that the headers of a step's imports need, and that it lacks. A named module defines its macros itself.
fn flags_of_imports(bundle: &Bundle, index: usize) -> Vec<Vec<BString>> {
    let (steps, reach) = (&bundle.build().steps, bundle.reach());
    let step = &steps[index];
    let macro_name = |value: &BString| value.split_str("=").next().map(<[u8]>::to_vec);
    let same = |one: &Step, ours: &Arg, other: &Step, theirs: &Arg| match ours.role {
        Role::Define => theirs.role == Role::Define && macro_name(&ours.value) == macro_name(&theirs.value),
        _ => ours.role == theirs.role && one.path_of(ours) == other.path_of(theirs),
    };
    let read = reach.closure(reach.roots[index].iter().copied(), |_| true);
    let mut makers: BTreeSet<usize> = read.iter().flat_map(|file| &reach.owners[*file]).copied().collect();
    makers.extend(step.uses.iter().filter(|used| steps[**used].makes_module && !step.line().links()));
    let mut flags = Vec::new();
    for maker in makers.into_iter().map(|maker| &steps[maker]) {
        let is_named = maker.paths(Role::Input).any(|input| module_unit(bundle, &input).is_some());
        for arg in &maker.line().args {
            let flag = match arg.role {
                _ if step.line().args.iter().any(|own| same(maker, arg, step, own)) => continue,
                Role::Define if !is_named => maker.text_of(arg),
                Role::IncludeDir | Role::QuoteDir | Role::SystemDir | Role::AfterDir | Role::ForcedInclude => {
                    let mut words = maker.text_of(arg);
                    let has_moved = maker.dir != step.dir && !arg.value.starts_with(b"/");
                    if has_moved && let Some(last) = words.last_mut() {
                        let flag_length = last.len() - arg.value.len();
                        last.truncate(flag_length);
                        last.extend(base::path::relative(&step.dir, &maker.path_of(arg)));
                    }
                    words
                }
                _ => continue,
            };
            if !flags.contains(&flag) {
                flags.push(flag);
            }
        }
    }
    flags
}

/// Gives a named module's text the macros of its own command, wherever it is included.
fn define_own_macros(bundle: &Bundle, file: &File, edit: &mut Edit) {
    let steps = &bundle.build().steps;
    let Some(own) = bundle.reach().owners[file.id].first().map(|step| &steps[*step]) else { return };
    let compiles =
        |step: &&Step| step.needed && step.line().values(Role::Input).any(|input| toolchain::is_source(input));
    let is_shared = |flag: &&BString| {
        steps.iter().filter(compiles).all(|step| step.line().values(Role::Define).any(|other| other == *flag))
    };
    let (mut start, mut end) = (Vec::new(), Vec::new());
    for flag in own.line().values(Role::Define).filter(|flag| !is_shared(flag)) {
        let (head, value) = flag.split_once_str("=").unwrap_or((flag, b"1"));
        let name = head.split_str("(").next().unwrap_or(head);
        start.extend(
            [b"#pragma push_macro(\"", name, b"\")\n#undef ", name, b"\n#define ", head, b" ", value, b"\n"].concat(),
        );
        end.extend([b"\n#pragma pop_macro(\"", name, b"\")\n"].concat());
    }
    if !start.is_empty() {
        let (first, last) = (base::bom_length(file.text()), file.text().len());
        // The module's first line is replaced, and an insertion at the same place must come before that.
        edit.patches.insert(0, (file.path.clone(), Action::Splice(first..first, start)));
        edit.replace(&file.path, last..last, end);
    }
}

fn needs_a_language(step: &Step, input: &[u8]) -> bool {
    match base::path::extension(input) {
        b"c" | b"cc" | b"cpp" | b"cxx" => step.line().has(Role::Language),
        _ => toolchain::is_source(input),
    }
}

fn as_plain_source(step: &Step, place: usize) -> Vec<Vec<BString>> {
    let mut args = vec![vec![flags::AS_CXX.into()], step.text_of(&step.line().args[place])];
    if step.line().args[place + 1..].iter().any(|later| later.role == Role::Input) {
        args.push(vec![flags::BY_EXTENSION.into()]);
    }
    args
}

/// Turns the module's declaration and its imports into directives, and returns their places.
fn replace_declarations(
    file: &File,
    interfaces: &BTreeMap<&BString, &File>,
    edit: &mut Edit,
) -> Option<Vec<Range<usize>>> {
    let scan = file.blob.scan();
    let include = |module: &BString| {
        let interface = interfaces.get(module)?;
        Some([b"#include ", &spell_include(&file.path, &interface.path)[..]].concat())
    };
    let fragments = scan.global_fragment.iter().chain(&scan.private_fragment);
    let mut lines: Vec<_> = fragments.map(|range| (range.clone(), Vec::new())).collect();
    if let Some(module) = &scan.module {
        let line = if module.importable { b"#pragma once".to_vec() } else { include(&module.name)? };
        lines.push((module.range.clone(), line));
    }
    for import in scan.references.iter().filter(|reference| reference.import) {
        let line = match &import.target {
            // An import of a module that is not there may stand in a branch that is not taken.
            Target::Module(name) => include(name).unwrap_or_else(|| b"#error missing module".to_vec()),
            _ => [b"#include ", &file.text()[import.operand.clone()]].concat(),
        };
        lines.push((import.range.clone(), line));
    }
    for (range, line) in &mut lines {
        if file.text()[range.end..].lines().next().is_some_and(|rest| !rest.trim().is_empty()) {
            line.push(b'\n');
        }
        edit.replace(&file.path, range.clone(), line);
    }
    Some(lines.into_iter().map(|(range, _)| range).collect())
}

/// Libraries often spell `export` through a macro, so definitions of those count too.
fn remove_exports(file: &File, declarations: &[Range<usize>], edit: &mut Edit) {
    const EXPORT: &[u8] = b"export";
    let text = file.text();
    if !text.contains_str(EXPORT) {
        return;
    }
    for token in lex(text) {
        let spelling = &text[token.range()];
        let is_definition = token.kind == TokenKind::Directive && spelling[1..].trim_start().starts_with(b"define");
        if token.kind != TokenKind::Word && !is_definition {
            continue;
        }
        for (offset, _) in words_in(spelling).filter(|(_, word)| *word == EXPORT) {
            let start = token.start as usize + offset;
            let end = start + EXPORT.len();
            if !declarations.iter().any(|range| range.contains(&start)) {
                let opens_a_block = text[end..].trim_start().starts_with(b"{");
                edit.replace(&file.path, start..end, if opens_a_block { "extern \"C++\"" } else { "" });
            }
        }
    }
}
