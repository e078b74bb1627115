//! `docs/passes.md` is made from the pass table and from what each pass does to its example in
//! `fixtures/passes.txt`. So it is also the expected result of this test; `UPDATE=1` rewrites it.

use crate::support::{Workdir, checkout};
use std::collections::BTreeMap;
use std::fs;

type Files = BTreeMap<String, String>;

/// Everything above this line of the page is written by hand.
const GENERATED: &str = "<!-- tests/e2e/passes.rs makes the rest. -->\n";

/// The example of a pass, and which of its hints to show.
fn example(examples: &str, pass: &str) -> (Workdir, usize) {
    for (heading, listing) in examples.split("=== ").filter_map(|section| section.split_once('\n')) {
        let mut names = heading.split(' ').map(|word| word.split_once('#').unwrap_or((word, "0")));
        if let Some((_, index)) = names.find(|(name, _)| *name == pass) {
            // Some passes wait for a library that is worth their tests.
            let filler = format!("/*{}*/", "=".repeat(7000));
            return (Workdir::with_files(&listing.replace("@filler", &filler)), index.parse().unwrap());
        }
    }
    panic!("{pass} needs an example in fixtures/passes.txt");
}

fn apply(mut files: Files, hint: &serde_json::Value) -> Files {
    let mut patches: Vec<_> = hint["patches"].as_array().unwrap().iter().collect();
    patches.sort_by_key(|patch| std::cmp::Reverse(patch["start"].as_u64()));
    let (mut moved, mut untouched_from) = (Files::new(), BTreeMap::new());
    for patch in patches {
        let text = |key: &str| patch[key].as_str().unwrap().to_owned();
        match text("op").as_str() {
            "replace" => {
                let [start, end] = ["start", "end"].map(|key| patch[key].as_u64().unwrap() as usize);
                let end = end.min(untouched_from.insert(text("path"), start).unwrap_or(end));
                files.get_mut(&text("path")).unwrap().replace_range(start..end, &text("text"));
            }
            "delete" => _ = files.remove(&text("path")),
            "create" => _ = moved.insert(text("path"), text("text")),
            _ => _ = moved.insert(text("to"), files.remove(&text("path")).unwrap()),
        }
    }
    files.into_iter().chain(moved).collect()
}

fn diff(before: &Files, after: &Files) -> String {
    let names: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let mut shown = String::new();
    for name in names.into_iter().filter(|name| before.get(*name) != after.get(*name)) {
        let [old, new] = [before, after].map(|files| files.get(name).map_or("", String::as_str));
        let state = match (before.get(name), after.get(name)) {
            (None, _) => " (new)",
            (_, None) => " (deleted)",
            _ => "",
        };
        shown += &if names_are_plain(before) { String::new() } else { format!("@@ {name}{state}\n") };
        for change in similar::TextDiff::from_lines(old, new).iter_all_changes() {
            let line = change.value().trim_end();
            shown += &if line.len() > 7000 { String::new() } else { format!("{}{line}\n", change.tag()) };
        }
    }
    shown
}

/// The name of an example's only file says nothing.
fn names_are_plain(files: &Files) -> bool {
    files.len() == 1
}

#[test]
fn each_pass_does_what_the_manual_shows() {
    let [examples, page] =
        ["fixtures/passes.txt", "docs/passes.md"].map(|name| fs::read_to_string(checkout(name)).unwrap());
    let mut made = page.split(GENERATED).next().unwrap().to_owned() + GENERATED;
    for (pass, summary) in
        Workdir::new().modshrink(&["--list-passes"]).stdout.lines().filter_map(|row| row.split_once(' '))
    {
        let (dir, index) = example(&examples, pass);
        let hints = dir.modshrink(&["hints", ".", "--pass", pass]).exits(0).stdout;
        let hint = serde_json::from_str(hints.lines().nth(index).unwrap_or(r#"{"patches": []}"#)).unwrap();
        let before = dir.files("");
        made += &format!(
            "\n## {pass}\n\n{}.\n\n```diff\n{}```\n",
            summary.trim(),
            diff(&before, &apply(before.clone(), &hint))
        );
    }
    if std::env::var_os("UPDATE").is_some() {
        fs::write(checkout("docs/passes.md"), &made).unwrap();
    } else {
        assert!(made == page, "{}", similar::TextDiff::from_lines(&page, &made).unified_diff());
    }
    assert!(!made.contains("```diff\n```"), "a pass does nothing to its example");
}
