//! The programs that a build links, and the commands that run them.

use base::path;
use makefile::Command;

use super::Bundle;
use crate::workspace::Step;

pub fn linked_program(step: &Step) -> Option<Vec<u8>> {
    step.action.output.as_ref().map(|output| path::join(&step.dir, output))
}

pub fn built_programs(bundle: &Bundle) -> Vec<Vec<u8>> {
    bundle.build().link_steps().filter_map(linked_program).collect()
}

pub struct Run<'a> {
    pub command: &'a Command,
    /// Which of its words names the program. A launcher such as `timeout` or `env` may come first.
    pub word: usize,
    /// The path of the program from the top.
    pub program: Vec<u8>,
}

impl Run<'_> {
    /// Whether its line starts nothing but the program, with no more than a folder and variables from `env`.
    pub fn is_plain(&self) -> bool {
        let words = Vec::from_iter(self.command.words.iter().map(|word| &word.text[..]));
        let is_direct = match &words[..self.word] {
            [] => words[0].contains(&b'/'),
            [b"env", b"-C", _, variables @ ..] | [b"env", variables @ ..] => {
                variables.iter().all(|word| word.contains(&b'=') && !word.starts_with(b"-"))
            }
            _ => false,
        };
        self.command.alone && self.command.literal && is_direct
    }
}

pub fn runs(bundle: &Bundle) -> Vec<Run<'_>> {
    let (programs, mut runs) = (built_programs(bundle), Vec::new());
    let commands = bundle.build().makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
    for command in commands.filter(|command| !command.is_compiler) {
        let dir = match &command.words[..] {
            [env, flag, folder, ..] if env.text == "env" && flag.text == "-C" => path::join(&command.dir, &folder.text),
            _ => command.dir.to_vec(),
        };
        for (word, text) in command.words.iter().map(|word| &word.text).enumerate() {
            let program = path::join(&dir, text);
            // A file to copy or remove is seldom written with a dot first.
            if programs.contains(&program) && (word == 0 || text.starts_with(b"./") || text.starts_with(b"../")) {
                runs.push(Run { command, word, program });
                break;
            }
        }
    }
    runs
}
