//! The flags and the errors of GNU ld, gold, lld and mold.

use crate::compiler::{CommandLine, Role};
use crate::symbol::qualified_name;

pub const STRIP_DEBUG_INFORMATION: &str = "-Wl,--strip-debug";
/// Lets the first of several definitions of a symbol stand.
pub const MERGE_DUPLICATES: &str = "-Wl,--allow-multiple-definition";

/// Makes the linker name symbols as the objects do.
pub const NO_DEMANGLING: &str = "-Wl,--no-demangle";

/// Makes a program look for its shared libraries in its own folder.
pub const LIBRARIES_BESIDE_THE_PROGRAM: &str = "-Wl,-rpath,$ORIGIN";

/// Whether a program makes static libraries, as `ar` and `llvm-ar-19` do.
pub fn is_archiver(program: &[u8]) -> bool {
    base::path::file_name(program).split(|byte| *byte == b'-').any(|part| part == b"ar")
}

/// Whether a flag gives a shared library the name by which programs will look for it.
pub fn names_a_library(flag: &[u8]) -> bool {
    regex!(r"^-Wl,--?(soname|h)[,=][^,]*$").is_match(&String::from_utf8_lossy(flag))
}

/// The folders in which a flag has shared libraries looked for.
pub fn run_paths(flag: &[u8]) -> Option<Vec<&[u8]>> {
    let starts = ["-Wl,-rpath,", "-Wl,-rpath=", "-Wl,-rpath-link,"];
    let list =
        starts.iter().find_map(|start| flag.strip_prefix(start.as_bytes())).filter(|list| !list.contains(&b','))?;
    Some(list.split(|byte| *byte == b':').filter(|folder| !folder.is_empty()).collect())
}

pub fn is_object(file: &[u8]) -> bool {
    matches!(base::path::extension(file), b"o" | b"obj")
}

/// Whether a command links, and has no flag that could lead the linker to other files than its inputs and the system's.
pub fn reads_only_its_inputs(line: &CommandLine) -> bool {
    let is_plain = regex!(r"^-(pthread|static.*|shared|(no-)?pie|stdlib=.*|l.+|[fgmO][^/]*|w|W[^,]*)$");
    line.has(Role::Input)
        && !line.is_cl
        && line.args.iter().all(|arg| match arg.role {
            Role::Other => arg.words.len() == 1 && is_plain.is_match(&String::from_utf8_lossy(&arg.value)),
            Role::Compile | Role::Preprocess | Role::SyntaxOnly | Role::EmitModule | Role::Cc1 => false,
            Role::Language | Role::Sysroot | Role::ResponseFile => false,
            _ => true,
        })
}

/// Extended regular expressions for the two errors, in the words of any linker.
pub const UNDEFINED: &str = "undefined (reference|(hidden |protected |internal )?symbol)";
pub const DUPLICATE: &str = "multiple definition of|duplicate symbol";

/// A symbol that is missing, or is defined twice.
#[derive(Debug, PartialEq)]
pub struct LinkError {
    pub is_duplicate: bool,
    /// The symbol as the linker printed it.
    pub symbol: String,
    /// What the compiler has made for the name, such as `vtable for`. It is empty for the named thing itself.
    pub role: String,
    /// The name with its qualifiers, and without any arguments.
    pub name: String,
}

/// The symbol in a line of any linker, and whether it is defined twice.
fn symbol_in(line: &str) -> Option<(&str, bool)> {
    let forms = [
        // GNU ld and gold.
        regex!(r"(undefined reference to|multiple definition of) (?:symbol )?[`'](.*?)'(?:$|;| follow|, version )"),
        // Mold puts the files before the symbol, at least in its older releases.
        regex!(r"mold: error: (undefined|duplicate) symbol: (?:.*: )?(.*)"),
        regex!(r"error: (undefined|duplicate) (?:hidden |protected |internal )?symbol: (.*)"),
        // Lld, where a shared library misses the symbol.
        regex!(r"error: (undefined) reference(?: due to --no-allow-shlib-undefined)?: (.*)"),
        regex!(r": (undefined) reference to (.*) \[--no-allow-shlib-undefined\]$"),
    ];
    let found = forms.iter().find_map(|form| form.captures(line))?;
    // GCC's front end has words of its own for a second definition of an enumeration.
    if regex!(r":[0-9]+: error: multiple definition of").is_match(line) {
        return None;
    }
    Some((found.get(2)?.as_str(), !found[1].starts_with("undefined")))
}

/// `output` is from [`crate::crash::plain_text`].
pub fn errors(output: &str) -> Vec<LinkError> {
    let mut errors = Vec::new();
    for (symbol, is_duplicate) in output.lines().filter_map(symbol_in) {
        let symbol = regex!(r"@@?[A-Z][A-Z_]*_[0-9][0-9.]*$").split(symbol).next().unwrap_or(symbol);
        let role = regex!(r"^[\w #-]+ (?:for module|for|to) ").find(symbol).map_or("", |role| role.as_str());
        errors.push(LinkError {
            is_duplicate,
            symbol: symbol.into(),
            role: role.trim_end().into(),
            name: qualified_name(&symbol[role.len()..]).unwrap_or_default(),
        });
    }
    errors
}

/// The longest run of plain words in a linker's first error. It names no file or symbol, as those change.
pub fn phrase_of_first_error(output: &str) -> Option<String> {
    let lines = regex!(r"(?m)^(?:\S*/|\S*-)?(?:ld(?:\.\w+)?|mold)(?:-[0-9]+)?: (.*)$").captures_iter(output);
    let mut messages = lines.filter_map(|line| line.get(1)).map(|message| message.as_str());
    let message = messages.find(|message| !message.contains("warning: ") && !message.ends_with(':'))?;
    let words: Vec<&str> = message.split(' ').collect();
    let is_plain = |word: &&str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    let phrase = words.split(|word| !is_plain(word)).max_by_key(|run| run.len())?;
    if phrase.is_empty() { None } else { Some(phrase.join(" ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_error_is_known_by_its_words() {
        let output = "/usr/bin/ld: a.o: warning: this is only a warning\n\
            /usr/bin/ld: _ZW1m1t: TLS definition in m.o section .tbss mismatches non-TLS reference in u.o\n";
        assert_eq!(phrase_of_first_error(output).as_deref(), Some("mismatches non-TLS reference in"));
        assert_eq!(phrase_of_first_error("ld.lld-19: error: a.o: unknown file type").unwrap(), "unknown file type");
        assert_eq!(phrase_of_first_error("world: this is no linker"), None);
    }

    #[test]
    fn a_link_that_may_read_other_files_is_told_from_a_plain_one() {
        let is_plain = |command: &str| {
            reads_only_its_inputs(&crate::compiler::parse(&Vec::from_iter(command.split(' '))).unwrap())
        };
        assert!(is_plain("g++ -std=c++20 -O2 -flto -pthread -Iinclude a.o b.o -lm -o prog"));
        for words in ["-Llib -lx", "-L lib", "-Wl,-T,script", "-T script", "-Bbin", "--sysroot=s", "-c"] {
            assert!(!is_plain(&format!("g++ a.o {words} -o prog")), "{words}");
        }
    }

    #[test]
    fn each_linker_is_read() {
        for (line, is_duplicate, role, name) in [
            (
                "a.cc:(.text+0x5): undefined reference to `guard variable for f@m()::c'",
                false,
                "guard variable for",
                "f::c",
            ),
            (
                "/usr/bin/ld: b.o:(.bss+0x0): multiple definition of `x'; a.o:(.bss+0x0): first defined here",
                true,
                "",
                "x",
            ),
            ("a.o:a.cc:function main: error: undefined reference to 'A<2u>::b'", false, "", "A::b"),
            ("ld.lld: error: undefined symbol: initializer for module m", false, "initializer for module", "m"),
            ("ld.lld: error: duplicate symbol: vtable for n::A", true, "vtable for", "n::A"),
            ("ld.lld-19: error: undefined reference: n::f()", false, "", "n::f"),
            ("ld.lld: error: undefined reference due to --no-allow-shlib-undefined: f()", false, "", "f"),
            ("ld.lld: error: ./libl.so: undefined reference to f() [--no-allow-shlib-undefined]", false, "", "f"),
            ("/usr/bin/ld.gold: error: b.o: multiple definition of 'n::x'", true, "", "n::x"),
            ("/usr/bin/ld: a.o: undefined reference to symbol 'cos@@GLIBC_2.2.5'", false, "", "cos"),
            ("mold: error: undefined symbol: n::f(int)", false, "", "n::f"),
            ("mold: error: duplicate symbol: b c.o: lib.a(a.o): n::x", true, "", "n::x"),
        ] {
            let [error] = &errors(line)[..] else { panic!("{line}") };
            assert_eq!((error.is_duplicate, &error.role[..], &error.name[..]), (is_duplicate, role, name));
        }
        assert_eq!(errors("a.cc:2:6: error: multiple definition of 'enum E'"), []);
    }
}
