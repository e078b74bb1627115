//! Tables for the readers of command lines, and of the files that those name.

use base::{response_file, shell};
use bstr::BString;
use toolchain::compiler::{self, Family};
use toolchain::dependency_file_inputs;

fn joined(words: Vec<BString>) -> BString {
    bstr::join("|", words).into()
}

#[test]
fn families() {
    for (programs, family) in [
        ("clang clang++-19 /a/b/clang-19.1 aarch64-linux-android21-clang++", Some(Family::Clang)),
        ("gcc x86_64-linux-gnu-g++-12 x86_64-w64-mingw32-g++-posix", Some(Family::Gcc)),
        ("cc c++", Some(Family::Unknown)),
        ("clang-format clang-tidy-19 gcc-ar gcc-ar-12 c++filt ccache gcc/ld a.cc", None),
    ] {
        for program in programs.split(' ') {
            assert_eq!(compiler::family(program.as_bytes()), family, "{program}");
        }
    }
}

#[test]
fn programs() {
    for (line, program) in [
        ("A=1 env -u B C=2 nice -n 5 ccache g++ a.o", Some(9)),
        ("timeout -k 1 5 clang --version", Some(4)),
        ("./wrap -c a.cc", Some(0)),
        ("./wrap clang++ -c a.cc", Some(1)),
        ("./wrap -fmodules x", Some(0)),
        ("./wrap a.cc", None),
        ("which clang", None),
        ("rm -c a.cc", None),
        ("python3.11 -c a.cc", None),
        ("echo clang -fmodules", None),
        ("ccache -C", None),
    ] {
        assert_eq!(compiler::parse(&line.split(' ').collect::<Vec<_>>()).map(|line| line.program), program, "{line}");
    }
}

#[test]
fn arguments() {
    for (arguments, expected) in [
        ("-I x -Iy -o a -xc++ - @r", "IncludeDir2:x IncludeDir1:y Output2:a Language1:c++ Input1:- ResponseFile1:r"),
        ("-Xclang -emit-module -Xclang -include -Xclang f", "EmitModule2:-emit-module ForcedInclude4:f"),
        ("-Xclang=-triple -Xclang=t -mllvm -x", "Other2:t Other2:-x"),
        ("-fmodule-output -fmodule-output=p -fmodule-file=a=b", "ModuleOutput1: ModuleOutput1:p ModuleFile1:a=b"),
        ("-fno-implicit-modules -fmodulo-sched", "ModuleOption1:-fno-implicit-modules Other1:-fmodulo-sched"),
        ("--precompile-reduced-bmi -Xclangas x", "EmitModule1:--precompile-reduced-bmi Other2:x"),
        ("-include-pch p -isystems --sysroot=r -MT t", "IncludePch2:p SystemDir1:s Sysroot1:r DependencyOption2:t"),
        ("-Wall -Wl,-x -std=c++20 -Dmodule", "Warning1:-Wall Other1:-Wl,-x Standard1:c++20 Define1:module"),
        ("-plugin-arg-p x -- -c", "Other2:x Other1:-- Input1:-c"),
        ("-o", "Output1:"),
    ] {
        let words: Vec<_> = ["clang"].into_iter().chain(arguments.split(' ')).collect();
        let args = compiler::parse(&words).unwrap().args;
        let actual: Vec<_> =
            args.iter().map(|arg| format!("{:?}{}:{}", arg.role, arg.words.len(), arg.value)).collect();
        assert_eq!(actual.join(" "), expected);
    }
}

#[test]
fn simple_commands() {
    let words = shell::simple_command(b" cc 'a b' \"c\\\"\\d\"e \\\n f\\\ng '' # h\n");
    assert_eq!(joined(words.unwrap()), "cc|a b|c\"\\de|fg|");
    for line in
        ["", "a $b", "a \"$b\"", "a `b`", "a *", "a ~", "a >b", "a;b", "a\nb", "a &", "A=1 a", "cd a", "a 'b", "! a"]
    {
        assert_eq!(shell::simple_command(line.as_bytes()), None, "{line}");
    }
    for word in ["-fmodule-name=//a/b", "-xc++", "clang++-19"] {
        assert_eq!(shell::quote(word.as_bytes()), word);
    }
}

#[test]
fn response_files() {
    assert_eq!(joined(response_file::words(b"\xEF\xBB\xBF-a\r\n 'b c'd \"e\\\"\" f\\ g")), "-a|b cd|e\"|f g");
}

#[test]
fn dependency_files() {
    for (text, expected) in [
        (
            "a.o: a.cc \\\n  b\\ c.h d\\#.h e$$.h f\\g.h \\\r\n h:i.h\r\n\nb\\ c.h:\n",
            "a.cc|b c.h|d#.h|e$.h|f\\g.h|h:i.h",
        ),
        ("a.o a.gcm: a.cc\na.o: b.c++m\na.c++m: a.gcm\n.PHONY: a.c++m\na.gcm:| a.o\nCXX_IMPORTS += b.c++m\n", "a.cc"),
        ("a.pcm: a.c++m", "a.c++m"),
    ] {
        assert_eq!(joined(dependency_file_inputs(text.as_bytes())), expected);
    }
}
