//! With no second compiler, a result is still valid code. Clang 22 is hidden from the run, and judges it.

use crate::support::Workdir;

/// Clang 19 does not find a function by its argument if a friend declaration follows its definition.
const HIDDEN_FRIEND: &str = "\
//--- repro/inc/limit.h
constexpr int limit = LIMIT;
//--- repro/m.cppm
module;
#include \"limit.h\"
export module m;
namespace n {
struct Key;
int rank(const Key &) { return limit; }
struct Key { friend int rank(const Key &); };
export Key make();
}
//--- repro/a.cc
import m;
int use() { return rank(n::make()); }
//--- repro/Makefile
CXX = clang++-19
a.o: m.pcm
\t$(CXX) -std=c++20 -fmodule-file=m=m.pcm -c a.cc -o a.o
m.pcm:
\t$(CXX) -std=c++20 -Iinc -DLIMIT=1 --precompile m.cppm -o m.pcm
";

#[test]
fn a_false_error_stays_false_under_a_control_without_modules() {
    let dir = Workdir::with_files(HIDDEN_FRIEND);
    dir.sh("mkdir bin; for tool in clang++-19 make sh; do ln -s $(command -v $tool) bin; done").exits(0);
    dir.sh("PATH=$PWD/bin $MODSHRINK -n 2 --without tokens,brackets,seams repro")
        .exits(0)
        .says("the control is the same code built without modules");
    assert!(!dir.squeezed("repro").contains("limit"));
    dir.sh("make -s -C repro").exits(2);
    dir.sh("make -s -B -C repro CXX=clang++-22").exits(0);
}

#[test]
fn what_an_importer_names_stays_exported_in_a_crash() {
    let dir = Workdir::with_files(
        "//--- r/b.h\ntemplate <class T> struct A { friend T; };\n//--- r/main.cc\nimport a;\nint main() { f(1); }\n\
         //--- r/a.cc\nmodule;\n#include \"b.h\"\nexport module a;\nexport template <class T> void f(T) { using ::A; }\n\
         //--- r/Makefile\nall:\n\tg++-12 -std=c++20 -fmodules-ts -c a.cc\n\tg++-12 -std=c++20 -fmodules-ts -c main.cc\n",
    );
    dir.modshrink(&["--no-rename", "--without", "tokens,brackets,seams,lines", "r"]).exits(0).says("without modules");
    assert!(dir.read("r/a.cc").contains("export template"), "{}", dir.read("r/a.cc"));
}

#[test]
fn gcc_is_as_strict_in_a_system_header_as_elsewhere() {
    let dir = Workdir::with_files(
        "//--- repro/sys/a.h\nstruct A {\nint\nf();\nint unused;\n};\n\
         //--- repro/a.cc\n#include <a.h>\nint x = A().f();\n//--- repro/Makefile\na.o:\n\tg++ -isystem sys -c a.cc\n",
    );
    let test = "make -s -C repro && grep -q 'A().f()' repro/a.cc && grep -q 'f()' repro/sys/a.h";
    let options = ["--keep-valid", "--good-compiler", "g++", "--keep", "Makefile", "--keep", "a.cc"];
    dir.modshrink(&[&options[..], &["-c", test, "repro"]].concat()).exits(0);
    assert_eq!(dir.squeezed("repro/sys"), "structA{intf();};");
}
