//! A parsed map as short lines that do not depend on its layout.

use std::ops::Range;

use modulemap::{MemberKind, Text, TokenKind, parse, tokens};

/// One line for each module, member and skipped run.
pub fn outline(text: &[u8]) -> Vec<String> {
    let map = parse(text);
    let mut lines = Vec::new();
    for module in &map.modules {
        let mut line = format!("module {}", parts(&module.id));
        if let Some(parent) = module.parent {
            line += &format!(" in {}", parts(&map.modules[parent].id));
        }
        line.extend(module.qualifiers.iter().map(|qualifier| format!(" +{}", words(text, qualifier).concat())));
        line.extend(module.extern_path.iter().map(|path| format!(" from {}", value(path))));
        lines.push(line);
        lines.extend(module.members.iter().map(|member| describe(text, &member.kind)));
    }
    lines.extend(map.skipped.iter().map(|run| format!("skipped {}", words(text, run).join(" "))));
    lines
}

fn describe(text: &[u8], member: &MemberKind) -> String {
    match member {
        MemberKind::Header(header) => {
            let mut line = format!("{:?} {}", header.role, value(&header.path));
            if header.private {
                line += " private";
            }
            line.extend(header.attributes.iter().map(|attributes| format!(" {}", words(text, attributes).join(" "))));
            line
        }
        MemberKind::UmbrellaDirectory(path) => format!("UmbrellaDirectory {}", value(path)),
        MemberKind::Use(id) => format!("Use {}", parts(id)),
        MemberKind::Export(id) => format!("Export {}", parts(id)),
        MemberKind::ExportAs(name) => format!("ExportAs {}", value(name)),
        MemberKind::Conflict(id) => format!("Conflict {}", parts(id)),
        MemberKind::ExcludeModule(name) => format!("ExcludeModule {}", value(name)),
        MemberKind::Requires | MemberKind::Link | MemberKind::ConfigMacros => format!("{member:?}"),
    }
}

fn value(text: &Text) -> String {
    text.value.escape_ascii().to_string()
}

fn parts(id: &[Text]) -> String {
    id.iter().map(value).collect::<Vec<_>>().join("|")
}

/// The tokens in `range`, without blanks and comments.
pub fn words(text: &[u8], range: &Range<usize>) -> Vec<String> {
    let text = &text[range.clone()];
    tokens(text)
        .into_iter()
        .filter(|token| !matches!(token.kind, TokenKind::Blank | TokenKind::Comment))
        .map(|token| String::from_utf8_lossy(&text[token.range]).into_owned())
        .collect()
}
