//! Signatures of what real compilers have printed, and the trees that controls build.

use std::collections::BTreeMap;

use super::*;
use crate::process::Exit;
use crate::workspace::{Renames, Snapshot};

/// A file in `fixtures/crashes`.
fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/crashes/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(output: &str) -> Signature {
    Signature::of(output.as_bytes()).unwrap()
}

fn shown(output: &str) -> String {
    Signature::of(output.as_bytes()).map_or("none".into(), |signature| signature.to_string())
}

fn is_same(first: &str, second: &str) -> bool {
    read(first).is_shown_by(&(Exit::Code(1), second.into()))
}

fn bundle(listing: &str) -> Bundle {
    Bundle::new(Snapshot::from_listing(listing), Default::default())
}

const HANDLER: &str = "Stack dump:\n0.\tProgram arguments: clang a.cc\n\
    0  libLLVM.so.19.1 0x00007f0000b73c6 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n\
    1  libLLVM.so.19.1 0x00007f0000fd210\n2  libc.so.6 0x00007f00005a050\n";
const DRIVER: &str = "clang++: error: clang frontend command failed with exit code 139 (use -v to see invocation)\n";

#[test]
fn recorded_failures_are_known_by_their_true_place() {
    for (name, headline) in [
        ("clang-19-no-symbolizer", "crash: Segmentation fault, in clang::CodeGen::CodeGenFunction::EmitReturnBlock"),
        ("clang-19-symbolizer", "crash: Segmentation fault, in clang::CodeGen::CodeGenFunction::EmitReturnBlock"),
        (
            "clang-19-damaged-stack-traced",
            "crash: Segmentation fault, at: Generating code for declaration 'Packed<Arena<char>>::Packed', in \
             clang::FunctionProtoType::isTemplateVariadic",
        ),
        (
            "gcc-12-check-traced",
            "internal compiler error: in core_vals, at cp/module.cc:6127, in cc1plus+0x25da4d < trees_out::tree_value",
        ),
        ("gcc-12-segfault", "internal compiler error: Segmentation fault"),
        ("gcc-12-segfault-traced", "internal compiler error: Segmentation fault, in trees_out::key_mergeable"),
        ("gcc-12-other-segfault-traced", "internal compiler error: Segmentation fault, in trees_in::read_class_def"),
        ("gcc-12-sorry", "sorry, unimplemented: private module fragment"),
        ("gcc-12-enum-utf8", "error: multiple definition of 'enum E'"),
        ("asan", "AddressSanitizer: heap-use-after-free, in read"),
        ("assert", "a command fails: its assert(n < 2)"),
    ] {
        assert_eq!(read(&recorded(name)).headline(), headline, "{name}");
    }
    assert_eq!(read(&recorded("asan")).frames, ["read", "main"]);
    assert!(read(&recorded("gcc-12-segfault")).lacks_a_place);
    assert!(is_same(&recorded("clang-19-no-symbolizer"), &recorded("clang-19-symbolizer")));
    assert!(!is_same(&recorded("gcc-12-segfault-traced"), &recorded("gcc-12-other-segfault-traced")));
}

/// Each file in `fixtures/outputs` has what one release has printed for the same few sources.
#[test]
fn each_release_is_read_in_each_form() {
    let releases = (11..=16).map(|release| ("gcc", release)).chain((14..=22).map(|release| ("clang", release)));
    for (compiler, release) in releases {
        let file = format!("{}/fixtures/outputs/{compiler}-{release}.txt", env!("CARGO_MANIFEST_DIR"));
        for (form, output) in
            std::fs::read_to_string(&file).unwrap().split("=== ").filter_map(|part| part.split_once('\n'))
        {
            let expected = match (form, compiler) {
                ("colours" | "structured", "gcc") => {
                    "error: no match for 'operator>' (operand types are 'A' and 'int')"
                }
                ("colours" | "structured", _) => "error: invalid operands to binary expression ('A' and 'int')",
                ("assembler", _) => "error: no such instruction: 'bogus %eax', from as",
                ("back end", _) => "error in backend: Cannot select: intrinsic %llvm.x86.serialize",
                (_, "gcc") => "internal compiler error: Segmentation fault",
                _ => "crash: ",
            };
            let found = read(output).headline();
            assert!(found.starts_with(expected), "{file}, {form}: {found}");
            if matches!(form, "colours" | "structured") {
                let error = toolchain::diagnostics::parse(output.as_bytes()).remove(0);
                let notes = Vec::from_iter(error.notes.iter().map(|note| note.line));
                assert!(error.line == 2 && notes.contains(&3), "{file}, {form}: {error:?}");
            }
        }
    }
}

#[test]
fn a_failure_holds_its_operator_its_tool_and_its_pass() {
    let crash = |tool: &str, pass: &str| {
        format!(
            "Stack dump:\n0.\tProgram arguments: /bin/{tool} a\n1.\tRunning pass '{pass}' on function '@f'\n{DRIVER}"
        )
    };
    let error = |subject: &str| format!("a.cc:1:1: error: no match for '{subject}'\n");
    for (first, second, is_one) in [
        (error("operator>"), error("operator-"), false),
        (error("A::operator new"), error("A::operator delete"), false),
        (error("bool n::operator>(A, A)"), error("operator>"), true),
        (error("A::operator B()"), error("A::operator C()"), true),
        (crash("clang-19", "X86 Selection"), crash("clang++", "X86 Selection"), true),
        (crash("clang", "X86 Selection"), crash("clang", "AArch64 Selection"), false),
        (crash("clang", "X86 Selection"), crash("ld.lld", "X86 Selection"), false),
    ] {
        assert_eq!(is_same(&first, &second), is_one, "{first}{second}");
    }
}

#[test]
fn a_crash_is_no_error_of_the_code() {
    for name in ["gcc-12-check-traced", "clang-19-fatal-error"] {
        assert!(!read(&recorded(name)).crashes_on_invalid_code(), "{name}");
        assert!(
            read(&format!("a.cc:1:1: error: expected ';'\n{}", recorded(name))).crashes_on_invalid_code(),
            "{name}"
        );
    }
}

#[test]
fn each_kind_of_failure_is_read() {
    let cases = [
        (
            "clang: /src/Casting.h:12: auto llvm::cast(From *) [To = A]: Assertion `D && \"null\"' failed.\nStack dump:\n",
            "assertion: D && \"null\" in auto llvm::cast(From *) [To = A]",
        ),
        (
            "bad kind 7\nUNREACHABLE executed at /src/AST/Type.cpp:99!\n",
            "assertion: UNREACHABLE in Type.cpp: bad kind _",
        ),
        ("fatal error: error in backend: Cannot select: 0x55 t3\n", "error in backend: Cannot select"),
        (
            "fatal error: error in backend: Cannot select: 0x55: v2i64 = X86ISD::AES 0x56, 0x57\n",
            "error in backend: Cannot select: X86ISD::AES",
        ),
        (
            "a.cc:1:1: error: missing '#include \"a.h\"'; 'A' must be declared before it is used\n",
            "error: missing _; _ must be declared before it is used",
        ),
        (
            "a.cc:3:1: internal compiler error: unexpected expression ‘x’ of kind y\n",
            "internal compiler error: unexpected expression _ of kind y",
        ),
        (
            "a.cc:3:1: internal compiler error: Segmentation fault\n0xd9f1af crash_signal\n\t../toplev.cc:3\n0x7f004f ???\n\t./signal/../sysdeps/libc_sigaction.c:0\n0x7c1234 lookup(tree_node*)\n0x7c1999 finish(int)\n",
            "internal compiler error: Segmentation fault, in lookup < finish",
        ),
        (
            "a.cc:1:1: error: no\na.cc:2: confused by earlier errors, bailing out\n",
            "internal compiler error: confused by earlier errors, bailing out",
        ),
        (
            "Stack dump:\n1.\t<eof> parser at end of file\n2.\t/a b/x.h:8:3: Generating code for declaration 'A<B>::A'\nmake: *** [Makefile:2: a.o] Segmentation fault (core dumped)\n",
            "crash: Segmentation fault, at: Generating code for declaration _",
        ),
        (
            "/src/Sema.cpp:8:3: runtime error: load of value 7, which is not valid\n",
            "UndefinedBehaviorSanitizer: load of value _, which is not valid, in Sema.cpp:8",
        ),
        ("cc1plus: out of memory allocating 8 bytes after a total of 9 bytes\n", "too much memory"),
        ("a.cc:2:9: error: no member named 'x' in 'A' (aka 'B'); did you mean 'y'?\n", "error: no member named _ in _"),
        (
            "ld: a.o: undefined reference to `n::f(int)'\nclang: error: linker command failed\n",
            "link error: undefined symbol",
        ),
        (
            "error: module file out/a.pcm cannot be loaded due to a configuration mismatch\n",
            "error: module file _ cannot be loaded due to a configuration mismatch",
        ),
        ("a.cc:1:1: error: cannot read /tmp/x/cache: no such file\n", "error: cannot read _: no such file"),
        ("\x1b[0;1;31mmold: error: \x1b[0mundefined symbol: g()\n", "link error: undefined symbol"),
        ("ld.lld: error: duplicate symbol: g\n", "link error: duplicate symbol"),
        ("got 19make: *** [Makefile:4: check] Error 3\n", "a command fails: Error 3"),
        ("make: *** [Makefile:4: a.o] Error 124\n", "hang"),
        ("a.cc:1:1: warning: odd\n    1 | // Stack dump: Assertion `x' failed\n", "none"),
    ];
    for (output, expected) in cases {
        assert_eq!(shown(output), expected);
    }
}

#[test]
fn crashes_differ_by_their_frames_and_not_by_addresses() {
    let crash = |base: &str, top: &str| {
        format!(
            "{HANDLER}3  libclang.so 0x{base}123{top}\n4  libclang.so 0x{base}456\n5  libclang.so 0x{base}789\n{DRIVER}"
        )
    };
    let stripped = crash("7f11", "");
    assert_eq!(read(&stripped).frames, ["+0x123", "+0x456", "+0x789"]);
    assert!(is_same(&stripped, &crash("7e99", "")));
    assert!(!is_same(&stripped, &crash("7f11", " clang::Sema::Other(int) + 4")));
    assert!(!is_same(&stripped, &format!("a.cc:1:1: error: expected ';'\n{stripped}")));

    let mut signature = read(&stripped);
    let symbolized = format!("{HANDLER} #3 0x7a00123 (/usr/lib/libclang.so+0x5a123)\n{DRIVER}");
    signature.take_symbols(&(Exit::Code(1), symbolized.into()));
    assert_eq!(signature.headline(), "crash: Segmentation fault, in libclang.so+0x5a123");
}

#[test]
fn an_overflow_is_the_same_wherever_it_strikes() {
    let overflow = |first: usize| {
        let frames: String =
            (first..first + 250).map(|n| format!("{n} clang 0x55aa{:03} f{}(int) + 1\n", n % 3, n % 3)).collect();
        shown(&format!("{HANDLER}{frames}{DRIVER}"))
    };
    assert_eq!([overflow(3), overflow(4)], ["crash: Segmentation fault, in endless recursion through f0"; 2]);
}

#[test]
fn a_symbol_follows_renames_and_nothing_else() {
    let link = |symbols: &[&str]| {
        read(&symbols.iter().map(|symbol| format!("a.o: undefined reference to `{symbol}'\n")).collect::<String>())
    };
    let held = link(&["guard variable for n::counter@stats()::c", "other()"]);
    let renames = Renames::default().followed_by(&BTreeMap::from([("counter".into(), "f".into())]));
    for (symbols, matches) in [
        (&["guard variable for n::f@a(int)::c"][..], true),
        (&["other()", "guard variable for f()::c"], true),
        (&["guard variable for n::counter()::c"], false),
        (&["guard variable for g()::c"], false),
        (&["guard variable for f()::x"], false),
        (&["f()::c"], false),
        (&["other()"], false),
        (&["guard variable for f()::c", "seed()"], false),
    ] {
        assert_eq!(held.is_same(&link(symbols), Across::Edits(&renames)), matches, "{symbols:?}");
    }
    assert!(!link(&["A::~A()"]).is_same(&link(&["A::A()"]), Across::Edits(&renames)));
}

#[test]
fn no_output_makes_the_readers_panic() {
    let text = ["clang-19-symbolizer", "gcc-12-check-traced", "asan", "assert"].map(recorded).concat().into_bytes();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let start = random.usize(..text.len());
        let mut damaged = text[start..text.len().min(start + 1500)].to_vec();
        for _ in 0..8 {
            let at = random.usize(..damaged.len());
            damaged[at] = *random.choice(b"\n\t <>()'#0\xe2").unwrap();
        }
        let run = (Exit::Code(1), damaged);
        assert!(Signature::of_run(&run).unwrap().is_shown_by(&run));
    }
}

#[test]
fn another_compiler_and_more_flags_reach_every_command() {
    let makefiles = [
        "a.o:\n\tclang++-19 -x c++ -c a.cc\n",
        "CXX = ccache clang++-19 -w\na.o:\n\t@$(CXX) -c a.cc\n",
        "\u{feff}a.o:\n\t$(CXX) -c a.cc\n",
        "a.o: a.cc\n",
    ];
    for makefile in makefiles {
        let original = bundle(&format!("//--- a.cc\n//--- Makefile\n{makefile}"));
        let changed = Bundle::new(with_compiler(&original, "/my tools/clang++").unwrap(), Default::default());
        let [step] = &changed.build().steps[..] else { panic!("{makefile}") };
        assert_eq!(step.program(), "/my tools/clang++");
        assert_eq!(step.words().len(), original.build().steps[0].words().len());
        for before in [&original, &changed] {
            assert!(
                replace_compiler::with_flags(before, &["-DX"]).unwrap().build().steps[0].has_flag("X"),
                "{makefile}"
            );
        }
    }
}

#[test]
fn modules_become_headers() {
    let original = bundle(
        "//--- Makefile\napp: main.o\n\tg++ m.o i.o main.o -o app\n\
         main.o:\n\tg++ -fmodules-ts -x c++-header u.h\n\tg++ -fmodules-ts -c lib/m.cc -o m.o\n\
         \tg++ -fmodules-ts -c i.cc -o i.o\n\tg++ -fmodules-ts -c main.cc -o main.o\n\
         //--- i.cc\nmodule m;\n\
         //--- lib/m.cc\nmodule;\n#define API export\nexport module m;\nexport import \"../u.h\";\nexport { int x; }\n\
         //--- main.cc\nimport m; int y;\n//--- u.h\n",
    );
    assert_eq!(
        Control::WithoutModules.tree(&original).unwrap().listing(),
        "//--- Makefile\napp: main.o\n\tg++ m.o i.o main.o -o app\n\
         main.o:\n\tg++ -c lib/m.cc -o m.o\n\tg++ -c i.cc -o i.o\n\tg++ -c main.cc -o main.o\n\
         //--- i.cc\n#include \"lib/m.cc\"\n\
         //--- lib/m.cc\n\n#define API \n#pragma once\n#include \"../u.h\"\nextern \"C++\" { int x; }\n\
         //--- main.cc\n#include \"lib/m.cc\"\n int y;\n//--- u.h\n"
    );
    assert!(Control::WithoutModules.tree(&bundle("//--- Makefile\na.o:\n\tg++ -c a.cc\n//--- a.cc\n")).is_err());
}

#[test]
fn a_compiler_stands_in_for_a_tool() {
    let original = bundle("//--- Makefile\nlint:\n\tclang-tidy -checks=x a.cc -- -DX\n//--- a.cc\n");
    assert_eq!(
        Control::Compiler("clang++".into()).tree(&original).unwrap().listing(),
        "//--- Makefile\nlint:\n\tclang++ a.cc -fsyntax-only -DX\n//--- a.cc\n"
    );
}
