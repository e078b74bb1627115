//! Which builds have one bug. Where that stays in doubt they are kept apart, as a bug in the wrong group is lost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::{Build, Settings, skip};
use crate::failure::{Menders, Sighting};
use crate::human::{first_line, note};
use crate::process::{Interrupted, OutOfTime};

/// Where so many builds of a group fail to be reduced or checked, the cause lies with the machine.
const MAX_SAMPLES: usize = 3;

pub(super) struct Group<'a> {
    /// The one to reduce comes first.
    pub builds: Vec<&'a Build>,
    /// Whether it resembles another group, and no build has decided that yet.
    pub is_in_doubt: bool,
}

impl<'a> Group<'a> {
    pub fn sighting(&self) -> &'a Sighting {
        &self.builds[0].record.sighting
    }

    /// The builds that may stand for the group, each in case those before it turn out to be damaged.
    pub fn samples(&self) -> &[&'a Build] {
        &self.builds[..self.builds.len().min(MAX_SAMPLES)]
    }
}

/// A finished report stays that of its group when smaller builds join it.
fn put_in_order(groups: &mut [Group]) {
    for group in groups.iter_mut() {
        group.builds.sort_by_cached_key(|Build { folders, record }| {
            (!folders.has_a_whole_report(), !record.can_be_reduced, record.bytes, &folders.public)
        });
    }
    groups.sort_by_key(|group| (Reverse(group.builds.len()), &group.builds[0].folders.public));
}

/// This needs no compiler.
pub(super) fn by_identity(builds: &[Build]) -> Vec<Group<'_>> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for build in builds {
        let sighting = &build.record.sighting;
        alike.entry((sighting.party as u8, &sighting.identity)).or_default().push(build);
    }
    let mut groups = Vec::from_iter(alike.into_values().map(|builds| Group { builds, is_in_doubt: false }));
    put_in_order(&mut groups);
    let sightings = Vec::from_iter(groups.iter().map(Group::sighting));
    for (index, group) in groups.iter_mut().enumerate() {
        let mut others = sightings.iter().enumerate().filter(|(other, _)| *other != index);
        group.is_in_doubt = others.any(|(_, other)| other.resembles(sightings[index]));
    }
    groups
}

/// The answer is saved, so that a later run needs no build. `None` if the build cannot be examined here.
fn menders_of(group: &Group, settings: &Settings) -> Result<Option<Menders>> {
    if let Some(saved) = group.builds.iter().find_map(|build| build.folders.menders()) {
        return Ok(Some(saved));
    }
    for Build { folders, .. } in group.samples() {
        ensure!(settings.time_left().is_none_or(|left| !left.is_zero()), OutOfTime);
        note(format!("checking what mends {}", folders.public.display()));
        match (settings.find_menders)(folders) {
            Ok(found) => return folders.save_menders(&found).map(|()| Some(found)),
            Err(error) if error.is::<Interrupted>() || error.is::<OutOfTime>() => return Err(error),
            Err(error) => skip(&folders.public, &first_line(&error)),
        }
    }
    Ok(None)
}

/// Joins groups that resemble each other, if the same releases and the same workaround mend them. What has been joined
/// stays so after an error.
pub(super) fn join_doubtful(groups: &mut Vec<Group>, settings: &Settings) -> Result<()> {
    // By the place of each group that has been checked, the parts that it is made of.
    let mut parts: BTreeMap<usize, Vec<(&Sighting, Menders)>> = BTreeMap::new();
    let mut ending = Ok(());
    for index in 0..groups.len() {
        if !groups[index].is_in_doubt {
            continue;
        }
        let menders = match menders_of(&groups[index], settings) {
            Ok(Some(menders)) => menders,
            Ok(None) => continue,
            Err(error) => {
                ending = Err(error);
                break;
            }
        };
        groups[index].is_in_doubt = false;
        let sighting = groups[index].sighting();
        let is_this_bug = |(other, theirs): &(&Sighting, Menders)| sighting.is_one_bug_with(&menders, other, theirs);
        let fitting = parts.iter().find(|(_, parts)| parts.iter().all(is_this_bug));
        let home = fitting.map_or(index, |(home, _)| *home);
        let builds = std::mem::take(&mut groups[index].builds);
        groups[home].builds.extend(builds);
        parts.entry(home).or_default().push((sighting, menders));
    }
    groups.retain(|group| !group.builds.is_empty());
    put_in_order(groups);
    ending
}
