//! The flags with which Clang's driver reads a source as another command does, but without modules and outputs.

use base::path;
use bstr::{BString, ByteSlice};

use crate::compiler::{self, Argument, Role};
use crate::{Toolchain, without_side_files};

/// With these, Clang reads all of a unit in spite of errors, as code made for GCC has some. No header counts as the
/// system's, as the indexer reports no reference in those. As a built-in, `std::move` would not be instantiated.
const READ_ALL: [&str; 6] = [
    "-fsyntax-only",
    "-Wno-everything",
    "-ferror-limit=0",
    "-fno-spell-checking",
    "--no-system-header-prefix=",
    "-fno-builtin",
];

/// Those of GCC's flags that change the language or the target, and that Clang takes in the same sense. Each `-f` and
/// `-m` flag also has a form with `no-`.
const SHARED_WITH_GCC: &str = r"^-(O.*|pthread|ansi|stdlib=.*|m(16|32|64|x32|arch=.*|cpu=.*|abi=.*|fpu=.*|float-abi=.*|thumb|arm|(big|little)-endian|(no-)?(s?sse|avx|bmi|fma|f16c|aes|popcnt|lzcnt).*)|f(no-)?(exceptions|rtti|char8_t|(un)?signed-char|short-(enums|wchar)|openmp|sized-deallocation|aligned-new|freestanding|builtin|fast-math|ms-extensions|access-control|operator-names|gnu-keywords|pic|PIC|pie|PIE|template-depth=.*|constexpr-depth=.*))$";

/// Clang's flags that load code, choose an action or need the files of a real build.
const NOT_FOR_READING: &str = r"^-(load|plugin|add-plugin|fplugin|fpass-plugin|emit-|ast-|analyze|-analyze|verify|mllvm|fprofile-|main-file-name|ferror-limit|disable-free|fcolor-diagnostics|fdiagnostics-|fpch-|Wl,|l|L|-driver-mode)";

/// `words` is a compiler's command, and `toolchain` the kind of compiler that it runs.
pub fn flags(words: &[BString], toolchain: Option<Toolchain>) -> Vec<Argument> {
    static PATTERNS: std::sync::LazyLock<[regex::bytes::Regex; 2]> = std::sync::LazyLock::new(|| {
        [SHARED_WITH_GCC, NOT_FOR_READING].map(|pattern| regex::bytes::Regex::new(pattern).expect("it is valid"))
    });
    let [shared_with_gcc, not_for_reading] = &*PATTERNS;
    let words = without_side_files(&compiler::cl::in_usual_spelling(words));
    let Some(line) = compiler::parse(&words) else { return Vec::new() };
    let mut flags: Vec<Argument> = READ_ALL.iter().map(|flag| Argument::flag(&[flag.as_bytes()])).collect();
    if let Some(triple) = triple_in_name(&words[line.program]) {
        flags.push(Argument::new(Role::Other, "--target=", triple));
    }
    let is_cc1 = line.has(Role::Cc1);
    if is_cc1 {
        // Such a command lists all its folders itself.
        flags.push(Argument::flag(&[b"-nostdinc"]));
    }
    for argument in Argument::all_of(&words) {
        let flag = argument.words.iter().find(|word| *word != "-Xclang").unwrap_or(&argument.value);
        let flag = flag.strip_prefix(b"-Xclang=").unwrap_or(flag);
        let is_kept = match (argument.role, toolchain) {
            (Role::Other, Some(Toolchain::Clang)) => !not_for_reading.is_match(flag),
            (Role::Other, _) => shared_with_gcc.is_match(flag),
            (role, _) => role.shapes_preprocessing(),
        };
        if !is_kept {
            continue;
        }
        if !is_cc1 {
            flags.push(argument);
        } else if flag == b"-triple" {
            // The driver must know the target, or it adds a processor of the host's.
            flags.push(Argument::new(Role::Other, "--target=", &argument.value));
        } else {
            let words = argument.words.iter().flat_map(|word| ["-Xclang".into(), word.clone()]).collect();
            flags.push(Argument { words, ..argument });
        }
    }
    flags
}

/// The target of a cross compiler such as `aarch64-linux-gnu-g++-12`.
fn triple_in_name(program: &[u8]) -> Option<&[u8]> {
    let name = path::file_name(program);
    let end = ["-g++", "-gcc", "-c++", "-cc", "-clang"].into_iter().find_map(|driver| name.find(driver))?;
    Some(&name[..end]).filter(|triple| triple.contains(&b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(command: &str, toolchain: Toolchain) -> BString {
        let words: Vec<BString> = command.split(' ').map(BString::from).collect();
        let kept = flags(&words, Some(toolchain)).into_iter().skip(READ_ALL.len()).flat_map(|flag| flag.words);
        bstr::join(" ", kept).into()
    }

    #[test]
    fn the_language_and_the_target_stay_and_modules_and_outputs_go() {
        for (command, toolchain, expected) in [
            (
                "clang++ --target=armv7-none-eabi -stdlib=libc++ -DA -fmodule-file=a=a.pcm -fno-rtti -MD -c u.cc -o u.o",
                Toolchain::Clang,
                "--target=armv7-none-eabi -stdlib=libc++ -DA -fno-rtti",
            ),
            (
                "aarch64-linux-gnu-g++-12 -fmodules-ts -fconcepts-ts -funsigned-char -I inc -c u.cc",
                Toolchain::Gcc,
                "--target=aarch64-linux-gnu -funsigned-char -I inc",
            ),
            (
                "clang -cc1 -triple i386-linux-gnu -emit-obj -internal-isystem inc -load p.so u.cc",
                Toolchain::Clang,
                "-nostdinc --target=i386-linux-gnu -Xclang -internal-isystem -Xclang inc",
            ),
        ] {
            assert_eq!(flags_of(command, toolchain), expected);
        }
    }
}
