//! A link error as a FileCheck on the IR, as Clang's tests run no linker.

use anyhow::Result;
use base::shell::quote;
use bstr::{BString, ByteSlice};
use regex::bytes::Regex;
use toolchain::{Role, crash, link};

use super::run::Run;
use super::{Check, Test, text};
use crate::export::case::{Case, Line};
use crate::process::Exit;

/// Each module of IR starts with this.
const MODULE_START: &str = "; ModuleID = ";
const LINKAGES: [&str; 6] = ["linkonce_odr", "weak_odr", "available_externally", "internal", "linkonce", "weak"];

/// One directive for FileCheck.
#[derive(Clone)]
pub struct SymbolCheck {
    /// The source at whose end it stands.
    pub file: BString,
    /// Plain text, with regular expressions in `{{ }}`.
    pattern: String,
    is_wanted: bool,
}

impl SymbolCheck {
    pub fn directive(&self) -> String {
        format!("// {}: {}\n", if self.is_wanted { "CHECK" } else { "CHECK-NOT" }, self.pattern)
    }

    fn passes(&self, ir: &[u8]) -> bool {
        let parts = self.pattern.split("{{").flat_map(|part| part.split("}}")).enumerate();
        let parts = parts.map(|(index, part)| if index % 2 == 0 { regex::escape(part) } else { format!("(?:{part})") });
        Regex::new(&parts.collect::<String>()).is_ok_and(|pattern| pattern.is_match(ir) == self.is_wanted)
    }

    /// Whether all commands succeed, and the directive fails with the bug and passes with the good compiler.
    pub fn tells_the_bug(&self, case: &Case, test: &[u8]) -> Result<bool> {
        if ir_of(case, test, &case.compiler)?.is_none_or(|ir| self.passes(&ir)) {
            return Ok(false);
        }
        let Some(good) = &case.good_compiler else {
            // Without the use of the symbol, no compiler would define it.
            let symbol = self.pattern.split('@').nth(1).and_then(|rest| rest.split(['(', ' ']).next());
            return Ok(ir_of(case, test, &case.compiler)?.is_some_and(|ir| ir.contains_str(symbol.unwrap_or_default())));
        };
        Ok(ir_of(case, test, good)?.is_some_and(|ir| self.passes(&ir)))
    }
}

/// What the test hands to FileCheck. `None` if a command fails.
fn ir_of(case: &Case, test: &[u8], compiler: &[u8]) -> Result<Option<Vec<u8>>> {
    let (exit, output) = text::run(case, test, compiler)?;
    Ok(if exit == Exit::SUCCESS && output.contains_str(MODULE_START) { Some(output) } else { None })
}

/// `all` has a run for each object of the build.
pub fn test<'a>(mut all: Test<'a>, lines: &[Line]) -> Result<Option<Test<'a>>> {
    let case = all.case;
    let Some(symbol) = mangled_name(case, lines)? else { return Ok(None) };
    if case.bundle.files().iter().any(|file| file.text().contains_str("CHECK")) {
        return Ok(None);
    }
    all.runs.retain(|run| run.program == super::run::Program::FrontEnd);
    let objects: Vec<_> = (0..all.runs.len()).filter(|index| all.runs[*index].has_flag("-emit-obj")).collect();
    // Only a good compiler can tell which unit is wrong. Without one, it is enough that some unit defines the symbol.
    let choices = match &case.good_compiler {
        Some(_) => objects.iter().map(std::slice::from_ref).collect(),
        None if case.signature.is_duplicate_symbol() => Vec::new(),
        None => vec![&objects[..]],
    };
    let mut found = Vec::new();
    for checked in choices {
        let Some((test, file)) = checking(&all, checked) else { continue };
        let Some(bad) = ir_of(case, &test.text(), &case.compiler)? else { continue };
        let good = case.good_compiler.as_ref().map(|good| ir_of(case, &test.text(), good)).transpose()?;
        for (rank, (pattern, is_wanted)) in patterns(&symbol, &bad, good.is_some()).into_iter().enumerate() {
            let check = SymbolCheck { file: file.clone(), pattern, is_wanted };
            if check.passes(&bad) {
                continue;
            }
            if good.as_ref().is_none_or(|ir| ir.as_ref().is_some_and(|ir| check.passes(ir))) {
                found.push((rank, Test { check: Check::Symbol(check), ..test }));
                break;
            }
        }
    }
    let Some((_, best)) = found.into_iter().min_by_key(|(rank, _)| *rank) else { return Ok(None) };
    Ok(if best.works()? { Some(best) } else { None })
}

fn mangled_name(case: &Case, lines: &[Line]) -> Result<Option<String>> {
    let mut script = Vec::new();
    for line in lines {
        script.extend(bstr::join(" ", line.words.iter().map(|word| quote(word))));
        let flag = if Run::of(&line.words).links() { link::NO_DEMANGLING } else { "" };
        script.extend(format!(" {flag} || exit\n").bytes());
    }
    let (_, output) = case.run_until_it_fails(&case.bundle.snapshot, &script)?;
    let is_plain = |symbol: &String| symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Ok(link::errors(&crash::plain_text(&output)).into_iter().next().map(|error| error.symbol).filter(is_plain))
}

/// The patterns to try, each with whether it must match, the most telling first.
fn patterns(symbol: &str, bad: &[u8], has_good_compiler: bool) -> Vec<(String, bool)> {
    let function = format!("define {{{{.*}}}}@{symbol}(");
    if !has_good_compiler {
        // Only a declaration starts with `external`.
        let is_variable = bad.contains_str(format!("@{symbol} = "));
        return vec![(if is_variable { format!("@{symbol} = {{{{[^e]}}}}") } else { function }, true)];
    }
    let mut patterns = vec![(function.clone(), true)];
    patterns.extend(LINKAGES.map(|linkage| (format!("define {linkage} {{{{.*}}}}@{symbol}("), true)));
    patterns.extend(LINKAGES.map(|linkage| (format!("@{symbol} = {linkage} "), true)));
    patterns.push((format!("@{symbol} = {{{{[^e]}}}}"), true));
    patterns.push((format!("@{symbol} = external "), true));
    patterns.push((function, false));
    patterns.push((format!("@{symbol}{{{{[ (,]}}}}"), false));
    patterns
}

/// The test that gives FileCheck the IR of these runs and makes no other object, with the source for the directive.
fn checking<'a>(all: &Test<'a>, checked: &[usize]) -> Option<(Test<'a>, BString)> {
    let last = *checked.last()?;
    let input = all.runs[last].value(Role::Input);
    let maker = all.runs.iter().find(|run| run.value(Role::Output) == input);
    let file = all.runs[last].source(all.case).or_else(|| maker?.source(all.case))?;
    let file_check = [b" | FileCheck %t/", &text::escaped(&file)[..]].concat();
    let mut test = Test { runs: Vec::new(), ..all.clone() };
    let mut outputs = Vec::new();
    for (index, run) in all.runs[..=last].iter().enumerate() {
        let mut run = run.clone();
        if checked == [index] {
            run.replace_action("-emit-llvm", Some("-"));
            run.pipe = file_check.clone();
        } else if checked.contains(&index) || (run.has_flag("-emit-obj") && run.has(Role::ModuleOutput)) {
            outputs.push(format!("{}.ll", outputs.len() + 1));
            run.replace_action("-emit-llvm", outputs.last().map(String::as_str));
        } else if run.has_flag("-emit-obj") {
            continue;
        }
        test.runs.push(run);
    }
    if checked.len() > 1 {
        let words: Vec<BString> = ["cat".to_owned()].into_iter().chain(outputs).map(Into::into).collect();
        let mut cat = Run { pipe: file_check, ..Run::of(&words) };
        for arg in &mut cat.args[1..] {
            arg.role = Role::Input;
        }
        test.runs.push(cat);
    }
    Some((test, file))
}
