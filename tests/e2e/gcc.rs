//! GCC's modules, header units and precompiled headers.

use crate::cache::reduce_with_a_witness;
use crate::import::import;
use crate::support::Workdir;

const GXX: &str = "g++ -std=c++20 -fmodules-ts";

/// Passes while `limit` is 7 and `main.cc`, under any name, asserts otherwise. `more` is a further condition.
fn limit_test(more: &str) -> String {
    format!(
        "//--- test.sh\n#!/bin/sh\nLC_ALL=C make -s -j2 -C repro > log 2>&1\n\
         grep -q 'static assertion failed.*boom' log && [ $(grep -c error: log) = 1 ] && grep -q 'limit *!= *7' repro/*.cc && {more}\n"
    )
}

/// A toy library, of which two headers are imported as header units. `limit` lies in an inner header.
fn header_units(more: &str) -> Workdir {
    Workdir::with_files(&format!(
        "//--- repro/Makefile\nCXX = {GXX} -nostdinc -isystem sys\nall: main.o\n\
         map:\n\t$(CXX) -x c++-system-header map\nstring:\n\t$(CXX) -x c++-system-header string\n\
         main.o: main.cc map string\n\t$(CXX) -c main.cc -o main.o\n\
         //--- repro/sys/map\n#include <bits/tree.h>\nstruct map {{ tree nodes; }};\n\
         //--- repro/sys/string\nstruct string {{ char *data; }};\n\
         //--- repro/sys/bits/tree.h\nenum {{ limit = 7 }};\nstruct tree {{ int size; }};\n\
         //--- repro/main.cc\nimport <map>;\nimport <string>;\nint first_unused();\nint second_unused();\n\
         static_assert(limit != 7, \"boom\");\n{}",
        limit_test(more)
    ))
}

/// A module with a partition, whose files a mapper names.
fn mapped_modules(more: &str) -> Workdir {
    Workdir::with_files(&format!(
        "//--- repro/Makefile\nCXX = {GXX} -fmodule-mapper=modules.txt\n\
         main.o: main.cc store.o\n\t$(CXX) -c main.cc\nstore.o: store.cc part.o\n\t$(CXX) -c store.cc\npart.o: part.cc\n\t$(CXX) -c part.cc\n\
         //--- repro/modules.txt\n$root out\nstore one.gcm\nstore:part two.gcm\n\
         //--- repro/part.cc\nexport module store:part;\nexport enum {{ limit = 7 }};\nexport int unrelated();\n\
         //--- repro/store.cc\nexport module store;\nexport import :part;\nexport int other();\n\
         //--- repro/main.cc\nimport store;\nint first_unused();\nint second_unused();\nstatic_assert(limit != 7, \"boom\");\n{}",
        limit_test(more)
    ))
}

fn precompiled_header(more: &str) -> Workdir {
    Workdir::with_files(&format!(
        "//--- repro/Makefile\nmain.o: main.cc user.o\n\tg++ -c main.cc -o main.o\nuser.o: user.cc prefix.h.gch\n\tg++ -c user.cc -o user.o\n\
         prefix.h.gch: prefix.h\n\tg++ -x c++-header prefix.h\n\
         //--- repro/prefix.h\nconst int limit = 7;\nint needed;\nint spare;\n//--- repro/user.cc\n#include \"prefix.h\"\n\
         //--- repro/main.cc\n#include \"prefix.h\"\nint first_unused();\nint second_unused();\nstatic_assert(limit != 7, \"boom\");\n{}",
        limit_test(more)
    ))
}

const IMPORTS: &str = "grep -q '^import' repro/m*.cc";

#[test]
fn each_kind_of_compiled_file_is_cached_and_never_stale() {
    reduce_with_a_witness(&header_units(IMPORTS), "0");
    reduce_with_a_witness(&mapped_modules("ls repro/out/two.gcm > /dev/null 2>&1"), "0");
    reduce_with_a_witness(
        &precompiled_header("ls repro/*.gch > /dev/null 2>&1 && nm repro/user.o | grep -q needed"),
        "0",
    );
}

#[test]
fn header_units_are_modules_and_one_inner_header_stays() {
    let dir = header_units(&format!("{IMPORTS} && ! grep -q 'limit *= *7' repro/*.cc && ! grep -q include repro/*.cc"));
    dir.modshrink(&["-n", "2", "./test.sh", "repro"]).exits(0).says("2 modules");
    let files = dir.files("repro");
    assert_eq!(files.keys().collect::<Vec<_>>(), ["Makefile", "a.h", "main.cc"], "{files:?}");
    assert!(!files["Makefile"].contains("sys"), "{files:?}");
    dir.modshrink(&["export", "repro", "--format", "dir", "-o", "report"]).exits(0);
}

#[test]
fn files_are_flattened_and_renamed_even_if_the_plain_makefile_is_longer() {
    let dir = Workdir::with_files(&format!(
        "//--- repro/Makefile\nC=g++ -fmodules-ts -isystem sys\nm:map\n\t$C -c main.cc\nmap:\n\t$C -x c++-system-header map\n\
         //--- repro/sys/map\nenum{{limit=7}};\n//--- repro/notes\n{}\n//--- repro/main.cc\nimport<map>;\nstatic_assert(limit!=7,\"boom\");\n{}",
        "A result may not outgrow its input. ".repeat(9),
        limit_test(&format!("{IMPORTS} && ! grep -q 'limit *= *7' repro/*.cc"))
    ));
    dir.modshrink(&["-n", "2", "--without", "tokens,lines,brackets,one-flag", "./test.sh", "repro"]).exits(0);
    let files = dir.files("repro");
    assert_eq!(files.keys().collect::<Vec<_>>(), ["Makefile", "a.h", "main.cc"], "{files:?}");
}

#[test]
fn modules_of_each_kind_go_where_the_bug_needs_none() {
    for dir in [header_units("true"), mapped_modules("true"), precompiled_header("true")] {
        dir.modshrink(&["-n", "2", "./test.sh", "repro"]).exits(0).says("does not need modules");
        let files = dir.files("repro");
        assert_eq!(files.len(), 2, "{files:?}");
        assert!(!files["Makefile"].contains("module"), "{files:?}");
    }
}

#[test]
fn two_header_units_are_merged() {
    let dir = header_units("true");
    let hints = dir.modshrink(&["hints", "repro", "--pass", "merge-modules"]).exits(0).stdout;
    assert!(hints.contains("#include <map>"), "{hints}");
}

#[test]
fn each_kind_of_build_is_imported() {
    let failure = "static assertion failed";
    let sources = "//--- project/inc/a.h\nenum { n = 3 };\n//--- project/b.h\nenum { m = 4 };\n\
        //--- project/units.cc\nimport <a.h>;\nimport \"b.h\";\nstatic_assert(+n == +m);\n\
        //--- project/one/m.cc\nexport module m;\nexport import :p;\n//--- project/one/p.cc\nexport module m:p;\nexport enum { n = 3 };\n\
        //--- project/two/named.cc\nimport m;\nstatic_assert(n == 4);\n//--- project/list\n$root ../out\nm x.gcm\nm:p y.gcm\n\
        //--- project/text.cc\n#include <a.h>\nstatic_assert(n == 4);\n";
    let mapped = format!("{GXX} -fmodule-mapper=../list -c");
    for (script, target) in [
        (
            format!("{GXX} -Iinc -x c++-system-header a.h\n{GXX} -fmodule-header b.h\n{GXX} -Iinc -c units.cc"),
            "a.h.gcm:",
        ),
        (format!("(cd two; {mapped} named.cc)\ncd one\n{mapped} m.cc\n{mapped} p.cc"), "p.o:"),
        ("g++ -x c++-header inc/a.h\ng++ -Werror -Winvalid-pch -I$PWD/inc -c text.cc".into(), "inc/a.h.gch:"),
    ] {
        let dir = Workdir::with_files(&format!("{sources}//--- project/build.sh\n{script}\n"));
        import(&dir, "project/build.sh", failure);
        assert!(dir.read("repro/Makefile").contains(target), "{}", dir.read("repro/Makefile"));
    }
}

#[test]
fn import_drops_what_the_linker_would_write() {
    let dir = Workdir::with_files(
        "//--- project/a.cc\nint main() { return 3; }\n//--- project/out/kept\n\
         //--- project/build.sh\ng++ -Xlinker --dependency-file=out/link.d -Wl,-s,-Map,out/map a.cc -o app\n./app\n",
    );
    import(&dir, "project/build.sh", "Error 3");
}

#[test]
fn the_hosts_headers_never_stand_in_however_the_command_ends() {
    let cc1 = "clang-19 -cc1 -emit-obj -internal-isystem sys -internal-isystem /usr/include -internal-isystem /usr/include/$(ARCH)";
    for (command, failure, sign) in [
        ("gcc -isystem sys -fsyntax-only", "#error boom", "error boom"),
        ("gcc -isystem sys -Wfatal-errors -c", "_Static_assert(0, \"boom\");", "failed.*boom"),
        ("gcc -isystem sys -MMD -c -o a.o", "#error boom", "error boom"),
        (cc1, "#pragma clang __debug crash", "Stack dump"),
    ] {
        let dir = Workdir::with_files(&format!(
            "//--- repro/Makefile\ncheck:\n\t{command} a.c\n//--- repro/sys/errno.h\n#define EDOM 33\n\
             //--- repro/a.c\n#include <errno.h>\n#if EDOM == 33\n{failure}\n#endif\n"
        ));
        let test =
            format!("LLVM_DISABLE_SYMBOLIZATION=1 make -s -C repro ARCH=$(gcc -dumpmachine) 2>&1 | grep -q '{sign}'");
        dir.modshrink(&["--keep", "Makefile", "--keep", "a.c", "-c", &test, "repro"]).exits(0);
        assert!(dir.squeezed("repro").contains("#defineEDOM33"), "{command}");
    }
}

#[test]
fn the_compilers_own_headers_are_reduced_too() {
    for (compiler, input) in [("g++", "repro"), ("clang++-19", "repro/a.cc")] {
        let dir = Workdir::with_files(
            "//--- repro/a.cc\n#include <stddef.h>\nstatic_assert(sizeof(size_t) < 2, \"boom\");\n",
        );
        let test = format!(
            "grep -q 'sizeof(size_t) *< *2' repro/a.cc && {compiler} -fsyntax-only repro/a.cc > log 2>&1; \
             grep -q 'failed.*boom' log && [ $(grep -c error: log) = 1 ]"
        );
        dir.modshrink(&["-n", "2", "--no-rename", "-c", &test, input]).exits(0).says("compiler's own headers");
        let result = dir.read("repro/a.cc");
        assert!(!result.contains("include"), "{result}");
        assert!(result.len() < 100, "{result}");
    }
}
