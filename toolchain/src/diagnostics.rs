//! Reads the errors, notes and instantiation stacks that a compiler prints.

mod formats;
mod instance;

use bstr::{BString, ByteSlice};

pub use formats::{classic, without_colour};
pub use instance::Instance;

/// Both the errors of one output and the notes of one error end here, as a broken build can print thousands.
const MAX_DIAGNOSTICS: usize = 200;

/// An error, or a line that explains one.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// The path as the compiler printed it. It is empty for an error of the driver.
    pub file: BString,
    /// Lines and columns count from 1, and are 0 where the compiler gave none.
    pub line: usize,
    pub column: usize,
    pub message: BString,
    /// Whether this is GCC's report of its own crash.
    pub is_internal: bool,
    pub notes: Vec<Diagnostic>,
    /// What the compiler was working on, from the innermost instantiation outwards.
    pub stack: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Error,
    Warning,
    Note,
    /// A frame of GCC's instantiation stack, which comes before its error.
    Frame,
}

const INTERNAL_ERROR: &str = "internal compiler error: ";

const SEVERITIES: [(&str, Line); 6] = [
    (INTERNAL_ERROR, Line::Error),
    ("sorry, unimplemented: ", Line::Error),
    ("fatal error: ", Line::Error),
    ("error: ", Line::Error),
    ("note: ", Line::Note),
    ("warning: ", Line::Warning),
];

const GCC_FRAMES: [&str; 11] = [
    "In instantiation of ",
    "In substitution of ",
    "In function ",
    "In member function ",
    "In static member function ",
    "In constructor ",
    "In destructor ",
    "  required ",
    "  recursively required ",
    "  in 'constexpr' expansion of ",
    "  inlined from ",
];

const CLANG_FRAMES: [&str; 4] = ["in instantiation of ", "while ", "during template argument deduction", "in call to "];

impl Diagnostic {
    fn new(place: &[u8], message: &[u8]) -> Diagnostic {
        let place = place.trim_end_with(|end| end == ':' || end == ' ');
        let mut parts: Vec<&[u8]> = place.rsplitn_str(3, ":").collect();
        parts.reverse();
        let number = |index: usize| parts.get(index).and_then(|part| part.to_str().ok()?.parse().ok()).unwrap_or(0);
        let file = if number(1) > 0 { parts[0].into() } else { BString::default() };
        let (notes, stack) = (Vec::new(), Vec::new());
        Diagnostic {
            file,
            line: number(1),
            column: number(2),
            message: message.into(),
            is_internal: false,
            notes,
            stack,
        }
    }

    /// What stands between quotes in the message, in order.
    pub fn quoted(&self) -> impl Iterator<Item = &[u8]> {
        self.message.split_str("'").skip(1).step_by(2)
    }

    /// The error itself, its stack, and then its notes.
    pub fn lines(&self) -> impl Iterator<Item = &Diagnostic> {
        [self].into_iter().chain(&self.stack).chain(&self.notes)
    }

    /// Whether it finds fault with the code, and not with a flag or with a file that the command reads or writes.
    pub fn is_about_code(&self) -> bool {
        self.line > 0
            && !regex!(r"\b(files?|compiled module|precompiled|PCH|mapper)\b").is_match(&self.message.to_str_lossy())
    }

    /// Whether it says that two definitions of one thing do not fit together, or that a thing is defined twice.
    pub fn is_a_conflict(&self) -> bool {
        let merging =
            regex!("different definitions in different modules|is not present in definition|same mangled name");
        merging.is_match(&self.message.to_str_lossy()) || self.earlier_declaration().is_some()
    }

    /// The line that points to the declaration with which this one conflicts.
    pub fn earlier_declaration(&self) -> Option<&Diagnostic> {
        // Where that is the same place, Clang points to the two includes.
        if self.notes.iter().any(|note| note.message.contains_str("included multiple times")) {
            return Some(self);
        }
        let earlier = regex!(r"^(previous|existing|original|other) .*(de[cf]|argument)|previously de[cf]");
        self.notes.iter().find(|note| earlier.is_match(&note.message.to_str_lossy()))
    }

    /// Whether the compiler cannot make sense of a compiled module that it has found and accepted.
    pub fn is_about_a_damaged_module(&self) -> bool {
        let damage = regex!(
            "Bad file data|failed to read compiled module cluster|failed to load (pendings|binding)|malformed or corrupted|recursive lazy load"
        );
        damage.is_match(&self.message.to_str_lossy())
    }

    /// Whether the driver refuses an argument.
    pub fn is_about_a_flag(&self) -> bool {
        let refusal = regex!("^(unknown|unrecognized|unsupported|invalid|bad) .*(argument|option|value|target)");
        self.line == 0 && refusal.is_match(&self.message.to_str_lossy())
    }

    /// Whether it or a note names a flag with which the compiler would go on, such as a standard or a limit.
    pub fn asks_for_a_flag(&self) -> bool {
        let flag = regex!(r"(^|[ '(])-(std=|f[a-z]{2}|m[a-z]{2})");
        [self].into_iter().chain(&self.notes).any(|line| flag.is_match(&line.message.to_str_lossy()))
    }

    /// Whether a function is needed with its body, and not only declared.
    pub fn misses_a_definition(&self) -> bool {
        ["defin", "constant expression", "deduc"].iter().any(|word| self.message.contains_str(word))
    }

    /// The names that the code uses without spelling them, where this message is about such a use.
    pub fn implied_names(&self) -> Vec<&'static str> {
        const IMPLIED: [(&str, &[&str]); 11] = [
            ("call operator", &["operator("]),
            ("function call to object", &["operator("]),
            ("no match for call to", &["operator("]),
            ("subscript", &["operator["]),
            ("range expression", &["begin", "end"]),
            ("decompos", &["tuple_size", "tuple_element", "get"]),
            ("structured binding", &["tuple_size", "tuple_element", "get"]),
            ("conver", &["operator"]),
            ("'<=>'", &["strong_ordering", "weak_ordering", "partial_ordering"]),
            ("initializer list", &["initializer_list"]),
            ("typeid", &["type_info"]),
        ];
        let matching = IMPLIED.iter().filter(|(sign, _)| self.message.contains_str(sign));
        matching.flat_map(|(_, names)| names.iter().copied()).collect()
    }
}

/// The offset in a line of the column that GCC gives. It counts characters, and a tab up to the next multiple of eight.
pub fn gcc_column_offset(line: &[u8], column: usize) -> usize {
    let mut shown = 1;
    for (offset, _, character) in line.char_indices() {
        if shown >= column || character == '\n' {
            return offset;
        }
        shown += if character == '\t' { 8 - (shown - 1) % 8 } else { 1 };
    }
    line.len()
}

/// Whether a text may have an error in it. This is much faster than [`parse`].
pub fn mentions_an_error(text: &[u8]) -> bool {
    ["error: ", "Error: ", "\"error\""].iter().any(|sign| text.contains_str(sign))
}

/// The warnings in `text`, without their notes.
pub fn warnings(text: &[u8]) -> Vec<Diagnostic> {
    let text = classic(text);
    let lines = text.lines().filter(|line| !line.starts_with(b" ")).filter_map(|line| read_line(&plain(line)));
    lines.filter(|(kind, _)| *kind == Line::Warning).map(|(_, warning)| warning).collect()
}

/// The errors in `text`, each with its stack and its notes.
pub fn parse(text: &[u8]) -> Vec<Diagnostic> {
    let mut errors: Vec<Diagnostic> = Vec::new();
    let mut frames = Vec::new();
    let mut in_error = false;
    for line in classic(text).lines().filter(|line| !line.starts_with(b" ")) {
        let Some((kind, mut found)) = read_line(&plain(line)) else { continue };
        match kind {
            Line::Frame => frames.push(found),
            Line::Warning => {
                frames.clear();
                in_error = false;
            }
            Line::Error if errors.len() == MAX_DIAGNOSTICS => break,
            Line::Error => {
                found.stack = std::mem::take(&mut frames);
                errors.push(found);
                in_error = true;
            }
            Line::Note => {
                let (true, Some(error)) = (in_error, errors.last_mut()) else { continue };
                let is_frame = CLANG_FRAMES.iter().any(|start| found.message.starts_with_str(start));
                let list = if is_frame { &mut error.stack } else { &mut error.notes };
                if list.len() < MAX_DIAGNOSTICS {
                    list.push(found);
                }
            }
        }
    }
    errors
}

fn read_line(line: &[u8]) -> Option<(Line, Diagnostic)> {
    let mut first: Option<(usize, usize, Line)> = None;
    let severities = SEVERITIES.iter().map(|(word, kind)| (*word, word.len(), *kind));
    for (word, skipped, kind) in severities.chain(GCC_FRAMES.iter().map(|word| (*word, 0, Line::Frame))) {
        if let Some(at) = line.find(word)
            && first.is_none_or(|(earliest, ..)| at < earliest)
        {
            first = Some((at, skipped, kind));
        }
    }
    let (at, skipped, kind) = first?;
    let found = Diagnostic::new(&line[..at], line[at + skipped..].trim_start());
    Some((kind, Diagnostic { is_internal: line[at..].starts_with(INTERNAL_ERROR.as_bytes()), ..found }))
}

/// What Clang says that it was doing when it crashed, from the innermost step outwards.
pub fn crash_stack(text: &[u8]) -> Vec<Diagnostic> {
    let mut frames = Vec::new();
    for line in text.lines().skip_while(|line| !line.starts_with(b"Stack dump:")) {
        let Some((number, rest)) = line.split_once_str(".\t") else { continue };
        if let Some((place, message)) = rest.split_once_str(": ")
            && number.iter().all(u8::is_ascii_digit)
        {
            // A place inside a macro is followed by where it was spelled.
            let place = place.split_str(" <Spelling=").next().unwrap_or(place);
            frames.push(Diagnostic::new(place, message));
        }
    }
    frames.retain(|frame| frame.line > 0);
    frames.reverse();
    frames
}

/// The line with the quotes of the C locale. GNU as has a form of its own, and also opens a quote with a backtick.
fn plain(line: &[u8]) -> Vec<u8> {
    let line = line.replace("‘", "'").replace("’", "'");
    match regex!(r"^(\S.*:[0-9]+): (?:Fatal e|E)rror: (.*)").captures(&line.to_str_lossy()) {
        Some(found) => format!("{}: error: {}", &found[1], found[2].replace('`', "'")).into(),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(lines: &[Diagnostic]) -> Vec<String> {
        lines.iter().map(|line| format!("{}:{}:{}", line.file, line.line, line.column)).collect()
    }

    #[test]
    fn reads_clang() {
        let errors = parse(
            b"In file included from a.cc:1:\n\
              \x1b[1m./a b.h:3:7: \x1b[0;31merror: \x1b[0mno member named 'x' in 'A'\n  3 | error: y\n\
              a.h:5:2: note: in instantiation of template class 'B<int>' requested here\n\
              a.h:1:1: note: declared here\n\
              b.h:2:1: warning: w\nb.h:2:1: note: other\n\
              clang: error: failed\n",
        );
        assert_eq!(places(&errors), ["./a b.h:3:7", ":0:0"]);
        assert_eq!(places(&errors[0].stack), ["a.h:5:2"]);
        assert_eq!(places(&errors[0].notes), ["a.h:1:1"]);
        assert_eq!(errors[0].quoted().collect::<Vec<_>>(), [b"x", b"A"]);
    }

    #[test]
    fn reads_gcc() {
        let errors = parse(
            "a.h: In instantiation of ‘struct B<int>’:\n\
             a.h:9:3:   required from ‘void f(T) [with T = int]’\n\
             a.cc:2:14:   required from here\n\
             a.h:3:7: error: ‘x’ is not a member of ‘int’\n\
             a.cc: In function ‘int main()’:\n\
             a.cc:4:1: internal compiler error: in core_vals, at cp/module.cc:6127\n"
                .as_bytes(),
        );
        assert_eq!(places(&errors), ["a.h:3:7", "a.cc:4:1"]);
        assert_eq!(places(&errors[0].stack), [":0:0", "a.h:9:3", "a.cc:2:14"]);
        assert_eq!(errors[0].stack[0].quoted().next(), Some(&b"struct B<int>"[..]));
        assert_eq!(errors[1].message, "in core_vals, at cp/module.cc:6127");
    }

    #[test]
    fn reads_the_places_of_clang_cl_and_for_vi() {
        let errors = parse(
            b"./l (1).h(902,39): error: f(1): error: x\na.h(3) : note: here\n\
              a.cc(4,1): fatal error: y\nb.h +5:6: error: z\nc.h:7:8: error: g(1): error: w\n",
        );
        assert_eq!(places(&errors), ["./l (1).h:902:39", "a.cc:4:1", "b.h:5:6", "c.h:7:8"]);
        assert_eq!(places(&errors[0].notes), ["a.h:3:0"]);
        assert_eq!([&errors[0].message, &errors[3].message], ["f(1): error: x", "g(1): error: w"]);
    }

    #[test]
    fn reads_nested_notes_in_any_locale_and_takes_no_source_for_one() {
        for bullet in ["•", "*"] {
            let output = format!("a.cc:4:15: error: no match\n  {bullet} candidate: 'void f()'\n    a.h:2:21:\n");
            assert_eq!(places(&parse(output.as_bytes())[0].notes), ["a.h:2:21"]);
        }
        assert!(parse(b"a.cc:4:5: error: no x\n  * x = 1;\n    ^\n")[0].notes.is_empty());
    }

    #[test]
    fn gccs_columns_count_tabs_and_characters() {
        assert_eq!(gcc_column_offset(b"\tint x;", 13), 5);
        assert_eq!(gcc_column_offset("ab\t\"é\" x".as_bytes(), 13), 8);
        assert_eq!(gcc_column_offset(b"a\nbcd", 4), 1);
    }

    #[test]
    fn reads_where_clang_crashed() {
        let frames = crash_stack(
            b"Stack dump:\n0.\tProgram arguments: clang -c a.cc\n1.\t<eof> parser at end of file\n\
              2.\ta.h:4:6: instantiating function definition 'f<int>'\n\
              3.\ta.h:8:1 <Spelling=m.h:1:9>: instantiating class definition 'A<int>'\n",
        );
        assert_eq!(places(&frames), ["a.h:8:1", "a.h:4:6"]);
    }
}
