//! Numbers and messages as people read them.

use std::io::Write;
use std::time::Duration;

use bstr::ByteSlice;

pub fn human_bytes(bytes: u64) -> String {
    match bytes {
        0..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{:.1} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ 0..3600 => format!("{}:{:02}", seconds / 60, seconds % 60),
        seconds => format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60),
    }
}

/// The end of a program's output, indented, to follow a colon in a message.
pub fn last_lines(output: &[u8]) -> String {
    const LINES: usize = 40;
    let lines: Vec<_> = output.lines().map(|line| format!("\n    {}", line[..line.len().min(400)].as_bstr())).collect();
    lines[lines.len().saturating_sub(LINES)..].concat()
}

/// An error without the output that may follow it.
pub fn first_line(error: &anyhow::Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().into()
}

/// Text as it stands in a page.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// A message of a command that has no progress to show.
pub fn note(text: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "modshrink: {text}");
}
