//! Lexical operations on `/`-separated byte paths. The empty path is the root of the tree.

use bstr::ByteSlice;

/// `name` as seen from `dir`, without `.` and `..` where they can be resolved.
pub fn join(dir: &[u8], name: &[u8]) -> Vec<u8> {
    let dir: &[u8] = if name.starts_with(b"/") { b"/" } else { dir };
    let mut parts: Vec<&[u8]> = Vec::with_capacity(8);
    for part in dir.split_str("/").chain(name.split_str("/")) {
        match part {
            b"" | b"." => {}
            b".." if parts.last().is_some_and(|last| *last != b"..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let joined = parts.join(&b'/');
    if dir.starts_with(b"/") { [b"/", &joined[..]].concat() } else { joined }
}

/// The folder that holds `path`.
pub fn parent(path: &[u8]) -> &[u8] {
    path.rfind_byte(b'/').map_or(&[], |slash| &path[..slash.max(1)])
}

/// The last part of `path`.
pub fn file_name(path: &[u8]) -> &[u8] {
    path.rfind_byte(b'/').map_or(path, |slash| &path[slash + 1..])
}

/// What follows the last dot of the file name.
pub fn extension(path: &[u8]) -> &[u8] {
    file_name(path).rsplit_once_str(".").map_or(&[], |(_, extension)| extension)
}

/// `path` without its leading folder `dir`, if it lies below it.
pub fn below<'a>(dir: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    if dir.is_empty() { Some(path) } else { path.strip_prefix(dir)?.strip_prefix(b"/") }
}

/// The name by which `dir` reaches `path`. Both are relative to the same root.
pub fn relative(mut dir: &[u8], path: &[u8]) -> Vec<u8> {
    let mut name = Vec::new();
    loop {
        match below(dir, path) {
            Some(rest) => return [&name[..], rest].concat(),
            None if dir == b"/" => return path.to_vec(),
            None => name.extend_from_slice(b"../"),
        }
        dir = parent(dir);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_and_normalises() {
        assert_eq!(join(b"a/b", b"../c/./d.h"), b"a/c/d.h");
        assert_eq!(join(b"", b"../x"), b"../x");
        assert_eq!(join(b"a", b"/usr//include/../x"), b"/usr/x");
        assert_eq!(join(b"a", b".."), b"");
    }

    #[test]
    fn relative_undoes_join() {
        for (dir, path) in [("a/b", "a/c/d.h"), ("", "x"), ("a", "a/x"), ("a", "ab/x")] {
            assert_eq!(join(dir.as_bytes(), &relative(dir.as_bytes(), path.as_bytes())), path.as_bytes());
        }
    }
}
