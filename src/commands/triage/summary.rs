//! The groups as a table and as JSON.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use serde::Serialize;

use super::Build;
use super::groups::Group;
use crate::caught::{self, FOUND, WORKAROUND};
use crate::failure::Party;
use crate::store::audience;

const FORMAT_VERSION: u32 = 1;
pub(super) const PAGE: &str = "triage.html";
const JSON: &str = "triage.json";
/// The table names only so many builds of a group.
const BUILDS_IN_THE_TABLE: usize = 6;

#[derive(Serialize)]
pub(super) struct Summary {
    format_version: u32,
    pub groups: Vec<Row>,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub verdict: Party,
    pub evidence: String,
    pub signature: String,
    pub file: String,
    in_doubt: bool,
    /// The folder of the build that has been reduced.
    pub report: Option<String>,
    #[serde(skip)]
    pub page: Option<PathBuf>,
    workaround: Option<String>,
    pub builds: Vec<Member>,
}

#[derive(Serialize)]
pub(super) struct Member {
    pub folder: String,
    pub compiler: String,
    pub file: String,
    pub bytes: u64,
}

/// A folder that cannot be used.
#[derive(Clone, Serialize)]
pub(super) struct Skipped {
    pub folder: String,
    pub reason: String,
}

impl Row {
    fn of(group: &Group) -> Row {
        let reported = group.builds.iter().find(|build| build.folders.has_a_whole_report());
        let Build { folders, record } = reported.unwrap_or(&group.builds[0]);
        let member = |Build { folders, record }: &&Build| Member {
            folder: folders.public.display().to_string(),
            compiler: record.sighting.compiler.clone(),
            file: record.sighting.file.clone(),
            bytes: record.bytes,
        };
        let report = Some(&folders.public).filter(|_| folders.has_a_whole_report());
        let notes = std::fs::read(folders.private.join(WORKAROUND)).unwrap_or_default();
        Row {
            verdict: record.sighting.party,
            evidence: record.verdict.clone(),
            signature: record.sighting.headline.clone(),
            file: record.sighting.file.clone(),
            in_doubt: group.is_in_doubt,
            report: report.map(|folder| folder.display().to_string()),
            page: report.and_then(|folder| folder.join(caught::PAGE).canonicalize().ok()),
            workaround: notes.to_str_lossy().lines().next().and_then(|line| line.strip_prefix(FOUND)).map(Into::into),
            builds: group.builds.iter().map(member).collect(),
        }
    }

    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let doubt = self.in_doubt.then(|| "it resembles another group, and no build has decided that".into());
        self.workaround.iter().map(|advice| format!("{FOUND}{advice}")).chain(doubt)
    }

    pub fn verdict(&self) -> &'static str {
        match self.verdict {
            Party::Compiler => "compiler",
            Party::Code => "code",
            Party::Undecided => "undecided",
        }
    }
}

impl Summary {
    pub fn new(groups: &[Group], skipped: &[Skipped]) -> Summary {
        Summary {
            format_version: FORMAT_VERSION,
            groups: groups.iter().map(Row::of).collect(),
            skipped: skipped.to_vec(),
        }
    }

    /// Both files have the users' names and paths, so only their owner can read them.
    pub fn write(&self, folder: &Path) -> Result<()> {
        audience::write_private(&folder.join(JSON), &serde_json::to_vec_pretty(self)?)?;
        audience::write_private(&folder.join(PAGE), super::page::page(self, &folder.canonicalize()?).as_bytes())
    }

    pub fn table(&self) -> String {
        let mut text = String::from("Builds  Verdict    Failure\n");
        for row in &self.groups {
            let mut names = Vec::from_iter(row.builds.iter().take(BUILDS_IN_THE_TABLE).map(|it| it.folder.clone()));
            if row.builds.len() > names.len() {
                names.push(format!("and {} more", row.builds.len() - names.len()));
            }
            let mut lines = vec![row.signature.clone(), format!("in {}", row.file), format!("of {}", names.join(", "))];
            lines.extend(row.report.as_ref().map(|folder| format!("the report is in {folder}")));
            lines.extend(row.remarks());
            let mut start = format!("{:>6}  {:9}", row.builds.len(), row.verdict());
            for line in lines {
                text += &format!("{:17}  {}\n", std::mem::take(&mut start), line.replace(char::is_control, " "));
            }
        }
        text
    }
}
