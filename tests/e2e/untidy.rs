//! Input that nobody has cleaned.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{BROKEN_MODULES, Workdir};

#[test]
fn files_as_other_systems_save_them_give_the_same_result() {
    let reduce = |save: &dyn Fn(&str) -> Vec<u8>| {
        let dir = Workdir::with_files(BROKEN_MODULES);
        for name in ["a.h", "sys/limit.h", "main.cc"] {
            dir.write(format!("repro/{name}"), save(&dir.read(format!("repro/{name}"))));
        }
        dir.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
        dir.files("repro")
    };
    let untidy =
        |text: &str| [&b"\xEF\xBB\xBF// caf\xE9\r\n"[..], text.trim_end().replace('\n', "\r\n").as_bytes()].concat();
    assert_eq!(reduce(&untidy), reduce(&|text| text.into()));
}

#[test]
fn odd_names_binary_files_and_long_lines_are_reduced() {
    let dir = Workdir::new();
    let odd = OsStr::from_bytes(b"my repro/it's \"$x\" #\xE9.h");
    dir.write(odd, "int bug;\nint other;\n");
    dir.write("my repro/blob.bin", b"\0\x01\x02");
    dir.write("my repro/long.h", format!("int x[] = {{{}}};", "1,".repeat(5 << 20)));
    dir.write("my repro/deep.cc", format!("{}bug2{}", "({".repeat(50_000), "})".repeat(50_000)));
    dir.modshrink(&["--no-rename", "-c", "grep -qs bug my*/it* && grep -qs bug2 my*/deep.cc", "my repro/"]).exits(0);
    assert_eq!((dir.read(odd).trim(), dir.squeezed("my repro").as_str()), ("bug", "bug2bug"));
}

#[test]
fn links_and_modes_are_kept_and_nothing_outside_changes() {
    let dir = Workdir::with_lines(
        "repro/run.sh && [ -L repro/link ] && [ -L repro/loop ] && [ -L repro/dangling ] && [ -L repro/out ] || exit 1",
    );
    dir.write("repro/run.sh", "#!/bin/sh\ntrue\n");
    dir.write("outside/precious.h", "int precious;\n");
    dir.write("repro/.git/HEAD", "ref: main\n");
    dir.sh("cd repro; ln -s a.txt link; ln -s loop loop; ln -s nowhere dangling; ln -s $PWD/../outside out; ln -s ../outside/precious.h p.h").exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(0);
    assert!(dir.passes_test("repro"));
    assert_eq!(dir.read("repro/a.txt").trim(), "line117");
    assert_eq!([dir.read("outside/precious.h"), dir.read("repro/.git/HEAD")], ["int precious;\n", "ref: main\n"]);
}

#[test]
fn the_input_may_be_the_working_folder_and_hold_the_test() {
    let dir = Workdir::with_lines("");
    let script = "#!/bin/sh\n# A comment.\ngrep -qs line117 a.txt\n";
    dir.write("repro/check.sh", script);
    dir.sh("cd repro && $MODSHRINK ./check.sh . && test -f a.txt").exits(0);
    assert_eq!(
        dir.files("repro").into_values().map(|text| text.trim().to_owned()).collect::<Vec<_>>(),
        ["line117", script.trim()]
    );
}

#[test]
fn old_outputs_never_stand_in_for_the_build() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.sh("make -s -C repro a.pcm; echo 'const int limit = 8;' > repro/sys/limit.h; touch repro/a.pcm").exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(1).says("left out 1 old build outputs").says("not interesting");
}

#[test]
fn a_pcm_without_a_rule_is_reported() {
    let dir = Workdir::with_files(BROKEN_MODULES);
    dir.sh("make -s -C repro a.pcm; sed -i '/^a.pcm/,$d' repro/Makefile").exits(0);
    dir.modshrink(&["--time-limit", "1", "./test.sh", "repro"]).says("no rule makes repro/a.pcm");
}

#[test]
fn input_past_the_limits_is_refused() {
    let dir = Workdir::with_lines("");
    dir.sh("truncate -s 3G repro/huge.ii").exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(1).says("one file may have 1 GiB");
    dir.sh(&format!("rm repro/huge.ii; mkdir -p repro/{}", "d/".repeat(250))).exits(0);
    dir.modshrink(&["./test.sh", "repro"]).exits(1).says("200 nested folders");
}
