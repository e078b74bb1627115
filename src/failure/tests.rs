use super::*;
use crate::workspace::Snapshot;

fn shown(output: &str) -> String {
    Signature::of(output.as_bytes()).map_or("none".into(), |signature| signature.to_string())
}

const HANDLER: &str = "Stack dump:\n0.\tProgram arguments: clang a.cc\n\
    0  libLLVM.so.19.1 0x00007f0000b73c6 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n\
    1  libLLVM.so.19.1 0x00007f0000fd210\n2  libc.so.6 0x00007f00005a050\n";
const DRIVER: &str = "clang++: error: clang frontend command failed with exit code 139 (use -v to see invocation)\n";

#[test]
fn each_kind_of_failure_is_read() {
    let cases = [
        (
            "clang: /src/Decl.cpp:12: void f(): Assertion `D && \"null\"' failed.\nStack dump:\n",
            "assertion: D && \"null\"",
        ),
        (
            "bad kind 7\nUNREACHABLE executed at /src/AST/Type.cpp:99!\n",
            "assertion: UNREACHABLE in Type.cpp: bad kind _",
        ),
        ("fatal error: error in backend: Cannot select: 0x55 t3\n", "assertion: Cannot select"),
        ("a.cc:3:1: internal compiler error: in tsubst, at cp/pt.cc:161\n", "internal compiler error: in tsubst"),
        (
            "a.cc:3:1: internal compiler error: Segmentation fault\n0xd9f1af crash_signal\n\t../toplev.cc:3\n0x7c1234 lookup(tree_node*)\n0x7c1999 finish(int)\n",
            "internal compiler error: Segmentation fault, in lookup < finish",
        ),
        (
            "Stack dump:\n1.\t<eof> parser at end of file\n2.\t/a b/x.h:8:3: Generating code for declaration 'A<B>::A'\nmake: *** [Makefile:2: a.o] Segmentation fault (core dumped)\n",
            "crash: Segmentation fault, at: Generating code for declaration _",
        ),
        ("a.cc:2:9: error: no member named 'x' in 'A' (aka 'B'); did you mean 'y'?\n", "error: no member named _ in _"),
        (
            "ld: a.o: undefined reference to `n::f(int)'\nclang: error: linker command failed\n",
            "link error: undefined symbol",
        ),
        ("ld.lld: error: duplicate symbol: g\n", "link error: duplicate symbol"),
        ("make: *** [Makefile:4: check] Error 3\n", "a command fails: Error 3"),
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
    let stripped = Signature::of(crash("7f11", "").as_bytes()).unwrap();
    assert_eq!(stripped.to_string(), "crash: Segmentation fault, in +0x123 < +0x456 < +0x789");
    let shows = |output: String| stripped.is_shown_by(&(crate::process::Exit::Code(1), output.into()));
    assert!(shows(crash("7e99", "")));
    assert!(!shows(crash("7f11", " clang::Sema::Other(int) + 4")));
    assert!(!shows(format!("a.cc:1:1: error: expected ';'\n{}", crash("7f11", ""))));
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
fn another_compiler_reaches_every_command() {
    let makefiles = [
        "a.o:\n\tclang++-19 -x c++ -c a.cc\n",
        "CXX = ccache clang++-19 -w\na.o:\n\t@$(CXX) -c a.cc\n",
        "\u{feff}a.o:\n\t$(CXX) -c a.cc\n",
        "a.o: a.cc\n",
    ];
    for makefile in makefiles {
        let bundle =
            Bundle::new(Snapshot::from_listing(&format!("//--- a.cc\n//--- Makefile\n{makefile}")), Default::default());
        let changed = Bundle::new(with_compiler(&bundle, "/my tools/clang++").unwrap(), Default::default());
        let [step] = &changed.build().steps[..] else { panic!("{makefile}") };
        assert_eq!(step.words[step.line.program].text, "/my tools/clang++");
        assert_eq!(step.words.len(), bundle.build().steps[0].words.len());
    }
}
