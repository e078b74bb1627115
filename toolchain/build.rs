//! Builds the shared libraries that the crate embeds.

use std::path::PathBuf;

fn main() {
    // Zig links no unwinder unasked.
    build("src/crash/tracer.c", "tracer.so", &["-ldl", "-lgcc_s"]);
    build("src/fork_server.c", "fork_server.so", &["-ldl"]);
}

fn build(source: &str, name: &str, libraries: &[&str]) {
    println!("cargo::rerun-if-changed={source}");
    let library = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join(name);
    let mut compiler = cc::Build::new().opt_level(1).debug(false).pic(true).get_compiler().to_command();
    // A missing symbol would stop every program that loads the library, so it is an error here.
    compiler.args(["-shared", "-s", "-Wl,-z,defs", source]).args(libraries).arg("-o").arg(library);
    assert!(compiler.status().is_ok_and(|status| status.success()), "cannot compile {source}: {compiler:?}");
}
