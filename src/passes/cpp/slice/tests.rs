//! Slices with errors that are written out, and no compiler.

use super::Slicer;
use crate::analysis::Bundle;
use crate::analysis::diagnostics::parse;
use crate::edit::Edit;
use crate::passes::Repair;
use crate::workspace::Snapshot;

struct Row {
    base: Bundle,
    slicer: Slicer,
    tried: Bundle,
}

impl Row {
    fn new(library: &str, main: &str) -> Row {
        let makefile = "//--- Makefile\nm.o:\n\tg++ -isystem sys -c m.cc\n";
        let listing = format!("{makefile}//--- m.cc\n#include <a.h>\n{main}\n//--- sys/a.h\n{library}");
        let base = Bundle::new(Snapshot::from_listing(&listing), Default::default());
        let mut slicer = Slicer { state: None };
        let tried = candidate(&base, slicer.next(&base, None));
        Row { base, slicer, tried }
    }

    fn library(&self) -> String {
        String::from_utf8(self.tried.file(self.tried.find(b"sys/a.h").unwrap()).text().to_vec()).unwrap()
    }

    /// Lets the candidate fail with this output, and returns the library of the next one.
    fn fail(&mut self, output: &str) -> String {
        let next = self.slicer.next(&self.base, Some((&self.tried, &parse(output.as_bytes()))));
        self.tried = candidate(&self.base, next);
        self.library()
    }
}

fn candidate(base: &Bundle, edit: Option<Edit>) -> Bundle {
    Bundle::new(edit.unwrap().apply(&base.snapshot).unwrap(), Default::default())
}

#[test]
fn a_long_chain_of_errors_is_followed_to_its_end() {
    let library: String = (0..20).map(|number| format!("int hidden{number};\n")).collect();
    let mut row = Row::new(&format!("{library}int unused;\n"), "int main() {}");
    for number in 0..20 {
        row.fail(&format!("m.cc:2:1: error: 'hidden{number}' was not declared in this scope\n"));
    }
    assert_eq!(row.library(), library);
}

#[test]
fn called_functions_are_first_only_declared() {
    let library = "inline int deep() { return 1; }\ninline int called() { return deep(); }\n";
    let mut row = Row::new(&format!("{library}int unused;\n"), "int main() { return called(); }");
    assert_eq!(row.library().replace(' ', ""), "inlineintcalled();\n");
    assert_eq!(row.fail("").trim(), library.trim());
}

#[test]
fn the_re_exports_of_live_names_are_suspected_first() {
    let library = "namespace n { struct A {}; A operator+(A, A); struct B {}; }\n\
                   inline int sum(int a) { return a + a; }\n\
                   namespace e { using n::B; using n::operator+; }\n";
    let mut row = Row::new(library, "int main() { return sum(1); }");
    assert!(!row.fail("").contains("using"));
    let second = row.fail("");
    assert!(second.contains("using n::operator+;") && second.contains("A operator+(A, A);"), "{second}");
    assert!(!second.contains('B'), "{second}");
}

#[test]
fn a_suspect_that_does_not_compile_loses_its_body() {
    let library = "struct A {};\ninline void broken(A) { wrong; }\ninline void sound(A) { right; }\nint other;\n";
    let mut row = Row::new(library, "A a;");
    assert!(row.fail("").contains("wrong"));
    let third = row.fail("sys/a.h:2:25: error: no remedy is known\n");
    assert!(!third.contains("wrong") && third.contains("void broken(A)") && third.contains("right"), "{third}");
}

#[test]
fn a_dropped_suspect_comes_back_when_its_candidate_fails() {
    let library = "struct A {};\ninline void broken(A) { wrong; }\nint first;\nint second;\nint third;\n";
    let mut row = Row::new(library, "A a;");
    row.fail("");
    assert!(!row.fail("sys/a.h:2:25: error: no remedy is known\n").contains("wrong"));
    assert!(row.fail("").contains("wrong"));
}

#[test]
fn a_structured_binding_keeps_what_it_looks_up() {
    let library = "template <class> struct tuple_size;\nint unused;\n";
    let row = Row::new(library, "int main() { const auto &[a, b] = c; }");
    assert_eq!(row.library(), "template <class> struct tuple_size;\n");
}
