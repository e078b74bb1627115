//! The files that decide which commands run: scripts, Makefiles that we do not evaluate, and what they read.
//!
//! Without its line `OUT=out`, a script's `rm -rf $OUT/*` is another command. So such a file loses only its comments,
//! or goes as a whole, once nothing names it. Names are found in the text, which errs on the side of finding too many.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use base::path;
use bstr::ByteSlice;
use globset::{GlobBuilder, GlobMatcher};
use makefile::{Makefile, Span};
use regex::bytes::Regex;
use rustc_hash::FxHashSet;
use toolchain::Role;

use super::CPP_EXTENSIONS;
use crate::platform;
use crate::workspace::{Build, Snapshot, TreePath};

const SCRIPT_EXTENSIONS: &str = "sh bash zsh ksh py pl rb tcl awk sed cmake ninja";
const MAKEFILE_EXTENSIONS: &str = "mk mak make";
/// What compilers read besides C++. A tool that is given one of these takes no orders from it.
const OTHER_SOURCE_EXTENSIONS: &str = "modulemap cppmap ll mir mlir td s S asm cl hip f f90 F F90 rs swift d go zig";
/// The bytes that end a file's name in a command.
const SEPARATORS: &[u8] = b" \t\r\n;&|()<>'\"`=,:${}@";

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?m-u){pattern}")).expect("the pattern is a constant")
}

/// Where make or a recipe's shell uses what a command prints or a file holds.
pub static SUBSTITUTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:\$[({](?:shell|file)\s|\$\$\()(?:[^()\n]|\([^()\n]*\))*|`[^`\n]*`|^[\w ]+!=.*"));
/// The operand of an interpreter.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?:(?:^|[;&|({'"]|then |do )[\s@+-]*(?:\.|source)|(?:^|[\s;&|(/'"@])(?:(?:ba|da|z|k)?sh|python[\d.]*|perl|ruby))[ \t]+(?:-[abd-z]+[ \t]+)*("[^"\n]*"|'[^'\n]*'|[^\s;&|)]+)"#,
    )
});
/// The operand of `make -f`.
static MAKE_CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i:make)\b[^\n;&|]*[ \t](?:-s?f|--(?:make)?file=?)[ \t]*([^\s;&|)]+)"));
static RULE_WITH_RECIPE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[^\s#][^\n=;{]*:[^\n=;{]*\n\t"));
static CPP_DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| regex(r"^#(?:include|define|ifndef|ifdef|pragma) "));

#[derive(Clone, Default)]
pub struct Scripts {
    pub all: BTreeSet<TreePath>,
    /// Those that the test itself sources or hands to an interpreter. They cannot go either.
    pub called_by_test: BTreeSet<TreePath>,
}

impl Scripts {
    /// `test` is the text of the user's test.
    pub fn find(inputs: &Snapshot, test: &[u8]) -> Scripts {
        let build = Build::new(inputs, &[]);
        let files = || inputs.entries().filter_map(|(path, entry)| Some((path, entry.text()?, entry)));
        let files = || files().filter(|(.., entry)| !entry.blob.is_binary()).map(|(path, text, _)| (path, text));
        // Where there is nothing to build, the scripts are the thing to reduce.
        let has_build = files().any(|(path, text)| has_extension(path, CPP_EXTENSIONS) || is_makefile(path, text));
        if inputs.len() < 2 || !has_build {
            return Scripts::default();
        }
        let compiled: FxHashSet<_> = build.steps.iter().flat_map(|step| step.paths(Role::Input)).collect();
        let (mut scripts, mut unread) = (Scripts::default(), Vec::new());
        let (called, made) = (Names::operands(&CALL, test), Names::operands(&MAKE_CALL, test));
        for (path, text) in files().filter(|(path, _)| !compiled.contains(&path[..]) && !build.is_make_source(path)) {
            // A script that is an INPUT of its own is meant to be reduced, unless the build runs it.
            let is_given = inputs.is_root(path);
            if made.has(path) || (called.has(path) && !is_given) {
                scripts.called_by_test.insert(path.clone());
            } else if !is_makefile(path, text) && (is_given || !is_script(path, text)) {
                continue;
            }
            scripts.all.insert(path.clone());
            unread.push(text);
        }

        let commands = command_text(inputs, &build.makefile);
        let mut substituted = Names::of(&bstr::join("\n", SUBSTITUTION.find_iter(&commands).map(|at| at.as_bytes())));
        substituted.globs.clear();
        unread.push(&commands);
        while !unread.is_empty() {
            let text = bstr::join("\n", unread.drain(..));
            let (named, called) = (Names::of(&text), Names::operands(&CALL, &text));
            for (path, text) in files().filter(|(path, _)| !compiled.contains(&path[..])) {
                let is_read = named.has(path) && !build.is_make_source(path) && !is_source(path, text);
                let is_in_use = is_read || called.has(path) || substituted.has(path);
                if is_in_use && scripts.all.insert(path.clone()) {
                    unread.push(text);
                }
            }
        }
        scripts
    }

    /// Whether the test, the Makefile or another script of `tree` names this one.
    pub fn any_is_named(&self, scripts: &[&TreePath], tree: &Snapshot, makefile: &Makefile) -> bool {
        let texts = self.all.iter().filter_map(|script| tree.get(script)?.text());
        let named = Names::of(&bstr::join("\n", texts.chain([&command_text(tree, makefile)[..]])));
        scripts.iter().any(|script| self.called_by_test.contains(*script) || named.has(script))
    }
}

/// The files that a Makefile's commands name, directly or through the files that they name.
pub fn named_files(tree: &Snapshot, makefile: &Makefile) -> BTreeSet<TreePath> {
    let mut named = BTreeSet::new();
    let words = makefile.jobs.iter().flat_map(|job| &job.commands).flat_map(|command| &command.words);
    let mut unread = [command_text(tree, makefile), bstr::join(" ", words.map(|word| &word.text))].join(&b'\n');
    while !unread.is_empty() {
        let names = Names::of(&std::mem::take(&mut unread));
        for (path, entry) in tree.entries().filter(|(path, _)| names.has(path)) {
            if named.insert(path.clone()) && !entry.blob.is_binary() && !is_source(path, &entry.blob.bytes) {
                unread.extend([&entry.blob.bytes[..], b"\n"].concat());
            }
        }
    }
    named
}

/// The lines of a script that are certain to be comments. The search ends where a string may span lines.
pub fn comment_lines(file: &[u8], text: &[u8]) -> Vec<Range<usize>> {
    if !is_script(file, text) && !is_makefile(file, text) {
        return Vec::new();
    }
    let (mut comments, mut start, mut is_continued) = (Vec::new(), 0, false);
    for line in text.lines_with_terminator() {
        let leaves_open = |quote: &str| line.find_iter(quote).count() % 2 == 1;
        let continues = line.trim_end().ends_with(b"\\");
        if line.trim_start().starts_with(b"#") && !line.starts_with(b"#!") && !is_continued && !continues {
            comments.push(start..start + line.len());
        } else if ["'", "\"", "`"].into_iter().any(leaves_open)
            || line.contains_str("<<")
            || line.starts_with(b"define")
        {
            break;
        }
        (start, is_continued) = (start + line.len(), continues);
    }
    comments
}

fn has_extension(file: &[u8], list: &str) -> bool {
    // A template is of the kind of the file that is made from it.
    let extension = path::extension(file.strip_suffix(b".in").unwrap_or(file));
    list.split(' ').any(|known| known.as_bytes() == extension)
}

pub(super) fn is_source(file: &[u8], text: &[u8]) -> bool {
    has_extension(file, CPP_EXTENSIONS)
        || has_extension(file, OTHER_SOURCE_EXTENSIONS)
        || path::file_name(file) == b"module.map"
        || CPP_DIRECTIVE.is_match(text)
}

fn is_script(file: &[u8], text: &[u8]) -> bool {
    has_extension(file, SCRIPT_EXTENSIONS) || (text.starts_with(b"#!") && !has_extension(file, CPP_EXTENSIONS))
}

fn is_makefile(file: &[u8], text: &[u8]) -> bool {
    let by_name = has_extension(file, MAKEFILE_EXTENSIONS) || path::file_name(file).contains_str("akefile");
    let by_content = || !is_script(file, text) && !is_source(file, text) && RULE_WITH_RECIPE.is_match(text);
    !has_extension(file, CPP_EXTENSIONS) && (by_name || by_content())
}

/// The text of one of a Makefile's sources.
pub fn source_text<'a>(tree: &'a Snapshot, source: &[u8]) -> &'a [u8] {
    tree.follow(source).and_then(|file| tree.get(file)?.text()).unwrap_or_default()
}

pub fn span_text<'a>(tree: &'a Snapshot, makefile: &Makefile, span: &Span) -> &'a [u8] {
    source_text(tree, &makefile.sources[span.file]).get(span.range.clone()).unwrap_or_default()
}

/// All of a Makefile that may reach a program other than a compiler, both as written and as expanded.
pub(super) fn command_text(tree: &Snapshot, makefile: &Makefile) -> Vec<u8> {
    let commands = || makefile.jobs.iter().flat_map(|job| &job.commands);
    let mut only_compile: FxHashSet<_> = commands().filter_map(|command| command.line.as_ref()).collect();
    let mut lines = Vec::new();
    for command in commands().filter(|command| !command.is_compiler || !command.alone) {
        if let Some(line) = &command.line {
            only_compile.remove(line);
        }
        if !command.is_compiler {
            lines.push(bstr::join(" ", command.words.iter().map(|word| &word.text)));
        }
    }
    let recipes = makefile.rules.iter().flat_map(|rule| &rule.recipe).filter(|line| !only_compile.contains(line));
    let variables = makefile.variables.iter().filter(|variable| !variable.compiler_only);
    for span in recipes.chain(variables.map(|variable| &variable.span)) {
        lines.push(span_text(tree, makefile, span).to_vec());
    }
    for source in &makefile.sources {
        lines.extend(SUBSTITUTION.find_iter(source_text(tree, source)).map(|found| found.as_bytes().to_vec()));
    }
    lines.join(&b'\n')
}

/// The files that some commands may mean. Their folders are ignored, as we do not know where each command runs.
struct Names {
    text: Vec<u8>,
    words: FxHashSet<Vec<u8>>,
    globs: Vec<GlobMatcher>,
}

impl Names {
    fn of(commands: &[u8]) -> Names {
        let text = commands.replace("\\", "");
        let words: FxHashSet<_> = text.split(|byte| SEPARATORS.contains(byte)).collect();
        // A word without a letter, such as `*`, says too little about what it matches.
        let patterns = words.iter().filter(|word| word.contains(&b'*') && word.iter().any(u8::is_ascii_alphabetic));
        let globs = patterns.filter_map(|word| {
            let anywhere = format!("**/{}", word.to_str().ok()?.trim_start_matches(['.', '/']));
            Some(GlobBuilder::new(&anywhere).literal_separator(true).build().ok()?.compile_matcher())
        });
        Names { globs: globs.collect(), words: words.iter().map(|word| path::file_name(word).to_vec()).collect(), text }
    }

    /// Only what the first group of `call` matches.
    fn operands(call: &Regex, commands: &[u8]) -> Names {
        let operands = call.captures_iter(commands).filter_map(|found| found.get(1));
        Names::of(&bstr::join("\n", operands.map(|operand| operand.as_bytes())))
    }

    fn has(&self, file: &[u8]) -> bool {
        let name = path::file_name(file);
        let is_one_word = name.find_byteset(SEPARATORS).is_none();
        let is_spelled = if is_one_word { self.words.contains(name) } else { self.text.contains_str(name) };
        is_spelled || self.globs.iter().any(|glob| glob.is_match(platform::path(file)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(listing: &str, test: &str, expected: &[&str]) {
        let scripts = Scripts::find(&Snapshot::from_listing(listing), test.as_bytes());
        assert_eq!(scripts.all.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn what_a_recipe_runs_sources_or_reads_is_found() {
        let listing = "//--- Makefile\nD = where\nOUT = $(shell cat $(D) out.h)\n\
            a.o: vector notes.txt\n\tsh prep; . ./my\\ env; cp a.h.in a.h; llc b.ll; cat conf/*\n\tg++ -c a.cc -I$(OUT)\n\
            //--- prep\n. sub/vars\necho vector a.cc\n//--- sub/vars\n//--- my env\n//--- where\n//--- out.h\n//--- conf/x\n\
            //--- a.cc\n//--- a.h.in\n//--- b.ll\n//--- notes.txt\n//--- vector\n#pragma once\npublic:\n\tint x;\n";
        check(listing, "", &["conf/x", "my env", "out.h", "prep", "sub/vars", "where"]);
    }

    #[test]
    fn a_makefile_is_known_under_any_name() {
        let listing = "//--- Makefile.repro\n//--- rules.txt\nall:\n\ttrue\n//--- short\nall:; true\n//--- a.txt\n";
        check(listing, "make -C r -f short && test -f r/a.txt", &["Makefile.repro", "rules.txt", "short"]);
    }

    #[test]
    fn a_makefile_that_is_evaluated_is_left_to_its_passes() {
        check("//--- Makefile\nall:\n\t$(MAKE) -f inner.mk\n//--- inner.mk\na.o:\n\tcc -c a.c\n//--- a.c\n", "", &[]);
    }

    #[test]
    fn scripts_with_nothing_to_build_are_the_thing_to_reduce() {
        check("//--- a.sh\n. ./b.sh\n//--- b.sh\n", "sh a.sh", &[]);
    }
}
