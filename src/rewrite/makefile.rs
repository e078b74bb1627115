//! Writing a build as a plain Makefile: explicit rules in order, and shared flags in variables.

use std::collections::BTreeSet;

use base::path;
use bstr::{BString, ByteSlice};
use makefile::{Command, Job, Makefile, quote_in_recipe, quote_target};
use toolchain::{Role, compiler};

use super::MakefileEdit;
use crate::analysis::programs::runs;
use crate::analysis::{Bundle, Class};
use crate::workspace::RECORD_OF_THE_BUG;

/// An option with its operands.
type Argument = (Role, Vec<BString>);

enum Line {
    Compile { dir: Vec<u8>, program: BString, args: Vec<Argument>, module: bool },
    Verbatim(Vec<u8>),
}

/// Names are from the Makefile's folder.
struct Rule {
    target: Vec<u8>,
    source: Option<Vec<u8>>,
    prerequisites: Vec<Vec<u8>>,
    lines: Vec<Line>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flags {
    /// Those that commands share come first, from a variable.
    Shared,
    /// Each command keeps the order of its words, and so its place in the cache.
    InPlace,
}

/// `None` if some recipe could not be written down with the same meaning.
pub(super) fn plain(makefile_edit: &MakefileEdit, flags: Flags) -> Option<Vec<u8>> {
    let build = makefile_edit.bundle.build();
    let (home, ended) = (path::parent(build.makefile_path.as_ref()?), makefile_edit.ended_jobs());
    let jobs = build.makefile.jobs.iter().enumerate().filter(|(index, job)| job.needed && !ended.contains(index));
    let mut rules = jobs.map(|(index, job)| rule(makefile_edit, home, index, job)).collect::<Option<Vec<_>>>()?;
    // A rule without a recipe only passes its prerequisites on.
    while let Some(index) = rules.iter().position(|rule| rule.lines.is_empty()) {
        let gone = rules.remove(index);
        for rule in rules.iter_mut().filter(|rule| rule.prerequisites.contains(&gone.target)) {
            rule.prerequisites.extend(gone.prerequisites.clone());
        }
    }
    let rules = in_order(rules)?;
    let awaited: BTreeSet<_> = rules.iter().flat_map(|rule| &rule.prerequisites).collect();
    let goals: Vec<_> = rules.iter().map(|rule| &rule.target).filter(|target| !awaited.contains(target)).collect();
    let mut variables = Variables::of(&rules)?;
    if flags == Flags::InPlace {
        variables.flags.clear();
        variables.module_flags.clear();
    }
    let mut text = variables.definitions();
    text.extend(exports(&build.makefile)?);
    if rules.len() > 1 && goals != [b"all"] {
        text.extend(bstr::concat([b"\nall: ", &names(goals.into_iter())?[..], b"\n"]));
    }
    let (first, rest) = rules.iter().partition::<Vec<_>, _>(|rule| rule.target == b"all");
    for rule in first.into_iter().chain(rest) {
        let prerequisites = names(rule.source.iter().chain(&rule.prerequisites))?;
        let gap: &[u8] = if prerequisites.is_empty() { b"" } else { b" " };
        text.extend(bstr::concat([b"\n", &quote_target(&rule.target)?[..], b":", gap, &prerequisites, b"\n"]));
        for line in rule.lines.iter() {
            text.extend([b"\t", &variables.recipe_line(rule, line)[..], b"\n"].concat());
        }
    }
    Some(text)
}

/// The lines that export what the recipes have in their environment. `None` unless that is the same for all.
fn exports(makefile: &Makefile) -> Option<Vec<u8>> {
    let mut jobs = makefile.jobs.iter().filter(|job| job.needed && !job.commands.is_empty());
    let exports = jobs.next().map_or(&[][..], |job| &job.exports);
    if jobs.any(|job| job.exports != exports) {
        return None;
    }
    let mut text = Vec::new();
    for (name, value) in exports {
        if value.find_byteset("\n\\").is_some() || value.starts_with(b" ") {
            return None;
        }
        text.extend([b"export ", &name[..], b" = ", &value.replace("$", "$$").replace("#", "\\#"), b"\n"].concat());
    }
    Some(text)
}

fn names<'a>(names: impl Iterator<Item = &'a Vec<u8>>) -> Option<Vec<u8>> {
    Some(bstr::join(" ", names.map(|name| quote_target(name)).collect::<Option<Vec<_>>>()?))
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a BString>) -> Vec<u8> {
    bstr::join(" ", words.into_iter().map(|word| quote_in_recipe(word)))
}

fn rule(makefile_edit: &MakefileEdit, home: &[u8], index: usize, job: &Job) -> Option<Rule> {
    let build = makefile_edit.bundle.build();
    let name = |full: Vec<u8>| path::relative(home, makefile_edit.moved.get(&full).unwrap_or(&full));
    let target_of = |step: &usize| &build.makefile.jobs[build.steps[*step].job];
    let target_of = |step: &usize| name(path::join(&target_of(step).dir, &target_of(step).target));
    let mut rule = Rule {
        target: name(path::join(&job.dir, &job.target)),
        source: None,
        prerequisites: Vec::new(),
        lines: Vec::new(),
    };
    let mut own_steps = build.steps.iter().enumerate().filter(|(_, step)| step.job == index);
    let mut awaited: Vec<usize> = Vec::new();
    for prerequisite in job.prerequisites.iter().map(|word| path::join(&job.dir, &word.text)) {
        match build.producer(&prerequisite) {
            Some(step) => awaited.push(step),
            None => rule.prerequisites.push(name(prerequisite)),
        }
    }
    for command in &job.commands {
        let dir = if command.dir == home { Vec::new() } else { path::relative(home, &command.dir) };
        let Some((number, step)) = command.is_compiler.then(|| own_steps.next()).flatten() else {
            let is_plain = command.alone && command.literal && dir.is_empty();
            if !is_plain || !build.makefile.exact || build.makefile.configures_shell {
                return None;
            }
            rule.lines.push(Line::Verbatim(quoted(&with_the_program_moved(makefile_edit, command))));
            continue;
        };
        if makefile_edit.removed.contains_key(&number) {
            continue;
        }
        let args = step.line().args.iter().enumerate().flat_map(|(place, arg)| {
            makefile_edit.args.get(&(number, place)).cloned().unwrap_or_else(|| vec![step.text_of(arg)])
        });
        let program = makefile_edit.programs.get(&number).unwrap_or(step.program()).clone();
        let words: Vec<BString> = [program.clone()].into_iter().chain(args.flatten()).collect();
        let line = compiler::parse(&words)?;
        if let [input] = line.values(Role::Input).collect::<Vec<_>>()[..]
            && dir.is_empty()
            && !toolchain::Action::of(&line, None).searches_input
        {
            rule.source.get_or_insert(input.to_vec());
        }
        awaited.extend(step.uses.iter().copied().chain(unnamed_imports(makefile_edit.bundle, number)));
        // Another rule may make the folder of its output.
        rule.prerequisites.extend(
            step.outputs
                .iter()
                .map(|output| name(path::parent(makefile_edit.moved.get(output).unwrap_or(output)).to_vec())),
        );
        let args = line.args.iter().map(|arg| (arg.role, words[arg.words.clone()].to_vec())).collect();
        rule.lines.push(Line::Compile { dir, program, args, module: step.makes_module });
    }
    let awaited = awaited.into_iter().flat_map(|step| makefile_edit.removed.get(&step).cloned().unwrap_or(vec![step]));
    rule.prerequisites.extend(awaited.map(|step| target_of(&step)));
    Some(rule)
}

/// The words of a command that is not a compiler's. One that runs a built program follows it to its new name, but only in
/// an imported bundle. The user's scripts may know the program of a Makefile that they have written.
fn with_the_program_moved(makefile_edit: &MakefileEdit, command: &Command) -> Vec<BString> {
    let mut words = Vec::from_iter(command.words.iter().map(|word| word.text.clone()));
    let is_imported =
        || makefile_edit.bundle.files().iter().any(|it| path::file_name(&it.path) == RECORD_OF_THE_BUG.as_bytes());
    if !makefile_edit.moved.is_empty()
        && is_imported()
        && let Some(run) = runs(makefile_edit.bundle).iter().find(|run| std::ptr::eq(run.command, command))
        && let Some(new) = makefile_edit.moved.get(&run.program)
    {
        let folder = words[run.word].len() - path::file_name(&words[run.word]).len();
        words[run.word] = [&words[run.word][..folder], path::file_name(new)].concat().into();
    }
    words
}

/// The earlier steps whose modules this one imports without naming their files, as from a prebuilt folder.
fn unnamed_imports(bundle: &Bundle, step: usize) -> Vec<usize> {
    let (build, reach) = (bundle.build(), bundle.reach());
    let sources = reach.roots[step].iter().filter(|id| bundle.file(**id).class == Class::Cpp);
    let imported = sources.flat_map(|id| reach.targets[*id].iter().flatten());
    let makers = |unit: &usize| {
        (0..step)
            .filter(|earlier| build.steps[*earlier].needed && reach.roots[*earlier].contains(unit))
            .collect::<Vec<_>>()
    };
    imported.map(makers).filter(|makers| !makers.iter().any(|maker| build.depends_on(step, *maker))).flatten().collect()
}

/// Sorts the rules as they run, and leaves only the prerequisites that no other one implies.
fn in_order(mut waiting: Vec<Rule>) -> Option<Vec<Rule>> {
    let targets: BTreeSet<_> = waiting.iter().map(|rule| rule.target.clone()).collect();
    for rule in waiting.iter_mut() {
        rule.prerequisites.retain(|name| targets.contains(name) && *name != rule.target);
    }
    let (mut sorted, mut implied): (Vec<Rule>, Vec<BTreeSet<usize>>) = Default::default();
    while !waiting.is_empty() {
        let place = |name: &Vec<u8>| sorted.iter().position(|rule| rule.target == *name);
        let mut rule = waiting
            .remove(waiting.iter().position(|rule| rule.prerequisites.iter().all(|name| place(name).is_some()))?);
        let direct: BTreeSet<usize> = rule.prerequisites.iter().filter_map(place).collect();
        let indirect: BTreeSet<usize> = direct.iter().flat_map(|earlier| &implied[*earlier]).copied().collect();
        rule.prerequisites = direct.difference(&indirect).map(|earlier| sorted[*earlier].target.clone()).collect();
        rule.prerequisites.retain(|name| Some(name) != rule.source.as_ref());
        implied.push(&direct | &indirect);
        sorted.push(rule);
    }
    Some(sorted)
}

struct Variables {
    program_name: &'static str,
    program: BString,
    /// What all commands have.
    flags: Vec<Argument>,
    /// What all that make a module have besides.
    module_flags: Vec<Argument>,
}

impl Variables {
    fn of(rules: &[Rule]) -> Option<Variables> {
        let commands = || {
            rules.iter().flat_map(|rule| &rule.lines).filter_map(|line| match line {
                Line::Compile { program, args, module, .. } => Some((program, args, *module)),
                Line::Verbatim(_) => None,
            })
        };
        let shared = |modules_only: bool| {
            let lists: Vec<_> =
                commands().filter(|command| command.2 || !modules_only).map(|command| command.1).collect();
            let movable =
                |role: Role| !matches!(role, Role::Input | Role::Output) && (modules_only || role != Role::Compile);
            let [first, _, ..] = lists[..] else { return Vec::new() };
            first
                .iter()
                .filter(|arg| movable(arg.0) && lists.iter().all(|list| list.contains(arg)))
                .cloned()
                .collect::<Vec<_>>()
        };
        let (program, mut flags, mut module_flags) = (commands().next()?.0.clone(), shared(false), shared(true));
        // A tool such as clang-tidy takes the compiler's flags only after its `--`.
        if commands().any(|command| command.1.iter().any(|arg| arg.1 == ["--"])) {
            flags.clear();
        }
        module_flags.retain(|arg| !flags.contains(arg));
        let is_c =
            commands().all(|command| command.1.iter().any(|arg| arg.0 == Role::Input && arg.1[0].ends_with(b".c")));
        let is_tool = commands().next()?.1.iter().any(|arg| arg.1 == ["--"]);
        let program_name = if is_tool {
            "TOOL"
        } else if is_c {
            "CC"
        } else {
            "CXX"
        };
        let mut variables = Variables { program_name, program, flags, module_flags };
        let length = |variables: &Variables| {
            let lines = rules.iter().flat_map(|rule| rule.lines.iter().map(|line| variables.recipe_line(rule, line)));
            lines.chain([variables.definitions()]).map(|text| crate::workspace::nonblank(&text)).sum::<u64>()
        };
        let (with, module_flags) = (length(&variables), std::mem::take(&mut variables.module_flags));
        if with < length(&variables) {
            variables.module_flags = module_flags;
        }
        Some(variables)
    }

    fn flags_name(&self) -> &'static str {
        if self.program_name == "CC" { "CFLAGS" } else { "CXXFLAGS" }
    }

    fn compiler(&self, program: &BString) -> Vec<u8> {
        let program = if *program == self.program {
            format!("$({})", self.program_name).into()
        } else {
            quote_in_recipe(program)
        };
        if self.flags.is_empty() {
            program.into()
        } else {
            [&program[..], format!(" $({})", self.flags_name()).as_bytes()].concat()
        }
    }

    fn definitions(&self) -> Vec<u8> {
        let words = |args: &[Argument]| quoted(args.iter().flat_map(|arg| &arg.1));
        let module = [self.compiler(&self.program), words(&self.module_flags)].join(&b' ');
        let all = [
            (self.program_name, true, quoted([&self.program])),
            (self.flags_name(), !self.flags.is_empty(), words(&self.flags)),
            ("MODULE", !self.module_flags.is_empty(), module),
        ];
        // Unlike in a recipe, `#` would start a comment here.
        let lines = all
            .into_iter()
            .filter(|(_, used, _)| *used)
            .map(|(name, _, value)| [name.as_bytes(), b" = ", &value.replace("#", "\\#"), b"\n"].concat());
        lines.flatten().collect()
    }

    fn recipe_line(&self, rule: &Rule, line: &Line) -> Vec<u8> {
        let (dir, program, args, module) = match line {
            Line::Verbatim(text) => return text.clone(),
            Line::Compile { dir, program, args, module } => (dir, program, args, *module),
        };
        let module = module && !self.module_flags.is_empty() && *program == self.program;
        let mut parts = vec![if module { b"$(MODULE)".to_vec() } else { self.compiler(program) }];
        if !dir.is_empty() {
            parts.insert(0, [b"cd ", &quote_in_recipe(dir)[..], b" &&"].concat());
        }
        // Make pastes these two in without quotes.
        let automatic = |word: &BString, name: Option<&Vec<u8>>| {
            dir.is_empty() && name.is_some_and(|name| word == name) && quote_in_recipe(word) == *word
        };
        for (role, words) in
            args.iter().filter(|arg| !(self.flags.contains(arg) || (module && self.module_flags.contains(arg))))
        {
            parts.push(match (role, &words[..]) {
                (Role::Input, [input]) if automatic(input, rule.source.as_ref()) => b"$<".to_vec(),
                (Role::Output, [_, output]) if automatic(output, Some(&rule.target)) => b"-o $@".to_vec(),
                _ => quoted(words),
            });
        }
        parts.join(&b' ')
    }
}
