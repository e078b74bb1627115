//! The commands of clang-tidy, clangd and their like, in the one form `TOOL OPTIONS SOURCE -- FLAGS`.

use bstr::BString;
use toolchain::Role;
use toolchain::tools::{self, ToolCommand};

use super::command::{Command, Listed, absolute};
use super::sources::database;
use crate::platform;

/// One command for each source of such a tool, or else the command as it is.
pub fn with_flags(listed: &Listed) -> Vec<Listed> {
    let Some((program, words)) = listed.words.split_first().filter(|(program, _)| tools::reads_a_database(program))
    else {
        return vec![listed.clone()];
    };
    let tool = ToolCommand::read(words);
    let mut commands = Vec::new();
    for source in tool.sources.iter().map(|source| absolute(&listed.dir, source)) {
        let (dir, flags) = match &tool.flags {
            // CMake puts the compiler's whole command there.
            Some(words) if words.first().is_some_and(|first| !first.starts_with(b"-")) => (
                listed.dir.clone(),
                tools::flags_for_a_tool(&Listed { words: words.clone(), ..listed.clone() }.expanded_words()),
            ),
            Some(_) => return vec![listed.clone()],
            None => match from_a_database(listed, tool.database.as_ref(), &source) {
                Some(found) => found,
                None => continue,
            },
        };
        let words = [vec![program.clone()], tool.options.clone(), vec![source.into(), "--".into()], flags].concat();
        commands.push(Listed { dir, words, ..listed.clone() });
    }
    if commands.is_empty() { vec![listed.clone()] } else { commands }
}

/// The folder and the flags of a source. Unless a folder is named, the tools look in those above the source.
fn from_a_database(listed: &Listed, named: Option<&BString>, source: &[u8]) -> Option<(Vec<u8>, Vec<BString>)> {
    let folders = match named {
        Some(folder) => vec![platform::path(&absolute(&listed.dir, folder)).to_owned()],
        None => {
            platform::path(source).ancestors().skip(1).flat_map(|above| [above.into(), above.join("build")]).collect()
        }
    };
    for folder in folders {
        if let Ok(text) = crate::text::read(&folder.join(tools::DATABASE)) {
            let compiles_it = |command: &Command| command.paths(&[Role::Input]).iter().any(|input| input == source);
            let entries = database::commands(&text, &folder).ok()?;
            let entry = entries.into_iter().find(|entry| Command::compilers(entry).iter().any(compiles_it))?;
            return Some((entry.dir.clone(), tools::flags_for_a_tool(&entry.expanded_words())));
        } else if let Ok(text) = crate::text::read(&folder.join(tools::CLANGD_FLAGS)) {
            let flags = bstr::ByteSlice::lines(&text[..]).filter(|line| !line.is_empty()).map(BString::from);
            return Some((platform::bytes(&folder).to_vec(), flags.collect()));
        }
    }
    None
}
