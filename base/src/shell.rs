//! Reading and writing simple commands for sh.

use bstr::{BString, ByteSlice};

use crate::{script, words};

/// The builtins and reserved words of dash and bash. Some are also programs, but those may behave differently.
const BUILTINS: &str = ". : [ [[ ]] alias bg bind break builtin caller case cd chdir command compgen complete \
    compopt continue coproc declare dirs disown echo enable esac eval exec exit export false fc fg for function \
    getopts hash help history in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly \
    return select set shift shopt source suspend test time times trap true type typeset ulimit umask unalias unset wait";

/// The words of `line`, only if sh would run exactly these as a program.
///
/// That rules out expansions, globs, redirections, operators, assignments and builtins.
pub fn simple_command(line: &[u8]) -> Option<Vec<BString>> {
    let mut commands = script::split(line, false);
    while commands.pop_if(|last| last.range.is_empty() && last.end == script::End::Line).is_some() {}
    let [command] = <[_; 1]>::try_from(commands).ok()?;
    let program = command.words.first()?.text.as_slice();
    let is_program = !program.is_empty()
        && !program.contains(&b'=')
        && !script::is_keyword(program)
        && !words(BUILTINS.as_bytes()).any(|builtin| builtin == program);
    let is_plain = command.end == script::End::Line && !command.redirected && !command.unterminated;
    // Bash expands a tilde in any word that looks like an assignment.
    let is_literal = command.words.iter().all(|word| !word.expands) && !line.contains_str("=~") && !line.contains(&0);
    (is_program && is_plain && is_literal).then(|| command.words.into_iter().map(|word| word.text).collect())
}

/// The words of a command line that a program has printed, without their quotes. Nothing is expanded.
pub fn words_of(line: &[u8]) -> Vec<BString> {
    script::split(line, false).into_iter().flat_map(|command| command.words).map(|word| word.text).collect()
}

/// Quotes an argument for sh, unless it is safe as it is.
pub fn quote(word: &[u8]) -> BString {
    if !word.is_empty() && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte)) {
        return word.into();
    }
    [b"'", word.replace("'", r"'\''").as_slice(), b"'"].concat().into()
}
