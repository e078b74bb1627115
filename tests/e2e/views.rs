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
