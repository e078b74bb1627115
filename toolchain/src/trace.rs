//! Makes a compiler say which declarations it is handling, for a crash that names none.

use bstr::ByteSlice;

use crate::symbol::qualified_name;
use crate::{Action, Toolchain};

/// The flags with which a command prints, on standard output, each declaration that it reads from a module or writes to
/// one. `None` if it has no such log.
pub fn flags(action: &Action) -> Option<&'static [&'static str]> {
    match action.toolchain {
        _ if action.mapper.is_some() => Some(&["-fdump-lang-module-graph=stdout"]),
        Some(Toolchain::Clang) => Some(&["-Xclang", "-dump-deserialized-decls"]),
        _ => None,
    }
}

/// The qualified names that the lines of such a log are about, the last one first, and each once.
pub fn last_names(log: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for line in log.lines().rev() {
        let line = line.to_str_lossy();
        let name = match line.strip_prefix("PCH DECL: ") {
            Some(rest) => rest.split_once(" - ").and_then(|(_, name)| qualified_name(name)),
            None if line.contains("namespace") => None,
            None => line.split('\'').nth(1).filter(|name| name.starts_with("::")).and_then(gcc_name),
        };
        if let Some(name) = name.filter(|name| !names.contains(name)) {
            names.push(name);
        }
    }
    names
}

/// GCC prints a template as `::n@m:1::template A@m:1<T>`, and a constructor as `__ct `.
fn gcc_name(printed: &str) -> Option<String> {
    let plain = regex!(r"@[^:<>,]*(:[0-9]+)?|::(template )?__[cd]t\w* |template ").replace_all(printed, "");
    qualified_name(&plain).map(|name| name.trim_start_matches("::").into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_both_compilers_from_the_end() {
        let gcc = "Dependencies of decl var_decl:'::E::last'\n\
            \x20 Dependency on namespace namespace_decl:'::E' found\n\
            > Reading function definition '::std::task@???<#null#>::template __ct @lib:1<_Res,#null#>'\n\
            >.8.> Reading class definition '::r@lib:1::template view@lib:1<Derived,#unnamed#>'\n\
            >.8.> Class '::r@lib:1::template view@lib:1<Derived>' befriending record_type:'::r@lib:1::access@lib:1'\n\
            >Finishing module lib\n";
        assert_eq!(last_names(gcc.as_bytes()), ["r::view", "std::task", "E::last"]);
        assert_eq!(
            last_names(b"PCH DECL: CXXRecord - n::A<int>\nPCH DECL: Typedef - B\nPCH DECL: Friend\n"),
            ["B", "n::A"]
        );
    }
}
