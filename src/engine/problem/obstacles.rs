//! What has made a hint fail, so that it is not tested again while that stays as it is.
//!
//! This is done only in a small bundle, where most tests are retries. A hint that has lost the bug without an error has
//! only a guessed obstacle, and gets one more try before the polish.

use search::{Obstacle, Outcome};
use tuning::rejection::MAX_OBSTACLES;

use super::Evidence;
use crate::analysis::diagnostics::locate;
use crate::analysis::{Bundle, Class};
use crate::process::Exit;

/// An error stays while the declarations that it and its notes point to do. A bug that has gone from sound code does
/// not come back while the edited declarations stay.
pub fn of(before: &Bundle, candidate: &Bundle, evidence: &Evidence) -> Vec<Obstacle> {
    if !before.focus().complete {
        return Vec::new();
    }
    let (old, new) = (before.fingerprints(), candidate.fingerprints());
    let mut edited: Obstacle = old.all.difference(&new.all).copied().collect();
    let is_same = |file: &crate::analysis::File| {
        candidate.snapshot.get(&file.path).is_some_and(|entry| entry.blob.digest == file.blob.digest)
    };
    let only_edits_code = before.files().iter().all(|file| file.class == Class::Cpp || is_same(file));
    if !only_edits_code {
        edited.push(old.of_the_build);
    }
    if evidence.outcome == Outcome::Boring {
        // What a built program prints may depend on any of its code.
        let last = before.last_report();
        let is_of_a_compiler =
            last.is_some_and(|last| last.compilations().any(|command| command.exit != Exit::SUCCESS));
        let has_edited_declarations = only_edits_code && !edited.is_empty();
        return if is_of_a_compiler && has_edited_declarations { vec![edited] } else { Vec::new() };
    }
    let mut obstacles = Vec::new();
    for error in evidence.errors.iter().take(MAX_OBSTACLES) {
        let places = error.lines().filter_map(|line| locate(candidate, line));
        let mut parts: Obstacle = places.map(|(file, offset)| new.at(candidate.file(file), offset)).collect();
        let count = parts.len();
        parts.retain(|part| old.all.contains(part));
        if parts.len() < count {
            parts.extend(&edited);
        } else if !only_edits_code {
            parts.push(old.of_the_build);
        }
        if count > 0 && !parts.is_empty() {
            obstacles.push(parts);
        }
    }
    obstacles
}

#[cfg(test)]
mod tests {
    use crate::analysis::Bundle;
    use crate::oracle::Report;
    use crate::workspace::Snapshot;

    fn bundle(code: &str) -> Bundle {
        Bundle::new(Snapshot::from_listing(&format!("//--- a.cc\n{code}")), Default::default())
    }

    #[test]
    fn an_error_stays_until_the_declaration_with_it_changes() {
        let before = bundle("int x;\nint f() { return x; }\nint y;\n");
        let candidate = bundle("\nint f() { return x; }\nint y;\n");
        let report = Report::of_log(b"a.cc:2:18: error: use of undeclared identifier 'x'\n".into());
        let [obstacle] = &super::of(&before, &candidate, &super::Evidence::of(&candidate, &report, false))[..] else {
            panic!()
        };
        let is_in = |code: &str| obstacle.iter().all(|part| bundle(code).fingerprints().has(*part));
        assert!(is_in("int x; int f() {\n  return x;\n}"));
        assert!(!is_in("int x;\nint f() { return 0; }\nint y;\n"));
    }
}
