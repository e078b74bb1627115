//! Where GCC keeps compiled modules. No flag names them: a module mapper turns a module's name into a file.

use base::path;
use bstr::{BString, ByteSlice};

/// GCC keeps compiled modules in this folder below the working one, unless a mapper is named.
pub const DEFAULT_MODULE_FOLDER: &[u8] = b"gcm.cache";

/// What `-fmodule-mapper` asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapper {
    Default,
    /// A file that lists modules. With an `ident`, only the lines that start with that word count.
    File {
        name: BString,
        ident: Option<BString>,
    },
    /// A program, a socket or a pipe, whose answers cannot be foreseen.
    Server,
}

impl Mapper {
    /// The variable that GCC reads in the place of a missing `-fmodule-mapper`.
    pub const VARIABLE: &str = "CXX_MODULE_MAPPER";

    /// `None` for any flag but `-fmodule-mapper=`.
    pub fn of_flag(flag: &[u8]) -> Option<Mapper> {
        flag.strip_prefix(b"-fmodule-mapper=").map(Mapper::parse)
    }

    /// Reads the operand of the flag, or the value of [`Self::VARIABLE`].
    pub fn parse(operand: &[u8]) -> Mapper {
        let (name, ident) = match operand.rsplit_once_str("?") {
            Some((name, ident)) => (name, Some(ident.into())),
            None => (operand, None),
        };
        let has_port =
            name.rsplit_once_str(":").is_some_and(|(_, port)| !port.is_empty() && port.iter().all(u8::is_ascii_digit));
        match name {
            [] => Mapper::Default,
            [b'=' | b'|' | b'<', ..] => Mapper::Server,
            _ if has_port => Mapper::Server,
            _ => Mapper::File { name: name.into(), ident },
        }
    }

    /// The mapper's answers, if they can be known. `read` gives the content of a file that the command names.
    pub fn mapping(&self, read: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> Option<Mapping> {
        match self {
            Mapper::Default => Some(Mapping::Default),
            Mapper::File { name, ident } => Some(Mapping::parse(&read(name)?, ident.as_ref())),
            Mapper::Server => None,
        }
    }
}

/// The file of each module, from the command's folder. A header unit is named by its path, as in `./a.h`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// Each module has a file below [`DEFAULT_MODULE_FOLDER`].
    Default,
    /// Only these modules exist, each with its file.
    Listed(Vec<(BString, BString)>),
}

impl Mapping {
    fn parse(text: &[u8], ident: Option<&BString>) -> Mapping {
        let mut root: &[u8] = b"";
        let mut modules = Vec::new();
        for mut line in text.lines() {
            if let Some(ident) = ident {
                let (first, rest) = split_word(line);
                if first != *ident {
                    continue;
                }
                line = rest;
            }
            match split_word(line) {
                (b"", _) => {}
                (b"$root", folder) => root = folder,
                (name, b"") => modules.push((name.into(), path::join(root, &default_name(name)).into())),
                (name, file) => modules.push((name.into(), path::join(root, file).into())),
            }
        }
        Mapping::Listed(modules)
    }

    pub fn file_of(&self, module: &[u8]) -> Option<BString> {
        match self {
            Mapping::Default => Some(path::join(DEFAULT_MODULE_FOLDER, &default_name(module)).into()),
            Mapping::Listed(modules) => modules.iter().find(|(name, _)| name == module).map(|(_, file)| file.clone()),
        }
    }

    /// The file of the header unit that is made from a header at this path.
    pub fn file_of_header(&self, header: &[u8]) -> Option<BString> {
        if header.starts_with(b"/") || header.starts_with(b"./") {
            self.file_of(header)
        } else {
            self.file_of(&[b"./", header].concat())
        }
    }
}

fn split_word(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii();
    let (word, rest) = line.split_at(line.find_byteset(b" \t").unwrap_or(line.len()));
    (word, rest.trim_ascii())
}

/// GCC spells `.` and `..` with commas, so that no file lies outside its folder.
fn default_name(module: &[u8]) -> Vec<u8> {
    let stem = if module.contains(&b'/') {
        let parts = module.split_str("/").enumerate().map(|(index, part)| match (index, part) {
            (0, b"") => &b"."[..],
            (0, b".") => b",",
            (_, b"..") => b",,",
            _ => part,
        });
        bstr::join("/", parts)
    } else {
        module.replace(":", "-")
    };
    [&stem[..], b".gcm"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_files_are_named_as_gcc_names_them() {
        for (module, file) in [
            ("a.b:c", "gcm.cache/a.b-c.gcm"),
            ("./sys/map", "gcm.cache/,/sys/map.gcm"),
            ("./../a.h", "gcm.cache/,/,,/a.h.gcm"),
            ("/usr/include/a.h", "gcm.cache/usr/include/a.h.gcm"),
        ] {
            assert_eq!(Mapping::Default.file_of(module.as_bytes()).unwrap(), file);
        }
    }

    #[test]
    fn a_file_lists_modules_below_its_root() {
        let text = b"x $root out\r\nx m my m.gcm\r\ny n n.gcm\r\n\r\nx ./a.h\r\n";
        let mapping = Mapper::parse(b"list?x").mapping(|name| (name == b"list").then(|| text.to_vec())).unwrap();
        assert_eq!(mapping.file_of(b"m").unwrap(), "out/my m.gcm");
        assert_eq!(mapping.file_of_header(b"a.h").unwrap(), "out/,/a.h.gcm");
        assert_eq!(mapping.file_of(b"n"), None);
    }

    #[test]
    fn servers_are_told_from_files() {
        for server in ["|program", "=socket", "<>", "host:80?x"] {
            assert_eq!(Mapper::parse(server.as_bytes()), Mapper::Server);
        }
    }
}
