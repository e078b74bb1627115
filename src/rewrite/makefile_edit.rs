//! Changes to the commands of a build, and the edit to the Makefile that makes them.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::BString;
use makefile::Span;

use super::makefile::{Flags, plain};
use crate::analysis::Bundle;
use crate::edit::Edit;

pub struct MakefileEdit<'a> {
    pub(super) bundle: &'a Bundle,
    /// Each removed step, with those that its users wait for instead.
    pub(super) removed: BTreeMap<usize, Vec<usize>>,
    /// By step and argument: the arguments that take its place.
    pub(super) args: BTreeMap<(usize, usize), Vec<Vec<BString>>>,
    /// By step: the compiler that takes the place of its own.
    pub(super) programs: BTreeMap<usize, BString>,
    /// New paths for what the Makefile names as a target or a prerequisite.
    pub(super) moved: BTreeMap<Vec<u8>, Vec<u8>>,
}

/// A removal takes the blank before it along.
pub(super) fn replace_span(edit: &mut Edit, bundle: &Bundle, span: &Span, text: &[u8]) {
    if let Some(file) = bundle.find(&bundle.build().makefile.sources[span.file]).map(|id| bundle.file(id)) {
        let in_line = !file.text()[span.range.clone()].ends_with(b"\n");
        let blank = text.is_empty() && in_line && file.text()[..span.range.start].ends_with(b" ");
        edit.replace(&file.path, span.range.start - usize::from(blank)..span.range.end, text);
    }
}

impl<'a> MakefileEdit<'a> {
    pub fn new(bundle: &'a Bundle) -> Self {
        MakefileEdit {
            bundle,
            removed: BTreeMap::new(),
            args: BTreeMap::new(),
            programs: BTreeMap::new(),
            moved: BTreeMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.args.is_empty()
    }

    pub fn remove_step(&mut self, step: usize, stand_ins: Vec<usize>) {
        self.removed.insert(step, stand_ins);
    }

    pub fn replace_arg(&mut self, step: usize, arg: usize, with: Vec<Vec<BString>>) {
        self.args.insert((step, arg), with);
    }

    pub fn replace_program(&mut self, step: usize, program: BString) {
        self.programs.insert(step, program);
    }

    /// Adds words at the end of a command, where they overrule its others.
    pub fn append(&mut self, step: usize, words: Vec<BString>) {
        let command = &self.bundle.build().steps[step];
        if let Some((last, arg)) = command.line().args.iter().enumerate().next_back() {
            self.args.entry((step, last)).or_insert(vec![command.text_of(arg)]).push(words);
        }
    }

    pub fn move_target(&mut self, old: &[u8], new: &[u8]) {
        self.moved.insert(old.to_vec(), new.to_vec());
    }

    pub fn drop_arg(&mut self, step: usize, arg: usize) {
        self.replace_arg(step, arg, Vec::new());
    }

    /// Changes an option's operand, however the option is spelled.
    pub fn set_value(&mut self, step: usize, place: usize, value: &[u8]) {
        let command = &self.bundle.build().steps[step];
        let (arg, mut words) = (&command.line().args[place], command.text_of(&command.line().args[place]));
        if arg.value != value
            && let Some(last) = words.last_mut()
        {
            *last = [&last[..last.len() - arg.value.len()], value].concat().into();
            self.replace_arg(step, place, vec![words]);
        }
    }

    /// The text of a span, as an edit that removes it.
    pub fn removal(bundle: &Bundle, span: &Span) -> Edit {
        Self::replacement(bundle, span, b"")
    }

    pub fn replacement(bundle: &Bundle, span: &Span, text: &[u8]) -> Edit {
        let mut edit = Edit::default();
        replace_span(&mut edit, bundle, span, text);
        edit
    }

    /// Edits the words where they stand. Where they serve other commands too, or come from no text,
    /// the whole Makefile is written anew.
    pub fn finish(&self) -> Option<Edit> {
        self.spliced().or_else(|| self.rewritten())
    }

    /// Like [`Self::finish`], but each unchanged command keeps its place in the cache.
    pub fn finish_word_for_word(&self) -> Option<Edit> {
        self.spliced().or_else(|| self.rewritten_word_for_word())
    }

    pub fn rewritten(&self) -> Option<Edit> {
        self.written_anew(Flags::Shared)
    }

    /// Writes the Makefile anew, but leaves each unchanged command as it is, so that the cache still knows it.
    pub fn rewritten_word_for_word(&self) -> Option<Edit> {
        self.written_anew(Flags::InPlace)
    }

    fn written_anew(&self, flags: Flags) -> Option<Edit> {
        let makefile = self.bundle.file(self.bundle.find(self.bundle.build().makefile_path.as_ref()?)?);
        let mut edit = Edit::default();
        edit.replace(&makefile.path, 0..makefile.text().len(), plain(self, flags)?);
        Some(edit)
    }

    pub fn spliced(&self) -> Option<Edit> {
        let mut edit = Edit::default();
        if !self.moved.is_empty() || !self.programs.is_empty() {
            return None;
        }
        self.splice_args(&mut edit)?;
        self.splice_rules(&mut edit)?;
        self.splice_prerequisites(&mut edit)?;
        Some(edit)
    }

    fn splice_args(&self, edit: &mut Edit) -> Option<()> {
        let steps = &self.bundle.build().steps;
        let mut shared: rustc_hash::FxHashMap<&Span, (Vec<u8>, usize)> = Default::default();
        for ((step, arg), with) in self.args.iter().filter(|((step, _), _)| !self.removed.contains_key(step)) {
            let mut text = bstr::join(" ", with.iter().flatten().map(|word| makefile::quote_in_recipe(word)));
            for word in &steps[*step].words()[steps[*step].line().args[*arg].words.clone()] {
                let (span, text) = (word.span.as_ref()?, std::mem::take(&mut text));
                if !word.shared {
                    replace_span(edit, self.bundle, span, &text);
                    continue;
                }
                let (agreed, count) = shared.entry(span).or_insert((text.clone(), 0));
                if *agreed != text {
                    return None;
                }
                *count += 1;
            }
        }
        let mut shared: Vec<_> = shared.into_iter().collect();
        shared.sort_by_key(|(span, _)| (span.file, span.range.start));
        for (span, (text, count)) in shared {
            let remaining = steps.iter().enumerate().filter(|(index, _)| !self.removed.contains_key(index));
            let users =
                remaining.flat_map(|(_, step)| step.words()).filter(|word| word.span.as_ref() == Some(span)).count();
            if users != count {
                return None;
            }
            replace_span(edit, self.bundle, span, &text);
        }
        Some(())
    }

    /// The jobs that have nothing left to do.
    pub(super) fn ended_jobs(&self) -> BTreeSet<usize> {
        let steps = &self.bundle.build().steps;
        let mut jobs: BTreeSet<_> = self.removed.keys().map(|step| steps[*step].job).collect();
        for (_, step) in steps.iter().enumerate().filter(|(index, _)| !self.removed.contains_key(index)) {
            jobs.remove(&step.job);
        }
        jobs
    }

    fn splice_rules(&self, edit: &mut Edit) -> Option<()> {
        let (build, ended) = (self.bundle.build(), self.ended_jobs());
        for step in self.removed.keys().map(|step| &build.steps[*step]) {
            let job = &build.makefile.jobs[step.job];
            if !ended.contains(&step.job) {
                let command = Some(&job.commands[step.index]).filter(|command| command.alone)?;
                replace_span(edit, self.bundle, command.line.as_ref()?, b"");
                continue;
            }
            job.rule?;
            // A pattern rule stays, and no longer applies once nothing asks for the target.
            let own = |rule: &&makefile::Rule| {
                !rule.pattern && matches!(&rule.targets[..], [only] if only.text == job.target)
            };
            for rule in build.makefile.rules.iter().filter(own) {
                replace_span(edit, self.bundle, &rule.span, b"");
            }
        }
        Some(())
    }

    fn splice_prerequisites(&self, edit: &mut Edit) -> Option<()> {
        let (build, ended) = (self.bundle.build(), self.ended_jobs());
        let jobs = &build.makefile.jobs;
        for (index, job) in
            jobs.iter().enumerate().filter(|(index, _)| !self.removed.is_empty() && !ended.contains(index))
        {
            let producer = |word: &makefile::Word| build.producer(&path::join(&job.dir, &word.text));
            let mut awaited: BTreeSet<_> = job
                .prerequisites
                .iter()
                .filter_map(producer)
                .map(|step| build.steps[step].job)
                .chain([index])
                .collect();
            for word in &job.prerequisites {
                let Some(gone) = producer(word).filter(|step| ended.contains(&build.steps[*step].job)) else {
                    continue;
                };
                let stand_ins = self
                    .removed
                    .get(&gone)?
                    .iter()
                    .map(|step| build.steps[*step].job)
                    .filter(|job| awaited.insert(*job));
                let names = stand_ins.map(|other| {
                    makefile::quote_target(&path::relative(
                        &job.dir,
                        &path::join(&jobs[other].dir, &jobs[other].target),
                    ))
                });
                replace_span(
                    edit,
                    self.bundle,
                    word.span.as_ref()?,
                    &bstr::join(" ", names.collect::<Option<Vec<_>>>()?),
                );
            }
        }
        Edit::merge(&[edit]).1[0].then_some(())
    }
}
