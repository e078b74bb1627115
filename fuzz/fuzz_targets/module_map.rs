//! The tokens give back any bytes, and every range lies in the text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let joined: Vec<u8> = modulemap::tokens(text).into_iter().flat_map(|token| &text[token.range]).copied().collect();
    assert_eq!(joined, text);
    for module in modulemap::parse(text).modules {
        let mut ranges = module.members.into_iter().map(|member| member.range).chain([module.range]);
        assert!(ranges.all(|range| text.get(range).is_some()));
    }
});
