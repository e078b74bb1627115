//! Tells the user of a workaround, and of where the bug lies. All of that has their names, so it goes to `DIR.private`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use base::shell::quote;
use bstr::{BString, ByteSlice};

use crate::analysis::{Class, Origin, UserPaths};
use crate::caught::{DECLARATIONS, FOUND, Folders, PATCH, WORKAROUND};
use crate::failure::Party;
use crate::failure::workaround::{Problem, Search, Workaround};
use crate::platform;
use crate::workspace::disk;

pub struct Notes {
    pub has_a_workaround: bool,
    pub lines: Vec<String>,
}

impl Notes {
    /// A `catch` that has finished has no unreduced code left to prove anything on.
    pub fn left_in(folders: &Folders) -> Result<Notes> {
        let file = folders.private.join(WORKAROUND);
        ensure!(
            file.exists(),
            "there is no {}, and the report has no unreduced code to prove a workaround on; run `catch` again",
            file.display()
        );
        let text = crate::text::read(&file)?.to_str_lossy().into_owned();
        Ok(Notes::new(&text, folders, folders.record().ok().map(|record| record.project).as_ref()))
    }

    /// The lines on the other files are not stored, as the folders may move.
    fn new(text: &str, folders: &Folders, project: Option<&BString>) -> Notes {
        let mut lines = Vec::from_iter(text.lines().map(String::from));
        let word = |name: &str| {
            Some(folders.private.join(name)).filter(|it| it.exists()).map(|it| quote(platform::bytes(&it)))
        };
        lines.extend(word(PATCH).map(|patch| match project {
            Some(project) => format!("to edit the code: patch -p1 --binary -d {} < {patch}", quote(project)),
            None => format!("to edit the code, in the folder of your sources: patch -p1 --binary < {patch}"),
        }));
        lines.extend(word(DECLARATIONS).map(|list| format!("the bug lies in the declarations that {list} names")));
        Notes { has_a_workaround: text.starts_with(FOUND), lines }
    }
}

pub fn search_and_write(search: &Search, problem: &Problem, folders: &Folders) -> Result<Notes> {
    let (party, mut found) = (search.party()?, None);
    if party == Party::Compiler {
        found = search.change()?;
    }
    if party == Party::Compiler && found.is_none() {
        found = search.another_compiler()?;
    }
    let mut text = match (&found, party) {
        (Some(found), _) => format!("{FOUND}{}\n", found.advice),
        (None, Party::Compiler) => "no workaround was found\n".into(),
        (None, Party::Code) => "no workaround is offered, as it would only hide an error in the code\n".into(),
        (None, Party::Undecided) => "no workaround is offered, as it might only hide an error in the code\n".into(),
    };
    for stale in [PATCH, DECLARATIONS] {
        disk::remove(&folders.private.join(stale))?;
    }
    if let Some(found) = &found {
        let proof = if search.runs_a_program() { "each run of the program" } else { "the failed command" };
        let code = if problem.result.is_some() { "your unreduced code" } else { "the bundle's code" };
        text += &format!("with that, {proof} succeeds on {code}\n");
        if let Some(patch) = patch(found, problem)? {
            folders.write_private(PATCH, &patch)?;
        }
    }
    let places = search.origins.as_ref().map(|origins| places(origins, &problem.paths)).unwrap_or_default();
    if !places.is_empty() {
        folders.write_private(DECLARATIONS, &places.concat())?;
    }
    folders.write_private(WORKAROUND, text.as_bytes())?;
    Ok(Notes::new(&text, folders, problem.paths.project.as_ref()))
}

/// One line for each, in the form that editors jump to. Those in the project come first.
fn places(origins: &[Origin], paths: &UserPaths) -> Vec<Vec<u8>> {
    let mut places = BTreeSet::new();
    for Origin { original, .. } in origins {
        let file = &original.file.path;
        let (name, line) = original.marked_place().unwrap_or_else(|| (paths.of(file), original.line()));
        places.insert((paths.outside_the_project(file).is_some(), name, line, original.name()));
    }
    let line = |(_, file, line, name): (bool, BString, usize, BString)| {
        [&file[..], format!(":{line}: ").as_bytes(), &name, b"\n"].concat()
    };
    places.into_iter().map(line).collect()
}

/// `None` if no source changes, or if the user's own file is not as the bundle has it, so that a patch might not apply.
fn patch(found: &Workaround, Problem { original: (bundle, _), paths, .. }: &Problem) -> Result<Option<Vec<u8>>> {
    let mut patch = Vec::new();
    for file in bundle.files_of(Class::Cpp).chain(bundle.files_of(Class::ModuleMap)) {
        let Some(new) = found.tree.get(&file.path).and_then(|entry| entry.text()) else { continue };
        if new == file.text() {
            continue;
        }
        let users_text = paths.project.as_ref().and_then(|_| std::fs::read(platform::path(&paths.of(&file.path))).ok());
        if users_text.is_some_and(|text| text != file.text()) {
            return Ok(None);
        }
        // The tab ends a name that has blanks.
        let name = paths.within_the_project(&file.path);
        patch.extend([b"--- a/", &name[..], b"\t\n+++ b/", &name, b"\t\n"].concat());
        similar::TextDiff::from_lines(file.text(), new).unified_diff().to_writer(&mut patch)?;
    }
    Ok(Some(patch).filter(|patch| !patch.is_empty()))
}
