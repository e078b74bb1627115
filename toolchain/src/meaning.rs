//! The flags that give a program its meaning, and the signs by which code depends on its compiler.

use crate::{Arg, Role, Toolchain};

/// Flags that change what valid code is or does, each with the tokens without which code cannot tell. An empty list
/// stands for any code. Flags for overflow are left out, as UBSan finds the code that needs them.
const FLAGS: [(&str, &str); 5] = [
    ("-fno-strict-aliasing -fno-delete-null-pointer-checks -fno-pointer-tbaa -fwrapv-pointer", "* & -> [ union"),
    ("-fsigned-char -funsigned-char -fno-signed-char -fno-unsigned-char", "char ' \""),
    (
        "-ffp- -fno-fast-math -ffloat-store -fexcess-precision -frounding-math -fsignaling-nans -ftrapping-math \
         -fsigned-zeros -fhonor- -fno-finite-math-only -fno-unsafe-math-optimizations -fdenormal-fp-math -mfpmath",
        "float double _Float __bf16 __fp16 __float128 .",
    ),
    ("-fshort-enums -fno-strict-enums", "enum"),
    (
        "-fno-lifetime-dse -flifetime-dse= -fno-finite-loops -fno-strict-return -fno-elide-constructors -fcheck-new \
         -fno-assume-sane-operator -fno-allow-store-data-races -ftrivial-auto-var-init -fnon-call-exceptions",
        "",
    ),
];

/// Whether an argument gives a program its meaning.
pub fn is_meaning(arg: &Arg) -> bool {
    arg.role == Role::Other && signs_of(&arg.value).is_some()
}

/// Code without any of these texts means the same with and without such a flag. If there are none, all code may differ.
pub fn signs_of(flag: &[u8]) -> Option<Vec<&'static str>> {
    let has_it = |(flags, _): &&(&str, &str)| flags.split_whitespace().any(|start| flag.starts_with(start.as_bytes()));
    FLAGS.iter().find(has_it).map(|(_, signs)| signs.split_whitespace().collect())
}

/// The flags that define what is undefined or left open, where the sanitizers cannot see that a program relies on it.
pub fn defining_flags(toolchain: Toolchain, has_only_c: bool) -> Vec<&'static str> {
    let mut flags =
        vec!["-fno-strict-aliasing", "-D__restrict=", "-D__restrict__=", "-fno-fast-math", "-ffp-contract=off"];
    if has_only_c {
        flags.push("-Drestrict=");
    } else if toolchain == Toolchain::Gcc {
        flags.push("-fno-lifetime-dse");
    }
    flags
}

/// Whether a text asks which release compiles it.
pub fn asks_for_the_release(text: &[u8]) -> bool {
    regex!(r"\b__(clang_(major|minor|version)__|GNUC_(_|MINOR__|PREREQ)|GNUG__|VERSION__)")
        .is_match(&String::from_utf8_lossy(text))
}

/// Whether a condition may have another answer in another release.
pub fn asks_for_a_feature(condition: &[u8]) -> bool {
    let feature = regex!(r"\b__has_(builtin|feature|extension|\w*attribute)|\b__cpp_([^l]|l[^i])");
    asks_for_the_release(condition) || feature.is_match(&String::from_utf8_lossy(condition))
}

/// Whether a name belongs to the compiler, so that a later release may have more of its kind.
pub fn is_a_builtin(name: &str) -> bool {
    regex!(r"^(__builtin_|__is_|__has_|__int128|__bf16|_Float|_BitInt)").is_match(name)
}
