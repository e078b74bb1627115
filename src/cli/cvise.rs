//! The rest of C-Vise's command line. `docs/from-cvise.md` has the table.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use globset::Glob;

use super::wrong_usage;
use crate::human::note;

/// Each flag, whether it takes a value, and why it changes nothing.
const IGNORED: [(&str, bool, &str); 18] = [
    ("renaming", false, "names are shortened unless you pass --no-rename"),
    ("sllooww", false, "every run goes on until no pass can do more"),
    ("shaddap", false, "a pass that fails is reported and skipped"),
    ("die-on-pass-bug", false, "a pass that fails is skipped"),
    ("no-give-up", false, "no pass gives up"),
    ("skip-initial-passes", false, "passes are ordered by what they yield"),
    ("start-with-pass", true, "passes are ordered by what they yield, and a run carries on where it stopped"),
    ("skip-interestingness-test-check", false, "the first test also shows what the build does"),
    ("no-timing", false, "the progress always shows the time"),
    ("timestamp", false, "the progress always shows the time"),
    ("no-cache", false, "results are confirmed without any cache; --no-build-cache switches the build cache off"),
    ("max-improvement", true, "large steps are what makes a run fast"),
    ("pass-group", true, "one set of passes serves all languages; --remove-pass switches some off"),
    (
        "clang-delta-std",
        true,
        "the built-in passes need no standard, and --clang-delta takes that of the bundle's commands",
    ),
    ("skip-after-n-transforms", true, "a pass runs while it yields most"),
    ("hint-begin-index", true, "it belongs to --action"),
    ("hint-end-index", true, "it belongs to --action"),
    ("to-utf8", false, "files in any encoding are reduced as they are"),
];

/// Flags that would change the result if they were ignored, with what to use.
const REFUSED: [(&str, &str); 4] = [
    ("pass-group-file", "choose passes with --remove-pass, and add your own with --hints-from"),
    ("clang-delta-preserve-routine", "put the comments `modshrink: off` and `modshrink: on` around the function"),
    ("action", "reducing is the default; to print hints, use `modshrink hints`"),
    ("hints-file", "use --hints-from 'cat FILE', with the format in docs/hints.md"),
];

#[derive(Args, Default)]
#[command(next_help_heading = "From C-Vise")]
pub struct CviseOptions {
    /// Treat all files as plain text
    #[arg(long)]
    pub not_c: bool,
    /// Save each candidate on which the test exits with this status, as cvise_extra_N
    #[arg(long, value_name = "STATUS")]
    pub also_interesting: Option<i32>,
    #[arg(long, hide = true)]
    pub debug: bool,
    #[command(flatten)]
    others: Others,
}

/// The names of those in the two tables that were given.
#[derive(Default)]
struct Others(Vec<&'static str>);

fn others() -> impl Iterator<Item = (&'static str, bool)> {
    IGNORED
        .iter()
        .map(|(name, takes_value, _)| (*name, *takes_value))
        .chain(REFUSED.iter().map(|(name, _)| (*name, true)))
}

impl Args for Others {
    fn augment_args(command: Command) -> Command {
        let action = |takes_value| if takes_value { ArgAction::Append } else { ArgAction::Count };
        let args = others().map(|(name, takes_value)| Arg::new(name).long(name).hide(true).action(action(takes_value)));
        command.args(args).mut_arg("skip-interestingness-test-check", |arg| arg.short('s'))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Others {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name: &&str| matches.value_source(name) == Some(clap::parser::ValueSource::CommandLine);
        Ok(Others(others().map(|(name, _)| name).filter(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl CviseOptions {
    pub fn explain(&self, removed_passes: &[String]) {
        if let Some((name, remedy)) = REFUSED.iter().find(|(name, _)| self.others.0.contains(name)) {
            wrong_usage(format!("C-Vise's --{name} is not supported; {remedy}"));
        }
        for (name, _, reason) in IGNORED.iter().filter(|(name, ..)| self.others.0.contains(name)) {
            note(format!("--{name} changes nothing here: {reason}"));
        }
        for (theirs, ours) in removed_passes.iter().filter_map(|name| Some((name, our_passes(name)?))) {
            note(match ours {
                [] if theirs == MAKEFILE_PASS => format!("leaving Makefiles as they are for C-Vise's {theirs}"),
                [] => format!("there is no pass like C-Vise's {theirs} to remove; --list-passes names ours"),
                _ => format!("removing {} for C-Vise's {theirs}", ours.join(", ")),
            });
        }
    }
}

/// Many of our passes edit the Makefile, so removing this one protects the file.
const MAKEFILE_PASS: &str = "MakefilePass";

/// The files that no pass of C-Vise would touch once these are removed.
pub fn kept_files(removed_passes: &[String]) -> Option<Glob> {
    removed_passes.iter().find(|name| *name == MAKEFILE_PASS)?;
    Glob::new("{Makefile,makefile,GNUmakefile,*.mk}").ok()
}

/// What corresponds to a pass of C-Vise. `None` if the name is not in its style.
pub fn our_passes(theirs: &str) -> Option<&'static [&'static str]> {
    let (class, argument) = theirs.split_once("::").unwrap_or((theirs, ""));
    Some(match class.strip_suffix("Pass")? {
        _ if argument.starts_with("rename") => &["rename", "final-names"],
        "Lines" => &["lines"],
        "Balanced" => &["brackets"],
        "Clex" | "ClexHints" => &["tokens"],
        "Comments" => &["comments"],
        "Blank" => &["blank-space"],
        "LineMarkers" => &["line-markers"],
        "Includes" => &["includes"],
        "IncludeIncludes" | "InlineIncludes" => &["inline-header"],
        "If" | "UnIfDef" => &["branches"],
        "Indent" => &["format"],
        "ClangModuleMap" => &["prune-maps", "unimported-headers"],
        "RmUnusedFiles" => &["unused-files"],
        _ => &[],
    })
}
