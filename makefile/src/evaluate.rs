//! Runs make and its sub-makes, and assembles the result.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

use crate::invocation::Invocation;
use crate::make::Make;
use crate::model::{Files, Job, Makefile, Span, Word};
use crate::path;
use crate::plan::Step;
use crate::rules::Name;
use crate::session::Session;
use crate::variables::Automatic;
use crate::variables::Origin;

const MAX_SUB_MAKE_DEPTH: usize = 16;

/// Evaluates the Makefile at `path` as `make -C dirname(path)` would, with an empty environment.
///
/// Every target counts as out of date. `$(CURDIR)` and `$(PWD)` expand to `.`.
pub fn evaluate(path: &[u8], files: &dyn Files) -> Makefile {
    evaluate_with(path, files, &[])
}

/// Evaluates a Makefile with these variables in the environment.
pub fn evaluate_with(path: &[u8], files: &dyn Files, environment: &[(BString, BString)]) -> Makefile {
    let (dir, name) = path::split(path);
    let invocation = Invocation {
        dir: path::join(b"", dir),
        makefiles: vec![name.into()],
        environment: environment.to_vec(),
        ..Invocation::default()
    };
    let mut session = Session::new(files);
    let mut runs = Runs::default();
    runs.run(&mut session, &invocation, true, 0);

    // A makefile that is run for several goals yields its jobs several times.
    runs.jobs.sort_by_key(|(_, job)| !job.needed);
    let mut seen = HashSet::new();
    runs.jobs.retain(|(makefiles, job)| seen.insert((makefiles.clone(), job.dir.clone(), job.target.clone())));

    if session.exhausted() {
        session.usage.expose_all();
    }
    let mut makefile = session.result;
    makefile.jobs = runs.jobs.into_iter().map(|(_, job)| job).collect();
    makefile.comments.sort_by_key(position);
    makefile.comments.dedup();
    session.usage.classify(&mut makefile.variables);
    withhold_unsafe_spans(&mut makefile);
    mark_repeated_spans(&mut makefile);
    makefile
}

#[derive(Default)]
struct Runs {
    /// Each job, with the makefiles that it came from.
    jobs: Vec<(Vec<BString>, Job)>,
    needed_runs: HashSet<Invocation>,
    makefiles_run: HashSet<(BString, Vec<BString>)>,
}

impl Runs {
    fn run(&mut self, session: &mut Session, invocation: &Invocation, needed: bool, depth: usize) {
        let is_new = self.makefiles_run.insert((invocation.dir.clone(), invocation.makefiles.clone()));
        if !(if needed { self.needed_runs.insert(invocation.clone()) } else { is_new }) {
            return;
        }
        if depth > MAX_SUB_MAKE_DEPTH || session.exhausted() {
            return session.inexact();
        }
        let mut make = Make::start(session, invocation);
        if depth == 0 && make.variables.get(b"SHELL").is_some_and(|shell| shell.origin > Origin::Default) {
            make.session.result.shell = Some(make.variable(b"SHELL").bytes.trim_ascii().into());
        }
        let is_set = |name: &[u8]| make.variables.get(name).is_some_and(|value| value.origin > Origin::Environment);
        let has_own_shell = is_set(b"SHELL") || is_set(b".SHELLFLAGS");
        make.session.result.configures_shell |= has_own_shell || make.rules.one_shell || make.rules.ignores_errors;
        let steps = make.plan(&invocation.goals);
        for step in &steps {
            let job = make.job(step, needed && step.needed);
            for command in &job.commands {
                if let Some(mut child) = invocation.started_by(command, make.session) {
                    child.environment.splice(0..0, make.environment());
                    self.run(make.session, &child, job.needed, depth + 1);
                }
            }
            self.jobs.push((invocation.makefiles.clone(), job));
        }
        make.finish_rules();
        make.on_trial(|make| make.check_unused_recipes(&steps));
    }
}

impl Make<'_, '_> {
    fn job(&mut self, step: &Step, needed: bool) -> Job {
        self.variables.target = step.scope.clone();
        self.session.result.configures_shell |= step.scope.contains_key(b"SHELL".as_bstr());
        let mut exports = if step.lines.is_empty() { Vec::new() } else { self.environment() };
        exports.retain(|(name, _)| self.variables.get(name).is_some_and(|value| value.origin > Origin::Environment));
        Job {
            exports,
            dir: self.dir.clone(),
            target: step.target.clone(),
            rule: step.rules.first().and_then(|&rule| self.rules.all[rule].reported),
            prerequisites: step.prerequisites.iter().map(Name::word).collect(),
            needed,
            phony: self.rules.phony.contains(&step.target),
            commands: self.commands(&step.lines, &step.rules),
        }
    }

    /// Only now is it known which variables in the rules' lists are shared.
    fn finish_rules(&mut self) {
        for entry in &self.rules.all {
            let Some(rule) = entry.reported.map(|index| &mut self.session.result.rules[index]) else { continue };
            let targets = rule.targets.iter_mut().zip(&entry.targets);
            for (word, name) in targets.chain(rule.prerequisites.iter_mut().zip(&entry.prerequisites)) {
                word.shared |= word.span.is_some() && name.word().shared;
            }
        }
    }

    /// A recipe that no job uses may still run under other options, so its variables need the same care.
    fn check_unused_recipes(&mut self, steps: &[Step]) {
        let used: HashSet<_> =
            steps.iter().flat_map(|step| &step.lines).map(|line| line.written.whole.span()).collect();
        let target = BString::from("x.o");
        let source = BString::from("x.c");
        self.automatic = Automatic { target, prerequisites: vec![source], ..Automatic::default() };
        self.variables.target = Default::default();
        for line in std::mem::take(&mut self.recipe_lines) {
            if line.whole.file.is_some() && !used.contains(&line.whole.span()) {
                let line = self.expand_line(line);
                self.commands(&[line], &[]);
            }
        }
    }
}

fn position(span: &Span) -> (usize, usize) {
    (span.file, span.range.start)
}

fn job_words(jobs: &mut [Job]) -> impl Iterator<Item = &mut Word> {
    jobs.iter_mut()
        .flat_map(|job| job.prerequisites.iter_mut().chain(job.commands.iter_mut().flat_map(|c| &mut c.words)))
}

fn withhold_unsafe_spans(makefile: &mut Makefile) {
    let mut protected: Vec<_> = makefile.variables.iter().filter(|v| !v.compiler_only).map(|v| &v.span).collect();
    protected.sort_by_key(|span| position(span));
    let rule_words = makefile.rules.iter_mut().flat_map(|rule| rule.targets.iter_mut().chain(&mut rule.prerequisites));
    for word in job_words(&mut makefile.jobs).chain(rule_words) {
        let Some(span) = &word.span else { continue };
        let earlier = &protected[..protected.partition_point(|variable| position(variable) <= position(span))];
        if earlier.last().is_some_and(|variable| variable.file == span.file && span.range.start < variable.range.end) {
            (word.span, word.shared) = (None, false);
        }
    }
}

/// Counting uses of variables misses pattern rules, response files and makefiles that are read more than once.
fn mark_repeated_spans(makefile: &mut Makefile) {
    let mut lines: Vec<_> = Vec::new();
    for job in &makefile.jobs {
        let mut own: Vec<_> = job.commands.iter().filter_map(|command| command.line.clone()).collect();
        own.dedup();
        lines.extend(own);
    }
    let repeated_lines = repeated(lines.iter().map(position).collect());
    let words = repeated(job_words(&mut makefile.jobs).filter_map(|word| word.span.as_ref().map(position)).collect());
    for command in makefile.jobs.iter_mut().flat_map(|job| &mut job.commands) {
        if command.line.as_ref().is_some_and(|line| repeated_lines.contains(&position(line))) {
            let line = command.line.as_ref();
            for word in &mut command.words {
                let within =
                    |(span, line): (&Span, &Span)| span.file == line.file && line.range.contains(&span.range.start);
                word.shared |= word.span.as_ref().zip(line).is_some_and(within);
            }
        }
    }
    let rule_words = makefile.rules.iter_mut().flat_map(|rule| &mut rule.prerequisites);
    for word in job_words(&mut makefile.jobs).chain(rule_words) {
        word.shared |= word.span.as_ref().is_some_and(|span| words.contains(&position(span)));
    }
}

fn repeated(mut positions: Vec<(usize, usize)>) -> HashSet<(usize, usize)> {
    positions.sort_unstable();
    positions.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect()
}
