//! The names in what compilers, linkers and symbolizers print for a function, a variable or a type.

/// Stands for the blank in `operator new` while a text is split at blanks.
const BOUND_BLANK: char = '\u{a0}';

/// The text without all that stands in brackets, and without the modules that names are attached to.
pub fn without_arguments(text: &str) -> String {
    let text = text.replace("(anonymous namespace)::", "").replace("{anonymous}::", "");
    let text = regex!(r"@[\w.]+(?::[\w.]+)?").replace_all(&text, "");
    let mut outside = String::new();
    let mut depth = 0_usize;
    let mut rest = &text[..];
    while let Some(next) = rest.chars().next() {
        if let Some(operator) = regex!(r"^operator(?:\(\)|\[\]|<=>|<<?=?|>>?=?|->\*?| \w+)").find(rest) {
            if depth == 0 {
                outside.extend(operator.as_str().chars().map(|c| if c == ' ' { BOUND_BLANK } else { c }));
            }
            rest = &rest[operator.end()..];
            continue;
        }
        match next {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(next),
            _ => {}
        }
        rest = &rest[next.len_utf8()..];
    }
    outside
}

/// `n::A::f` for `B<int> n::A<T>::f<U>(int) const`.
pub fn qualified_name(text: &str) -> Option<String> {
    // A local name follows the qualifiers of its function.
    let outside = without_arguments(text).replace(" const::", "::");
    let name = outside.split(' ').rfind(|word| !matches!(*word, "" | "const" | "volatile" | "&" | "&&"))?;
    Some(name.replace(BOUND_BLANK, " "))
}

/// The qualified name in a mangled one, as far as it consists of plain names. Any other symbol is returned as it is.
pub(crate) fn demangled_name(symbol: &str) -> String {
    let Some(mut rest) = symbol.strip_prefix("_Z") else { return symbol.into() };
    let is_nested = rest.starts_with('N');
    rest = rest.trim_start_matches(['N', 'K', 'L']);
    let mut parts = Vec::new();
    while let Some(digits) = regex!("^[0-9]+").find(rest)
        && let Ok(length) = digits.as_str().parse::<usize>()
        && let Some((name, after)) = rest[digits.end()..].split_at_checked(length)
    {
        parts.push(name);
        rest = after;
        if !is_nested || rest.starts_with('E') {
            return parts.join("::");
        }
    }
    symbol.into()
}

/// The identifiers in a name that is mangled for the Itanium ABI, where each follows its length.
pub fn names_in_mangled(symbol: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut rest = symbol;
    // A digit after `S` or `T` and before `_` numbers a substitution or a parameter.
    while let Some(found) = regex!(r"[ST][0-9]+_|[0-9]+").find(rest) {
        rest = &rest[found.end()..];
        if let Some((name, after)) = found.as_str().parse().ok().and_then(|length| rest.split_at_checked(length)) {
            names.push(name.to_owned());
            rest = after;
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mangled_name_gives_its_identifiers() {
        assert_eq!(
            super::names_in_mangled("_ZW1a5auditIN12_GLOBAL__N_17PayrollEEvS0_"),
            ["a", "audit", "_GLOBAL__N_1", "Payroll"]
        );
    }

    #[test]
    fn a_name_is_neither_its_result_nor_its_class() {
        for (text, name) in [
            ("llvm::Expected<clang::Decl*> clang::Importer::import<int>(int) const", "clang::Importer::import"),
            (
                "clang::TreeTransform<(anonymous namespace)::X>::TransformType(int)",
                "clang::TreeTransform::TransformType",
            ),
            ("decltype(auto) llvm::cast<A, B>(B*)", "llvm::cast"),
            ("(anonymous namespace)::A::operator()(int) const &", "A::operator()"),
            ("bool n::operator<<<A>(A)", "n::operator<<"),
            ("A::operator bool() const", "A::operator bool"),
            ("counter@stats:part[abi:cxx11]()::c", "counter::c"),
            ("A@m::f() const::c", "A::f::c"),
        ] {
            assert_eq!(qualified_name(text).unwrap(), name);
        }
    }

    #[test]
    fn only_plain_names_are_demangled() {
        for (symbol, name) in [
            ("_ZN9trees_out13key_mergeableEi10merge_kind", "trees_out::key_mergeable"),
            ("_Z14internal_errorPKcz", "internal_error"),
            ("_ZN3vecIiE4pushEi", "_ZN3vecIiE4pushEi"),
            ("_Z99short", "_Z99short"),
            ("main", "main"),
        ] {
            assert_eq!(demangled_name(symbol), name);
        }
    }
}
