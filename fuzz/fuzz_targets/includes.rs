//! Any bytes scan as C++, with tokens in order and every range in the text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut end = 0;
    for range in base::lex::lex(text).map(|token| token.range()) {
        assert!(end <= range.start && range.start < range.end && range.end <= text.len());
        end = range.end;
    }
    let scan = include_graph::scan(text);
    let references = scan.references.iter().flat_map(|found| [&found.range, &found.operand]);
    let directives = scan.directives.iter().flat_map(|found| [&found.range, &found.keyword, &found.operand]);
    assert!(references.chain(directives).all(|range| text.get(range.clone()).is_some()));
});
