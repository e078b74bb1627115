//! `--report`: one page that needs no other file, and has no script.

use std::fmt::Write;
use std::time::Duration;

use bstr::ByteSlice;
use toolchain::crash::lines_to_show;

use super::Graph;
use super::drawing::{module_graph, size_curve};
use crate::analysis::diagnostics::without_colour;
use crate::analysis::{Bundle, Class};
use crate::engine::{Ending, Outcome};
use crate::failure::{Location, Signature};
use crate::human::{clock, counted, escape, human_bytes};
use crate::process::{Exit, without_scratch_paths};
use crate::progress::Figures;
use crate::workspace::RECORD_OF_THE_BUG;

/// Of an unfinished result, only so much text is shown.
const MAX_TEXT: usize = 300_000;

/// What a page says beside the run's own facts.
pub struct Heading {
    /// The failure in one line, and the start of what its build has printed.
    pub bug: Option<(String, String)>,
    /// The line in which the compiler gives its version.
    pub compiler: String,
}

impl Heading {
    pub fn of_the_run(outcome: &Outcome, compiler: String) -> Heading {
        Heading { bug: bug(outcome), compiler }
    }
}

/// The original's graph has its names, so it may be left out.
pub fn report(
    outcome: &Outcome,
    figures: &Figures,
    Heading { bug, compiler }: Heading,
    shows_original: bool,
) -> String {
    let size = |bundle: &Bundle| {
        format!("{} in {}", human_bytes(bundle.snapshot.size().bytes), counted(bundle.snapshot.size().files, "file"))
    };
    let sizes = format!("From {} to {}", size(&outcome.original), size(&outcome.result));
    let (bug, output) = bug.map_or((sizes.clone(), String::new()), |(bug, output)| {
        (escape(&bug), format!("<h2>Output</h2>\n<pre>\n{}</pre>\n", escape(&output)))
    });
    let compiler =
        if compiler.is_empty() { String::new() } else { format!("<p>With <b>{}</b></p>\n", escape(&compiler)) };
    let verdict =
        outcome.blame.as_ref().map_or(String::new(), |blame| format!("<p>{}</p>\n", escape(&blame.sentence())));
    let mut location = String::new();
    for (label, text) in outcome.location.iter().flat_map(Location::rows) {
        let _ = writeln!(location, "<p>{label}: <code>{}</code></p>", escape(&text));
    }
    let ending = match outcome.ending {
        Ending::Finished => "The run came to its end",
        Ending::LimitReached => "The run stopped at its limit",
        Ending::Interrupted => "The run was interrupted",
    };
    let runs = if figures.runs > 1 { format!(", counting all {} runs", figures.runs) } else { String::new() };
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>modshrink: {bug}</title>\n<style>\n{}</style>\n<h1>{bug}</h1>\n{compiler}{verdict}{location}{}{output}<h2>{sizes}</h2>\n\
         <p>{ending} after {} and {}{runs}. The build cache answered {} of {}.</p>\n{}\n",
        include_str!("report.css"),
        files(&outcome.result),
        clock(Duration::from_secs_f64(figures.wall_s)),
        counted(figures.tests, "test"),
        figures.commands_cached,
        counted(figures.commands_cached + figures.commands_run, "compiler command"),
        size_curve(&figures.curve, figures.wall_s),
    );
    for (when, bundle) in [("before", &outcome.original), ("after", &outcome.result)]
        .into_iter()
        .skip(usize::from(!shows_original))
        .filter(|(_, bundle)| !bundle.build().steps.is_empty())
    {
        let _ = writeln!(page, "<h2>Modules {when}</h2>\n{}", module_graph(&Graph::of_modules(bundle)));
    }
    page + &passes(figures) + "</html>\n"
}

fn bug(outcome: &Outcome) -> Option<(String, String)> {
    const LINES: usize = 25;
    let report = outcome.result.report.get()?;
    let failed = report.compilations().find(|command| command.exit != Exit::SUCCESS);
    let (exit, output) = match failed {
        Some(command) => (command.exit, &command.diagnostics),
        None => report.runs.first().map(|run| (run.exit, &run.output))?,
    };
    let output = without_scratch_paths(&without_colour(output));
    let mut failure = Signature::of_run(&(exit, output.clone()))?;
    // The run has the frames by name, and the result has the message without the input's names.
    if let Some(held) = &outcome.failure {
        failure.take_frames(held);
    }
    let headline = failure.headline();
    let lines = lines_to_show(&output).take(LINES);
    Some((headline, bstr::join("\n", lines).to_str_lossy().into()))
}

fn passes(figures: &Figures) -> String {
    let mut passes: Vec<_> = figures.passes.iter().filter(|(_, pass)| pass.tries > 0).collect();
    passes.sort_by_key(|(_, pass)| -pass.bytes_removed);
    let level = |bytes: i64| (bytes.max(0) as f64).ln_1p();
    let most = passes.first().map_or(1.0, |(_, pass)| level(pass.bytes_removed).max(1.0));
    let mut table = String::from(
        "<h2>Yield by pass</h2>\n<table>\n<tr><th>Pass<th>Tries<th>Successes<th>Non-blank bytes removed<th>On a logarithmic scale\n",
    );
    for (name, pass) in passes {
        let bar = format!(r#"<div class="bar" style="width:{:.0}%"></div>"#, 100.0 * level(pass.bytes_removed) / most);
        let _ = writeln!(
            table,
            "<tr><td>{}<td>{}<td>{}<td>{}<td>{bar}",
            escape(name),
            pass.tries,
            pass.successes,
            pass.bytes_removed
        );
    }
    table + "</table>\n"
}

fn files(result: &Bundle) -> String {
    let mut text = String::from("<h2>Result</h2>\n");
    let mut left_out = 0;
    for file in result.files().iter().filter(|file| !file.path.ends_with(RECORD_OF_THE_BUG.as_bytes())) {
        if file.class == Class::Opaque || text.len() + file.text().len() > MAX_TEXT {
            left_out += 1;
        } else {
            let _ = writeln!(
                text,
                "<h3>{}</h3>\n<pre>\n{}</pre>",
                escape(&file.path.to_str_lossy()),
                escape(&file.text().to_str_lossy())
            );
        }
    }
    if left_out > 0 { format!("{text}<p>Not shown: {}.</p>\n", counted(left_out, "file")) } else { text }
}
