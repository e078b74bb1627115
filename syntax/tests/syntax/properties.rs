//! Seeded properties on random tokens, and on declarations in random order.

use syntax::Source;

#[test]
fn any_tokens_give_consistent_views() {
    let pieces: Vec<&str> =
        "{ } ( ) ( ) < > [ ] ; ; : :: , = * & . - 1 \" a a ABCD int template typename struct namespace \
        operator decltype using typedef requires enum export \n#if \n#endif\n"
            .split(' ')
            .collect();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..14))
            .flat_map(|_| [pieces[random.usize(..pieces.len())], [" ", " ", ""][random.usize(..3)]])
            .collect();
        let checked = std::panic::catch_unwind(|| super::invariants::check(text.as_bytes()));
        assert!(checked.is_ok(), "{text:?}");
    }
}

#[test]
fn no_declaration_swallows_the_next() {
    let forms = [
        "int @;",
        "int @[2] = {1, 2};",
        "A @(1);",
        "A @{1};",
        "int (*@)(int b);",
        "int @(A) noexcept;",
        "int (@)(int a) { return a; }",
        "int (*@(int))(long) {}",
        "int @(a) int a; { return a; }",
        "auto @() -> decltype(b) try {} catch (...) {}",
        "auto @ = [] { return 1; };",
        "template <class T> requires C<T> void @(T) {}",
        "struct @ : B<int> {};",
        "enum class @ : int { b };",
        "typedef int (@)(int);",
        "using @ = int (*)();",
        "namespace @ {}",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..500 {
        let names = ["n0", "n1", "n2", "n3"];
        let text = names.map(|name| forms[random.usize(..forms.len())].replace('@', name)).join(" ");
        let source = Source::parse(text.as_bytes().into());
        let found: Vec<_> = source.decls.iter().filter_map(|decl| Some(source.at(decl.name_token()?))).collect();
        assert_eq!(found, names.map(str::as_bytes), "{text}");
    }
}
