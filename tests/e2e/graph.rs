//! Big builds, whose graph of modules is cut before any text.

use rayon::prelude::*;

use crate::support::Workdir;

const HEADER_MODULES: &str = "clang++-19 -std=c++20 -fmodules -fno-implicit-modules -fno-implicit-module-maps";

fn successes(stats: &serde_json::Value, pass: &str) -> u64 {
    stats["passes"][pass]["successes"].as_u64().unwrap()
}

/// Each module needs the two before it, but for the first eight. Two of those disagree about a template.
fn fifty_header_modules() -> Workdir {
    let (dir, mut rules) = (Workdir::new(), String::new());
    for module in 0..50 {
        let needs = match module {
            0..8 => 0..0,
            8 => 0..8,
            _ => module - 2..module,
        };
        let mut header: String = needs.clone().map(|other| format!("#include \"m{other}.h\"\n")).collect();
        header.insert_str(0, "#pragma once\n");
        header.extend((0..40).map(|number| format!("inline int idle_{module}_{number}() {{ return {number}; }}\n")));
        if module == 2 || module == 5 {
            header += &format!("template <class T> struct Pair {{ T member{module}; }};\n");
        }
        dir.write(format!("repro/m{module}.h"), header);
        dir.write(
            format!("repro/m{module}.cppmap"),
            format!("module m{module} {{ header \"m{module}.h\" export * }}\n"),
        );
        let files: Vec<_> = needs.map(|other| format!("m{other}.pcm")).collect();
        let flags: String = files.iter().map(|file| format!(" -fmodule-file={file}")).collect();
        rules += &format!(
            "m{module}.pcm: {}\n\t$(CXX){flags} -frandom-seed=$@ -fmodule-name=m{module} -xc++ -Xclang -emit-module \
             -c m{module}.cppmap -o $@\n",
            files.join(" ")
        );
    }
    dir.write("repro/main.cc", "#include \"m49.h\"\nint main() { return sizeof(Pair<int>) + idle_49_1(); }\n");
    dir.write(
        "repro/Makefile",
        format!("CXX = {HEADER_MODULES}\nmain.o: m49.pcm\n\t$(CXX) -fmodule-file=m49.pcm -c main.cc -o $@\n{rules}"),
    );
    dir
}

#[test]
fn two_modules_of_fifty_are_found_without_building_any_again() {
    let dir = fifty_header_modules();
    let test = "make -s -C repro 2>&1 | grep -q 'is not present in definition'";
    dir.modshrink(&["-n", "1", "--stopping-threshold", "0.9", "--stats", "stats.json", "-c", test, "repro"]).exits(0);
    let (stats, result) = (dir.json("stats.json"), dir.squeezed("repro"));
    assert!(successes(&stats, "needed-modules") > 0 && stats["modules"] == 2, "{stats}");
    // The first build has 51, and each other test has one or two.
    assert!(stats["commands_run"].as_u64().unwrap() < 51 + 2 * stats["tests"].as_u64().unwrap(), "{stats}");
    assert!(result.contains("member2") && result.contains("member5"));
}

#[test]
fn every_small_graph_builds_with_each_kind_of_modules() {
    let kinds = [
        (
            "//--- repro/all.cppmap\nmodule big { header \"big.h\" }\n",
            "#include \"big.h\"",
            format!("{HEADER_MODULES} -fmodule-name=big -xc++ -Xclang -emit-module -c all.cppmap -o big.pcm"),
            format!("{HEADER_MODULES} -fmodule-file=big.pcm"),
        ),
        (
            "//--- repro/module.modulemap\nmodule big { header \"big.h\" }\n",
            "#include \"big.h\"",
            "clang++-19 -c other.cc".into(),
            "clang++-19 -fmodules -fmodules-cache-path=cache".into(),
        ),
        (
            "//--- repro/big.cppm\nmodule;\n#include \"big.h\"\nexport module big;\n",
            "import big;",
            "clang++-19 -std=c++20 --precompile big.cppm -o big.pcm".into(),
            "clang++-19 -std=c++20 -fmodule-file=big=big.pcm".into(),
        ),
        (
            "//--- repro/big.cc\nmodule;\n#include \"big.h\"\nexport module big;\n",
            "import big;",
            "g++-12 -std=c++20 -fmodules-ts -c big.cc".into(),
            "g++-12 -std=c++20 -fmodules-ts".into(),
        ),
        (
            "",
            "import \"big.h\";",
            "clang++-19 -std=c++20 -fmodule-header big.h -o big.pcm".into(),
            "clang++-19 -std=c++20 -w -fmodule-file=big.pcm".into(),
        ),
        (
            "",
            "import \"big.h\";",
            "g++-12 -std=c++20 -fmodules-ts -x c++-header big.h".into(),
            "g++-12 -std=c++20 -fmodules-ts".into(),
        ),
    ];
    kinds.par_iter().for_each(|(files, import, making, using): &(&str, &str, String, String)| {
        // The test logs each small graph that does not build, and takes only the chain.
        let dir = Workdir::with_files(&format!(
            "{files}//--- repro/other.cc\n//--- repro/sys/lib.h\n#ifdef BOOM\n#error missing\n#endif\n\
             //--- repro/main.cc\n{import}\n#define BOOM\n#include <lib.h>\n\
             //--- repro/Makefile\nmain.o: big\n\t{using} -isystem sys -c main.cc -o main.o\nbig:\n\t{making}\n"
        ));
        dir.write("repro/big.h", format!("/*{}*/\n", "=".repeat(3_000_000)));
        dir.write(
            "test.sh",
            format!(
                "#!/bin/sh\nexec >> '{}'\ncd repro\nif make -s > log 2>&1; then grep -qs graph_a graph_b.*; exit; fi\n\
                 [ -f graph_main.cc ] && cat log\ngrep -q missing log && [ -s big.h ]\n",
                dir.path("broken").display()
            ),
        );
        dir.sh("chmod +x test.sh; $MODSHRINK -n 1 --stopping-threshold 0.9 --stats stats.json ./test.sh repro")
            .exits(0);
        assert_eq!(dir.read("broken"), "", "{using}");
        assert_eq!(successes(&dir.json("stats.json"), "small-graph"), 1, "{using}");
    });
}

#[test]
fn a_command_that_has_found_no_module_map_is_not_replayed_beside_one() {
    let dir = Workdir::with_files(
        "//--- repro/module.modulemap\nmodule payroll { private header \"payroll.h\" }\n//--- repro/payroll.h\n\
         //--- repro/sys/module.modulemap\nmodule other { header \"other.h\" }\n//--- repro/sys/other.h\nint other;\n\
         //--- repro/main.cc\n#include \"payroll.h\"\n#include <other.h>\n\
         //--- repro/Makefile\nmain.o:\n\tclang++-19 -fmodules -isystem sys -c main.cc -o main.o\n\
         //--- test.sh\n#!/bin/sh\nmake -s -C repro 2>&1 | grep -q 'use of private header'\n",
    );
    dir.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
    let files = dir.files("repro");
    assert_eq!(files.keys().filter(|name| name.ends_with("map")).count(), 1, "{files:?}");
    assert!(!format!("{files:?}").contains("payroll"), "{files:?}");
}
