//! Input that nobody has cleaned.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{BROKEN_MODULES, Desk};

#[test]
fn files_as_other_systems_save_them_give_the_same_result() {
    let reduce = |save: &dyn Fn(&str) -> Vec<u8>| {
        let desk = Desk::with_files(BROKEN_MODULES);
        for name in ["a.h", "sys/limit.h", "main.cc"] {
            desk.write(format!("repro/{name}"), save(&desk.read(format!("repro/{name}"))));
        }
        desk.modshrink(&["-n", "1", "./test.sh", "repro"]).exits(0);
        desk.files("repro")
    };
    let untidy =
        |text: &str| [&b"\xEF\xBB\xBF// caf\xE9\r\n"[..], text.trim_end().replace('\n', "\r\n").as_bytes()].concat();
    assert_eq!(reduce(&untidy), reduce(&|text| text.into()));
}

#[test]
fn odd_names_binary_files_and_long_lines_are_reduced() {
    let desk = Desk::new();
    let odd = OsStr::from_bytes(b"my repro/it's \"$x\" #\xE9.h");
    desk.write(odd, "int bug;\nint other;\n");
    desk.write("my repro/blob.bin", b"\0\x01\x02");
    desk.write("my repro/long.h", format!("int x[] = {{{}}};", "1,".repeat(5 << 20)));
    desk.write("my repro/deep.cc", format!("{}bug2{}", "({".repeat(50_000), "})".repeat(50_000)));
    desk.modshrink(&["--no-rename", "-c", "grep -qs bug my*/it* && grep -qs bug2 my*/deep.cc", "my repro/"]).exits(0);
    assert_eq!((desk.read(odd).trim(), desk.squeezed("my repro").as_str()), ("bug", "bug2bug"));
}

#[test]
fn links_and_modes_are_kept_and_nothing_outside_changes() {
    let desk = Desk::with_lines(
        "repro/run.sh && [ -L repro/link ] && [ -L repro/loop ] && [ -L repro/dangling ] && [ -L repro/out ] || exit 1",
    );
    desk.write("repro/run.sh", "#!/bin/sh\ntrue\n");
    desk.write("outside/precious.h", "int precious;\n");
    desk.write("repro/.git/HEAD", "ref: main\n");
    desk.sh("cd repro; ln -s a.txt link; ln -s loop loop; ln -s nowhere dangling; ln -s $PWD/../outside out; ln -s ../outside/precious.h p.h").exits(0);
    desk.modshrink(&["./test.sh", "repro"]).exits(0);
    assert!(desk.passes_test("repro") && desk.read("repro/a.txt").trim() == "line117");
    assert_eq!([desk.read("outside/precious.h"), desk.read("repro/.git/HEAD")], ["int precious;\n", "ref: main\n"]);
}

#[test]
fn the_input_may_be_the_working_folder_and_hold_the_test() {
    let desk = Desk::with_lines("");
    let script = "#!/bin/sh\n# A comment.\ngrep -qs line117 a.txt\n";
    desk.write("repro/check.sh", script);
    desk.sh("cd repro && $MODSHRINK ./check.sh . && test -f a.txt").exits(0);
    assert_eq!(
        desk.files("repro").into_values().map(|text| text.trim().to_owned()).collect::<Vec<_>>(),
        ["line117", script.trim()]
    );
}

#[test]
fn old_outputs_never_stand_in_for_the_build() {
    let desk = Desk::with_files(BROKEN_MODULES);
    desk.sh("make -s -C repro a.pcm; echo 'const int limit = 8;' > repro/sys/limit.h; touch repro/a.pcm").exits(0);
    desk.modshrink(&["./test.sh", "repro"]).exits(1).says("left out 1 old build outputs").says("not interesting");
}

#[test]
fn a_pcm_without_a_rule_is_reported() {
    let desk = Desk::with_files(BROKEN_MODULES);
    desk.sh("make -s -C repro a.pcm; sed -i '/^a.pcm/,$d' repro/Makefile").exits(0);
    desk.modshrink(&["--time-limit", "1", "./test.sh", "repro"]).says("no rule makes repro/a.pcm");
}

#[test]
fn input_past_the_limits_is_refused() {
    let desk = Desk::with_lines("");
    desk.sh("truncate -s 3G repro/huge.ii").exits(0);
    desk.modshrink(&["./test.sh", "repro"]).exits(1).says("2 GiB in one file");
    desk.sh(&format!("rm repro/huge.ii; mkdir -p repro/{}", "d/".repeat(250))).exits(0);
    desk.modshrink(&["./test.sh", "repro"]).exits(1).says("200 nested folders");
}
