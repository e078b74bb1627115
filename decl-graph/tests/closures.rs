//! What a closure keeps, by names alone and with edges that are written out.

use std::sync::Arc;

use decl_graph::{Calls, Closure, Edges, File, Graph, Sightings};
use syntax::Source;

fn file(id: usize, text: &str, included_at: Option<(usize, usize)>) -> File {
    File { id, source: Arc::new(Source::parse(text.as_bytes().into())), macros: Vec::new(), included_at }
}

fn graph(text: &str, edges: &Edges) -> Arc<Graph> {
    Arc::new(Graph::new(vec![file(0, text, None)], edges))
}

/// The text that the last declaration needs, without blanks.
fn kept(text: &str, edges: &Edges, calls: Calls) -> String {
    let graph = graph(text, edges);
    let last = graph.ids().rfind(|id| graph.class(*id).is_none()).unwrap();
    let mut closure = Closure::new(graph.clone(), calls, Arc::default());
    closure.add([graph.whole(last)]);
    let mut text = text.to_owned();
    for removal in closure.removals().iter().rev() {
        text.replace_range(graph.decl(last).0.bytes(removal.tokens.clone()), str::from_utf8(removal.text).unwrap());
    }
    text.split_whitespace().collect()
}

/// Each case is a program in which `[-` and `-]` surround what must go.
#[track_caller]
fn check(case: &str) {
    let expected: String = case.split("[-").map(|part| part.split_once("-]").map_or(part, |(_, rest)| rest)).collect();
    let program = case.replace("[-", "").replace("-]", "");
    assert_eq!(kept(&program, &Edges::default(), Calls::Followed), expected.split_whitespace().collect::<String>());
}

#[test]
fn a_name_leads_to_its_own_namespace() {
    check("namespace a { int x; } [-namespace b { int x; }-] int y = a::x;");
    check("[-int x;-] namespace a { int x; int y = x; } int z = a::y;");
}

#[test]
fn a_specialisation_stays_while_it_can_match() {
    check(
        "struct A {}; [-struct B {};-] template <class> struct T {};
         template <> struct T<A> {}; [-template <> struct T<B> {};-] T<A> t;",
    );
    // `Has` only computes a type, so nothing else needs to name it.
    check(
        "template <class> struct Has { using type = void; }; template <class, class = void> struct T {};
         template <class U> struct T<U, typename Has<U>::type> {}; T<int> t;",
    );
}

#[test]
fn a_dependent_name_leads_to_the_members_of_live_classes() {
    check(
        "struct A { using type = int; [-using other = int;-] }; [-struct B { using type = int; };-]
         template <class T> using get = typename T::type; get<A> a;",
    );
}

#[test]
fn code_that_the_compiler_writes_keeps_what_it_looks_up() {
    check("template <class> struct tuple_size; [-int unused;-] int main() { const auto &[a, b] = c; }");
    check("struct R { int *begin(); int *end(); [-int size();-] }; int main() { for (int x : R()); }");
}

#[test]
fn a_stub_replaces_a_called_body_unless_it_is_evaluated() {
    let text = "constexpr int deep() { return 1; } template <class> constexpr int called() { return deep(); }
        constexpr int size() { return 2; } template <int> struct A {}; int main() { A<size()> a; return called<int>(); }";
    assert_eq!(
        kept(text, &Edges::default(), Calls::Stubbed),
        "template<class>inlineintcalled(){__builtin_trap();}constexprintsize(){return2;}\
         template<int>structA{};intmain(){A<size()>a;returncalled<int>();}"
    );
}

#[test]
fn an_edge_tells_overloads_apart_and_outlasts_an_edit() {
    let text = "int f(int) { return 1; } int f(char) { return 2; } int main() { return f(0); }";
    let place = |word: &str| (0, text.find(word).unwrap());
    let sightings = Sightings {
        references: vec![(place("f(0)"), place("f(int)"))],
        definitions: ["f(int)", "f(char)", "main"].map(|name| (place(name), place(name))).into(),
        ..Sightings::default()
    };
    let edges = Edges::new(&graph(text, &Edges::default()), &sightings);
    assert!(kept(text, &Edges::default(), Calls::Followed).contains("char"));
    for text in [text.to_owned(), format!("int added; {}", text.replace("return 1", "return 1 + 0"))] {
        let kept = kept(&text, &edges, Calls::Followed);
        assert!(kept.starts_with("intf(int){return1") && !kept.contains("char"), "{kept}");
    }
}

#[test]
fn a_file_that_is_included_in_a_class_declares_members() {
    let includer = "struct A {\n#include \"members.h\"\n};";
    let files = vec![file(1, "int member;", Some((0, includer.find('#').unwrap()))), file(0, includer, None)];
    let graph = Graph::new(files, &Edges::default());
    assert_eq!(graph.class(graph.at(1, 4).unwrap()), Some(graph.at(0, 7).unwrap()));
}

#[test]
fn any_tokens_give_removals_in_order() {
    let words: Vec<_> =
        "struct A B f { } ( ) < > ; :: , = template class friend using namespace operator ~ constexpr auto [ ] &"
            .split(' ')
            .collect();
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let text = (0..random.usize(..40)).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ");
        let graph = graph(&text, &Edges::default());
        let mut closure = Closure::new(graph.clone(), Calls::Stubbed, Arc::default());
        let count = random.usize(..=graph.ids().len());
        closure.add(random.choose_multiple(graph.ids(), count).into_iter().map(|id| graph.whole(id)));
        let removals = closure.removals();
        assert!(removals.is_sorted_by(|a, b| a.tokens.end <= b.tokens.start), "{text}");
    }
}
