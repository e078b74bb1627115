//! Links the program at a fixed address.
//!
//! It starts several times for each test, as the supervisor and as make's shell, and relocating it would take most of
//! each start.

fn main() {
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rerun-if-changed=build.rs");
}
