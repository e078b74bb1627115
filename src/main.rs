//! The program `modshrink`.

fn main() -> std::process::ExitCode {
    modshrink::main(std::env::args_os().collect())
}
