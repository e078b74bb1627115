//! The flags and warnings by which compilers tell broken code and undefined behaviour.

use std::collections::{BTreeMap, BTreeSet};

use crate::crash::plain_text;
use crate::{Arg, Role};

/// Switches on those warnings of [`BROKEN_CODE`] that Clang or GCC has off by default.
pub const WARNINGS: [&str; 3] = ["-Wreturn-type", "-Wuninitialized", "-Wnonnull"];
/// Makes errors of Clang's warnings about what edits most often break, whatever flags have come before.
pub const WARNINGS_AS_ERRORS: [&str; 2] = ["-Werror=return-type", "-Werror=uninitialized"];
/// A bundle's libraries are reduced like its other code, so their warnings count too.
pub const WARNINGS_IN_LIBRARIES: &str = "-Wsystem-headers";
pub const NO_WARNINGS: &str = "-w";
pub const UNOPTIMISED: &str = "-O0";
pub const OPTIMISED: &str = "-O2";
pub const ADDRESS_AND_UNDEFINED_SANITIZERS: [&str; 3] =
    [UNOPTIMISED, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
pub const MEMORY_SANITIZER: [&str; 2] = [UNOPTIMISED, "-fsanitize=memory"];
/// A leak is no undefined behaviour, and a pointer into a frame that has ended is.
pub const SANITIZER_OPTIONS: (&str, &str) = ("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=1");
/// The last two options save a quarter of the time that a short program takes.
pub const VALGRIND: &str =
    "valgrind -q --error-exitcode=99 --exit-on-first-error=yes --read-inline-info=no --vex-guest-chase=no ";
/// How make says that [`VALGRIND`] has found an error.
pub const VALGRIND_HAS_FOUND: &str = "Error 99";

/// The warnings of Clang and GCC that mean a defect, and not a matter of style.
const BROKEN_CODE: &str = "-Wreturn-type -Wreturn-mismatch -Wmain-return-type -Wuninitialized -Wsometimes-uninitialized \
    -Wmaybe-uninitialized -Wimplicit-int -Wimplicit-function-declaration -Wint-conversion -Wincompatible-pointer-types \
    -Wreturn-stack-address -Wreturn-local-addr -Wdangling -Wdangling-field -Wdivision-by-zero -Wdiv-by-zero \
    -Warray-bounds -Wnull-dereference -Wdelete-incomplete -Wunsequenced -Wformat-insufficient-args -Wnonnull \
    -Wfree-nonheap-object -Wuse-after-free -Wdangling-pointer -Wstringop-overflow -Wstringop-overread \
    -Wshift-count-overflow -Wshift-count-negative -Wmismatched-new-delete -Wmain -fpermissive";

/// Whether an argument hides all warnings, or makes errors of them.
pub fn overrides_warnings(arg: &Arg) -> bool {
    arg.role == Role::Warning
        && (arg.value == NO_WARNINGS || arg.value == "-Wno-everything" || arg.value.starts_with(b"-Werror"))
}

pub fn sets_optimisation(arg: &Arg) -> bool {
    arg.role == Role::Other && arg.value.starts_with(b"-O")
}

/// Whether a warning says that the compiler accepts more than the standard in use.
pub fn is_about_an_extension(warning: &[u8]) -> bool {
    let flag = regex!(r"\[-(W[\w+-]+-extensions?|Wgnu[\w-]*|Wmicrosoft[\w-]*|Wglobal-module|Wpedantic|fpermissive)\]$");
    flag.is_match(&String::from_utf8_lossy(warning))
}

/// A warning that means no harm, and that a small edit mends.
#[derive(Clone, Copy, PartialEq)]
pub enum Blemish {
    UnusedValue,
    /// The function is inline or internal, and is used without a body.
    UndefinedFunction,
    HeaderTakenForC,
}

pub fn blemish(warning: &[u8]) -> Option<Blemish> {
    let kinds = [
        (regex!(r"\[-Wunused-(value|result|comparison|volatile-lvalue)\]$"), Blemish::UnusedValue),
        (regex!(r"\[-Wundefined-(inline|internal)\]$|used but never defined"), Blemish::UndefinedFunction),
        (regex!("^treating 'c-header' input as"), Blemish::HeaderTakenForC),
    ];
    let warning = String::from_utf8_lossy(warning);
    kinds.into_iter().find(|(sign, _)| sign.is_match(&warning)).map(|(_, kind)| kind)
}

/// How many places have each warning about broken code or an extension. A warning goes by its message without the names in it.
pub fn broken_code_warnings(output: &[u8]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for line in plain_text(output).lines().collect::<BTreeSet<_>>() {
        if let Some(found) = regex!(r"^\S.*: warning: (.*) \[(-[\w+-]+)=?\]$").captures(line)
            && (BROKEN_CODE.split_whitespace().any(|flag| flag == &found[2]) || is_about_an_extension(line.as_bytes()))
        {
            *counts.entry(regex!("'[^']*'").replace_all(&found[1], "_").into_owned()).or_default() += 1;
        }
    }
    counts
}

/// Whether a build has failed over a warning that counts as an error.
pub fn fails_by_a_warning(output: &[u8]) -> bool {
    regex!(r"(?m)error: .* \[-[Wf][^ ]*\]$").is_match(&plain_text(output))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_of_style_do_not_count_and_none_counts_twice() {
        let missing_return = "a.h:1:10: warning: non-void function does not return a value [-Wreturn-type]\n";
        let output = format!(
            "{missing_return}{missing_return}a.cc:2:5: warning: unused variable 'x' [-Wunused-variable]\n\
             a.cc:3:1: warning: ‘x’ is used uninitialized [-Wuninitialized]\n\
             a.cc:4:1: warning: ‘y’ is used uninitialized [-Wuninitialized]\n"
        );
        assert_eq!(
            Vec::from_iter(broken_code_warnings(output.as_bytes())),
            [("_ is used uninitialized".into(), 2), ("non-void function does not return a value".into(), 1)]
        );
    }
}
