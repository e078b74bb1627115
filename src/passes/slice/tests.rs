//! Slices with errors that are written out, and no compiler.

use search::culprits::Answer;

use crate::analysis::diagnostics::parse;
use crate::analysis::{Bundle, Context};
use crate::edit::Edit;
use crate::oracle::Report;
use crate::passes::{Hints, Inquiry, Tested};
use crate::workspace::Snapshot;

type Propose = fn(&Bundle, &mut Hints);

fn bundle(library: &str, main: &str, log: &str) -> Bundle {
    let makefile = "//--- Makefile\nm.o:\n\tclang++ -isystem sys -c m.cc\n";
    let listing = format!("{makefile}//--- m.cc\n#include <a.h>\n{main}\n//--- sys/a.h\n{library}");
    let bundle = Bundle::new(Snapshot::from_listing(&listing), Default::default());
    bundle.report.get_or_init(|| Report::of_log(log.into()).into());
    bundle
}

fn inquiries(propose: Propose, base: &Bundle) -> Vec<Box<dyn Inquiry>> {
    let mut hints = Hints::default();
    propose(base, &mut hints);
    hints.list.into_iter().map(|hint| hint.inquiry.unwrap()).collect()
}

fn candidate(base: &Bundle, edit: &Edit) -> Bundle {
    Bundle::new(edit.apply(&base.snapshot).unwrap(), Default::default())
}

fn text(bundle: &Bundle, path: &str) -> String {
    String::from_utf8(bundle.file(bundle.find(path.as_bytes()).unwrap()).text().to_vec()).unwrap()
}

/// The library of each candidate of the first slice, which fails with these outputs in turn.
fn repaired(library: &str, outputs: &[&str]) -> Vec<String> {
    let base = bundle(library, "int main() {}", "");
    let mut slice = inquiries(super::propose, &base).remove(0);
    let (mut libraries, mut outputs) = (Vec::new(), outputs.iter());
    while let Some((probe, edit)) = slice.next(&base) {
        let tried = candidate(&base, &edit);
        libraries.push(text(&tried, "sys/a.h"));
        let Some(output) = outputs.next() else { break };
        let errors = parse(output.as_bytes());
        slice.report(
            &base,
            probe,
            Answer::CannotTell,
            Some(Tested { candidate: &tried, errors: &errors, is_screened: false }),
        );
    }
    libraries
}

#[test]
fn an_error_says_what_to_put_back_and_a_timeout_does_not() {
    let library = "int hidden;\nint unused;\n";
    assert_eq!(repaired(library, &["m.cc:2:1: error: 'hidden' was not declared\n"]), ["", "int hidden;\n"]);
    assert_eq!(repaired(library, &[""]), [""]);
}

#[test]
fn the_users_code_gives_way_to_a_mention_an_instantiation_and_a_call() {
    let library = "namespace n {\nstruct Big {};\ntemplate <class T> struct Pair { Pair(); };\n\
                   inline int deep() { Pair<Big> pair; return 1; }\n}\n";
    let log = "sys/a.h:3:34: error: 'n::Pair<n::Big>::Pair' is not present\n";
    let base = bundle(library, "int own();\nint main() { int a = n::deep(); return a + own(); }", log);
    let tried: Vec<_> = inquiries(super::shortcut::propose, &base)
        .into_iter()
        .map(|mut shortcut| candidate(&base, &shortcut.next(&base).unwrap().1))
        .collect();
    for statement in ["using ::n::Pair;", "(void)sizeof(n::Pair<int>);", "(void)n::Pair<int>();"] {
        let main = format!("int main() {{ {statement} own(); return {{}}; }}");
        let found = tried.iter().find(|tried| text(tried, "m.cc").contains(&main)).expect(statement);
        let library = text(found, "sys/a.h");
        assert!(library.contains("Pair();") && !library.contains("deep") && !library.contains("Big"), "{library}");
    }
}

/// Runs binary reductions until the live slice has all planted declarations, and returns the number of
/// declarations in each test.
fn tests_to_find(planted: &[usize], declarations: usize) -> Vec<usize> {
    let library: String = (0..declarations).map(|number| format!("int item{number};\n")).collect();
    let shows_bug = |tried: &Bundle| {
        let library = text(tried, "sys/a.h");
        planted.iter().all(|number| library.contains(&format!("item{number};")))
    };
    let (mut base, mut context, mut tests) = (bundle(&library, "int main() {}", ""), Context::default(), Vec::new());
    while !shows_bug(&candidate(&base, &super::removal::removal(&base, &base.dependencies().live))) {
        let mut search = super::reduction::BinaryReduction::default();
        let mut best = base.snapshot.clone();
        while let Some((probe, edit)) = search.next(&base) {
            let tried = candidate(&base, &edit);
            tests.push(text(&tried, "sys/a.h").matches("item").count());
            search.report(&base, probe, if shows_bug(&tried) { Answer::Fails } else { Answer::Passes }, None);
            if shows_bug(&tried) {
                best = tried.snapshot;
            }
        }
        let needed = search.lesson().unwrap().needed;
        assert_eq!(needed.len(), 1);
        std::sync::Arc::make_mut(&mut context.lessons).needed.extend(needed);
        base = Bundle::new(best, context.clone().into());
    }
    assert_eq!(base.dependencies().needed.len(), planted.len());
    tests
}

#[test]
fn each_planted_declaration_costs_one_binary_search() {
    let mut random = fastrand::Rng::with_seed(1);
    for (count, declarations) in [(1, 100), (1, 4000), (3, 4000), (6, 1000)] {
        let planted = random.choose_multiple(0..declarations, count);
        let tests = tests_to_find(&planted, declarations).len();
        assert!(tests <= count * (declarations.ilog2() as usize + 6), "{planted:?} of {declarations}: {tests}");
    }
}

#[test]
fn declarations_that_stand_together_cost_few_long_tests() {
    let tests = tests_to_find(&[1000, 1010, 1030, 1070], 4000);
    assert!(tests.iter().filter(|declarations| **declarations > 1000).count() <= 5, "{tests:?}");
}

#[test]
fn a_pragma_in_a_function_goes_with_it() {
    let library = "#pragma pack(1)\ninline void idle() {\n#pragma GCC unroll 4\nfor (;;);\n}\nint other;\n";
    assert_eq!(repaired(library, &[])[0].trim(), "#pragma pack(1)");
}
