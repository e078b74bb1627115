//! Whether an edit of a Makefile changes what a program other than a compiler does.
//!
//! Such a command may go, but one that stays must be the same in all that gives it its meaning: its words and its
//! folder, how it is quoted, the environment, and the earlier commands whose effects it may see.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use makefile::{Command, Job, Makefile, Span, Variable};
use rustc_hash::FxHashSet;

use crate::analysis::Bundle;
use crate::analysis::programs::runs;
use crate::analysis::scripts::{SUBSTITUTION, source_text, span_text};
use crate::analysis::variables::unread_exports;
use crate::platform;
use crate::workspace::{Build, Digest, digest};

/// A line with one of these words changes how all recipes run.
const DIRECTIVES: [&str; 5] = ["export", "unexport", ".EXPORT_ALL_VARIABLES", ".ONESHELL", ".SHELLFLAGS"];

/// A bundle's Makefile as it is written, also where the bundle goes by the commands that a test was seen to run.
pub fn written_makefile(bundle: &Bundle) -> Arc<Makefile> {
    let build = bundle.build();
    if build.makefile_path.is_some() && build.makefile.jobs.iter().all(|job| job.rule.is_none()) {
        Build::new(&bundle.snapshot, &[]).makefile
    } else {
        Arc::clone(&build.makefile)
    }
}

pub fn differ(before: &Bundle, after: &Bundle) -> bool {
    let new = Recipes::of(after);
    let (commands, substitutions) = (new.others(), new.substitutions());
    if commands.is_empty() && substitutions.is_empty() {
        return false;
    }
    let old = Recipes::of(before);
    let mut known = FxHashSet::default();
    for command in old.others() {
        known.extend([(command.needed, command.meaning), (false, command.meaning)]);
    }
    let has_folder =
        |bundle: &Bundle, dir: &[u8]| bundle.snapshot.has_folder(dir) || bundle.snapshot.get(dir).is_some();
    let is_new = |command: &OtherCommand| {
        // After a `cd` that fails, the rest of its line runs somewhere else.
        let has_lost_folder = has_folder(before, command.dir) && !has_folder(after, command.dir);
        has_lost_folder || !known.contains(&(command.needed, command.meaning))
    };
    let unread = unread_exports(&before.snapshot, &old.makefile);
    let directives = old.directives(&unread);
    if commands.iter().any(is_new)
        || !substitutions.is_subset(&old.substitutions())
        || directives != new.directives(&unread)
    {
        return true;
    }
    let all_is_evaluated =
        directives.is_empty() && substitutions.is_empty() && commands.iter().all(|command| command.is_evaluated);
    let may_be_seen = |variable: &&Variable| {
        // Make exports whatever it has found in its own environment.
        let is_inherited = variable.name == "SHELL" || std::env::var_os(platform::os(&variable.name)).is_some();
        match variable.compiler_only {
            true => is_inherited && !variable.referenced && !all_is_evaluated,
            false => is_inherited || !all_is_evaluated,
        }
    };
    let names: BTreeSet<_> = old.makefile.variables.iter().filter(may_be_seen).map(|variable| &variable.name).collect();
    names.into_iter().filter(|name| !unread.contains(*name)).any(|name| old.definitions(name) != new.definitions(name))
}

/// A command that is not a compiler's, or that lets the shell do more than start the compiler.
struct OtherCommand<'a> {
    needed: bool,
    dir: &'a [u8],
    /// Whether its words say all that it does: the shell expands nothing, and it runs no script of the bundle.
    is_evaluated: bool,
    meaning: Digest,
}

struct Recipes<'a> {
    bundle: &'a Bundle,
    makefile: Arc<Makefile>,
}

impl<'a> Recipes<'a> {
    fn of(bundle: &'a Bundle) -> Recipes<'a> {
        Recipes { bundle, makefile: written_makefile(bundle) }
    }

    fn text(&self, span: &Span) -> &[u8] {
        span_text(&self.bundle.snapshot, &self.makefile, span)
    }

    fn sources(&self) -> impl Iterator<Item = &[u8]> {
        self.makefile.sources.iter().map(|source| source_text(&self.bundle.snapshot, source))
    }

    fn substitutions(&self) -> BTreeSet<&[u8]> {
        let lines = self.sources().flat_map(|text| text.lines()).filter(|line| !is_comment(line));
        lines.flat_map(|line| SUBSTITUTION.find_iter(line)).map(|found| found.as_bytes()).collect()
    }

    /// Without the lines that only export one of the `unread` variables.
    fn directives(&self, unread: &BTreeSet<BString>) -> Vec<&[u8]> {
        let is_needless = |line: &[u8]| {
            let name = line.strip_prefix(b"export ").and_then(|rest| rest.split(|byte| b":?+=".contains(byte)).next());
            name.is_some_and(|name| unread.contains(name.trim().as_bstr()))
        };
        let is_directive = |line: &&[u8]| {
            let mut words = line.split(|byte| b" \t:=".contains(byte));
            !line.starts_with(b"\t")
                && !is_comment(line)
                && !is_needless(line)
                && words.any(|word| DIRECTIVES.iter().any(|known| word == known.as_bytes()))
        };
        self.sources().flat_map(|text| text.lines()).filter(is_directive).collect()
    }

    fn definitions(&self, name: &[u8]) -> Vec<&[u8]> {
        let variables = self.makefile.variables.iter().filter(|variable| variable.name == name);
        variables.map(|variable| self.text(&variable.span)).collect()
    }

    /// A recipe line without the words of compilers, which passes may change.
    fn shell_text(&self, job: &Job, line: &Span) -> Vec<u8> {
        let mut text = self.text(line).to_vec();
        let compilers = job.commands.iter().filter(|command| command.is_compiler);
        for span in compilers.flat_map(|command| &command.words).filter_map(|word| word.span.as_ref()) {
            if span.file == line.file && line.range.start <= span.range.start && span.range.end <= line.range.end {
                text[span.range.start - line.range.start..span.range.end - line.range.start].fill(b' ');
            }
        }
        bstr::join(" ", text.fields())
    }

    /// The lines that run in the command's shell, up to its own.
    fn shell_lines(&self, job: &Job, command: &Command, one_shell: bool) -> Vec<u8> {
        let Some(own) = &command.line else { return Vec::new() };
        let mut lines = Vec::new();
        if one_shell && let Some(rule) = job.rule {
            lines.extend(self.makefile.rules[rule].recipe.iter().take_while(|line| *line != own));
        }
        lines.push(own);
        bstr::join("\n", lines.into_iter().map(|line| self.shell_text(job, line)).filter(|text| !text.is_empty()))
    }

    fn others(&self) -> Vec<OtherCommand<'_>> {
        let one_shell = self.sources().any(|text| text.contains_str(".ONESHELL"));
        let scripts = &self.bundle.context.protection.scripts.all;
        let mut runs = runs(self.bundle);
        runs.retain(|run| run.command.line.is_some() && !one_shell && run.is_plain());
        let (mut others, mut earlier) = (Vec::new(), 0 as Digest);
        for job in &self.makefile.jobs {
            for command in &job.commands {
                let written = command.line.as_ref().map_or(&[][..], |line| self.text(line));
                let shell_expands = written.contains_str("$$") || written.contains(&b'`');
                if command.is_compiler && (!shell_expands || command.literal) {
                    continue;
                }
                // The reduction rewrites a built program, so its name and its arguments may change as well.
                if runs.iter().any(|run| run.command.line == command.line) {
                    let meaning = digest(b"run of a built program");
                    others.push(OtherCommand { needed: job.needed, dir: &command.dir, is_evaluated: true, meaning });
                    continue;
                }
                let mut words = Vec::new();
                if !command.is_compiler {
                    words = bstr::join("\0", command.words.iter().map(|word| &word.text));
                }
                let names_script = scripts.iter().any(|script| words.contains_str(base::path::file_name(script)));
                let sees_earlier = shell_expands
                    || words.find_byteset("$`").is_some()
                    || names_script
                    || one_shell
                    || command.dir != job.dir
                    || !self.makefile.exact;
                let is_evaluated = !sees_earlier && command.alone && words.find_byteset("*?[{~").is_none();
                let mut parts = vec![command.dir.to_vec(), words];
                if !is_evaluated {
                    parts.push(self.shell_lines(job, command, one_shell));
                }
                let own = digest(&parts.join(&b"\0\0"[..]));
                let meaning = if sees_earlier && job.needed { own ^ earlier.rotate_left(1) } else { own };
                if job.needed {
                    earlier = earlier.wrapping_add(own);
                }
                others.push(OtherCommand { needed: job.needed, dir: &command.dir, is_evaluated, meaning });
            }
        }
        others
    }
}

fn is_comment(line: &[u8]) -> bool {
    line.trim_start().starts_with(b"#")
}
