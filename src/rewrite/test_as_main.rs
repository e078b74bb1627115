//! Makes `main` of one test, with plain conditions for its checks, so that its framework can go.

use bstr::ByteSlice;
use syntax::words::{is_macro_like, words_in};
use syntax::{Decl, DeclKind, Source};

use super::main_function::{test_blocks, with_new_main};
use crate::analysis::{Bundle, File, WayToFail};
use crate::edit::{Edit, rewrite};

/// Frameworks agree on these endings, each with the comparison under which the check fails.
const COMPARISONS: [(&str, &str); 8] = [
    ("EQ", "!="),
    ("EQUAL", "!="),
    ("EQUALS", "!="),
    ("NE", "=="),
    ("LT", ">="),
    ("LE", ">"),
    ("GT", "<="),
    ("GE", "<"),
];

/// The heads, such as `TEST(a, b)`, of the tests that are likeliest to have failed with this output.
pub fn failing_tests(bundle: &Bundle, output: &[u8]) -> Vec<Vec<u8>> {
    let likeliest = tests(bundle).map(|(file, block)| signs_of_failure(file, block, output)).max();
    let tests = tests(bundle).filter(|(file, block)| Some(signs_of_failure(file, block, output)) == likeliest);
    tests.map(|(file, block)| head_of(file, block).to_vec()).collect()
}

pub fn test_as_main(bundle: &Bundle, head: &[u8], way_to_fail: WayToFail) -> Option<Edit> {
    let (file, block) = tests(bundle).find(|(file, block)| head_of(file, block) == head)?;
    as_main(bundle, file, block, way_to_fail)
}

fn tests(bundle: &Bundle) -> impl Iterator<Item = (&File, &Decl)> {
    let sources = bundle.root_sources();
    sources.flat_map(|file| test_blocks(file).map(move |block| (file, block)))
}

fn head_of<'a>(file: &'a File, block: &Decl) -> &'a [u8] {
    file.source().text(block.span().start..block.body().unwrap_or_default())
}

/// Whether the program's output names the test in a line about a failure, and whether it names its file.
fn signs_of_failure(file: &File, block: &Decl, output: &[u8]) -> (bool, bool) {
    let arguments = file.source().text(block.parameters().unwrap_or_default()..block.body().unwrap_or_default());
    let names_it = |line: &[u8]| words_in(arguments).all(|(_, name)| words_in(line).any(|(_, word)| word == name));
    let mut failures = regex::bytes::regex!("(?i-u).*fail.*").find_iter(output);
    (failures.any(|line| names_it(line.as_bytes())), output.contains_str(base::path::file_name(&file.path)))
}

fn as_main(bundle: &Bundle, file: &File, block: &Decl, way_to_fail: WayToFail) -> Option<Edit> {
    let (source, open) = (file.source(), block.body()?);
    let mut checks = Vec::new();
    for at in open..block.span().end {
        if let Some(close) = source.closer(at + 1, b"(")
            && is_a_check(source, at)
        {
            let end = source.find(close + 1..block.span().end, b";")?;
            let check = condition_of_failure(source, at).map(|condition| way_to_fail.check(&condition));
            checks.push((source.bytes(at..end + 1), format!("{{{} }}", check.unwrap_or_default().trim_end()).into()));
        }
    }
    let body = rewrite(file.text(), source.end(open)..source.start(source.skip(open) - 1), checks);
    let mut directives = Vec::new();
    for scope in std::iter::successors(block.parent(), |inner| source.decls[*inner].parent()) {
        let name =
            source.decls[scope].name_token().map(|name| source.text(source.chain_start(name)..source.chain_end(name)));
        directives.splice(..0, name.map(|name| [b"using namespace ", name, b";\n"].concat()));
    }
    let first_argument = source.at(block.parameters()? + 1);
    let is_the_fixture = |decl: &&Decl| {
        decl.kind == DeclKind::Class && decl.name_token().is_some_and(|name| source.at(name) == first_argument)
    };
    let Some(fixture) = source.decls.iter().filter(|decl| decl.body().is_some()).find(is_the_fixture) else {
        return Some(with_new_main(bundle, file, &[&directives.concat()[..], b"int main() {", &body, b"}\n"].concat()));
    };
    let members = fixture.body()?..fixture.span().end;
    let set_up = members.clone().find(|at| source.at(*at).eq_ignore_ascii_case(b"setup"));
    let (set_up, name) =
        (set_up.map_or(String::new(), |at| format!("{}();", source.at(at).as_bstr())), first_argument.as_bstr());
    let start = format!("struct test_ : {name} {{\nint run_() {{{set_up}");
    let end = b"return 0;\n}\n};\nint main() { return test_().run_(); }\n";
    let mut edit = with_new_main(bundle, file, &[&directives.concat(), start.as_bytes(), &body, end].concat());
    // Its base is the framework's.
    for tokens in members.filter(|at| source.at(*at) == b"override").map(|at| at..at + 1) {
        edit.remove(&file.path, source.bytes(tokens));
    }
    if let Some(colon) = fixture.colon() {
        edit.remove(&file.path, source.bytes(colon..fixture.body()?));
    }
    Some(edit)
}

fn is_a_check(source: &Source, at: usize) -> bool {
    let starts_a_statement = matches!(source.before(at), b";" | b"{" | b"}" | b")" | b":" | b"else");
    let has_a_checks_name = regex::bytes::regex!("EXPECT|ASSERT|CHECK|REQUIRE|VERIFY|TEST").is_match(source.at(at));
    starts_a_statement && is_macro_like(source.at(at)) && has_a_checks_name
}

/// `None` for a check that is no plain comparison.
fn condition_of_failure(source: &Source, name: usize) -> Option<String> {
    let operands = Vec::from_iter(source.items(name + 1).into_iter().map(|item| source.text(item).as_bstr()));
    let ending = source.at(name).rsplit_str("_").next()?;
    match &operands[..] {
        [only] if ending == b"FALSE" => Some(only.to_string()),
        [only] => Some(format!("!({only})")),
        [left, right] if ending == b"STREQ" => Some(format!("__builtin_strcmp({left}, {right})")),
        [left, right] => {
            let (_, comparison) = COMPARISONS.iter().find(|(known, _)| known.as_bytes() == ending)?;
            Some(format!("({left}) {comparison} ({right})"))
        }
        _ => None,
    }
}
