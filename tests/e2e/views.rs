//! The graph, the report and the manual.

use crate::support::{BROKEN_MODULES, Workdir};

#[test]
fn the_graph_tells_what_each_part_holds() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.sh("$MODSHRINK graph repro --format json > graph.json").exits(0);
    let graph = dir.json("graph.json");
    let include = graph["includes"].as_array().unwrap().iter().find(|include| include["to"] == "sys/limit.h").unwrap();
    assert_eq!(
        (&include["from"], &include["held_bytes"]),
        (&"a.h".into(), &"constintlimit=7;intother();".len().into())
    );
    assert_eq!((&graph["modules"][0]["name"], &graph["modules"][1]["uses"]), (&"a".into(), &serde_json::json!([0])));
    dir.modshrink(&["graph", "repro"]).exits(0).says("\"./main.cc\" -> \"./a.h\"").says("m1 -> m0");
}

#[test]
fn the_report_keeps_text_as_text() {
    let dir = Workdir::with_files("//--- repro/<b>.txt\n</pre><script>\nmore\n");
    dir.modshrink(&["--report", "report.html", "-c", "grep -qs '</pre><script>' repro/*", "repro"]).exits(0);
    let page = dir.read("report.html");
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;") && page.contains("&lt;b&gt;.txt") && page.contains("<td>lines")
    );
    assert!(!page.contains("<script") && !page.contains("http"));
}

#[test]
fn the_manual_and_completions_cover_the_subcommands() {
    let dir = Workdir::new();
    dir.modshrink(&["manual"]).exits(0).says(".TH modshrink").says("MODSHRINK BISECT").says(r"list\-regex");
    dir.sh("source <($MODSHRINK manual --completions bash) && complete -p modshrink").exits(0);
    dir.modshrink(&["--help"]).exits(0).says("Examples:");
}

#[test]
fn a_resumed_run_reports_the_whole_reduction() {
    let dir = Workdir::with_lines("");
    dir.modshrink(&["-n", "1", "--stats", "first.json", "--stopping-threshold", "0.2", "./test.sh", "repro"]).exits(0);
    dir.modshrink(&["-n", "1", "--stats", "whole.json", "--report", "report.html", "./test.sh", "repro"]).exits(0);
    let [first, whole] = ["first.json", "whole.json"].map(|name| dir.json(name));
    let tests = |figures: &serde_json::Value| figures["tests"].as_u64().unwrap();
    assert_eq!((&whole["bytes_before"], &whole["runs"]), (&640.into(), &2.into()));
    assert_eq!(tests(&whole), tests(&first) + tests(&whole["last_run"]));
    assert!(dir.read("report.html").contains("From 640 bytes"));
}

#[test]
fn the_progress_counts_timeouts() {
    let dir = Workdir::with_lines("[ -s repro/a.txt ] && ! grep -qs line163 repro/b.txt && sleep 60");
    dir.modshrink(&["--timeout", "0.3", "--time-limit", "2", "--stats", "s.json", "./test.sh", "repro"]).exits(0);
    assert!(dir.json("s.json")["timeouts"].as_u64().unwrap() > 0);
}

#[test]
fn a_mistyped_command_gets_a_suggestion() {
    Workdir::new().modshrink(&["exprot", "repro", "--format", "lit"]).exits(2).says("did you mean `modshrink export`");
}
