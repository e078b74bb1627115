//! A shell script that recreates a bundle and runs it, fit to stand in a page and to be pasted into a terminal.

use std::collections::BTreeSet;

use base::path;
use base::shell::quote;
use bstr::ByteSlice;

use super::Case;
use crate::workspace::Kind;

/// A word for the shell that is plain text in a page.
fn printable(word: &[u8]) -> String {
    match word.to_str() {
        Ok(text) if !text.contains(char::is_control) => quote(word).to_string(),
        _ => format!("\"$(printf '{}')\"", octal(word)),
    }
}

fn octal(bytes: &[u8]) -> String {
    let spelled = |byte: &u8| match byte {
        b'\n' => "\\n".into(),
        b'\t' => "\\t".into(),
        b' '..=b'~' if !b"'\\%-".contains(byte) => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    bytes.iter().map(spelled).collect()
}

/// A terminal takes a pasted tab for a key, and a page loses carriage returns, so filters put those back. `None` for
/// content that is no lines of text.
fn here_document(name: &str, content: &[u8]) -> Option<String> {
    let mut text = content.to_str().ok().filter(|text| text.ends_with('\n'))?.to_owned();
    let mut filters = Vec::new();
    if text.matches("\r\n").count() == text.matches('\n').count() {
        text = text.replace("\r\n", "\n");
        filters.push(r#"awk '{ printf "%s\r\n", $0 }'"#.to_owned());
    }
    if text.contains('\t') {
        let stand_in = ["~", "@", "^"].into_iter().find(|sign| !text.contains(sign))?;
        text = text.replace('\t', stand_in);
        filters.push(format!(r"tr '{stand_in}' '\t'"));
    }
    if text.contains(|letter: char| letter.is_control() && letter != '\n') {
        return None;
    }
    let end = (0..).map(|count| format!("EOF{}", "_".repeat(count))).find(|end| !text.contains(end))?;
    if filters.is_empty() {
        return Some(format!("cat > {name} <<'{end}'\n{text}{end}\n"));
    }
    Some(format!("cat <<'{end}' | {} > {name}\n{text}{end}\n", filters.join(" | ")))
}

fn escaped_lines(name: &str, content: &[u8]) -> String {
    let parts = content.lines_with_terminator().flat_map(|line| line.chunks(500));
    let commands: String = parts.map(|part| format!("printf '{}'\n", octal(part))).collect();
    format!("{{ :\n{commands}}} > {name}\n")
}

/// It runs in a subshell, so the reader's own shell stays where it was.
pub fn script(case: &Case) -> Vec<u8> {
    let lines = case.lines();
    let wanted = |name: &[u8]| lines.is_none() || !case.bundle.build().is_make_source(name);
    let entries: Vec<_> = case.bundle.snapshot.entries().filter(|(name, _)| wanted(name)).collect();
    let folders = entries
        .iter()
        .map(|(name, entry)| if entry.kind == Kind::EmptyFolder { &name[..] } else { path::parent(name) });
    let mut text = String::from("(\ncd \"$(mktemp -d)\" || exit\n");
    for folder in folders.filter(|folder| !folder.is_empty()).collect::<BTreeSet<_>>() {
        text += &format!("mkdir -p -- {}\n", printable(folder));
    }
    for (name, entry) in entries {
        let name = printable(name);
        let content = &entry.blob.bytes[..];
        text += &match entry.kind {
            Kind::EmptyFolder => String::new(),
            Kind::Symlink => format!("ln -s -- {} {name}\n", printable(content)),
            _ => here_document(&name, content).unwrap_or_else(|| escaped_lines(&name, content)),
        };
        if matches!(entry.kind, Kind::File { mode } if mode & 0o100 != 0) {
            text += &format!("chmod +x -- {name}\n");
        }
    }
    let spelled =
        |line: &super::case::Line| line.words.iter().map(|word| printable(word)).collect::<Vec<_>>().join(" ");
    if let Some(limit) = case.symptom.memory_limit() {
        text += &format!("{limit}\n");
    }
    text += &match lines {
        Some(lines) => lines.iter().map(spelled).collect::<Vec<_>>().join(" &&\n"),
        None => format!("make -s -C {}", printable(&[b"./", case.home()].concat())),
    };
    (text + "\n)\n").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_readable_and_comes_back_exactly() {
        for content in ["int a;\n", "int a;\r\n\r\n%s\\n\r\n", "\tint a;\r\n~b\r\n", "EOF\n\tint a;\n"] {
            let script = here_document("/dev/stdout", content.as_bytes()).unwrap();
            assert!(script.contains("int a;\n") && !script.contains(['\r', '\t']), "{script}");
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout.as_bstr(), content);
        }
        assert_eq!(here_document("a", b"mixed\r\nendings\n"), None);
    }
}
