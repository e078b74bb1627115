//! Finds the header modules that the failure needs, however deep they lie, without building any of them again.
//!
//! The failing command gives way to one that compiles a plain source. That includes the headers of some modules, and uses
//! the culprit. A binary search over the modules in the order of the build finds the highest that is needed. It is then
//! held, and the search goes on below it.

use std::collections::{BTreeSet, VecDeque};

use base::path;
use bstr::BString;
use search::culprits::Answer;
use search::{Bisection, Probe};
use toolchain::flags;
use toolchain::module_kind::loading_a_map;
use tuning::build::{MAX_NEEDED_MODULES, MIN_MODULES_TO_BISECT};

use super::culprit::Culprit;
use super::{failing_step, general_words};
use crate::analysis::{Bundle, Class, FileId};
use crate::edit::{Action, Edit};
use crate::passes::{Hints, Inquiry, Tested};
use crate::rewrite::MakefileEdit;
use crate::rewrite::include_line;

const SOURCE: &str = "modules_main.cc";
const OBJECT: &str = "modules_main.o";
/// Every other probe has the length of a prefix for its number.
const FIRST_TRY: Probe = Probe::MAX - 1;
const RESULT: Probe = Probe::MAX;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(search) = NeededModules::new(bundle) else { return };
    let cost = bundle.costs().least * u64::from(search.suspects.len().ilog2()) * 2;
    hints.push(Edit::default()).inquiry(search).frees(bundle.snapshot.size().nonblank / 2).cost(cost).known_as(0);
}

enum Stage {
    /// All modules are loaded, to find a use of the culprit with which the bug shows.
    Uses {
        is_running: bool,
    },
    Modules(Bisection),
    Result,
    Done,
}

struct NeededModules {
    failing: usize,
    general_words: Vec<BString>,
    culprit: Option<FileId>,
    /// The first is the one that is being tried, or has worked. It may be empty.
    uses: VecDeque<Vec<u8>>,
    stage: Stage,
    /// Steps, in the order of the build. The bug shows with all of both.
    suspects: Vec<usize>,
    held: Vec<usize>,
    /// The shortest prefix of the suspects with which it has shown.
    enough: usize,
}

impl NeededModules {
    fn new(bundle: &Bundle) -> Option<NeededModules> {
        let (steps, failing) = (&bundle.build().steps, failing_step(bundle)?);
        let is_last = steps[failing + 1..].iter().all(|step| !step.needed);
        let is_a_module = |step: &usize| {
            let other = &steps[*step];
            other.needed && other.dir == steps[failing].dir && bundle.reach().map_modules[*step].is_some()
        };
        let suspects: Vec<usize> = (0..failing).filter(is_a_module).collect();
        if !is_last || suspects.len() < MIN_MODULES_TO_BISECT {
            return None;
        }
        let culprit = Culprit::of(bundle);
        let statements = culprit.iter().flat_map(|culprit| culprit.statements.iter().rev().cloned());
        Some(NeededModules {
            failing,
            general_words: general_words(bundle, &steps[failing])?,
            uses: [Vec::new()].into_iter().chain(statements).collect(),
            culprit: culprit.map(|culprit| culprit.header),
            stage: Stage::Uses { is_running: false },
            enough: suspects.len(),
            suspects,
            held: Vec::new(),
        })
    }

    /// Goes on below the module that the last search has ended at, if any is left.
    fn hold(&mut self, culprit: Option<usize>) {
        self.suspects.truncate(self.enough);
        self.stage = Stage::Result;
        if culprit.is_some() && self.held.len() < MAX_NEEDED_MODULES {
            self.held.extend(self.suspects.pop());
            self.enough = self.suspects.len();
            self.stage = Stage::Modules(Bisection::new(self.enough, vec![0]));
        }
    }

    fn edit(&self, bundle: &Bundle, prefix: usize) -> Option<Edit> {
        let (steps, reach) = (&bundle.build().steps, bundle.reach());
        let (failing, statement) = (&steps[self.failing], self.uses.front()?);
        let culprit = if statement.is_empty() { None } else { self.culprit };
        let mut loaded: BTreeSet<usize> = self.suspects[..prefix].iter().chain(&self.held).copied().collect();
        loaded.extend(culprit.iter().flat_map(|header| &reach.owners[*header]).filter(|step| **step != self.failing));

        let source = path::join(&failing.dir, SOURCE.as_bytes());
        let mut text: Vec<u8> = culprit.iter().flat_map(|header| include_line(bundle, &source, *header)).collect();
        let mut words = self.general_words.clone();
        for module in &loaded {
            let relative = |file: &[u8]| path::relative(&failing.dir, file);
            let (map, _) = reach.map_modules[*module]?;
            let map = loading_a_map(&relative(&bundle.file(map).path));
            if !words.contains(&map) {
                words.push(map);
            }
            words.push(flags::load_module(None, &relative(steps[*module].outputs.first()?)));
            for header in reach.roots[*module].iter().filter(|file| is_public_header(bundle, **file, *module)) {
                text.extend(include_line(bundle, &source, *header));
            }
        }
        if !statement.is_empty() {
            text.extend([b"void use_culprit() { ", &statement[..], b" }\n"].concat());
        }
        words.extend(["-c", SOURCE, "-o", OBJECT].map(BString::from));

        let mut makefile = MakefileEdit::new(bundle);
        let mut kept = loaded.clone();
        for step in (0..self.failing).rev() {
            if kept.contains(&step) {
                kept.extend(steps[step].uses.iter());
            } else {
                makefile.remove_step(step, Vec::from_iter(loaded.iter().copied()));
            }
        }
        for place in 0..failing.line().args.len() {
            makefile.replace_arg(self.failing, place, if place == 0 { vec![words.clone()] } else { Vec::new() });
        }
        makefile.move_target(failing.outputs.first()?, &path::join(&failing.dir, OBJECT.as_bytes()));
        let mut edit = makefile.rewritten_word_for_word()?;
        edit.patches.push((source.into(), Action::Create(text)));
        Some(edit)
    }
}

/// Whether a file is a header of the module that some code outside it includes, or that none includes at all.
fn is_public_header(bundle: &Bundle, file: FileId, module: usize) -> bool {
    let reach = bundle.reach();
    let is_outside = |(includer, _): &(FileId, usize)| !reach.owners[*includer].contains(&module);
    bundle.file(file).class == Class::Cpp
        && reach.owners[file].contains(&module)
        && (reach.includers[file].is_empty() || reach.includers[file].iter().any(is_outside))
}

impl Inquiry for NeededModules {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        let (probe, prefix) = match &mut self.stage {
            Stage::Uses { is_running: true } | Stage::Done => return None,
            Stage::Uses { is_running } => {
                *is_running = true;
                (FIRST_TRY, self.enough)
            }
            Stage::Modules(bisection) => match bisection.next_length() {
                Some(length) => (length, length),
                None if bisection.is_waiting() => return None,
                None => {
                    let culprit = bisection.culprit();
                    self.hold(culprit);
                    return self.next(base);
                }
            },
            Stage::Result => {
                self.stage = Stage::Done;
                (RESULT, self.enough)
            }
        };
        let mut edit = self.edit(base, prefix)?;
        // A verdict that is only remembered would not tell where the result fails.
        if let (RESULT, Some((_, Action::Create(text)))) = (probe, edit.patches.last_mut()) {
            text.push(b'\n');
        }
        Some((probe, edit))
    }

    fn report(&mut self, _: &Bundle, probe: Probe, answer: Answer, _: Option<Tested>) {
        match &mut self.stage {
            Stage::Uses { .. } if answer == Answer::Fails => {
                self.stage = Stage::Modules(Bisection::new(self.enough, Vec::new()))
            }
            Stage::Uses { is_running } => {
                *is_running = false;
                self.uses.pop_front();
            }
            Stage::Modules(bisection) => {
                bisection.answer(probe, answer);
                if answer == Answer::Fails {
                    self.enough = self.enough.min(probe);
                }
            }
            Stage::Result | Stage::Done => {}
        }
    }

    fn wants(&self, probe: Probe) -> bool {
        match &self.stage {
            Stage::Modules(bisection) => bisection.is_open(probe),
            _ => true,
        }
    }

    fn is_a_result(&self, probe: Probe) -> bool {
        probe == RESULT
    }
}
