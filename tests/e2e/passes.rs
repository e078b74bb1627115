//! `docs/passes.md` is made from the pass table and from what each pass does to its example in
//! `fixtures/passes.txt`. So it is also the expected result of this test; `UPDATE=1` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rayon::prelude::*;

use crate::support::{Workdir, checkout};

type Files = BTreeMap<String, String>;

/// Everything above this line of the page is written by hand.
const GENERATED: &str = "<!-- tests/e2e/passes.rs makes the rest. -->\n";
/// Some passes wait for a library that is worth their tests, so `@filler` stands for a comment of this length.
const FILLER_BYTES: usize = 7000;
/// `wrong_code.rs` tests these.
const NEED_A_RUN: [&str; 2] = ["shorten-run", "unused-objects"];

struct Example {
    dir: Workdir,
    /// Which of the pass's hints to show.
    hint: usize,
    needs_log: bool,
}

fn example(examples: &str, pass: &str) -> Example {
    for (heading, listing) in examples.split("=== ").filter_map(|section| section.split_once('\n')) {
        let mut names = heading.split(' ').map(|word| word.split_once('#').unwrap_or((word, "0")));
        if let Some((_, hint)) = names.find(|(name, _)| *name == pass) {
            let dir = Workdir::with_files(&listing.replace("@filler", &format!("/*{}*/", "=".repeat(FILLER_BYTES))));
            return Example { dir, hint: hint.parse().unwrap(), needs_log: heading.ends_with("@log") };
        }
    }
    panic!("{pass} needs an example in fixtures/passes.txt");
}

pub fn apply(mut files: Files, hint: &serde_json::Value) -> Files {
    let mut patches: Vec<_> = hint["patches"].as_array().unwrap().iter().collect();
    patches.sort_by_key(|patch| std::cmp::Reverse((patch["start"].as_u64(), patch["end"].as_u64())));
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
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let mut shown = String::new();
    for name in names.into_iter().filter(|name| before.get(*name) != after.get(*name)) {
        let [old, new] = [before, after].map(|files| files.get(name).map_or("", String::as_str));
        let state = match (before.get(name), after.get(name)) {
            (None, _) => " (new)",
            (_, None) => " (deleted)",
            _ => "",
        };
        // The name of an example's only file says nothing.
        if before.len() > 1 {
            shown += &format!("@@ {name}{state}\n");
        }
        for change in similar::TextDiff::from_lines(old, new).iter_all_changes() {
            let line = change.value().trim_end();
            if line.len() < FILLER_BYTES {
                shown += &format!("{}{line}\n", change.tag());
            }
        }
    }
    shown
}

/// What building the files prints, if that fails.
fn failure(files: &Files) -> Option<String> {
    let dir = Workdir::new();
    for (name, text) in files {
        dir.write(name, text);
    }
    let ran = dir.sh(match files.keys().next().unwrap().as_str() {
        _ if files.contains_key("Makefile") => "make -s 2>&1",
        "a.py" => "python3 -m ast a.py 2>&1",
        _ => "clang++-19 -std=c++20 -fsyntax-only * 2>&1",
    });
    (ran.status != Some(0)).then_some(ran.stdout)
}

/// The section of the page for one pass, and what is wrong with its example.
fn section(examples: &str, pass: &str, summary: &str) -> (String, Option<String>) {
    if NEED_A_RUN.contains(&pass) {
        let remark = "It starts from the runs of a [wrong program](wrong-code.md), so `modshrink hints` has none.";
        return (format!("\n## {pass}\n\n{}. {remark}\n", summary.trim()), None);
    }
    let Example { dir, hint, needs_log } = example(examples, pass);
    let before = dir.files("");
    let log = failure(&before);
    let log_file = dir.temp().join("log");
    let mut arguments = vec!["hints", ".", "--pass", pass];
    if needs_log {
        fs::write(&log_file, log.as_deref().unwrap_or_default()).unwrap();
        arguments.extend(["--log", log_file.to_str().unwrap()]);
    }
    let hints = dir.modshrink(&arguments).exits(0).stdout;
    let Some(hint) = hints.lines().nth(hint) else { return (String::new(), Some(format!("{pass} has no such hint"))) };
    let after = apply(before.clone(), &serde_json::from_str(hint).unwrap());

    // An example that is given its log may fail, and must then fail in the same way afterwards.
    let errors = |log: &Option<String>| {
        let messages = log.as_ref()?.lines().filter_map(|line| Some(line.split_once("error: ")?.1.to_owned()));
        Some(messages.collect::<Vec<_>>())
    };
    let later_log = failure(&after);
    let is_valid = (log.is_none() || needs_log) && errors(&log) == errors(&later_log);
    let fault = (!is_valid).then(|| format!("{pass}: before {log:?}, after {later_log:?}"));
    (format!("\n## {pass}\n\n{}.\n\n```diff\n{}```\n", summary.trim(), diff(&before, &after)), fault)
}

#[test]
fn each_pass_does_what_the_manual_shows() {
    let [examples, page] =
        ["fixtures/passes.txt", "docs/passes.md"].map(|name| fs::read_to_string(checkout(name)).unwrap());
    let table = Workdir::new().modshrink(&["--list-passes"]).stdout;
    let rows: Vec<_> = table.lines().filter_map(|row| row.split_once(' ')).collect();
    let (sections, faults): (Vec<_>, Vec<_>) =
        rows.par_iter().map(|(pass, summary)| section(&examples, pass, summary)).unzip();
    let made = page.split(GENERATED).next().unwrap().to_owned() + GENERATED + &sections.concat();
    if std::env::var_os("UPDATE").is_some() {
        fs::write(checkout("docs/passes.md"), &made).unwrap();
    } else {
        assert!(made == page, "{}", similar::TextDiff::from_lines(&page, &made).unified_diff());
    }
    let faults: Vec<_> = faults.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn only_a_name_that_a_test_has_needed_had_to_stay() {
    let dir = Workdir::with_files(
        "//--- secret.cc\n#pragma GCC poison payroll\nchar tenant[] = \"north office\";\n\
         //--- test.sh\n#!/bin/sh\ngrep -q 'GCC poison [a-z]' secret.cc && grep -q '\"[a-z]\\{5\\} office\"' secret.cc\n",
    );
    dir.modshrink(&["-n", "1", "./test.sh", "secret.cc"])
        .exits(0)
        .says("Original names that had to stay: GCC, office, poison\n")
        .says("Original names that are left, as no test could try them: secret\n");
    let result = dir.read("secret.cc");
    assert!(!result.contains("north") && !result.contains("payroll"), "{result}");
}

#[test]
fn modules_behind_a_compiler_from_the_environment_are_renamed() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\nouter.pcm:\n\t$(CLANG) -fmodule-name=outer -xc++ -Xclang=-emit-module -c outer.cppmap -o outer.pcm\n\
         //--- repro/outer.cppmap\nmodule outer { module inner { header \"inner.h\" } }\n\
         //--- repro/inner.h\nint a = ;\n",
    );
    dir.sh(r#"CLANG=clang++-19 "$MODSHRINK" -n 1 --allow-invalid --without prune-maps repro"#).exits(0);
    let result = format!("{:?}", dir.files("repro"));
    assert!(result.contains("clang++-19") && !result.contains("outer") && !result.contains("inner"), "{result}");
}

#[test]
fn the_flags_and_headers_that_import_adds_go() {
    let dir = Workdir::with_files(
        "//--- a.c\n#include <iso646.h>\n#include <sysexits.h>\n_Static_assert(not EX_USAGE, \"\");\n\
         //--- build.sh\ngcc -c a.c -o a.o\n",
    );
    dir.modshrink(&["import", "build.sh", "-o", "repro"]).exits(0);
    assert!(dir.read("repro/Makefile").contains("-nostdinc"));
    dir.modshrink(&["-n", "1", "--allow-invalid", "repro"]).exits(0);
    let files = dir.files("repro");
    assert!(
        files.len() == 3 && !files["Makefile"].contains("-nostdinc") && !files["Makefile"].contains("system"),
        "{files:?}"
    );
}

#[test]
fn an_expanded_file_name_is_that_of_the_bundle() {
    let dir = Workdir::with_files(
        "//--- r/Makefile\na.o:\n\tclang++-19 -isystem sys -c a.cc\n//--- r/sys/lib.h\n#define FAIL(why) fail(__FILE__)\n\
         void fail(const char *);\n//--- r/a.cc\n#include <lib.h>\nint main() { FAIL(a long reason that is never printed); }\n",
    );
    let hints = dir.modshrink(&["hints", "r", "--pass", "preprocess"]).exits(0).stdout;
    assert!(hints.contains(r#"fail(\"a.cc\")"#), "{hints}");
}
