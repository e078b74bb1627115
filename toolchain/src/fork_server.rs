//! A compiler that has been loaded once, and forks for each command.
//!
//! A client connects to its socket, and sends a [`request`] together with its three standard streams. The answer is the
//! status that `waitpid` has given. A server runs one command at a time. That command's fork may send it others in the
//! same way, on a connection of its own.

use bstr::BString;

/// A shared library for `LD_PRELOAD`.
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fork_server.so"));

/// The library makes a server of a program whose arguments are this and a socket's name. Without it, a compiler fails.
pub const FLAG: &str = "--modshrink-fork-server";

/// Whether a variable has its effect while a program is loaded, so that a fork cannot have another value.
pub fn is_for_the_loader(name: &[u8]) -> bool {
    name.starts_with(b"LD_") || name.starts_with(b"MALLOC_") || name == b"GLIBC_TUNABLES"
}

/// A header with the numbers of words, variables and bytes, and those bytes: the folder, the words and the variables,
/// each with a NUL at its end.
pub fn request(dir: &[u8], words: &[BString], env: &[(BString, BString)]) -> (Vec<u8>, Vec<u8>) {
    let mut text = [dir, b"\0"].concat();
    for word in words {
        text.extend([&word[..], b"\0"].concat());
    }
    for (name, value) in env {
        text.extend([&name[..], b"=", value, b"\0"].concat());
    }
    ([words.len(), env.len(), text.len()].map(|count| (count as u32).to_ne_bytes()).concat(), text)
}
