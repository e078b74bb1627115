//! Gives each failure of a build its verdict, and chooses the one to reduce.

use std::collections::VecDeque;
use std::ffi::OsString;

use anyhow::Result;

use super::Settings;
use crate::analysis::UserPaths;
use crate::caught::Record;
use crate::failure::{Blame, Diagnosis, Party, Sighting};
use crate::human::{counted, note};
use crate::import::{self, Copy, Group, Imported, Recording, Replayed, Request, Source};
use crate::process::{CommandRunner, Interrupted};
use crate::store::with_suffix;

struct Examined {
    group: Group,
    imported: Imported,
    diagnosis: Diagnosis,
}

impl Examined {
    fn can_be_reduced(&self) -> bool {
        self.diagnosis.blame.party != Party::Code && self.diagnosis.objection.is_none()
    }

    fn is_confirmed(&self) -> bool {
        self.can_be_reduced() && self.diagnosis.blame.party == Party::Compiler
    }

    /// The lowest is the one most worth a report.
    fn rank(&self) -> (bool, bool, bool) {
        let party = self.diagnosis.blame.party;
        (!self.can_be_reduced(), party != Party::Compiler, party != Party::Undecided)
    }
}

/// The failures of one build.
pub(super) struct Failures<'a> {
    settings: &'a Settings,
    replayed: Replayed,
    /// Those that have no verdict yet, the likeliest bug first.
    waiting: VecDeque<Group>,
    examined: Vec<Examined>,
}

impl<'a> Failures<'a> {
    pub fn new(build: Recording, request: &Request, settings: &'a Settings, runner: &CommandRunner) -> Result<Self> {
        let (replayed, mut groups) = import::replay(Source::Watched(build.into()), request, runner)?;
        groups.retain(|group| !group.is_a_probe());
        Ok(Failures { settings, replayed, waiting: groups.into(), examined: Vec::new() })
    }

    fn examine(&mut self, group: Group, runner: &CommandRunner) -> Result<Examined> {
        let imported = self.replayed.import(&group, runner)?;
        let diagnosis = imported.diagnose(self.settings.control.clone(), self.settings.allows_invalid, runner)?;
        Ok(Examined { group, imported, diagnosis })
    }

    /// Tells the verdict on the build, and returns the failure to reduce, if one deserves that.
    pub fn choose(&mut self, runner: &CommandRunner) -> Result<Option<(Copy, Blame, Record)>> {
        let mut refusal = None;
        while !self.examined.last().is_some_and(Examined::is_confirmed)
            && let Some(group) = self.waiting.pop_front_if(|group| !group.is_tolerated())
        {
            match self.examine(group, runner) {
                Ok(examined) => self.examined.push(examined),
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }
        self.examined.sort_by_key(Examined::rank);
        // An undecided failure without a control can still be sorted among others.
        let is_only_sorted = |it: &Examined| !self.settings.reduces && it.diagnosis.blame.party == Party::Undecided;
        if self.examined.first().is_some_and(|first| first.can_be_reduced() || is_only_sorted(first)) {
            let chosen = self.examined.remove(0);
            tell(&chosen);
            let record = self.record_of(&chosen, runner)?;
            return Ok(Some((chosen.imported.copy, chosen.diagnosis.blame, record)));
        }
        match (refusal, self.examined.first()) {
            (Some(refusal), _) => return Err(refusal),
            (None, Some(first)) => note(format!("{}; no report was made{}", first.diagnosis.blame, remedy(first))),
            (None, None) => {
                note(format!("no report was made, as no compiler has failed the build.{}", self.replayed.remark()))
            }
        }
        Ok(None)
    }

    fn record_of(&self, chosen: &Examined, runner: &CommandRunner) -> Result<Record> {
        let (copy, blame) = (&chosen.imported.copy, &chosen.diagnosis.blame);
        let mut seen = chosen.imported.observed();
        // The frames cost two builds, which a reduction does not wait for.
        if !self.settings.reduces {
            seen = seen.traced(runner)?;
        }
        Ok(Record {
            sighting: Sighting::new(&seen, blame.party, &UserPaths::new(&seen.bundle, Some(copy.project.clone()))),
            verdict: blame.sentence(),
            can_be_reduced: chosen.can_be_reduced(),
            bytes: copy.tree.size().bytes,
            project: copy.project.clone(),
            options: self.settings.options_of_the_verdict.clone(),
        })
    }

    pub fn has_others(&self) -> bool {
        !self.waiting.is_empty() || self.examined.iter().any(Examined::can_be_reduced)
    }

    /// Names each further failure that deserves a reduction, with the command for that.
    pub fn name_others(mut self, build: &[OsString], runner: &CommandRunner) -> Result<()> {
        let (output, mut number) = (&self.settings.folders.public, 1);
        let mut name = |group: &Group, party: Party| {
            number += 1;
            let kind = if party == Party::Compiler { "a compiler's bug" } else { "an undecided failure" };
            let kind = if group.is_tolerated() {
                format!("{kind} that the build has tolerated")
            } else {
                format!("{kind} too")
            };
            let command = group.how_to_reduce(&with_suffix(output, &format!("-{number}")), build);
            note(format!("{} has {kind}: {}. To reduce it: {command}", group.target, group.signature().headline()));
        };
        for other in self.examined.iter().filter(|other| other.can_be_reduced()) {
            name(&other.group, other.diagnosis.blame.party);
        }
        while let Some(group) = self.waiting.pop_front() {
            if group.is_a_bug_in_any_code() {
                name(&group, Party::Compiler);
                continue;
            }
            match self.examine(group, runner) {
                Ok(other) if other.can_be_reduced() => name(&other.group, other.diagnosis.blame.party),
                Err(error) if error.is::<Interrupted>() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn tell(Examined { group, diagnosis, .. }: &Examined) {
    let others = match group.count - 1 {
        0 => String::new(),
        count => format!(", like {}", counted(count, "other command")),
    };
    note(format!("{} fails{others}: {}", group.target, group.signature().headline()));
    note(diagnosis.blame.to_string());
}

fn remedy(examined: &Examined) -> &'static str {
    let Diagnosis { blame, guards, .. } = &examined.diagnosis;
    match blame.party {
        Party::Undecided if guards.control.is_none() => {
            ". With another compiler, or --good-compiler, it could be decided"
        }
        _ => "",
    }
}
