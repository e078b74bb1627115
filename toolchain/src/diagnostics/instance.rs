//! The template specialisation that a frame of an instantiation stack names, spelled as code.

use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use regex::bytes::Regex;

use super::Diagnostic;

/// A qualified name with its template arguments.
#[derive(Debug, PartialEq)]
pub enum Instance {
    Class(BString),
    Function(BString),
}

const CLANG_CLASSES: [&str; 3] = ["of template class '", "of member class '", "instantiating class definition '"];
const CLANG_FUNCTIONS: [&str; 3] =
    ["of function template specialization '", "of member function '", "instantiating function definition '"];

impl Diagnostic {
    /// Whether this frame of Clang's stack dump is about one declaration, and not about the parser's place.
    pub fn names_a_declaration(&self) -> bool {
        ["Generating code for declaration '", "instantiating "].iter().any(|start| self.message.starts_with_str(start))
    }

    /// `None` unless this frame names a specialisation. A closure type has no name, so `int` stands in for it.
    pub fn instance(&self) -> Option<Instance> {
        static CLOSURE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\(lambda at [^)]*\)|[\w:]+\(\)::<lambda\([^)]*\)>").expect("it is valid"));
        static MODULE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"@[\w./+-]+").expect("it is valid"));
        let name = CLOSURE.replace_all(self.quoted().next()?, b"int");
        let name = MODULE.replace_all(&name, b"");
        let says = |signs: [&str; 3]| signs.iter().any(|sign| self.message.contains_str(sign));
        if says(CLANG_CLASSES) {
            return Some(Instance::Class(name.into_owned().into()));
        }
        if says(CLANG_FUNCTIONS) {
            return Some(Instance::Function(name.into_owned().into()));
        }
        if let Some(class) = name.strip_prefix(b"struct ").or(name.strip_prefix(b"class ")) {
            return Some(Instance::Class(class.into()));
        }
        gcc_function(&name).map(Instance::Function)
    }
}

/// Turns `void A<T>::f(U) [with U = char; T = int]` into `A<int>::f<char>`.
fn gcc_function(printed: &[u8]) -> Option<BString> {
    let (declaration, bindings) = printed.strip_suffix(b"]")?.split_once_str(" [with ")?;
    let (mut depth, mut start, mut end) = (0, 0, None);
    for (at, byte) in declaration.iter().enumerate() {
        match byte {
            b'<' => depth += 1,
            b'>' => depth -= 1,
            b' ' if depth == 0 => start = at + 1,
            b'(' if depth == 0 => {
                end = Some(at);
                break;
            }
            _ => {}
        }
    }
    let mut name = declaration[start..end?].to_vec();
    let mut own_arguments = Vec::new();
    for (position, binding) in bindings.split_str("; ").enumerate() {
        let (parameter, argument) = binding.split_once_str(" = ")?;
        // The aliases in the signature follow the parameters.
        if parameter.contains_str("::") {
            break;
        }
        let argument = argument.trim_with(|bracket| bracket == '{' || bracket == '}');
        // A class that was first declared without names for its parameters has numbers in their place.
        let spelled = regex::escape(parameter.to_str().ok()?);
        let parameter =
            Regex::new(&format!(r"\b{spelled}\b( \.\.\.)?| ?<template-parameter-1-{}> ?", position + 1)).ok()?;
        if parameter.is_match(&name) {
            name = parameter.replace_all(&name, regex::bytes::NoExpand(argument)).into_owned();
        } else {
            own_arguments.push(argument);
        }
    }
    if !own_arguments.is_empty() {
        name.extend([b"<", &bstr::join(", ", own_arguments)[..], b">"].concat());
    }
    Some(name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_the_frames_of_both_compilers() {
        let class = |name: &str| Some(Instance::Class(name.into()));
        let function = |name: &str| Some(Instance::Function(name.into()));
        for (message, expected) in [
            ("in instantiation of template class 'n::A<(lambda at a.cc:1:2)>' requested here", class("n::A<int>")),
            ("in instantiation of member function 'A<int>::f' requested here", function("A<int>::f")),
            ("In instantiation of 'struct n::A@lib<int>':", class("n::A<int>")),
            (
                "required from 'const T* A<T>::f(U, n::size) [with U = char; T = int; n::size = long]'",
                function("A<int>::f<char>"),
            ),
            ("In member function 'T* A< <template-parameter-1-1> >::f(int) [with T = char]'", function("A<char>::f")),
            ("required from here", None),
            ("In function 'int main()':", None),
        ] {
            assert_eq!(Diagnostic::new(b"", message.as_bytes()).instance(), expected, "{message}");
        }
    }
}
