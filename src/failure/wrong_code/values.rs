//! The arguments and results of a function as code: to print them with `recorder.h`, to set them, and to check them.

use bstr::ByteSlice;
use syntax::{Decl, DeclKind, Source, Span};

use crate::analysis::{Bundle, Class, File};

const SEPARATOR: char = '\u{1f}';
/// It stands for the type of a member.
const MEMBER: &str = "";
/// These say nothing about the value, and some would forbid setting it.
const QUALIFIERS: &str = "const volatile register restrict __restrict __restrict__ static inline extern constexpr & *";

/// A parameter, or the result.
pub(super) struct Variable {
    pub name: String,
    /// Without qualifiers, and for a pointer what it points to.
    pub type_name: String,
    /// How many items a pointer is taken to point to, as an expression.
    count: Option<String>,
    /// Whether the function can change it for its caller.
    pub is_an_output: bool,
}

impl Variable {
    /// `None` if the type is more than a value, a reference or one pointer.
    pub fn new(source: &Source, type_tokens: Span, name: &str, is_an_array: bool) -> Option<Variable> {
        let parts: Vec<_> = source.top_level(type_tokens).collect();
        let count_of = |token: &[u8]| parts.iter().filter(|at| source.at(**at) == token).count();
        let pointers = count_of(b"*") + usize::from(is_an_array);
        if pointers > 1 || count_of(b"&&") > 0 {
            return None;
        }
        let mut type_name = String::new();
        for at in parts.iter().copied().filter(|at| !base::words(QUALIFIERS.as_bytes()).any(|it| it == source.at(*at)))
        {
            type_name += if source.is_word(at) && source.before(at) != b"::" { " " } else { "" };
            type_name += source.text(at..source.skip(at)).to_str().ok()?;
        }
        Some(Variable {
            name: name.into(),
            type_name: type_name.trim().into(),
            count: (pointers == 1).then(|| "1".into()),
            is_an_output: pointers + count_of(b"&") > 0 && count_of(b"const") == 0,
        })
    }

    /// The parameters in these brackets. `None` if one of them has no name or no simple type.
    pub fn parameters(source: &Source, open: usize) -> Option<Vec<Variable>> {
        let mut parameters = Vec::new();
        for item in source.items(open).into_iter().filter(|item| source.text(item.clone()) != b"void") {
            let name = source.declared_in(item.clone())?;
            let is_an_array = source.at(name + 1) == b"[";
            parameters.push(Variable::new(source, item.start..name, source.at(name).to_str().ok()?, is_an_array)?);
        }
        // By custom a length follows its buffer, or all of its buffers.
        let is_a_length = |it: &&Variable| {
            it.count.is_none() && regex::regex!("(?i)^[nm]$|len|size|count|num|^n_?[a-z]+s$").is_match(&it.name)
        };
        for index in 0..parameters.len() {
            let (own, name) = (&parameters[index], &parameters[index].name);
            let length = parameters[index..].iter().find(is_a_length).or(parameters.iter().find(is_a_length));
            let count = match length {
                _ if own.count.is_none() => continue,
                Some(length) => length.name.clone(),
                None if own.type_name == "char" => format!("({name} ? __builtin_strlen({name}) + 1 : 0)"),
                None => continue,
            };
            parameters[index].count = Some(count);
        }
        Some(parameters)
    }

    /// The members of its struct that are plain integers. A check of one reads better than that of a byte.
    pub fn members(&self, bundle: &Bundle) -> Vec<Variable> {
        let (name, type_name) = (&self.name, self.type_name.rsplit([' ', ':']).next().unwrap_or_default().as_bytes());
        let is_a_number = regex::bytes::regex!(
            r"^(?:(?:unsigned|signed|char|short|int|long|bool|(?:std::)?\w*(?:int\d+|size)_t)\s+)+$"
        );
        let mut members = Vec::new();
        for source in bundle.files_of(Class::Cpp).filter(|file| file.text().contains_str(type_name)).map(File::source) {
            let is_the_struct = |outer: &Decl| {
                outer.name_token().is_some_and(|at| source.at(at) == type_name && source.before(at) == b"struct")
                    && source.find(outer.span(), b"private").or(source.find(outer.span(), b"protected")).is_none()
            };
            for decl in source.decls.iter().filter(|decl| decl.kind == DeclKind::Variable) {
                let Some(at) = decl.name_token().filter(|at| source.at(at + 1) != b"[") else { continue };
                let type_text = [source.text(decl.head()..at), b" "].concat();
                if decl.parent().is_some_and(|outer| is_the_struct(&source.decls[outer]))
                    && is_a_number.is_match(&type_text)
                {
                    let name =
                        format!("{name}{}{}", if self.count.is_some() { "->" } else { "." }, source.at(at).as_bstr());
                    members.push(Variable { name, type_name: MEMBER.into(), count: None, is_an_output: true });
                }
            }
        }
        members
    }

    pub fn is_void(&self) -> bool {
        self.type_name == "void" && self.count.is_none()
    }

    fn item_type(&self) -> &str {
        if self.type_name == "void" { "unsigned char" } else { &self.type_name }
    }

    /// The statements that add its value to the recorder's line.
    pub fn printing(&self) -> String {
        let Variable { name, count, .. } = self;
        let cast = if self.type_name == "void" { "(const unsigned char *)" } else { "" };
        let value = match count {
            // A bit-field has no address, and the pointer to its struct may be null.
            None if self.type_name == MEMBER => {
                let test = name.split_once("->").map_or(String::new(), |(pointer, _)| format!("!{pointer} ? 0 : "));
                format!("modshrink_add(\"%lld\", {test}(long long){name})")
            }
            Some(count) => format!("modshrink_array({cast}{name}, {count})"),
            None => format!("modshrink_any({name})"),
        };
        format!("modshrink_add(\"\\{:03o}\"); {value}; ", SEPARATOR as u8)
    }

    /// The statements that declare it with a printed value. `qualifier` is for a number.
    pub fn declaration(&self, value: &str, qualifier: &str) -> Option<String> {
        let (name, type_name, items) = (&self.name, self.item_type(), items_of(value));
        Some(match value.as_bytes().first()? {
            _ if !value.starts_with('"') && value.contains('?') => return None,
            b'[' | b'<' if items.is_empty() => format!("{type_name} {name}[1];"),
            b'[' => format!("{type_name} {name}[] = {{{}}};", items.join(", ")),
            b'<' => {
                let bytes = items.iter().map(|byte| Some(format!("\\{:o}", byte.parse::<u8>().ok()?)));
                let (bytes, size) = (bytes.collect::<Option<String>>()?, items.len());
                let extent =
                    if self.count.is_some() { format!("[{size} / sizeof({type_name})]") } else { String::new() };
                format!("{type_name} {name}{extent};\n  __builtin_memcpy(&{name}, \"{bytes}\", {size});")
            }
            b'e' => format!("{type_name} {name} = ({type_name}){};", &value[1..]),
            b'{' | b'"' => format!("{type_name} {name} = {value};"),
            _ if self.count.is_some() => format!("{type_name} *{name} = 0;"),
            _ => format!("{qualifier}{type_name} {name} = {value};"),
        })
    }

    /// A condition that holds for the second of two printed values, and not for the first.
    pub fn difference(&self, right: &str, wrong: &str) -> Option<String> {
        let name = &self.name;
        let (right_items, wrong_items) = (items_of(right), items_of(wrong));
        let item = right_items.iter().zip(&wrong_items).enumerate().find(|(_, (right, wrong))| right != wrong);
        Some(match right.as_bytes().first()? {
            _ if right == wrong || right.contains('?') => return None,
            b'[' if self.type_name != "void" => {
                item.map(|(index, (right, _))| format!("{name}[{index}] != {right}"))?
            }
            b'[' | b'<' => {
                let (index, (right, wrong)) = item?;
                // The other bits of the byte may be padding, which has no certain value.
                let right = right.parse::<u8>().ok()?;
                let bit = 1 << (right ^ wrong.parse::<u8>().ok()?).trailing_zeros();
                let address = if self.count.is_some() { "" } else { "&" };
                format!("(((unsigned char *){address}{name})[{index}] & {bit}) != {}", right & bit)
            }
            b'e' => format!("(long long){name} != {}", &right[1..]),
            b'{' => format!("{name} != decltype({name}){right}"),
            _ => format!("{name} != {right}"),
        })
    }
}

/// Of an array, or of bytes.
fn items_of(value: &str) -> Vec<&str> {
    value.trim_matches(['[', ']', '<', '>']).split(", ").filter(|item| !item.is_empty()).collect()
}

/// The lines that the recorder has printed, each as its label and then its values.
pub(super) fn printed_in(output: &[u8]) -> Vec<Vec<String>> {
    let lines = output.lines().filter_map(|line| line.strip_prefix(b"modshrink has seen:")?.to_str().ok());
    lines.map(|line| line.split(SEPARATOR).map(String::from).collect()).collect()
}
