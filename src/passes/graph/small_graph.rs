//! Replaces the whole build by a few tiny modules around the header in which the compiler has failed.
//!
//! The modules are of the build's own kind, and have its flags. A probe compiles only that header, so dozens cost less
//! than one build.
//!
//! The graphs are two submodules, a diamond, two modules side by side, a chain, and an include before or after an import.
//! Each module includes, completes, constructs or calls the declaration that the compiler has named.

use std::collections::VecDeque;

use base::path;
use bstr::BString;
use include_graph::Target;
use makefile::{quote_in_recipe, quote_target};
use rustc_hash::FxHashMap;
use search::Probe;
use search::culprits::Answer;
use toolchain::module_kind::ModuleKind;
use toolchain::{Role, Toolchain};
use tuning::build::{MAX_SMALL_GRAPH_HEADERS, MIN_SMALL_GRAPHS};

use super::culprit::Culprit;
use super::shapes::{Shape, Sketch};
use super::{bytes_with_includes, failing_step, general_words};
use crate::analysis::{Bundle, Class, FileId};
use crate::edit::{Action, Edit};
use crate::passes::{Hints, Inquiry, Tested};
use crate::rewrite::forget_probed_header;
use crate::rewrite::include_line;
use crate::workspace::Step;

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let Some(search) = SmallGraphs::new(bundle) else { return };
    let header = search.headers[0];
    let frees = bundle.snapshot.size().nonblank.saturating_sub(bytes_with_includes(bundle, header));
    let cost = cost(bundle, header, Shape::OneModule);
    // Its probes no longer apply once another pass has changed the Makefile, so it then starts anew.
    let identity = (&bundle.file(header).path, bundle.build().steps.len() - search.step);
    if cost * MIN_SMALL_GRAPHS <= search.budget {
        hints.push(Edit::default()).inquiry(search).frees(frees).cost(cost).known_as(identity);
    }
}

fn cost(bundle: &Bundle, header: FileId, shape: Shape) -> u64 {
    let (commands, readings) = shape.size();
    commands * tuning::worth::START_OF_A_COMMAND + readings * bytes_with_includes(bundle, header)
}

#[derive(Clone, Copy)]
struct Plan {
    shape: Shape,
    /// For the first module and for the other files, as places in the culprit's list.
    statements: Option<[usize; 2]>,
}

/// What is being found out about the present header.
#[derive(Clone, Copy, PartialEq)]
enum Question {
    CompilesAlone,
    WhichStatementsCompile,
    WhichGraphFails,
}

struct SmallGraphs {
    kind: ModuleKind,
    step: usize,
    general_words: Vec<BString>,
    culprit: Culprit,
    /// The present one comes first.
    headers: VecDeque<FileId>,
    question: Question,
    plans: VecDeque<Plan>,
    running: FxHashMap<Probe, Plan>,
    probes: Probe,
    compiles_alone: bool,
    sound_statements: Vec<usize>,
    /// What the rest of the probes may cost. It starts at one build.
    budget: u64,
}

impl SmallGraphs {
    fn new(bundle: &Bundle) -> Option<SmallGraphs> {
        let index = failing_step(bundle)?;
        let step = &bundle.build().steps[index];
        let culprit = Culprit::of(bundle)?;
        Some(SmallGraphs {
            kind: kind_of_modules(bundle, step)?,
            step: index,
            general_words: general_words(bundle, step)?,
            headers: with_includers(bundle, culprit.header),
            culprit,
            question: Question::CompilesAlone,
            plans: [Plan { shape: Shape::Plain, statements: None }].into(),
            running: FxHashMap::default(),
            probes: 0,
            compiles_alone: false,
            sound_statements: Vec::new(),
            // No command stands for the modules that Clang builds on its own.
            budget: bundle.costs().of_share(1.0).max(bundle.snapshot.size().nonblank),
        })
    }

    /// Goes on to the next question, or to the next header.
    fn plan(&mut self, bundle: &Bundle) {
        match self.question {
            Question::CompilesAlone if self.compiles_alone => {
                self.question = Question::WhichStatementsCompile;
                let statements = 0..self.culprit.statements.len();
                self.plans = statements.map(|it| Plan { shape: Shape::Plain, statements: Some([it, it]) }).collect();
            }
            Question::WhichStatementsCompile => {
                self.question = Question::WhichGraphFails;
                self.plans = self.graphs(bundle).into();
            }
            Question::CompilesAlone | Question::WhichGraphFails => {
                self.headers.pop_front();
                (self.question, self.compiles_alone) = (Question::CompilesAlone, false);
                self.sound_statements.clear();
                self.plans.push_back(Plan { shape: Shape::Plain, statements: None });
            }
        }
    }

    /// The likeliest first. Those are the graphs that have the header in as many modules as the real one does.
    fn graphs(&mut self, bundle: &Bundle) -> Vec<Plan> {
        use Shape::*;
        let (steps, reach) = (0..bundle.build().steps.len(), bundle.reach());
        let compilers = steps.filter(|step| reach.compiled_by(*step).contains(&self.culprit.header)).count();
        let shapes = match compilers {
            0 | 1 if self.culprit.is_an_instance => {
                [Diamond, OneModule, SideBySide, Submodules, IncludeBeforeImport, IncludeAfterImport, Chain]
            }
            _ => [Submodules, IncludeBeforeImport, IncludeAfterImport, SideBySide, Chain, Diamond, OneModule],
        };
        self.sound_statements.sort_unstable();
        // Modules that have come equally far with an instance often agree, so the first one may stop short.
        let mut uses = Vec::new();
        for (rank, statement) in self.sound_statements.iter().enumerate().rev() {
            uses.extend(rank.checked_sub(1).map(|weaker| Some([self.sound_statements[weaker], *statement])));
            uses.push(Some([*statement, *statement]));
        }
        uses.insert(if self.culprit.is_an_instance { uses.len() } else { 0 }, None);
        let mut plans = Vec::new();
        for (rank, shape) in shapes.into_iter().filter(|shape| shape.suits(self.kind)).enumerate() {
            plans.extend(
                uses.iter()
                    .enumerate()
                    .map(|(other, statements)| (rank + other, Plan { shape, statements: *statements })),
            );
        }
        plans.sort_by_key(|(rank, _)| *rank);
        plans.into_iter().map(|(_, plan)| plan).collect()
    }

    fn edit(&self, bundle: &Bundle, header: FileId, plan: Plan) -> Option<Edit> {
        let (build, mut edit) = (bundle.build(), Edit::default());
        let (step, makefile) = (&build.steps[self.step], bundle.file(bundle.find(build.makefile_path.as_ref()?)?));
        let statement = |node: usize| plan.statements.map_or(&[][..], |places| &self.culprit.statements[places[node]]);
        let include = include_line(bundle, &path::join(&step.dir, b"graph.h"), header);
        let sketch =
            Sketch { kind: self.kind, shape: plan.shape, include: &include, statements: [statement(0), statement(1)] };
        for (name, text) in sketch.files() {
            edit.patches.push((path::join(&step.dir, name.as_bytes()).into(), Action::Create(text)));
        }
        edit.replace(
            &makefile.path,
            0..makefile.text().len(),
            self.makefile(step, path::parent(&makefile.path), &sketch)?,
        );

        let forced = step.paths(Role::ForcedInclude).filter_map(|file| bundle.find(&file));
        let forced = forced.chain(bundle.reach().roots[self.step].iter().copied().filter(|file| {
            step.line().values(Role::ForcedInclude).any(|name| bundle.file(*file).path.ends_with(name))
        }));
        let mut stays = vec![false; bundle.files().len()];
        let mut may_read_any = false;
        for file in bundle.reach().closure(forced.chain([header]), |_| true) {
            stays[file] = true;
            may_read_any |= bundle.file(file).blob.scan().references.iter().any(|it| it.target == Target::Computed);
        }
        for file in bundle.files().iter().filter(|file| !stays[file.id]) {
            if file.class == Class::ModuleMap || (file.class == Class::Cpp && !may_read_any) {
                edit.extend(forget_probed_header(bundle, file).unwrap_or_else(|| Edit::deleting(&file.path)));
            }
        }
        Some(edit)
    }

    fn makefile(&self, step: &Step, home: &[u8], sketch: &Sketch) -> Option<Vec<u8>> {
        let quoted = |words: &[BString]| bstr::join(" ", words.iter().map(|word| quote_in_recipe(word)));
        // Unlike in a recipe, `#` would start a comment in a variable.
        let value = |words: &[BString]| bstr::ByteSlice::replace(&quoted(words)[..], "#", "\\#");
        let dir = if step.dir == home { Vec::new() } else { path::relative(home, &step.dir) };
        let target = |name: &str| quote_target(&path::join(&dir, name.as_bytes()));
        let mut text = [
            b"CXX = ",
            &value(std::slice::from_ref(step.program()))[..],
            b"\nCXXFLAGS = ",
            &value(&self.general_words),
            b"\n",
        ]
        .concat();
        for (name, value) in &step.job().exports {
            text.extend(
                [b"export ", &name[..], b" = ", &bstr::ByteSlice::replace(&value[..], "$", "$$"), b"\n"].concat(),
            );
        }
        let rules = sketch.rules();
        text.extend([b"\nall: ", &target(&rules.last()?.target)?[..], b"\n"].concat());
        for rule in rules {
            let prerequisites: Vec<_> = rule.prerequisites.iter().map(|name| target(name)).collect::<Option<_>>()?;
            text.extend([b"\n", &target(&rule.target)?[..], b": ", &bstr::join(" ", prerequisites), b"\n\t"].concat());
            if !dir.is_empty() {
                text.extend([b"cd ", &quote_in_recipe(&dir)[..], b" && "].concat());
            }
            text.extend([b"$(CXX) $(CXXFLAGS) ", &quoted(&rule.arguments)[..], b"\n"].concat());
        }
        Some(text)
    }
}

impl Inquiry for SmallGraphs {
    fn next(&mut self, base: &Bundle) -> Option<(Probe, Edit)> {
        while self.plans.is_empty() && self.running.is_empty() && !self.headers.is_empty() {
            self.plan(base);
        }
        let (header, plan) = (*self.headers.front()?, self.plans.pop_front()?);
        let Some(left) = self.budget.checked_sub(cost(base, header, plan.shape)) else {
            self.headers.clear();
            return None;
        };
        (self.budget, self.probes) = (left, self.probes + 1);
        self.running.insert(self.probes, plan);
        Some((self.probes, self.edit(base, header, plan)?))
    }

    fn report(&mut self, _: &Bundle, probe: Probe, answer: Answer, _: Option<Tested>) {
        let Some(plan) = self.running.remove(&probe) else { return };
        match (answer, self.question, plan.statements) {
            (Answer::Fails, ..) => self.headers.clear(),
            (Answer::Passes, Question::CompilesAlone, _) => self.compiles_alone = true,
            (Answer::Passes, Question::WhichStatementsCompile, Some([statement, _])) => {
                self.sound_statements.push(statement)
            }
            _ => {}
        }
    }

    fn wants(&self, _: Probe) -> bool {
        !self.headers.is_empty()
    }
}

fn kind_of_modules(bundle: &Bundle, failing: &Step) -> Option<ModuleKind> {
    let steps = &bundle.build().steps;
    let is_gcc = failing.action.toolchain == Some(Toolchain::Gcc) || failing.action.mapper.is_some();
    let has_named_modules = bundle.sources().any(|file| {
        bundle.reach().includers[file.id].len() + bundle.reach().owners[file.id].len() > 0
            && file.blob.scan().module.is_some()
    });
    if failing.action.uses_module_maps {
        let are_made_by_commands = bundle.reach().map_modules.iter().any(Option::is_some);
        Some(if are_made_by_commands { ModuleKind::Explicit } else { ModuleKind::Implicit })
    } else if has_named_modules {
        Some(if is_gcc { ModuleKind::GccNamed } else { ModuleKind::ClangNamed })
    } else if steps.iter().any(|step| step.action.makes_header_unit()) {
        Some(if is_gcc { ModuleKind::GccHeaderUnit } else { ModuleKind::ClangHeaderUnit })
    } else {
        None
    }
}

/// The header, and then each time the includer of the last that brings the least along.
fn with_includers(bundle: &Bundle, header: FileId) -> VecDeque<FileId> {
    let mut headers = VecDeque::from([header]);
    while headers.len() < MAX_SMALL_GRAPH_HEADERS {
        let includers = bundle.reach().includers[headers[headers.len() - 1]].iter().map(|(file, _)| *file);
        let is_a_header =
            |file: &FileId| !bundle.reach().includers[*file].is_empty() || !bundle.reach().listings[*file].is_empty();
        let new = includers
            .filter(is_a_header)
            .filter(|file| !headers.contains(file) && bundle.file(*file).blob.scan().module.is_none());
        let Some(least) = new.min_by_key(|file| bytes_with_includes(bundle, *file)) else { break };
        headers.push_back(least);
    }
    headers
}
