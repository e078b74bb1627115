//! The simple commands in shell text. Nothing is run.
//!
//! Variables, `cd`, subshells and a few harmless substitutions are followed. The result of anything else is unknown,
//! and a compiler command that depends on something unknown is refused.

mod expand;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use base::path;
use base::script::{self, End, SimpleCommand, assignment};
use bstr::{BString, ByteSlice};
use toolchain::environment::{OTHER_VARIABLES, SEARCH_VARIABLES};
use toolchain::{Role, compiler};

use crate::import::command::Listed;
use crate::import::request::WATCH_INSTEAD;

/// The shell syntax that is not evaluated, named for the user.
#[derive(Clone)]
struct Unknown(String);

type Value = Result<BString, Unknown>;

/// What a subshell cannot change for its parent.
#[derive(Clone)]
struct Scope {
    dir: Value,
    pushed_dirs: Vec<Value>,
    variables: BTreeMap<BString, Value>,
    exported: BTreeSet<BString>,
    /// Set once a file has been read with `source`, which may have set any variable.
    sourced: Option<Unknown>,
}

/// What an open parenthesis has started.
enum Parenthesis {
    Subshell(Scope),
    Array,
    FunctionHead,
}

pub struct Shell {
    /// `$0`. A log has none.
    script: Option<BString>,
    scope: Scope,
    parentheses: Vec<Parenthesis>,
    /// The open compound commands. Only a plain `{` runs its content exactly once.
    blocks: Vec<Option<&'static str>>,
    functions: BTreeSet<BString>,
    awaits_function_body: bool,
    temporary_files: u32,
    found: Vec<Listed>,
}

const CASE: &str = "a `case`";

pub fn script(text: &[u8], file: &[u8], dir: &[u8]) -> Result<Vec<Listed>> {
    let mut shell = Shell { script: Some(file.into()), ..Shell::for_log() };
    // Commands that were pasted from a terminal have its prompt.
    let lines = text.lines().map(|line| line.strip_prefix(b"$ ").unwrap_or(line));
    shell.read(&bstr::join("\n", lines), dir)?;
    Ok(shell.found)
}

impl Shell {
    pub fn for_log() -> Shell {
        let scope = Scope {
            dir: Ok(BString::default()),
            pushed_dirs: Vec::new(),
            variables: BTreeMap::new(),
            exported: BTreeSet::new(),
            sourced: None,
        };
        Shell {
            script: None,
            scope,
            parentheses: Vec::new(),
            blocks: Vec::new(),
            functions: BTreeSet::new(),
            awaits_function_body: false,
            temporary_files: 0,
            found: Vec::new(),
        }
    }

    pub fn into_commands(self) -> Vec<Listed> {
        self.found
    }

    /// Reads text that starts in this folder. Variables last from one call to the next.
    pub fn read(&mut self, text: &[u8], dir: &[u8]) -> Result<()> {
        self.scope.dir = Ok(dir.into());
        self.parentheses.clear();
        self.blocks.clear();
        self.read_commands(text)
    }

    fn read_commands(&mut self, text: &[u8]) -> Result<()> {
        let commands = script::split(text, false);
        if commands.iter().any(|command| command.unterminated) {
            if self.script.is_some() {
                bail!("the script has a quote that is never closed; mend it, or {WATCH_INSTEAD}");
            }
            // In a log, this is a message.
            return Ok(());
        }
        let mut condition = None;
        for command in &commands {
            let written: Vec<_> = command.words.iter().map(|word| &text[word.range.clone()]).collect();
            let written = self.after_keywords(&written);
            let ends_the_script = written.first().is_some_and(|program| *program == b"exit")
                && self.script.is_some()
                && self.parentheses.is_empty()
                && self.obstacle(condition).is_none()
                && !text[..command.range.start].ends_with(b"&&");
            if ends_the_script {
                break;
            }
            if command.end != End::Open {
                self.simple_command(written, condition)?;
            }
            self.follow_parentheses(command, written);
            let operator = &text[command.range.end..];
            let is_test = written.first().is_some_and(|program| matches!(*program, b"[" | b"[[" | b"test"));
            let is_a_conditional_and = operator.starts_with(b"&&") && (is_test || condition.is_some());
            if operator.starts_with(b"||") || is_a_conditional_and {
                condition = Some("a condition with `||` or `&&`");
            } else if !written.is_empty() || command.end == End::Close {
                condition = None;
            }
        }
        Ok(())
    }

    /// Opens and closes blocks, and returns the words that are a command.
    fn after_keywords<'w, 't>(&mut self, mut words: &'w [&'t [u8]]) -> &'w [&'t [u8]] {
        loop {
            match words {
                [b"if", ..] => self.blocks.push(Some("an `if`")),
                [b"while" | b"until", ..] => self.blocks.push(Some("a loop")),
                [b"for" | b"select", rest @ ..] => {
                    self.blocks.push(Some("a loop"));
                    if let Some(name) = rest.first() {
                        self.scope.variables.insert((*name).into(), Err(Unknown("a loop".into())));
                    }
                    return &[];
                }
                [b"case", ..] => {
                    self.blocks.push(Some(CASE));
                    return &[];
                }
                [b"function", name, ..] => {
                    self.define_function(name);
                    words = &words[1..];
                }
                [b"{", ..] if std::mem::take(&mut self.awaits_function_body) => self.blocks.push(Some("a function")),
                [b"{", ..] => self.blocks.push(None),
                [b"}" | b"fi" | b"done" | b"esac", ..] => _ = self.blocks.pop(),
                [word, ..] if script::is_keyword(word) => {}
                _ => return words,
            }
            words = &words[1..];
        }
    }

    fn define_function(&mut self, name: &[u8]) {
        self.functions.insert(name.into());
        self.awaits_function_body = true;
    }

    fn follow_parentheses(&mut self, command: &SimpleCommand, written: &[&[u8]]) {
        match (command.end, written.last().and_then(|word| word.strip_suffix(b"=")), written) {
            (End::Open, Some(name), _) => {
                let name = name.strip_suffix(b"+").unwrap_or(name);
                self.scope.variables.insert(name.into(), Err(Unknown("an array".into())));
                self.parentheses.push(Parenthesis::Array);
            }
            (End::Open, None, [name]) if *name != b"time" => {
                self.define_function(name);
                self.parentheses.push(Parenthesis::FunctionHead);
            }
            (End::Open, ..) => self.parentheses.push(Parenthesis::Subshell(self.scope.clone())),
            (End::Close, ..) if self.blocks.last() != Some(&Some(CASE)) => {
                if let Some(Parenthesis::Subshell(outer)) = self.parentheses.pop() {
                    self.scope = outer;
                }
            }
            _ => {}
        }
    }

    /// Why a command here may run any number of times.
    fn obstacle(&self, condition: Option<&str>) -> Option<Unknown> {
        let in_array = matches!(self.parentheses.last(), Some(Parenthesis::Array));
        let block = if in_array { Some("an array") } else { self.blocks.iter().find_map(|block| *block) };
        block.or(condition).map(|syntax| Unknown(syntax.into()))
    }

    fn simple_command(&mut self, written: &[&[u8]], condition: Option<&str>) -> Result<()> {
        let obstacle = self.obstacle(condition);
        let exports = written.first().is_some_and(|program| *program == b"export");
        let declares = exports || matches!(written.first(), Some(&(b"readonly" | b"local" | b"declare")));
        if declares || written.iter().all(|word| variable_set_by(word).is_some()) {
            for word in &written[usize::from(declares)..] {
                self.assign(word, obstacle.as_ref());
                if exports {
                    self.scope.exported.insert(variable_set_by(word).unwrap_or(word).into());
                }
            }
            return Ok(());
        }
        let mut words = Vec::new();
        let mut unknown = obstacle;
        let program = written.iter().position(|word| assignment(word).is_none());
        for (index, word) in written.iter().enumerate() {
            let expanded = match self.expand(word, Some(index) >= program) {
                Ok(none)
                    if none.is_empty() && Some(index) == program && self.names_no_program(&written[index + 1..]) =>
                {
                    Err(Unknown(format!("the unset variable {}", word.as_bstr())))
                }
                expanded => expanded,
            };
            match expanded {
                Ok(expanded) => words.extend(expanded),
                Err(cause) => {
                    unknown.get_or_insert(cause);
                    words.push(if Some(index) == program { UNKNOWN_PROGRAM.into() } else { (*word).into() });
                }
            }
        }
        self.run(words, unknown, written)
    }

    /// A launcher's variable may be empty, as in `$CCACHE cc`. A compiler's may not.
    fn names_no_program(&mut self, rest: &[&[u8]]) -> bool {
        let next = rest.iter().find_map(|word| self.expand(word, true).ok()?.into_iter().next());
        next.is_some_and(|word| compiler::family(&word).is_none())
    }

    fn assign(&mut self, word: &[u8], obstacle: Option<&Unknown>) {
        let (Some(name), Some((head, text))) = (variable_set_by(word), word.split_once_str("=")) else { return };
        let text = if head.ends_with(b"+") { [b"${", name, b"}", text].concat() } else { text.to_vec() };
        let value = match obstacle {
            Some(obstacle) => Err(obstacle.clone()),
            None => self.expand(&text, false).map(|words| bstr::concat(words).into()),
        };
        self.scope.variables.insert(name.into(), value);
    }

    fn run(&mut self, words: Vec<BString>, unknown: Option<Unknown>, written: &[&[u8]]) -> Result<()> {
        let Some(program) = words.first() else { return Ok(()) };
        match (path::file_name(program), &words[1..]) {
            (b"cd" | b"pushd", [.., folder]) => {
                let old = self.scope.dir.clone();
                self.scope.dir = match unknown {
                    Some(cause) => Err(cause),
                    None if folder == "-" => Err(Unknown("`cd -`".into())),
                    None if folder.starts_with(b"/") => Ok(path::join(b"/", folder).into()),
                    None => old.clone().map(|dir| path::join(&dir, folder).into()),
                };
                if program == "pushd" {
                    self.scope.pushed_dirs.push(old);
                }
            }
            (b"popd", _) => self.scope.dir = self.scope.pushed_dirs.pop().unwrap_or(Err(Unknown("`popd`".into()))),
            (b"." | b"source", _) => self.scope.sourced = Some(Unknown("a file that is read with `source`".into())),
            (b"unset", names) => self.scope.variables.extend(names.iter().map(|name| (name.clone(), Ok("".into())))),
            (b"sh" | b"bash", [flag, text])
                if flag == "-c" && unknown.is_none() && text.len() < written.concat().len() =>
            {
                let outer = self.scope.clone();
                self.read_commands(text)?;
                self.scope = outer;
            }
            _ => return self.list(words, unknown, written),
        }
        Ok(())
    }

    fn list(&mut self, words: Vec<BString>, unknown: Option<Unknown>, written: &[&[u8]]) -> Result<()> {
        let known = match unknown.or_else(|| self.hidden_compiler(&words)) {
            Some(cause) => Err(cause),
            None => self.scope.dir.clone().and_then(|dir| Ok((dir, self.environment()?))),
        };
        match known {
            Ok((dir, env)) => self.found.push(Listed { env, ..Listed::new(&dir, words) }),
            Err(Unknown(syntax)) if self.builds_something(&words) || self.hidden_compiler(&words).is_some() => bail!(
                "`{}` depends on {syntax}, and modshrink does not evaluate such shell syntax; {WATCH_INSTEAD}",
                bstr::join(" ", written).as_bstr()
            ),
            Err(_) => {}
        }
        Ok(())
    }

    /// What runs a compiler command that it is given as its arguments.
    fn hidden_compiler(&self, words: &[BString]) -> Option<Unknown> {
        let program = words.first()?;
        let passes_on = self.functions.contains(program)
            || matches!(&program[..], b"eval" | b"xargs" | b"find" | b"parallel" | b"sh" | b"bash");
        let names_one = || words.iter().flat_map(|word| base::words(word)).any(|word| compiler::family(word).is_some());
        (self.script.is_some() && passes_on && names_one())
            .then(|| Unknown(format!("the commands that `{program}` runs")))
    }

    fn builds_something(&self, words: &[BString]) -> bool {
        let Some(line) = compiler::parse(words) else {
            return self.script.is_some() && words.first().is_some_and(|program| toolchain::link::is_archiver(program));
        };
        if words[line.program] == UNKNOWN_PROGRAM {
            let roles = [Role::Compile, Role::EmitModule, Role::SyntaxOnly, Role::Standard, Role::Cc1];
            return roles.into_iter().any(|role| line.has(role));
        }
        // A message in a log may quote a command.
        let is_command = self.script.is_some() || compiler::family(&words[0]).is_some();
        is_command && line.has(Role::Input)
    }

    /// The variables that the text has changed for the programs that it runs.
    fn environment(&self) -> Result<Vec<(BString, BString)>, Unknown> {
        let mut env = Vec::new();
        for (name, value) in &self.scope.variables {
            let matters = name == "PATH" || SEARCH_VARIABLES.iter().chain(&OTHER_VARIABLES).any(|known| name == known);
            if matters && (self.scope.exported.contains(name) || expand::inherited(name).is_some()) {
                env.push((name.clone(), value.clone()?));
            }
        }
        Ok(env)
    }
}

/// Stands for a program whose name cannot be known. It is a compiler's name, so that the arguments are parsed.
const UNKNOWN_PROGRAM: &str = "/unknown/c++";

/// The name in `NAME=value` or `NAME+=value`.
fn variable_set_by(word: &[u8]) -> Option<&[u8]> {
    let (head, _) = word.split_once_str("=")?;
    let name = head.strip_suffix(b"+").unwrap_or(head);
    assignment(&[name, b"="].concat()).and(Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>> {
        let commands = script(text.as_bytes(), b"/s/build.sh", b"/w")?;
        Ok(commands.iter().filter(|command| command.words[0] == "cc").map(Listed::to_string).collect())
    }

    #[test]
    fn a_script_has_variables_and_folders() {
        let script = "#!/bin/sh\r\nF=\"-a  -b\"\r\nexport G=$F\nG+=' -g'\ncd \"$(dirname \"$0\")\"\ncd 'x y'\n\
            ${NO_SUCH:-cc} $G \"$F\" \\\n -I$PWD/i 2>&1 >log # why\n(cd z && cc 1); cc a\\ b || exit 1\nsh -c 'cc 2'\nexit\ncc 3";
        let commands = ["/s/x y: cc|-a|-b|-g|-a  -b|-I/s/x|y/i", "/s/x y/z: cc|1", "/s/x y: cc|a b", "/s/x y: cc|2"];
        assert_eq!(read(script).unwrap(), commands);
    }

    #[test]
    fn syntax_that_no_compiler_depends_on_is_passed_over() {
        let script = "die() { echo \"$1\"; exit 1; }\nfor f in *.o; do rm $f; done\nN=$(nproc)\n\
            case $N in 1) echo one ;; esac\ncat > a.c <<'E'\nit's\ncc 0\nE\ncc -DA=b[0] $(mktemp) $(mktemp)";
        assert_eq!(read(script).unwrap(), ["/w: cc|-DA=b[0]|/w/tmp.1|/w/tmp.2"]);
    }

    #[test]
    fn other_syntax_is_refused_by_name() {
        for (script, name) in [
            ("cc -c *.c", "the glob *.c"),
            ("cc -c {a,b}.c", "the glob {a,b}.c"),
            ("for a in 1 2; do\ncc -c $a.c\ndone", "a loop"),
            ("if x; then F=-g; fi; cc $F a.c", "an `if`"),
            ("[ -z \"$C\" ] && C=gcc; $C -c a.c", "a condition"),
            ("f() { cc -c a.c; }", "a function"),
            ("run() { \"$@\"; }; run cc -c a.c", "that `run` runs"),
            ("ls | xargs cc -c", "that `xargs` runs"),
            ("F=(-g); cc \"${F[@]}\" a.c", "${F[@]}"),
            ("cc $(pkg-config --cflags x) a.c", "the output of $(pkg-config"),
            ("cd $(git rev-parse --show-toplevel); cc a.c", "the output of $(git"),
            (". ./env.sh; cc $FLAGS a.c", "`source`"),
            ("$NO_SUCH -c a.c", "the unset variable $NO_SUCH"),
            ("cc -c $1", "$1"),
        ] {
            let error = read(script).expect_err(script).to_string();
            assert!(error.contains(name) && error.contains("-- COMMAND"), "{script}: {error}");
        }
    }

    #[test]
    fn quoted_words_come_back_and_nothing_panics() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let word: Vec<u8> =
                (0..random.usize(..12)).map(|_| *random.choice(b"a1 $(){}`~*:-'\"\\;&|<>#=\xFF").unwrap()).collect();
            let _ = script(&word, b"/s", b"/");
            let found = script(&[b"cc ", &base::shell::quote(&word)[..]].concat(), b"/s", b"/").unwrap();
            assert_eq!(found[0].words[1], word);
        }
    }
}
