//! The groups as one page that needs no other file, and has no script.

use std::fmt::Write;
use std::path::Path;

use super::summary::{Member, Row, Skipped, Summary};
use crate::human::{counted, escape, human_bytes};
use crate::platform;

/// `folder` is the canonical place of the page. Its links are relative, so that all folders can move together.
pub(super) fn page(Summary { groups, skipped, .. }: &Summary, folder: &Path) -> String {
    let builds: usize = groups.iter().map(|row| row.builds.len()).sum();
    let title = format!("{} in {}", counted(builds, "failed build"), counted(groups.len(), "group"));
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>modshrink: {title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n\
         <table>\n<tr><th>Builds<th>Verdict<th>Failure\n",
        include_str!("page.css")
    );
    for row in groups {
        let _ = writeln!(
            page,
            "<tr><td>{}<td class=\"{1}\">{1}<td>{2}",
            row.builds.len(),
            row.verdict(),
            failure(row, folder)
        );
    }
    page += "</table>\n";
    if !skipped.is_empty() {
        page += "<h2>Skipped</h2>\n";
    }
    for Skipped { folder, reason } in skipped {
        let _ = writeln!(page, "<p><code>{}</code>: {}</p>", escape(folder), escape(reason));
    }
    page + "</html>\n"
}

fn failure(row: &Row, folder: &Path) -> String {
    let mut text = format!("<b>{}</b>\n<p>in <code>{}</code></p>\n", escape(&row.signature), escape(&row.file));
    if let (Some(report), Some(page)) = (&row.report, &row.page) {
        let _ = writeln!(text, "<p><a href=\"{}\">the report of {}</a></p>", link(folder, page), escape(report));
    }
    for line in row.remarks() {
        let _ = writeln!(text, "<p>{}</p>", escape(&line));
    }
    let _ = writeln!(
        text,
        "<details><summary>{}</summary>\n<p>{}</p>\n<ul>",
        counted(row.builds.len(), "build"),
        escape(&row.evidence)
    );
    for Member { folder, compiler, file, bytes } in &row.builds {
        let [folder, compiler, file] = [folder, compiler, file].map(|text| escape(text));
        let _ = writeln!(text, "<li><b>{folder}</b>, {}, {compiler}<br><code>{file}</code>", human_bytes(*bytes));
    }
    text + "</ul></details>"
}

fn link(from: &Path, to: &Path) -> String {
    let encoded = |byte: u8| match byte {
        b'/' | b'.' | b'-' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    base::path::relative(platform::bytes(from), platform::bytes(to)).into_iter().map(encoded).collect()
}
