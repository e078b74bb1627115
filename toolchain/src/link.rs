//! Reads the errors of GNU ld, gold, lld and mold.

use crate::symbol::qualified_name;

/// Lets the first of several definitions of a symbol stand.
pub const MERGE_DUPLICATES: &str = "-Wl,--allow-multiple-definition";

/// Makes the linker name symbols as the objects do.
pub const NO_DEMANGLING: &str = "-Wl,--no-demangle";

/// Extended regular expressions for the two errors, in the words of any linker.
pub const UNDEFINED: &str = "undefined (reference to|(hidden |protected )?symbol)";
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

pub fn errors(output: &str) -> Vec<LinkError> {
    let quoted = regex!(r"(undefined reference to|multiple definition of) [`'](.*?)'(?:$|;| follow)");
    let bare = regex!(r"error: (undefined|duplicate) (?:hidden |protected )?symbol: (.*)");
    let mut errors = Vec::new();
    // GCC's front end has words of its own for a second definition of an enumeration.
    for line in output.lines().filter(|line| !line.contains("error: multiple definition of")) {
        let Some(found) = quoted.captures(line).or_else(|| bare.captures(line)) else { continue };
        let symbol = &found[2];
        let role = regex!(r"^[\w #-]+ (?:for module|for|to) ").find(symbol).map_or("", |role| role.as_str());
        errors.push(LinkError {
            is_duplicate: !found[1].starts_with("undefined"),
            symbol: symbol.into(),
            role: role.trim_end().into(),
            name: qualified_name(&symbol[role.len()..]).unwrap_or_default(),
        });
    }
    errors
}

#[cfg(test)]
mod tests {
    use super::*;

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
        ] {
            let [error] = &errors(line)[..] else { panic!("{line}") };
            assert_eq!((error.is_duplicate, &error.role[..], &error.name[..]), (is_duplicate, role, name));
        }
        assert_eq!(errors("a.cc:2:6: error: multiple definition of 'enum E'"), []);
    }
}
