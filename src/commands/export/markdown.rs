//! An issue to paste, with one block that recreates the bundle and runs it.

use std::collections::BTreeSet;

use anyhow::Result;
use base::path;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

use super::Case;
use crate::analysis::Class;
use crate::analysis::diagnostics::without_colour;
use crate::human::note;
use crate::workspace::{Kind, Root, Snapshot};

const MAX_GITHUB_ISSUE_BYTES: usize = 65_536;
const OUTPUT_LINES: usize = 40;

pub fn issue(case: &Case) -> Result<Vec<u8>> {
    let (script, nothing) = (script(case), Snapshot::new(vec![Root::WHOLE_TREE], []));
    case.replay(&nothing, &script)?;
    let version = |compiler: &BString| -> Result<String> {
        let script = [&quote(compiler)[..], b" --version"].concat();
        let (_, output) = case.run_script(&nothing, &script, Vec::new())?;
        Ok(bstr::join("\n", output.lines().take(2).filter(|line| !line.starts_with(b"Copyright")))
            .to_str_lossy()
            .into())
    };
    let mut text = format!("### Failure\n\n{}", fenced("text", &format!("{:#}", case.signature)));
    text += if case.is_flaky { "It does not happen in every run.\n\n" } else { "" };
    text += &format!("### Compiler\n\n{}", fenced("text", &version(&case.compiler)?));
    if let Some(good) = &case.good_compiler {
        text += &format!("The same build succeeds with:\n\n{}", fenced("text", &version(good)?));
    }
    text += "### Files\n\n";
    for file in
        case.bundle.files().iter().filter(|file| matches!(file.class, Class::Cpp | Class::ModuleMap | Class::Text))
    {
        let language = if file.class == Class::Cpp { "cpp" } else { "text" };
        text +=
            &format!("{}\n\n{}", inline_code(&file.path.to_str_lossy()), fenced(language, &file.text().to_str_lossy()));
    }
    text += &format!("### To reproduce\n\nPaste this into a shell.\n\n{}", fenced("sh", &script.to_str_lossy()));
    text += &format!("### Output\n\n{}", fenced("text", &output_with_symbols(case, &nothing, &script)?));
    if text.len() > MAX_GITHUB_ISSUE_BYTES {
        note(
            "this is longer than a GitHub issue may be; reduce the bundle first, or attach the export of --format tar",
        );
    }
    Ok(case.secrets.hide(format!("{}\n", text.trim_end()).as_bytes()))
}

fn ticks_for(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn fenced(language: &str, text: &str) -> String {
    format!("{0}{language}\n{1}\n{0}\n\n", ticks_for(text, 3), text.trim_end_matches('\n'))
}

fn inline_code(text: &str) -> String {
    format!("{0}{1}{2}{1}{0}", ticks_for(text, 1), if text.contains('`') { " " } else { "" }, text.replace('\n', " "))
}

fn output_with_symbols(case: &Case, tree: &Snapshot, script: &[u8]) -> Result<String> {
    let mut env = crate::failure::cheap_crashes();
    env.retain(|(name, _)| name != "LLVM_DISABLE_SYMBOLIZATION");
    let mut output = Vec::new();
    for _ in 0..super::case::MAX_TRIES {
        let run = case.run_script(tree, script, env.clone())?;
        output = without_colour(&run.1);
        if run.0 != crate::process::Exit::SUCCESS {
            break;
        }
    }
    // Every absolute path is cut down to its last part, and addresses differ from run to run.
    let noise = Regex::new(r#"(?m-u)(^|[\s('"=])/[^\s:)'"]*/|(\s)0x[0-9a-f]{12,16} "#)?;
    let lines =
        output.lines().filter(|line| !line.contains_str("Program arguments:") && !line.starts_with(b"InstalledDir:"));
    Ok(noise.replace_all(&bstr::join("\n", lines.take(OUTPUT_LINES)), &b"$1$2"[..]).to_str_lossy().into())
}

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

/// It runs in a subshell, so the reader's own shell stays where it was.
fn script(case: &Case) -> Vec<u8> {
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
        let (name, content) = (printable(name), &entry.blob.bytes[..]);
        // A terminal takes a pasted tab for a key, and a page has no way to hold other bytes.
        let plain = content
            .to_str()
            .ok()
            .filter(|text| text.ends_with('\n') && !text.contains(|c: char| c.is_control() && c != '\n'));
        text += &match (entry.kind, plain) {
            (Kind::EmptyFolder, _) => String::new(),
            (Kind::Symlink, _) => format!("ln -s -- {} {name}\n", printable(content)),
            (_, Some(plain)) => {
                let end = (0..)
                    .map(|count| format!("EOF{}", "_".repeat(count)))
                    .find(|end| !plain.contains(end))
                    .unwrap_or_default();
                format!("cat > {name} <<'{end}'\n{plain}{end}\n")
            }
            _ => {
                let parts = content
                    .lines_with_terminator()
                    .flat_map(|line| line.chunks(500))
                    .map(|part| format!("printf '{}'\n", octal(part)));
                format!("{{ :\n{}}} > {name}\n", parts.collect::<String>())
            }
        };
        if matches!(entry.kind, Kind::File { mode } if mode & 0o100 != 0) {
            text += &format!("chmod +x -- {name}\n");
        }
    }
    let spelled =
        |line: &super::case::Line| line.words.iter().map(|word| printable(word)).collect::<Vec<_>>().join(" ");
    text += &match lines {
        Some(lines) => lines.iter().map(spelled).collect::<Vec<_>>().join(" &&\n"),
        None => format!("make -s -C {}", printable(&[b"./", case.home()].concat())),
    };
    (text + "\n)\n").into()
}
