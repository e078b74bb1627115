//! The files of Clang's `-ivfsoverlay`, which show real files under other names.

use base::path;
use bstr::{BString, ByteSlice};
use serde_json::Value;

/// Each virtual path with the real file or folder behind it. `None` unless the text is YAML with braces, or JSON.
///
/// `home` is the folder of the overlay's file, and `dir` that of the command. Both are absolute.
pub fn parse(text: &[u8], home: &[u8], dir: &[u8]) -> Option<Vec<(BString, BString)>> {
    let overlay: Value = serde_json::from_str(&as_json(&text.to_str_lossy())).ok()?;
    let is_relative = overlay["overlay-relative"] == "true";
    let root = if overlay["root-relative"] == "overlay-dir" { home } else { dir };
    let mut open: Vec<_> = overlay["roots"].as_array()?.iter().map(|entry| (root.to_vec(), entry)).collect();
    let mut files = Vec::new();
    while let Some((folder, entry)) = open.pop() {
        let name = path::join(&folder, entry["name"].as_str()?.as_bytes());
        match entry["external-contents"].as_str() {
            Some(real) if is_relative => {
                files.push((name.into(), path::join(home, real.trim_start_matches('/').as_bytes()).into()));
            }
            Some(real) => files.push((name.into(), path::join(dir, real.as_bytes()).into())),
            None => open.extend(entry["contents"].as_array()?.iter().map(|inner| (name.clone(), inner))),
        }
    }
    Some(files)
}

/// Every scalar becomes a string. Comments and trailing commas go.
fn as_json(yaml: &str) -> String {
    let tokens = regex!(r#""(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|#.*|[\[\]{}:,]|[^\s\[\]{}:,]+"#);
    let mut json = String::new();
    for token in tokens.find_iter(yaml).map(|token| token.as_str()) {
        match token.as_bytes() {
            [b'#', ..] | b"---" | b"..." => {}
            [b']' | b'}'] => {
                json.truncate(json.trim_end_matches(',').len());
                json += token;
            }
            [b'[' | b'{' | b':' | b','] | [b'"', ..] => json += token,
            [b'\'', .., b'\''] => json += &Value::from(token[1..token.len() - 1].replace("''", "'")).to_string(),
            _ => json += &Value::from(token).to_string(),
        }
    }
    json
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_nest_and_keys_come_in_any_order() {
        let text = b"# c\n{ 'version': 0, overlay-relative: true, 'roots': [ { 'contents': [\n\
            { \"external-contents\": '/r/it''s.h', 'name': \"a.h\" }, ], 'name': '/v' } ] }";
        assert_eq!(super::parse(text, b"/home", b"/dir").unwrap(), [("/v/a.h".into(), "/home/r/it's.h".into())]);
        assert_eq!(super::parse(b"version: 0\nroots:\n- name: /v\n", b"/", b"/"), None);
    }
}
