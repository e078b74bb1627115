//! The script `check`, whose exit status is what `git bisect run` wants: 0 fixed, 1 this bug, 125 any other failure.

use base::shell::quote;
use bstr::ByteSlice;
use toolchain::{crash, diagnostics, link};

use super::case::{Case, MAX_TRIES};
use crate::failure::Kind;

/// A crash is this bug if its stack has one of so many innermost functions.
const MAX_FUNCTIONS: usize = 3;

const START: &str = r#"# usage: CXX=/path/to/compiler ./check
# Exits 0 if the bug is fixed, 1 if it shows, and 125 for any other failure, as `git bisect run` expects.
case ${CXX:-} in /*) ;; */*) CXX=$PWD/$CXX ;; esac
work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/." "$work" && cd "$work" || exit 125
export TMPDIR="$work" CLANG_MODULE_CACHE_PATH="$work/module-cache" LC_ALL=C
log() { sed "s/$(printf '\033')\[[0-9;]*[mK]//g" "$work/build.log"; }
says() { log | grep -aqF -e "$1"; }
matches() { log | grep -aqE -e "$1"; }
"#;

pub fn script(case: &Case) -> Vec<u8> {
    let limit = case
        .symptom
        .shell_with_limit(&case.bundle)
        .map_or(String::new(), |word| format!(" {}", quote(word.as_bytes())));
    let home = if case.home().is_empty() { String::new() } else { format!(" -C {}", quote(case.home())) };
    let verdict = case.blame.sentence();
    let mut text = format!("#!/bin/sh\n# Tests for this bug: {}\n# {verdict}\n{START}\n", case.description());
    if let Some(expected) = &case.symptom.output {
        text += &format!("make -s -B{home}{limit} > output.log || exit 125\ncat output.log\n");
        return (text + &format!("[ \"$(cksum < output.log)\" = {} ]\n", quote(expected.as_bytes()))).into();
    }
    let build = match case.symptom.memory_limit() {
        Some(limit) => format!("({limit} && make -s -B{home}) > build.log 2>&1"),
        None => format!("make -s -B{home}{limit} > build.log 2>&1"),
    };
    if case.is_flaky {
        text += "# The bug does not show every time.\n";
        text += &format!("for _ in $(seq {MAX_TRIES}); do\n  {build}\n  status=$?\n  [ $status = 0 ] || break\n");
        if case.signature.kind == Kind::Pattern {
            text += &format!("  {} && break\n", has_signature(&case.signature.text));
        }
        text += "done\n";
    } else {
        text += &format!("{build}\nstatus=$?\n");
    }
    let output = case.output();
    let is_fixed = "[ $status = 0 ] && exit 0\n";
    let shows = format!("{} && exit 1\n", signs(case, &output).join(" &&\n  "));
    // A false warning shows in a build that succeeds.
    let verdicts = if case.signature.kind == Kind::Pattern { [&shows, is_fixed] } else { [is_fixed, &shows] };
    text += &format!("cat build.log\n{}", verdicts.concat());
    if case.signature.crashes_on_invalid_code()
        && let Some(error) = diagnostics::parse(&output).first()
    {
        let crashed = crash::SIGNS.map(says).join(" || ");
        text += "# The code's own error stays when the crash is mended.\n";
        text += &format!("{} && ! {{ {crashed}; }} && exit 0\n", matches(&pattern_of(&error.message)));
    }
    (text + "exit 125\n").into()
}

fn says(text: impl AsRef<[u8]>) -> String {
    format!("says {}", quote(text.as_ref()))
}

fn matches(pattern: &str) -> String {
    format!("matches {}", quote(pattern.as_bytes()))
}

/// Perl's dialect is the nearest to that of `--signature`. It sees the whole log at once, and knows its characters.
fn has_signature(pattern: &str) -> String {
    format!("log | LC_ALL=C.UTF-8 grep -aqPz -e {}", quote(pattern.as_bytes()))
}

/// The conditions that together tell this bug from others, in any release of the compiler.
fn signs(case: &Case, output: &[u8]) -> Vec<String> {
    let signature = &case.signature;
    let plain = crash::plain_text(output);
    let mut signs = Vec::new();
    match signature.kind {
        Kind::Hang => return vec![says("] Error 124")],
        Kind::Memory => signs.push(format!("{{ {}; }}", crash::OUT_OF_MEMORY.map(says).join(" || "))),
        Kind::Pattern => signs.push(has_signature(&signature.text)),
        Kind::Diagnostic | Kind::Unimplemented => {
            signs.extend(diagnostics::parse(output).first().map(|error| matches(&pattern_of(&error.message))));
        }
        Kind::Link if link::errors(&plain).is_empty() => signs.push(says(&signature.text)),
        Kind::Link => {
            let wording = if signature.is_duplicate_symbol() { link::DUPLICATE } else { link::UNDEFINED };
            signs.push(matches(wording));
            signs.extend(link::errors(&plain).first().map(|error| says(&error.symbol)));
        }
        Kind::WrongCode => signs.extend(crash::failed_assert_of_a_program(&plain).map(says)),
        // After an error, a release of GCC only says that it is confused, and a development build how it has crashed.
        Kind::InternalError if signature.crashes_on_invalid_code() => {
            let words = crash::lasting_words(&plain).into_iter().find(|words| *words != crash::BAILING_OUT);
            let own = matches(&pattern_of(words.unwrap_or("internal compiler error").as_bytes()));
            signs.push(format!("{{ {own} || {}; }}", says(crash::BAILING_OUT)));
            signs.extend(diagnostics::parse(output).first().map(|error| matches(&pattern_of(&error.message))));
        }
        _ => signs.extend(crash::lasting_words(&plain).iter().map(|words| matches(&pattern_of(words.as_bytes())))),
    }
    // Another build may have inlined some of these, and one without symbols names no function at all.
    let functions = signature.functions().filter_map(|name| name.rsplit("::").next());
    let functions: Vec<_> = functions.filter(|name| output.contains_str(name)).take(MAX_FUNCTIONS).map(says).collect();
    if !functions.is_empty()
        && let Some(sign) = crash::sign_of_named_frames(&plain)
    {
        signs.push(format!("{{ {} || ! {}; }}", functions.join(" || "), matches(sign)));
    }
    if let Some((target, ending)) = crate::failure::failed_target(output) {
        let ending = if signature.kind == Kind::WrongCode { ending } else { String::new() };
        signs.push(says(format!("{target}] {ending}").trim_end()));
    }
    if signs.is_empty() {
        // Make ends so when any command has failed.
        signs.push("[ $status = 2 ]".into());
    }
    signs
}

/// An extended regular expression for a message in which numbers, such as lines in the compiler's source, may differ.
fn pattern_of(message: &[u8]) -> String {
    let mut pattern = String::new();
    let message = message.to_str_lossy();
    let mut letters = message.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == ':' && letters.peek().is_some_and(char::is_ascii_digit) {
            while letters.next_if(char::is_ascii_digit).is_some() {}
            pattern += ":[0-9]+";
        } else if !letter.is_ascii() {
            pattern += ".+";
        } else {
            if r".[(){*+?|^$\".contains(letter) {
                pattern.push('\\');
            }
            pattern.push(letter);
        }
        // The place of a lambda or an unnamed type has the folder in which it was built.
        if pattern.ends_with(" at ") {
            pattern += ".*";
        }
    }
    pattern
}
