//! Reads a test for LLVM's lit: its `RUN` lines, and the parts that `split-file` makes of it.

use bstr::{BString, ByteSlice};

/// The commands of a test, with continued lines joined. Substitutions are left as they are written.
pub fn commands(text: &[u8]) -> Vec<BString> {
    let mut commands: Vec<BString> = Vec::new();
    let mut is_continued = false;
    for line in text.lines() {
        let line = line.trim_start_with(|start| "/#;* \t".contains(start)).trim_end();
        if line == b"END." {
            break;
        }
        let Some(command) = line.strip_prefix(b"RUN:") else { continue };
        let text = command.strip_suffix(b"\\").unwrap_or(command).trim();
        match commands.last_mut() {
            Some(start) if is_continued => start.extend([b" ", text].concat()),
            _ => commands.push(text.into()),
        }
        is_continued = command.ends_with(b"\\");
    }
    commands
}

/// The name of the part that this line starts. Any one character may stand for the `//`.
pub fn part_name(line: &[u8]) -> Option<&[u8]> {
    let name = line.strip_prefix(b"//--- ").or_else(|| line.get(1..)?.strip_prefix(b"--- "))?;
    Some(name.trim())
}

/// The name and the content of each part.
pub fn parts(text: &[u8]) -> Vec<(&[u8], Vec<u8>)> {
    let mut parts: Vec<(&[u8], Vec<u8>)> = Vec::new();
    for line in text.lines_with_terminator() {
        match (part_name(line), parts.last_mut()) {
            (Some(name), _) => parts.push((name, Vec::new())),
            (None, Some((_, content))) => content.extend(line),
            (None, None) => {}
        }
    }
    parts
}

/// Replaces each `%NAME` and `%%`. The first name in the table that fits counts. An unknown one is the error.
pub fn substitute(command: &[u8], table: &[(&str, Vec<u8>)]) -> Result<Vec<u8>, BString> {
    let mut text = Vec::new();
    let mut rest = command;
    while let Some((before, after)) = rest.split_once_str("%") {
        text.extend(before);
        let name_length = after.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"_{}/:".contains(byte));
        // A letter may follow a name of one letter, as in `%tdir`.
        let fits = |name: &str| {
            let next = after.strip_prefix(name.as_bytes())?.first();
            Some(name.len() == 1 || next.is_none_or(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_'))
        };
        if let Some(after) = after.strip_prefix(b"%") {
            text.push(b'%');
            rest = after;
        } else if let Some((name, value)) = table.iter().find(|(name, _)| fits(name) == Some(true)) {
            text.extend(value);
            rest = &after[name.len()..];
        } else {
            return Err([b"%", &after[..name_length.count()]].concat().into());
        }
    }
    text.extend(rest);
    Ok(text)
}

/// What `%clang_cc1` stands for after the compiler's name. The folder of Clang's own headers is a shell word.
pub fn front_end_flags(own_headers: &[u8]) -> Vec<u8> {
    [b"-cc1 -internal-isystem ", own_headers, b" -nostdsysteminc"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_has_commands_and_parts() {
        let text = b"// RUN: a \\\r\n// RUN:   b\n# RUN: c\n// END.\n// RUN: d\n//--- x.h\n1\n#--- y\n";
        assert_eq!(commands(text), ["a b", "c"]);
        assert_eq!(parts(text), [(&b"x.h"[..], b"1\n".to_vec()), (b"y", Vec::new())]);
    }

    #[test]
    fn only_whole_names_are_substituted() {
        let table = [("clang", b"cc".to_vec()), ("t", b"/t".to_vec())];
        assert_eq!(substitute(b"%clang %t.o 5%%t", &table).unwrap(), b"cc /t.o 5%t");
        assert_eq!(substitute(b"%clang_cl x", &table).unwrap_err(), "%clang_cl");
    }
}
