//! The headers that come with a compiler and belong to its release, such as `<stddef.h>` and `<emmintrin.h>`.

use bstr::ByteSlice;
use include_graph::path;

use crate::Toolchain;

/// A file in a compiler's own folder of headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnHeader<'a> {
    pub toolchain: Toolchain,
    /// The name by which it is included. It is empty for the folder itself.
    pub name: &'a [u8],
}

/// Recognises `lib/clang/VERSION/include/NAME` and `lib/gcc/TARGET/VERSION/include/NAME` in a normalised path.
pub fn own_header(file: &[u8]) -> Option<OwnHeader<'_>> {
    let parts: Vec<&[u8]> = file.split_str("/").collect();
    for start in 0..parts.len() {
        let (toolchain, length) = match parts[start..] {
            [b"lib" | b"lib64", b"clang", _, b"include", ..] => (Toolchain::Clang, 4),
            // Some installations keep the C++ library there, which is a library like any other.
            [b"lib" | b"lib64", b"gcc" | b"gcc-cross", _, _, b"include", next, ..]
                if next == b"c++" || next.starts_with(b"g++-") =>
            {
                return None;
            }
            [b"lib" | b"lib64", b"gcc" | b"gcc-cross", _, _, b"include" | b"include-fixed", ..] => (Toolchain::Gcc, 5),
            _ => continue,
        };
        let offset: usize = parts[..start + length].iter().map(|part| part.len() + 1).sum();
        return Some(OwnHeader { toolchain, name: file.get(offset..).unwrap_or_default() });
    }
    None
}

/// Whether a compiler brings this file along, or reads it unasked as GCC does `stdc-predef.h`.
pub fn is_own_header(file: &[u8]) -> bool {
    own_header(file).is_some() || path::file_name(file) == b"stdc-predef.h"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compilers_headers_are_told_from_libraries() {
        let name = |file: &'static str| own_header(file.as_bytes()).map(|own| own.name.to_str().unwrap());
        assert_eq!(name("/usr/lib/llvm-19/lib/clang/19/include/a/b.h"), Some("a/b.h"));
        assert_eq!(name("/usr/lib/gcc/x86_64-linux-gnu/12/include/stddef.h"), Some("stddef.h"));
        assert_eq!(name("/usr/lib64/clang/19/include"), Some(""));
        assert_eq!(name("/opt/lib/gcc/x86_64-conda-linux-gnu/15.1.0/include/c++/map"), None);
        assert_eq!(name("/usr/include/errno.h"), None);
    }
}
