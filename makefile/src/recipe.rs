//! Turns expanded recipe lines into commands.

use std::ops::Range;

use base::response_file;
use base::script::{self, End, SimpleCommand};
use bstr::BString;

use crate::expand::Reference;
use crate::make::Make;
use crate::model::{Command, Program, Span, Word};
use crate::path;
use crate::session::STEP;
use crate::syntax::RecipeLine;
use crate::text::Text;

pub(crate) struct ExpandedLine {
    pub written: RecipeLine,
    text: Text,
    references: Vec<Reference>,
}

impl Make<'_, '_> {
    pub fn expand_line(&mut self, written: RecipeLine) -> ExpandedLine {
        let mut references = Vec::new();
        let text = self.expand_noting(&written.command, Some(&mut references));
        ExpandedLine { written, text, references }
    }

    /// Splits a recipe, and notes which variables reach anything but a compiler. `rules` name its target.
    pub fn commands(&mut self, lines: &[ExpandedLine], rules: &[usize]) -> Vec<Command> {
        let mut commands = Vec::new();
        let mut dir = self.dir.clone();
        let mut exposes_targets = false;
        let mut exposes_prerequisites = false;
        for line in lines {
            let exposed = self.split_line(line, &mut dir, &mut commands);
            for reference in &line.references {
                let next = exposed.partition_point(|range| range.end < reference.output.start);
                if exposed.get(next).is_some_and(|range| range.start <= reference.output.end) {
                    self.session.usage.expose(&line.written.command.contents[reference.source.clone()]);
                    exposes_targets |= reference.reads.target;
                    exposes_prerequisites |= reference.reads.prerequisites;
                }
            }
        }
        // `rm -rf $(@D)/*` depends on the variables in the rule's first line.
        for rule in rules.iter().map(|&rule| &self.rules.all[rule]) {
            let lists =
                [(exposes_targets, &rule.written_targets), (exposes_prerequisites, &rule.written_prerequisites)];
            for (exposed, list) in lists {
                if exposed && self.session.spend(list.range.len()) {
                    self.session.usage.expose(list.bytes());
                }
            }
        }
        commands
    }

    /// Returns the parts of the expanded line that are not a compiler's words, in order.
    fn split_line(&mut self, line: &ExpandedLine, dir: &mut BString, commands: &mut Vec<Command>) -> Vec<Range<usize>> {
        let parts = script::split(&line.text.bytes, true);
        let mut exposed = Vec::new();
        let mut outer_dirs = Vec::new();
        for part in &parts {
            if !self.session.spend(part.words.len() * STEP + dir.len()) {
                break;
            }
            let command = self.command(line, part, dir, parts.len() == 1);
            if command.is_compiler {
                exposed.extend(part.side_effects.iter().cloned());
            } else {
                exposed.push(part.range.clone());
            }
            let program = command.words.first().map(|word| word.text.as_slice());
            let matters = command.is_compiler || matches!(program, Some(b"cd" | b"make"));
            let has_unknown_words = matters && part.words.iter().any(|word| word.expands);
            if part.unterminated || has_unknown_words {
                self.session.inexact();
            }
            match (program, command.words.last()) {
                (Some(b"cd"), Some(to)) if command.words.len() > 1 => *dir = path::join(dir, &to.text),
                (Some(b"cd"), _) => self.session.inexact(),
                (Some(_), _) => commands.push(command),
                (None, _) => {}
            }
            match part.end {
                End::Open => outer_dirs.push(dir.clone()),
                End::Close => *dir = outer_dirs.pop().unwrap_or_else(|| dir.clone()),
                End::Line if !self.rules.one_shell => dir.clone_from(&self.dir),
                End::Line | End::Operator => {}
            }
        }
        exposed
    }

    fn command(&mut self, line: &ExpandedLine, part: &SimpleCommand, dir: &BString, only: bool) -> Command {
        let is_keyword = |word: &&script::ShellWord| script::is_keyword(&line.text.bytes[word.range.clone()]);
        let keywords = part.words.iter().take_while(is_keyword).count();
        let mut words: Vec<Word> =
            part.words[keywords..].iter().map(|word| line.text.word(word.text.clone(), word.range.clone())).collect();
        let program = self.session.files.program(&words);
        let mut is_compiler = program == Program::Compiler;
        let has_response_file = |words: &[Word]| words.iter().any(|word| word.text.starts_with(b"@"));
        if program != Program::Other && has_response_file(&words) {
            let spliced = response_file::expand(words.clone(), &mut |name| self.response_file(&path::join(dir, name)));
            if self.session.files.program(&spliced) == Program::Compiler {
                (words, is_compiler) = (spliced, true);
            }
        }
        if !is_compiler {
            for word in words.iter_mut() {
                (word.span, word.shared) = (None, false);
            }
        } else if has_response_file(&words) {
            self.session.inexact();
        }
        let alone = only && keywords == 0 && !part.redirected && *dir == self.dir;
        let mut prefix = line.text.bytes.iter().take_while(|byte| b" \t@+-".contains(byte));
        let literal = !prefix.any(|byte| *byte == b'-') && part.words.iter().all(|word| !word.expands);
        Command { line: line.written.whole.span(), alone, literal, dir: dir.clone(), words, is_compiler }
    }

    fn response_file(&mut self, path: &BString) -> Option<Vec<Word>> {
        let source = self.session.open(path)?;
        let file = source.file?;
        let words = response_file::split(source.bytes());
        if !self.session.spend((1 + words.len()) * STEP + source.range.len()) {
            return None;
        }
        let word = |(text, range)| Word { text, span: Some(Span { file, range }), shared: false };
        Some(words.into_iter().map(word).collect())
    }
}
