//! Each format, run by the tool that it is for.

use crate::support::Workdir;

/// Whether the real lit passes `bug.cpp` with this release of Clang.
pub fn lit(dir: &Workdir, release: u32) -> bool {
    dir.write("suite/lit.cfg", format!(r#"
import lit.formats
config.name, config.suffixes, config.test_format = "exported", [".cpp"], lit.formats.ShTest(False)
config.environment["PATH"] = "/usr/lib/llvm-19/bin:/usr/bin:/bin"
config.available_features.update(["x86-registered-target", "aarch64-registered-target", "native", "system-linux"])
config.environment["LLVM_DISABLE_SYMBOLIZATION"] = "1"
config.substitutions.append(("%clang_cc1", "clang-{release} -cc1 -internal-isystem /usr/lib/llvm-{release}/lib/clang/{release}/include -nostdsysteminc"))
config.substitutions.append(("%clangxx", "clang++-{release}"))
"#));
    let ran = dir.sh("cp bug.cpp suite && python3 /usr/lib/llvm-19/build/utils/lit/lit.py -v suite");
    assert!(
        ran.stdout.contains("PASS: ") || ran.stdout.contains("Stack dump") || ran.stdout.contains("boom"),
        "{ran:?}"
    );
    ran.status == Some(0)
}

pub fn export(dir: &Workdir, format: &str, output: &str) {
    dir.modshrink(&["export", "repro", "--format", format, "-o", output]).exits(0).says("Replayed");
}

/// Runs the block of an issue as if it were pasted.
fn paste(dir: &Workdir) -> crate::support::Ran {
    let issue = dir.read("issue.md");
    let (before, block) = issue.split_once("`sh\n").unwrap();
    let fence = format!("\n`{}\n", before.rsplit('\n').next().unwrap());
    dir.sh(block.split(&fence).next().unwrap())
}

#[test]
fn lit_tests_fail_with_the_bug_and_pass_without() {
    for case in ["tiny-crash", "named-crash"] {
        let dir = Workdir::with_case(case);
        export(&dir, "lit", "bug.cpp");
        let test = dir.read("bug.cpp");
        assert!(test.contains("// RUN: %clang_cc1 ") && !test.contains("/usr"), "{test}");
        assert_eq!([19, 22].map(|release| lit(&dir, release)), [false, true]);
    }
}

#[test]
fn a_folder_an_archive_and_an_issue_show_a_real_crash() {
    let dir = Workdir::with_case("tiny-crash");
    for (format, output) in
        [("dir", "test"), ("tar", "first.tar.gz"), ("tar", "second.tar.gz"), ("markdown", "issue.md")]
    {
        export(&dir, format, output);
    }
    dir.sh("cmp first.tar.gz second.tar.gz && tar xf first.tar.gz && diff -r bug test && CXX=clang++-22 bug/check && make -s -C bug CXX=clang++-22").exits(0);
    dir.sh("test/check").exits(1).says("Stack dump");
    paste(&dir).exits(1).says("Stack dump");
    let issue = dir.read("issue.md");
    assert!(
        issue.contains("clang version 19") && issue.contains("arrangeCXXMethodDeclaration") && !issue.contains("/usr/"),
        "{issue}"
    );
}

#[test]
fn contents_stay_text_and_local_paths_go() {
    let dir = Workdir::with_files("//--- repro/Makefile\na.o:\n\tclang++-19 '-DODD=100%s $$x' -c 'a b.cc' -o a.o\n");
    let traps = "/*\nEOF\n```\nRUN: false\n//--- b.h\nXFAIL: *\n$(exit 3) `exit 3`\n*/\n";
    let check = "#include \"latin.h\"\nstatic_assert(sizeof(TEXT) != 3 || __LINE__ != 11, \"boom\");\n";
    dir.write("repro/a b.cc", format!("{traps}// {} by jdoe\n{check}", dir.path("repro").display()));
    dir.write("repro/latin.h", b"#define\tTEXT \"\xE9%\"\r\n");
    for (format, output) in [("lit", "bug.cpp"), ("markdown", "issue.md"), ("dir", "test")] {
        dir.sh(&format!(
            "USER=jdoe $MODSHRINK export repro --format {format} -o {output} && ! grep -ra -e jdoe -e \"$PWD\" {output}"
        ))
        .exits(0);
    }
    assert!(!lit(&dir, 19));
    paste(&dir).exits(1).says("boom");
}

#[test]
fn nothing_is_written_without_a_bug() {
    let dir = Workdir::with_files("//--- repro/Makefile\na.o:\n\tclang++-19 -c a.cc\n//--- repro/a.cc\n");
    dir.modshrink(&["export", "repro", "--format", "lit", "-o", "bug.cpp"]).exits(1).says("the build succeeds");
    dir.modshrink(&["export", "repro", "--format", "lit", "-o", "repro/a.cc"]).exits(1).says("outside the bundle");
    assert!(!dir.path("bug.cpp").exists());
}

#[test]
fn lit_keeps_the_language_and_an_earlier_file() {
    let dir = Workdir::with_files(
        "//--- repro/Makefile\na.o:\n\tclang-19 -c a.c -o a.o && true\n//--- repro/a.c\nint x = y;\n//--- bug.cpp\nmine\n",
    );
    export(&dir, "lit", "bug.cpp");
    assert!(dir.read("bug.cpp").contains("identifier 'y'") && !dir.read("bug.cpp").contains("%clangxx"));
    assert_eq!(dir.read("bug.cpp.~1~"), "mine\n");
    dir.sh("sed -i s/clang-19/gcc/ repro/Makefile; $MODSHRINK export repro --format lit -o gcc.cpp")
        .exits(1)
        .says("gcc is not Clang");
}
