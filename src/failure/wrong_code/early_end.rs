//! Ends the program where its good and its bad build part ways.
//!
//! Both builds print each statement around the guilty functions as they reach it. At the first difference, the good
//! one can succeed and the bad one can fail. No statement that comes later is needed, nor any library behind it. Like a
//! direct call, this is a guess that has to pass the test.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use syntax::{Decl, DeclKind};
use tuning::wrong_code::MAX_RECORDED_VISITS;

use super::calls::{RECORDER, callers_of_all};
use super::functions::Function;
use super::mix::Mixer;
use crate::analysis::{Bundle, File, NewText, WayToFail};
use crate::edit::Edit;
use crate::failure::replace_compiler::edited;
use crate::rewrite::test_as_main;

struct Statement<'a> {
    file: &'a File,
    range: Range<usize>,
    /// If not, it is the body of a loop or a branch.
    is_in_a_block: bool,
    /// The one before it in its block, unless a label stands between them.
    predecessor: Option<usize>,
    outer: Option<usize>,
    is_in_main: bool,
}

/// The failing test, if there is one, becomes `main` first. The others would reach more of the code.
pub(super) fn find(mixer: &mut Mixer, culprits: &[Function], test: Option<&Vec<u8>>) -> Result<Vec<Vec<NewText>>> {
    let (input, way_to_fail) = (mixer.bundle, mixer.question.way_to_fail());
    if matches!(way_to_fail, WayToFail::Output) {
        return Ok(Vec::new());
    }
    let with = |bundle: &Bundle, edit: Edit| edited(bundle, &edit).ok();
    let test = test.and_then(|head| test_as_main(input, head, way_to_fail));
    let Some(program) = with(input, test.unwrap_or_default()) else { return Ok(Vec::new()) };
    let statements = statements_around(&program, culprits);
    let (bad, mut mixer) = (mixer.bad.clone(), mixer.of(&program));
    let tracing = tracing(&statements);
    let (right, fails_anyway) = first_visits(&mut mixer, &[], tracing.clone())?;
    let (wrong, fails) = first_visits(&mut mixer, &bad, tracing)?;
    if fails_anyway || !fails || wrong.is_empty() {
        return Ok(Vec::new());
    }
    let ended = with(&program, end_early(&program, &statements, &right, &wrong, way_to_fail));
    let bare = ended.as_ref().and_then(|ended| with(ended, without_idle_members(ended)?));
    Ok(bare.iter().chain(&ended).map(|version| new_texts(input, version)).filter(|it| !it.is_empty()).collect())
}

/// Those of the sources that lead to the culprits. These stay as they are, or the optimiser might do otherwise.
fn statements_around<'a>(program: &'a Bundle, culprits: &[Function]) -> Vec<Statement<'a>> {
    let is_guilty = |it: &Function| culprits.iter().any(|one| one.file.path == it.file.path && one.name() == it.name());
    let files = culprits.iter().filter_map(|culprit| program.id_of(&culprit.file.path)).collect::<BTreeSet<_>>();
    let guilty = Vec::from_iter(files.iter().flat_map(|id| Function::all_in(program.file(*id))).filter(is_guilty));
    let mut callers = callers_of_all(program, &guilty);
    callers.retain(|caller| !caller.decl.is_macro_call(caller.file.source()));
    let is_near = |file: &&File| {
        files.contains(&file.id)
            || file.definition_of_main().is_some()
            || callers.iter().any(|it| it.file.id == file.id)
    };
    let mut statements = Vec::new();
    for function in program.root_sources().filter(is_near).flat_map(Function::all_in) {
        let (source, decl) = (function.file.source(), function.decl);
        let is_constant =
            (decl.head()..function.start_of_name()).any(|at| matches!(source.at(at), b"constexpr" | b"consteval"));
        // The members of a local class have been listed with the function around it.
        let is_local = function.scopes().any(|scope| scope.kind == DeclKind::Function);
        if !is_guilty(&function) && !is_constant && !is_local {
            list_statements(function, &mut statements);
        }
    }
    statements
}

fn list_statements<'a>(function: Function<'a>, statements: &mut Vec<Statement<'a>>) {
    let Function { file, decl } = function;
    let (tree, body) = (file.blob.tree(), file.source().bytes(decl.body().unwrap_or_default()..decl.span().end));
    let first = tree.nodes.partition_point(|node| node.range.start <= body.start);
    // The node of each statement so far, with its number.
    let mut listed: Vec<(usize, usize)> = Vec::new();
    for (index, node) in tree.nodes.iter().enumerate().skip(first).take_while(|(_, node)| node.range.start < body.end) {
        let around = tree.nodes[node.parent].kind();
        let is_in_a_block = matches!(around, "compound_statement" | "case_statement");
        let is_a_body =
            matches!(around, "if_statement" | "else_clause" | "for_statement" | "for_range_loop" | "while_statement");
        let has_a_label = matches!(node.kind(), "case_statement" | "labeled_statement");
        if has_a_label {
            listed.retain(|(earlier, _)| tree.nodes[*earlier].parent != node.parent);
        } else if (node.is_statement() && (is_in_a_block || is_a_body))
            || (node.kind() == "declaration" && is_in_a_block)
        {
            let predecessor = listed.iter().rfind(|(it, _)| is_in_a_block && tree.nodes[*it].parent == node.parent);
            let outer = listed.iter().rfind(|(it, _)| tree.descendants(*it).contains(&index));
            statements.push(Statement {
                file,
                range: node.range.clone(),
                is_in_a_block,
                predecessor: predecessor.map(|(_, number)| *number),
                outer: outer.map(|(_, number)| *number),
                is_in_main: function.name() == "main",
            });
            listed.push((index, statements.len() - 1));
        }
    }
}

/// A statement's number, and how often it has been reached with this time.
type Visit = (usize, usize);

/// Lets each statement print its first visits.
fn tracing(statements: &[Statement]) -> Edit {
    let (mut code, mut files) = (Edit::default(), BTreeSet::new());
    for (number, Statement { file, range, is_in_a_block, .. }) in statements.iter().enumerate() {
        if files.insert(file.id) {
            let start = base::bom_length(file.text());
            code.replace(&file.path, start..start, RECORDER);
        }
        let visit = format!("modshrink_visit({number}, {MAX_RECORDED_VISITS})");
        let text = if *is_in_a_block { format!(" {visit}; ") } else { format!(" if ({visit}) {{}} else ") };
        code.replace(&file.path, range.start..range.start, text);
    }
    code
}

/// The visits in a mix, in their order, and whether it fails.
fn first_visits(mixer: &mut Mixer, bad: &[usize], tracing: Edit) -> Result<(Vec<Visit>, bool)> {
    let (lines, has_failed) = mixer.record(bad, tracing)?;
    // Each instance of a template counts its own visits.
    let mut seen = BTreeSet::new();
    let visits = lines.iter().filter_map(|line| Some((line.first()?.parse().ok()?, line.get(1)?.parse().ok()?)));
    Ok((visits.filter(|visit| seen.insert(*visit)).collect(), has_failed))
}

fn end_early(program: &Bundle, statements: &[Statement], right: &[Visit], wrong: &[Visit], way: WayToFail) -> Edit {
    // An assertion or a crash cannot be brought forward.
    let shared = match way {
        WayToFail::Status(_) | WayToFail::Abort => right.iter().zip(wrong).take_while(|(a, b)| a == b).count(),
        _ => wrong.len(),
    };
    let visited = BTreeSet::from_iter(&wrong[..shared]);
    let (success, failure) = (right.iter().find(|visit| !visited.contains(visit)), wrong.get(shared));
    let kept = BTreeSet::from_iter(visited.iter().map(|(number, _)| *number));
    let (mut edit, mut declared) = (Edit::default(), BTreeSet::new());
    let status_of_failure = if let WayToFail::Status(status) = way { Some(status) } else { None };
    let ends = [(success, Some(0)), (failure, status_of_failure)].map(|(visit, status)| Some((*visit?, status)));
    for ((number, count), status) in ends.into_iter().flatten() {
        let Statement { file, range, is_in_main, is_in_a_block, .. } = &statements[number];
        let end = match status {
            None => "__builtin_abort();".into(),
            Some(status) if *is_in_main => format!("return {status};"),
            Some(status) => format!("_exit({status});"),
        };
        if end.starts_with("_exit") && declared.insert(file.id) {
            let start = base::bom_length(file.text());
            edit.replace(&file.path, start..start, declaration_of_exit(program, file));
        }
        let counted = format!("static int visits_{number}; if (++visits_{number} == {count}) {end} ");
        match (kept.contains(&number), is_in_a_block) {
            (false, _) => edit.replace(&file.path, range.clone(), end),
            (true, true) => edit.replace(&file.path, range.start..range.start, counted),
            (true, false) => {
                edit.replace(&file.path, range.start..range.start, format!("{{ {counted}"));
                edit.replace(&file.path, range.end..range.end, " }");
            }
        }
    }
    let is_an_end = |number: usize| ends.iter().flatten().any(|((end, _), _)| *end == number);
    for (number, Statement { file, range, predecessor, outer, .. }) in statements.iter().enumerate() {
        if kept.contains(&number) || is_an_end(number) {
            continue;
        } else if predecessor.or(*outer).is_none_or(|earlier| kept.contains(&earlier)) {
            // A function needs no `return` after it.
            edit.replace(&file.path, range.clone(), "__builtin_trap();");
        } else if predecessor.is_some() && outer.is_none_or(|outer| kept.contains(&outer)) {
            edit.remove(&file.path, range.clone());
        }
    }
    edit
}

/// It agrees with that of `unistd.h`, which the bundle may lack.
fn declaration_of_exit(program: &Bundle, file: &File) -> String {
    let mut steps = program.build().steps.iter().zip(&program.reach().roots);
    let is_c = steps.any(|(step, roots)| roots.contains(&file.id) && step.compiles_c() == Some(true));
    format!("{}__attribute__((noreturn)) void _exit(int);\n", if is_c { "" } else { "extern \"C\" " })
}

/// A test's fixture sets up all that any test needs. No other file can name the members of a class in a source.
fn without_idle_members(program: &Bundle) -> Option<Edit> {
    let file = program.root_sources().find(|file| file.definition_of_main().is_some())?;
    let source = file.source();
    let is_idle = |decl: &&Decl| {
        let mentions = |name: usize| (0..source.len()).filter(|at| source.at(*at) == source.at(name)).count();
        decl.kind == DeclKind::Variable
            && decl.parent().is_some_and(|outer| source.decls[outer].kind == DeclKind::Class)
            && decl.name_token().is_some_and(|at| mentions(at) == 1)
    };
    let mut edit = Edit::default();
    for decl in source.decls.iter().filter(is_idle) {
        edit.remove(&file.path, source.bytes(decl.span()));
    }
    (!edit.is_empty()).then_some(edit)
}

fn new_texts(input: &Bundle, version: &Bundle) -> Vec<NewText> {
    let new_text = |file: &File| {
        let old = input.snapshot.get(&file.path)?.blob.digest;
        (old != file.blob.digest).then(|| NewText { path: file.path.clone(), old, new: file.text().to_vec() })
    };
    version.root_sources().filter_map(new_text).collect()
}
