//! Builds `src/crash/tracer.c` into the shared library that the crate embeds.

use std::path::PathBuf;

const SOURCE: &str = "src/crash/tracer.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join("tracer.so");
    let mut compiler = cc::Build::new().opt_level(1).debug(false).pic(true).get_compiler().to_command();
    // Zig links no unwinder unasked. A missing symbol would stop every program that loads the library, so it fails here.
    compiler.args(["-shared", "-s", SOURCE, "-ldl", "-lgcc_s", "-Wl,-z,defs", "-o"]).arg(library);
    assert!(compiler.status().is_ok_and(|status| status.success()), "cannot compile {SOURCE}: {compiler:?}");
}
