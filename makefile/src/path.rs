//! Paths as bytes, and globs over them.

use bstr::{BString, ByteSlice};

/// `path` as seen from `dir`, normalised. The root is empty.
pub(crate) fn join(dir: &[u8], path: &[u8]) -> BString {
    base::path::join(dir, path).into()
}

/// The folder with its last slash, and the file name.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

/// The path without its extension, and the extension with its dot.
pub(crate) fn split_extension(path: &[u8]) -> (&[u8], &[u8]) {
    let (dir, name) = split(path);
    path.split_at(name.rfind_byte(b'.').map_or(path.len(), |dot| dir.len() + dot))
}

/// Make treats `./x` and `x` as one target.
pub(crate) fn without_leading_dot(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"./") {
        match rest.iter().position(|&byte| byte != b'/') {
            Some(start) => path = &rest[start..],
            None => break,
        }
    }
    path
}

pub(crate) fn is_glob(text: &[u8]) -> bool {
    text.find_byteset(b"*?[").is_some()
}

/// The files and folders among `paths` that match `pattern` in `dir`, sorted and spelled as the pattern is.
pub(crate) fn glob(dir: &[u8], pattern: &[u8], paths: &[&[u8]]) -> Vec<BString> {
    let (fixed, _) = split(&pattern[..pattern.find_byteset(b"*?[").unwrap_or(pattern.len())]);
    let mut base = join(dir, fixed);
    if !base.is_empty() {
        base.push(b'/');
    }
    let globs: Vec<&[u8]> = pattern[fixed.len()..].split_str("/").collect();
    let matching_part = |path: &&[u8]| {
        let mut names = path.strip_prefix(base.as_slice())?.split_str("/");
        let mut matched = Vec::new();
        for glob in &globs {
            let name = names.next()?;
            // An empty glob follows a slash, and asks only that a folder came before.
            matched.push(if glob.is_empty() { &[] } else { name_matches(glob, name).then_some(name)? });
        }
        Some([fixed, &bstr::join("/", matched)].concat().into())
    };
    let mut found: Vec<BString> = paths.iter().filter_map(matching_part).collect();
    found.sort_unstable();
    found.dedup();
    found
}

fn name_matches(mut glob: &[u8], mut name: &[u8]) -> bool {
    if name.starts_with(b".") && !glob.starts_with(b".") {
        return false;
    }
    let mut last_star = None;
    while let Some((&byte, rest)) = name.split_first() {
        if let [b'*', after @ ..] = glob {
            last_star = Some((after, rest));
            glob = after;
        } else if let Some(after) = match_byte(glob, byte) {
            (glob, name) = (after, rest);
        } else if let Some((after, retry)) = last_star {
            (glob, name) = (after, retry);
            last_star = retry.get(1..).map(|next| (after, next));
        } else {
            return false;
        }
    }
    glob.iter().all(|&byte| byte == b'*')
}

/// The rest of the glob, if its first element accepts `byte`.
fn match_byte(glob: &[u8], byte: u8) -> Option<&[u8]> {
    if let [b'[', rest @ ..] = glob
        && let Some((class, after)) = rest.split_once_str("]")
    {
        let negated = matches!(class, [b'!' | b'^', ..]);
        let class = &class[usize::from(negated)..];
        let in_range = class.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
        return ((in_range || (byte != b'-' && class.contains(&byte))) != negated).then_some(after);
    }
    let (&first, rest) = glob.split_first()?;
    (first == b'?' || first == byte).then_some(rest)
}
