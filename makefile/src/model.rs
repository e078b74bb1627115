//! What an evaluation takes and returns.

use std::ops::Range;

use bstr::BString;

/// What a command runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Compiler,
    /// It is a compiler if its response files hold a compiler's flags.
    PossibleWrapper,
    Other,
}

/// The files and programs that make can see. Paths are normalised, `/`-separated and relative to one root.
pub trait Files {
    /// The contents of a file, if it exists.
    fn read(&self, path: &[u8]) -> Option<&[u8]>;
    /// Every file. Called only for wildcards.
    fn paths(&self) -> Vec<&[u8]>;
    /// Only the words of a compiler are safe to edit.
    fn program(&self, words: &[Word]) -> Program;
    /// Whether make would find this variable in its environment. A result that depends on one is not exact.
    fn is_in_environment(&self, _variable: &[u8]) -> bool {
        false
    }
}

/// A range of bytes in one source.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Span {
    /// An index into [`Makefile::sources`].
    pub file: usize,
    /// Offsets into the file's original bytes.
    pub range: Range<usize>,
}

/// A Makefile with all that it includes and runs recursively.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Makefile {
    /// Root-relative paths: the Makefile, included ones, sub-makefiles and response files.
    pub sources: Vec<BString>,
    /// The rules as written, also in branches that were not taken.
    pub rules: Vec<Rule>,
    /// Each assignment or `define` as written, also in branches that were not taken.
    pub variables: Vec<Variable>,
    /// Each comment outside recipes and `define`s, without its newline.
    pub comments: Vec<Span>,
    /// One for each target with a rule, in serial order: the default goal's first, then the others.
    pub jobs: Vec<Job>,
    /// The Makefile's own `SHELL`, expanded.
    pub shell: Option<BString>,
    /// Whether it changes how recipes run, by `.ONESHELL`, `.SHELLFLAGS`, `.IGNORE` or a `SHELL` of its own.
    pub configures_shell: bool,
    /// False if anything could not be evaluated, such as `$(shell)`. Only make itself can tell the commands then.
    pub exact: bool,
}

impl Makefile {
    /// Whether running the words of the goal's commands in turn, at the top, does just what make would.
    pub fn is_list_of_commands(&self) -> bool {
        let is_plain = |command: &Command| {
            let is_assignment = |word: &Word| base::script::assignment(&word.text).is_some();
            command.alone && command.literal && !command.words.first().is_some_and(is_assignment)
        };
        let mut jobs = self.jobs.iter().filter(|job| job.needed);
        self.exact
            && !self.configures_shell
            && jobs.all(|job| job.exports.is_empty() && job.commands.iter().all(is_plain))
    }
}

/// A rule as written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// The whole rule, with its recipe and last newline.
    pub span: Span,
    /// The targets, expanded.
    pub targets: Vec<Word>,
    /// The prerequisites, expanded, with the order-only ones last.
    pub prerequisites: Vec<Word>,
    /// The offset in `span.file` at which ` x` adds a normal prerequisite.
    pub prerequisites_end: usize,
    /// Each logical line with its tab and newline. One after `;` has the `;` and no newline.
    pub recipe: Vec<Span>,
    /// Whether this is a pattern, static pattern or suffix rule.
    pub pattern: bool,
}

/// An assignment or `define` as written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    /// The name, expanded.
    pub name: BString,
    /// The whole definition, with its newline and any targets that it is specific to.
    pub span: Span,
    /// Whether a source or a built-in rule in use mentions it, or it is exported or special to make.
    pub referenced: bool,
    /// Whether it reaches only compiler commands and lists of targets or prerequisites.
    pub compiler_only: bool,
}

/// A target, and the commands that make it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// The root-relative folder in which make runs; empty for the root.
    pub dir: BString,
    /// The target as make names it.
    pub target: BString,
    /// The rule that gives the recipe, else the first that names the target. None if built in or from `$(eval)`.
    pub rule: Option<usize>,
    /// The prerequisites from all of its rules, order-only ones included.
    pub prerequisites: Vec<Word>,
    /// Whether the default goal needs it.
    pub needed: bool,
    /// Whether `.PHONY` lists it.
    pub phony: bool,
    /// The variables that the Makefile puts into the environment of its recipe.
    pub exports: Vec<(BString, BString)>,
    /// The simple commands of its recipe, except `cd`.
    pub commands: Vec<Command>,
}

/// One simple command of a recipe.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// Its whole recipe line.
    pub line: Option<Span>,
    /// Whether it is the only command of that line, with no redirection, pipe or `cd`.
    pub alone: bool,
    /// Whether the shell expands none of its words, and make minds its failure.
    pub literal: bool,
    /// The root-relative folder in which it runs.
    pub dir: BString,
    /// Expanded and unquoted, without redirections. A compiler's response files are spliced in.
    pub words: Vec<Word>,
    pub is_compiler: bool,
}

/// An expanded word and its origin.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    /// The word, unquoted.
    pub text: BString,
    /// The outermost source text whose deletion removes exactly this word. None if there is none, or if it lies in
    /// a command other than a compiler's or in a variable that is not [`Variable::compiler_only`].
    pub span: Option<Span>,
    /// Whether the span also serves elsewhere: another job, or a second use in this one.
    pub shared: bool,
}

impl AsRef<[u8]> for Word {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}
