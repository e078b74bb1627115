//! `--keep-valid`: the user's own test, and then the guards of the built-in one.

use std::sync::{Arc, OnceLock};

use makefile::quote_in_recipe;
use toolchain::{Role, compiler};

use super::wrong_code::ProgramLimit;
use super::{Control, Guards, Symptom};
use crate::analysis::Bundle;
use crate::oracle::{Report, Session, Test, Verdict};
use crate::process::Stop;
use crate::workspace::{Build, Entry, Root, Snapshot};

pub struct KeepValid {
    test: Arc<dyn Test>,
    pub good_compiler: Option<Control>,
    /// The commands that the test was seen to run, as a Makefile for an input that has none.
    makefile: OnceLock<Entry>,
    /// Set after the first test.
    pub guards: OnceLock<Guards>,
    limit: ProgramLimit,
}

impl KeepValid {
    pub fn new(test: Arc<dyn Test>, good_compiler: Option<Control>) -> KeepValid {
        KeepValid {
            test,
            good_compiler,
            makefile: OnceLock::new(),
            guards: OnceLock::new(),
            limit: ProgramLimit::default(),
        }
    }

    pub fn record_commands(&self, first: &Report) {
        self.makefile.get_or_init(|| Entry::file(recorded_makefile(first)));
    }

    /// The candidate as the guards build it.
    pub fn bundle(&self, tree: &Snapshot) -> Bundle {
        let tree = match (Build::find_makefile(tree), self.makefile.get()) {
            (None, Some(makefile)) => {
                let files = tree.entries().map(|(path, entry)| (path.clone(), entry.clone()));
                Snapshot::new(vec![Root::WHOLE_TREE], files.chain([(b"Makefile"[..].into(), makefile.clone())]))
            }
            _ => tree.clone(),
        };
        Bundle::new(tree, Default::default())
    }
}

/// The commands of the first compiler that a test has run. Any other is likely to be its own control.
pub fn recorded_makefile(first: &Report) -> Vec<u8> {
    let mut makefile = b"all:\n".to_vec();
    let mut first_compiler = None;
    for command in first.compilations() {
        let has_input = compiler::parse(&command.words).is_some_and(|line| line.has(Role::Input));
        if !has_input || *first_compiler.get_or_insert(&command.program) != &command.program {
            continue;
        }
        makefile.push(b'\t');
        if !command.dir.is_empty() {
            makefile.extend([b"cd ", &quote_in_recipe(&command.dir)[..], b" && "].concat());
        }
        makefile.extend(bstr::join(" ", command.words.iter().map(|word| quote_in_recipe(word))));
        makefile.push(b'\n');
    }
    makefile
}

impl Test for KeepValid {
    fn judge(&self, session: &mut Session) -> Result<Verdict, Stop> {
        let verdict = self.test.judge(session)?;
        if verdict == Verdict::Interesting
            && let Some(guards) = self.guards.get()
            && let bundle = self.bundle(&session.job.tree)
            && let Some(reason) = guards.objection(session, &bundle, (&Symptom::default(), b""), &self.limit)?
        {
            return Ok(Verdict::Boring(reason));
        }
        Ok(verdict)
    }
}
