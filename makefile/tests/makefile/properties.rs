//! Seeded property tests.

use base::shell;
use bstr::BString;
use makefile::{Makefile, Span, Word};
use toolchain::compiler;

use crate::{Tree, examples};

fn command_words(makefile: &Makefile, job: usize) -> Vec<&Word> {
    makefile.jobs[job].commands.iter().flat_map(|command| &command.words).collect()
}

fn texts(makefile: &Makefile, job: usize) -> Vec<BString> {
    command_words(makefile, job).into_iter().map(|word| word.text.clone()).collect()
}

#[test]
fn deleting_a_span_removes_its_word() {
    for example in examples() {
        let tree = Tree::new(example);
        let before = tree.evaluate();
        for job in 0..before.jobs.len() {
            for (index, word) in command_words(&before, job).into_iter().enumerate() {
                // Without its program, a line's first `-` becomes a prefix for make.
                let is_program = compiler::family(&word.text).is_some();
                if is_program {
                    continue;
                }
                let Some(span) = &word.span else { continue };
                let after = tree.splice(&before, span, b"").evaluate();
                let mut expected = texts(&before, job);
                expected.remove(index);
                if word.shared {
                    assert!(texts(&after, job).len() <= expected.len(), "{} in {example}", word.text);
                    continue;
                }
                assert_eq!(texts(&after, job), expected, "{example}");
                for other in (0..before.jobs.len()).filter(|&other| other != job) {
                    assert_eq!(texts(&after, other), texts(&before, other), "{} in {example}", word.text);
                }
            }
        }
    }
}

#[test]
fn prerequisites_can_be_added() {
    for example in examples() {
        let tree = Tree::new(example);
        let before = tree.evaluate();
        for (index, rule) in before.rules.iter().enumerate() {
            let end = Span { file: rule.span.file, range: rule.prerequisites_end..rule.prerequisites_end };
            let after = tree.splice(&before, &end, b" added").evaluate();
            let rule = after
                .rules
                .iter()
                .find(|other| other.span.file == end.file && other.span.range.start == rule.span.range.start);
            let added = rule.unwrap().prerequisites.iter().filter(|word| word.text == "added").count();
            assert_eq!(added, 1, "rule {index} of {example}");
        }
    }
}

#[test]
fn mutated_bytes_give_spans_in_bounds() {
    let examples: Vec<_> = examples().collect();
    let syntax = b"$$(){}\\\n\n\r\t :;=#%|&'\"`,@<*\xFF\0";
    let rounds = std::env::var("MAKEFILE_TEST_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = examples[random.usize(..examples.len())].as_bytes().to_vec();
        for _ in 0..1 << random.u32(..8) {
            let at = random.usize(..=bytes.len());
            let donor = examples[random.usize(..examples.len())].as_bytes();
            let insertion = match random.u8(..4) {
                0 => vec![random.u8(..)],
                1 => donor[random.usize(..donor.len())..].iter().copied().take(random.usize(..30)).collect(),
                _ => vec![syntax[random.usize(..syntax.len())]],
            };
            bytes.splice(at..bytes.len().min(at + random.usize(..4)), insertion);
        }
        bytes.truncate(random.usize(..=bytes.len() * 3));
        check_bounds(&Tree::new(&bytes));
        shell::simple_command(&bytes);
        toolchain::dependency_file_inputs(&bytes);
        compiler::parse(&base::response_file::words(&bytes));
    }
}

fn check_bounds(tree: &Tree) {
    let makefile = tree.evaluate();
    let mut spans: Vec<&Span> = makefile.comments.iter().chain(makefile.variables.iter().map(|v| &v.span)).collect();
    let mut words: Vec<&Word> = Vec::new();
    for rule in &makefile.rules {
        assert!((rule.span.range.start..=rule.span.range.end).contains(&rule.prerequisites_end), "{rule:?}");
        spans.extend(rule.recipe.iter().chain([&rule.span]));
        words.extend(rule.targets.iter().chain(&rule.prerequisites));
    }
    for command in makefile.jobs.iter().flat_map(|job| &job.commands) {
        spans.extend(&command.line);
        words.extend(&command.words);
        for arg in compiler::parse(&command.words).into_iter().flat_map(|line| line.args) {
            assert!(command.words[arg.words.end - 1].text.ends_with(&arg.value));
        }
    }
    for span in spans.into_iter().chain(words.into_iter().flat_map(|word| &word.span)) {
        tree.text(&makefile, span);
    }
}
