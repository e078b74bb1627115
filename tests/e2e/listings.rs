//! Import from files that list commands: each is read as its own tool would, or refused by name.

use crate::import::import;
use crate::support::Workdir;

const MODULES: &str = "\
//--- project/a.cppm
export module a;
export constexpr int n = 3;
//--- project/b.cppm
export module b;
export import a;
//--- project/src/use.cc
import b;
static_assert(n == 4, \"boom\");
";

fn database(dir: &Workdir, commands: &[&str]) {
    let entry = |command| serde_json::json!({"directory": dir.path("project"), "file": "x", "command": command});
    dir.write(
        "project/compile_commands.json",
        serde_json::json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string(),
    );
}

#[test]
fn commands_are_ordered_by_what_they_import() {
    let dir = Workdir::with_files(MODULES);
    let commands = ["-c src/use.cc", "--precompile b.cppm", "--precompile a.cppm"].map(|rest| {
        format!(
            "cmake -E __run_co_compile --tidy=true -- clang++-19 -DF(x)=x -std=c++20 -fprebuilt-module-path=. {rest}"
        )
    });
    database(&dir, &commands.each_ref().map(String::as_str));
    import(&dir, "project", "boom");
}

#[test]
fn commands_are_ordered_by_what_they_link() {
    let dir = Workdir::with_files(
        "//--- project/main.c\nint f(void);\nint main() { return f(); }\n//--- project/f.c\nint g(void);\nint f(void) { return g(); }\n",
    );
    dir.write(
        "project/build.log",
        "10:00:01 gcc main.o -Llib -lf -o app\n10:00:02 ar rcs lib/libf.a f.o\n10:00:03 gcc -c main.c f.c\n",
    );
    import(&dir, "project/build.log", "undefined reference to `g'");
}

#[test]
fn ninja_gives_its_response_files_and_takes_a_source_as_the_target() {
    let dir = Workdir::with_files(MODULES);
    dir.write(
        "project/build.ninja",
        "rule cxx\n  command = clang++-19 @$out.rsp $in -o $out\n  rspfile = $out.rsp\n  rspfile_content = -std=c++20 -fprebuilt-module-path=. $flags\n\
         flags = --precompile\nbuild a.pcm: cxx a.cppm\nbuild b.pcm: cxx b.cppm | a.pcm\nbuild use.o: cxx src/use.cc | b.pcm\n  flags = -c\n",
    );
    for arguments in ["project", "project --target project/src/use.cc"] {
        import(&dir, arguments, "boom");
        dir.sh("rm -r repro").exits(0);
    }
}

#[test]
fn a_lit_test_is_taken_apart() {
    let dir = Workdir::new();
    let heading = "// RUN: rm -rf %t && split-file %s %t\n// RUN: not %clang_cc1 -std=c++11 %t/a.cppm\n\
        // RUN: %clang_cc1 -std=c++20 -triple %itanium_abi_triple %t/a.cppm \\\n// RUN:   -emit-module-interface -o %t/a.pcm\n\
        // RUN: %clang_cc1 -std=c++20 %t/use.cc -fprebuilt-module-path=%t -fsyntax-only -verify\n";
    let parts = "//--- a.cppm\nexport module a;\n//--- use.cc\n// expected-no-diagnostics\nimport a;\nstatic_assert(false, \"boom\");\n";
    dir.write("project/bug.cppm", format!("{heading}{parts}"));
    import(&dir, "project/bug.cppm --compiler clang++-19", "boom");
    dir.write("escape.cpp", "// RUN: split-file %s %t\n//--- ../../x\n");
    dir.modshrink(&["import", "escape.cpp", "-o", "other"]).exits(1).says("outside %t");
    dir.write("odd.cpp", "// RUN: %clang_cl %s\n");
    dir.modshrink(&["import", "odd.cpp", "-o", "other"]).exits(1).says("%clang_cl");
}

#[test]
fn an_action_of_bazel_has_its_environment() {
    let dir = Workdir::with_files("//--- project/inc/x.h\n#error boom\n//--- project/a.cc\n#include <x.h>\n");
    let action = serde_json::json!({"arguments": ["g++", "-c", "a.cc"], "environmentVariables": [{"key": "CPLUS_INCLUDE_PATH", "value": "inc"}]});
    dir.write("project/aquery.json", serde_json::json!({"actions": [action]}).to_string());
    import(&dir, "project/aquery.json", "boom");
}

#[test]
fn files_that_no_plain_include_finds_are_copied() {
    let dir = Workdir::with_files(
        "//--- project/frameworks/F.framework/Headers/F.h\n#include <stdio.h>\n//--- project/real/x.h\n//--- project/probed.h\n\
         //--- project/overlay.yaml\n{ version: 0, roots: [ { type: directory-remap, name: shown, external-contents: real } ] }\n\
         //--- project/a.cc\n#include <F/F.h>\n#include <x.h>\n#if __has_include(\"probed.h\")\n#pragma clang __debug crash\n#endif\n\
         //--- project/build.sh\nclang++-19 -stdlib=libstdc++ -Werror -F$PWD/frameworks -ivfsoverlay overlay.yaml -Ishown -c a.cc\n",
    );
    import(&dir, "project/build.sh", "Stack dump");
}

#[test]
fn a_front_end_flag_counts_in_its_joined_form() {
    let dir = Workdir::with_files(
        "//--- project/gen/a.cppmap\nmodule a { header \"lib/a.h\" header \"../other/b.h\" }\n//--- project/lib/a.h\n#error boom\n//--- other/b.h\n\
         //--- project/build.sh\nclang++-19 -fmodules -Xclang=-fmodule-map-file-home-is-cwd -fmodule-name=a -xc++ -Xclang=-emit-module -c gen/a.cppmap -o a.pcm\n",
    );
    import(&dir, "project/build.sh", "boom");
}

#[test]
fn a_copy_that_needs_the_original_is_refused() {
    let dir = Workdir::with_files("//--- project/x.h\n#error boom\n//--- project/build.sh\nclang++-19 -c a.cc\n");
    dir.write("project/a.cc", format!("#define HEADER \"{}\"\n#include HEADER\n", dir.path("project/x.h").display()));
    dir.modshrink(&["import", "project/build.sh", "-o", "repro"]).exits(1).says("only while it can read the original");
    assert!(!dir.path("repro").exists());
}

#[test]
fn a_refusal_names_the_syntax_and_the_remedy() {
    let dir = Workdir::with_files("//--- build.sh\nfor unit in a b; do\n  g++ -c $unit.cc\ndone\n");
    dir.modshrink(&["import", "build.sh", "-o", "repro"]).exits(1).says("a loop").says("-o DIR -- COMMAND");
}
