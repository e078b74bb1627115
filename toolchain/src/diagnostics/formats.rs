//! Brings all forms in which compilers print diagnostics to the classic one: `file:line:column: kind: message`.

use std::borrow::Cow;

use bstr::ByteSlice;
use serde_json::Value;

/// The output without colours and links, and with JSON, SARIF, GCC's nested notes and clang-cl's places as plain lines.
pub fn classic(output: &[u8]) -> Vec<u8> {
    let output = without_colour(output);
    let (mut text, mut rest) = (Vec::with_capacity(output.len()), &output[..]);
    let mut is_in_a_diagnostic = false;
    while let Some(line) = rest.lines_with_terminator().next() {
        let mut length = line.len();
        if let Some((lines, json_length)) = json(rest) {
            text.extend(lines.bytes());
            length = json_length;
        } else if line[0] != b' ' {
            is_in_a_diagnostic = line.contains_str(": ");
            text.extend(&*with_classic_place(line));
        } else if is_in_a_diagnostic && let Some(note) = nested_note(line, &rest[length..]) {
            text.extend(note);
        } else {
            text.extend(line);
        }
        rest = &rest[length..];
    }
    text
}

/// The classic line for one that starts with GCC's bullet, which is a star under `LANG=C`.
fn nested_note(line: &[u8], following: &[u8]) -> Option<Vec<u8>> {
    let message = ["• ", "* "].iter().find_map(|bullet| line.trim_start().strip_prefix(bullet.as_bytes()))?;
    let next = following.lines().next().unwrap_or_default().trim();
    // A line of source may start so too, and Clang before 17 quotes that with nothing but a caret below it.
    if next.contains(&b'^') && next.iter().all(|byte| b" ~^".contains(byte)) {
        return None;
    }
    // The place of a nested note follows on a line of its own, unless it is that of the error.
    let has_place = regex!(r"^[^|•*]+:[0-9]+(:[0-9]+)?:$").is_match(&next.to_str_lossy());
    Some([if has_place { next } else { b":" }, b" note: ", message].concat())
}

/// Clang also prints a place as `file(line,column):` for Visual Studio, and as `file +line:column:` for vi.
fn with_classic_place(line: &[u8]) -> Cow<'_, [u8]> {
    let form = regex::bytes::regex!(
        r"(?-u)^([^:]+)(?:\(([0-9]+)(?:,([0-9]+))?\) ?| \+([0-9]+)(?::([0-9]+))?): ((?:fatal )?error|warning|note|remark): "
    );
    if !["): ", ") : ", " +"].iter().any(|sign| line.contains_str(sign)) {
        return line.into();
    }
    form.replace(line, |found: &regex::bytes::Captures| {
        let parts: Vec<_> = found.iter().skip(1).flatten().map(|part| part.as_bytes()).collect();
        let (kind, place) = parts.split_last().expect("the form has a kind");
        [&place.join(&b':')[..], b": ", kind, b": "].concat()
    })
}

/// The text without its terminal escapes.
pub fn without_colour(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split_str("\x1b");
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let end = match part.first() {
            Some(b'[') => part.iter().position(u8::is_ascii_alphabetic).map_or(0, |last| last + 1),
            // A link ends with a bell, or with an escape and a backslash.
            Some(b']') => part.find_byte(b'\x07').map_or(part.len(), |last| last + 1),
            Some(b'\\') => 1,
            _ => 0,
        };
        plain.extend(&part[end..]);
    }
    plain
}

/// The lines for the diagnostics at the start of `text`, and the number of bytes that those take.
fn json(text: &[u8]) -> Option<(String, usize)> {
    if !text.starts_with(b"[{") && !text.starts_with(b"{") {
        return None;
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    let mut lines = String::new();
    for diagnostic in items(&value) {
        add_gcc_diagnostic(diagnostic, &mut lines);
    }
    for run in items(&value["runs"]) {
        for result in items(&run["results"]) {
            let kind = result["level"].as_str().or(result["ruleId"].as_str()).unwrap_or("warning");
            let option = result["ruleId"].as_str().filter(|rule| rule.starts_with('-'));
            // Clang lists the ranges that it would underline before the place itself.
            let place = items(&result["locations"]).last().unwrap_or(&Value::Null);
            lines += &sarif_line(place, kind, &result["message"], option);
            for note in items(&result["relatedLocations"]).filter(|note| note["message"].is_object()) {
                lines += &sarif_line(note, "note", &note["message"], None);
            }
        }
        for crash in items(&run["invocations"]).flat_map(|invocation| items(&invocation["toolExecutionNotifications"]))
        {
            lines += &sarif_line(&crash["locations"][0], "internal compiler error", &crash["message"], None);
        }
    }
    if lines.is_empty() { None } else { Some((lines, values.byte_offset())) }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn add_gcc_diagnostic(diagnostic: &Value, lines: &mut String) {
    let (Some(kind), Some(message)) = (diagnostic["kind"].as_str(), diagnostic["message"].as_str()) else { return };
    let caret = &diagnostic["locations"][0]["caret"];
    let place = (caret["file"].as_str(), &caret["line"], &caret["column"]);
    *lines += &line(place, kind, message, diagnostic["option"].as_str());
    for child in items(&diagnostic["children"]) {
        add_gcc_diagnostic(child, lines);
    }
}

fn sarif_line(location: &Value, kind: &str, message: &Value, option: Option<&str>) -> String {
    let physical = &location["physicalLocation"];
    let file = physical["artifactLocation"]["uri"].as_str().map(|uri| uri.trim_start_matches("file://"));
    let place = (file, &physical["region"]["startLine"], &physical["region"]["startColumn"]);
    line(place, kind, message["text"].as_str().unwrap_or_default(), option)
}

fn line(
    (file, line, column): (Option<&str>, &Value, &Value),
    kind: &str,
    message: &str,
    option: Option<&str>,
) -> String {
    let number = |value: &Value| value.as_u64().unwrap_or(0);
    let option = option.map_or(String::new(), |option| format!(" [{option}]"));
    format!("{}:{}:{}: {kind}: {}{option}\n", file.unwrap_or("compiler"), number(line), number(column), message.trim())
}
