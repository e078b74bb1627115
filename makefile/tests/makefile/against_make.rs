//! Compares with the real make and sh.

use std::fs;
use std::path::Path;
use std::process::Command;

use base::shell;
use bstr::{BString, ByteSlice};
use makefile::{quote_in_recipe, quote_target};

use crate::{Tree, examples};

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", output.stderr.as_bstr());
    output.stdout
}

fn run_make(tree: &Tree, flags: &str) -> Vec<u8> {
    let root = tempfile::tempdir().unwrap();
    for (path, contents) in &tree.0 {
        let path = root.path().join(path.to_path().unwrap());
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(path, contents).unwrap();
    }
    output_of(Command::new("make").args([flags, "--no-print-directory"]).current_dir(root.path()))
}

#[test]
fn commands_are_those_of_make() {
    for example in examples() {
        for newline in ["\n", "\r\n"] {
            let tree = Tree::new(example.replace('\n', newline));
            let printed = run_make(&tree, "-n").replace("\\\n", "");
            // Make also prints its own recursion, and the removal of intermediate files.
            let lines = printed.lines().filter(|line| !line.contains_str("make ") && !line.starts_with(b"rm "));
            let expected: Vec<_> = lines.map(base::response_file::words).collect();
            let makefile = tree.evaluate();
            let commands = makefile.jobs.iter().filter(|job| job.needed).flat_map(|job| &job.commands);
            let actual: Vec<Vec<_>> = commands
                .filter(|command| command.words[0].text != "make")
                .map(|command| command.words.iter().map(|word| word.text.clone()).collect())
                .collect();
            assert_eq!(actual, expected, "{example}");
            assert!(makefile.exact, "{example}");
        }
    }
}

fn random_word(random: &mut fastrand::Rng, alphabet: &[u8]) -> BString {
    (0..random.usize(0..6)).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<Vec<_>>().into()
}

#[test]
fn quoted_words_pass_through_sh() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<_> = (0..500).map(|_| random_word(&mut random, b"a-= \t\n'\"\\$`#*?[]{}~;&|<>()!\xE9")).collect();
    let line = [b"env printf '%s\\0' ", &bstr::join(" ", words.iter().map(|word| shell::quote(word)))[..]].concat();
    let printed = output_of(Command::new("sh").arg("-c").arg(line.to_os_str().unwrap()));
    assert_eq!(printed.split_str("\0").take(words.len()).collect::<Vec<_>>(), words);
    for word in words {
        let line = [b"cc ", shell::quote(&word).as_slice()].concat();
        assert!(word.contains_str("=~") || shell::simple_command(&line) == Some(vec!["cc".into(), word]));
    }
}

#[test]
fn quoted_targets_pass_through_make() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..150 {
        let name = random_word(&mut random, b"aaaa :#$'\",&()!+@{%=\xE9");
        let Some(target) = quote_target(&name) else { continue };
        let recipe = quote_in_recipe(&name);
        let tree = Tree::new([b"all: ", &target[..], b"\n", &target, b":\n\tprintf %s ", &recipe, b"\n"].concat());
        assert_eq!(run_make(&tree, "-s").as_bstr(), name);
        let job = &tree.evaluate().jobs[0];
        assert_eq!((&job.target, &job.commands[0].words[2].text), (&name, &name));
    }
}
