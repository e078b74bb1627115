//! Any bytes evaluate as a Makefile, and every span lies in the text.
#![no_main]

struct OneFile<'a>(&'a [u8]);

impl makefile::Files for OneFile<'_> {
    fn read(&self, path: &[u8]) -> Option<&[u8]> {
        (path == b"Makefile").then_some(self.0)
    }
    fn paths(&self) -> Vec<&[u8]> {
        vec![b"Makefile"]
    }
    fn program(&self, words: &[makefile::Word]) -> makefile::Program {
        if toolchain::compiler::parse(words).is_some() { makefile::Program::Compiler } else { makefile::Program::Other }
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let build = makefile::evaluate(b"Makefile", &OneFile(text));
    let words = build.jobs.iter().flat_map(|job| &job.commands).flat_map(|command| &command.words);
    let mut spans = words.filter_map(|word| word.span.as_ref()).chain(build.rules.iter().map(|rule| &rule.span));
    assert!(spans.all(|span| text.get(span.range.clone()).is_some()));
    toolchain::dependency_file_inputs(text);
    base::response_file::words(text);
});
