//! The headers that come with a compiler and belong to its release, such as `<stddef.h>` and `<emmintrin.h>`.

use base::path;
use bstr::ByteSlice;

/// The name by which a file in a compiler's own folder of headers is included.
///
/// It recognises `lib/clang/VERSION/include/NAME` and `lib/gcc/TARGET/VERSION/include/NAME` in a normalised path.
pub fn own_header_name(file: &[u8]) -> Option<&[u8]> {
    let parts: Vec<&[u8]> = file.split_str("/").collect();
    for start in 0..parts.len() {
        let length = match parts[start..] {
            [b"lib" | b"lib64", b"clang", _, b"include", ..] => 4,
            // Some installations keep the C++ library there, which is a library like any other.
            [b"lib" | b"lib64", b"gcc" | b"gcc-cross", _, _, b"include", next, ..]
                if next == b"c++" || next.starts_with(b"g++-") =>
            {
                return None;
            }
            [b"lib" | b"lib64", b"gcc" | b"gcc-cross", _, _, b"include" | b"include-fixed", ..] => 5,
            _ => continue,
        };
        return file.get(parts[..start + length].iter().map(|part| part.len() + 1).sum()..);
    }
    None
}

/// Whether a compiler brings this file along, or reads it unasked as GCC does `stdc-predef.h`.
pub fn is_own_header(file: &[u8]) -> bool {
    own_header_name(file).is_some() || path::file_name(file) == b"stdc-predef.h"
}

/// Whether a path lies in a Clang's resource folder, which holds its headers, runtimes and lists.
pub fn is_clang_resource(file: &[u8]) -> bool {
    file.contains_str("/lib/clang/") || file.contains_str("/lib64/clang/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compilers_headers_are_told_from_libraries() {
        let name = |file: &'static str| own_header_name(file.as_bytes()).map(|name| name.to_str().unwrap());
        assert_eq!(name("/usr/lib/llvm-19/lib/clang/19/include/a/b.h"), Some("a/b.h"));
        assert_eq!(name("/usr/lib/gcc/x86_64-linux-gnu/12/include/stddef.h"), Some("stddef.h"));
        assert_eq!(name("/opt/lib/gcc/x86_64-conda-linux-gnu/15.1.0/include/c++/map"), None);
        assert_eq!(name("/usr/include/errno.h"), None);
    }
}
