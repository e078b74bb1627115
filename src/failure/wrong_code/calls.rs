//! One call with the values that matter, in the place of all that the program does to get there.
//!
//! A good build prints the arguments with which a function is called. A new `main` repeats those calls and prints what they
//! give, in a good and in a bad build. The first call on which the two differ is the one. It is only a guess, which has
//! to pass the test like any other.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use syntax::{DeclKind, Name};
use toolchain::Toolchain;
use toolchain::optimiser::unoptimised_attribute;
use tuning::wrong_code::{MAX_CALLED_FUNCTIONS, MAX_REPLAYED_BYTES};

use super::functions::Function;
use super::mix::Mixer;
use super::values::Variable;
use crate::analysis::{Bundle, Class, DirectCall, File, system_files};
use crate::edit::Edit;
use crate::failure::builtin::declares_class;
use crate::rewrite::with_new_main;

pub(super) const RECORDER: &str = include_str!("recorder.h");

/// A function that can be called with printed values.
struct Callee<'a> {
    function: Function<'a>,
    /// The source at whose end `main` can call it.
    source: &'a File,
    is_c: bool,
    parameters: Vec<Variable>,
    result: Variable,
}

pub(super) fn find<'a>(mixer: &mut Mixer<'a>, culprits: &[Function<'a>]) -> Result<Vec<DirectCall>> {
    let Some(toolchain) = mixer.optimiser() else { return Ok(Vec::new()) };
    let callers = callers_of_all(mixer.bundle, culprits);
    let callees: Vec<_> = callers.into_iter().filter_map(|function| Callee::new(mixer, function)).collect();
    for callee in callees.into_iter().take(MAX_CALLED_FUNCTIONS) {
        let calls = callee.try_calling(mixer, toolchain)?;
        if !calls.is_empty() {
            return Ok(calls);
        }
    }
    Ok(Vec::new())
}

/// The functions that lead to all culprits, as far as names tell, the nearest first. A culprit leads to itself.
pub(super) fn callers_of_all<'a>(bundle: &'a Bundle, culprits: &[Function<'a>]) -> Vec<Function<'a>> {
    let is_system = system_files(bundle);
    let own = bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id] && !is_system(file));
    let functions: Vec<_> = own.flat_map(Function::all_in).collect();
    let name_of = |function: &Function| function.decl.name(function.file.source());
    let names_in = |Function { file, decl }: &Function| -> BTreeSet<Name> {
        let body = decl.body().unwrap_or_default()..decl.span().end;
        body.filter(|at| file.source().is_name(*at)).map(|at| file.source().name(at)).collect()
    };
    let mentions: Vec<_> = functions.iter().map(names_in).collect();
    // By function: how many calls lie between it and the farthest culprit.
    let mut distances = vec![Some(0); functions.len()];
    for culprit in culprits {
        let mut steps = Vec::from_iter(functions.iter().map(|it| std::ptr::eq(it.decl, culprit.decl).then_some(0)));
        let (mut reached, mut distance) = (Vec::from_iter(name_of(culprit)), 0);
        while !reached.is_empty() {
            distance += 1;
            let callees = std::mem::take(&mut reached);
            for (index, step) in steps.iter_mut().enumerate().filter(|(_, step)| step.is_none()) {
                if callees.iter().any(|callee| mentions[index].contains(callee)) {
                    *step = Some(distance);
                    reached.extend(name_of(&functions[index]));
                }
            }
        }
        for (farthest, step) in distances.iter_mut().zip(steps) {
            *farthest = farthest.zip(step).map(|(farthest, step)| step.max(farthest));
        }
    }
    let mut callers: Vec<_> = distances.into_iter().zip(functions).filter(|(distance, _)| distance.is_some()).collect();
    callers.sort_by_key(|(distance, _)| *distance);
    if culprits.is_empty() { Vec::new() } else { callers.into_iter().map(|(_, function)| function).collect() }
}

impl<'a> Callee<'a> {
    /// A member needs an object, and a template its arguments, so the search goes on to their callers.
    fn new(mixer: &Mixer<'a>, function: Function<'a>) -> Option<Callee<'a>> {
        let (bundle, source, decl) = (mixer.bundle, function.file.source(), function.decl);
        let is_free = function.scopes().all(|scope| scope.kind == DeclKind::Namespace)
            && !decl.qualifier(source).is_some_and(|scope| declares_class(bundle, source.at(scope)));
        if !is_free || decl.template_header(source).is_some() || decl.is_macro_call(source) || function.name() == "main"
        {
            return None;
        }
        let reach = bundle.reach();
        let reads_it = |step: &usize| reach.compiled_by(*step).contains(&function.file.id);
        let step = mixer.bad.iter().copied().chain(0..bundle.build().steps.len()).find(reads_it)?;
        let root = if reach.is_root(function.file.id) { function.file.id } else { *reach.roots[step].first()? };
        Some(Callee {
            function,
            source: bundle.file(root),
            is_c: bundle.build().steps[step].compiles_c()?,
            parameters: Variable::parameters(source, decl.parameters()?)?,
            result: Variable::new(source, decl.head()..function.start_of_name(), "result_", false)?,
        })
    }

    fn try_calling(&self, mixer: &mut Mixer, toolchain: Toolchain) -> Result<Vec<DirectCall>> {
        let calls = self.recorded_calls(mixer)?;
        let outputs: Vec<_> = self.parameters.iter().filter(|it| it.is_an_output).chain(self.results()).collect();
        let members = Vec::from_iter(outputs.iter().flat_map(|output| output.members(mixer.bundle)));
        let outputs = Vec::from_iter(members.iter().chain(outputs));
        let printing = String::from_iter(outputs.iter().map(|output| output.printing()));
        let mut body = String::new();
        for (index, statements) in calls.iter().filter_map(|call| self.calling(call, "")).enumerate() {
            body += &format!("{{\n{statements}  modshrink_add(\"{index}\"); {printing}modshrink_end(-1);\n}}\n");
        }
        if body.is_empty() {
            return Ok(Vec::new());
        }
        let (bundle, attribute) = (mixer.bundle, unoptimised_attribute(toolchain));
        let replay = format!("{RECORDER}{}", self.main(attribute, &body));
        let code = with_new_main(bundle, self.source, replay.as_bytes());
        let (right, _) = mixer.record(&[], code.clone())?;
        if right.is_empty() {
            return Ok(Vec::new());
        }
        let (wrong, has_failed) = mixer.record(&mixer.bad.clone(), code)?;
        let Some((index, expected)) = right.iter().enumerate().find(|(index, line)| wrong.get(*index) != Some(line))
        else {
            return Ok(Vec::new());
        };
        let condition = match wrong.get(index) {
            Some(found) => {
                let mut values = outputs.iter().zip(expected.iter().zip(found).skip(1));
                values.find_map(|(output, (expected, found))| output.difference(expected, found))
            }
            None if has_failed => None,
            None => return Ok(Vec::new()),
        };
        let check = condition.map_or(String::new(), |it| mixer.question.way_to_fail().check(&it));
        let mut replayed = calls.iter().filter(|call| self.calling(call, "").is_some());
        let Some(call) = expected[0].parse().ok().and_then(|index| replayed.nth(index)) else { return Ok(Vec::new()) };
        // The optimiser could not see the values in the input, and may work the whole call out if it does.
        let forms = [("", ""), ("", "volatile "), (attribute, "volatile ")].map(|(attribute, qualifier)| {
            self.main(attribute, &(self.calling(call, qualifier).unwrap_or_default() + &check))
        });
        let mut forms = Vec::from(forms);
        forms.dedup();
        Ok(forms.into_iter().map(|main| DirectCall { source: self.source.path.clone(), main }).collect())
    }

    fn results(&self) -> Option<&Variable> {
        Some(&self.result).filter(|result| !result.is_void())
    }

    /// The different lists of arguments that it gets in a good build.
    fn recorded_calls(&self, mixer: &mut Mixer) -> Result<Vec<Vec<String>>> {
        if self.parameters.is_empty() {
            return Ok(vec![Vec::new()]);
        }
        let Function { file, decl } = self.function;
        let printing = String::from_iter(self.parameters.iter().map(Variable::printing));
        let (start, body) = (base::bom_length(file.text()), file.source().end(decl.body().unwrap_or_default()));
        let mut code = Edit::default();
        code.replace(&file.path, start..start, RECORDER);
        code.replace(&file.path, body..body, format!(" {printing}modshrink_end({MAX_REPLAYED_BYTES}); "));
        Ok(mixer.record(&[], code)?.0.into_iter().map(|line| line[1..].to_vec()).collect())
    }

    /// The statements that make one call. `qualifier` is for the numbers among the arguments.
    fn calling(&self, arguments: &[String], qualifier: &str) -> Option<String> {
        let mut text = String::new();
        for (parameter, value) in self.parameters.iter().zip(arguments) {
            text += &format!("  {}\n", parameter.declaration(value, qualifier)?);
        }
        let (source, decl) = (self.function.file.source(), self.function.decl);
        let name = source.text(self.function.start_of_name()..decl.parameters()?).to_str().ok()?;
        let names = Vec::from_iter(self.parameters.iter().map(|parameter| parameter.name.as_str()));
        let auto = if self.is_c { "__auto_type" } else { "auto" };
        let result = self.results().map_or(String::new(), |result| format!("{auto} {} = ", result.name));
        Some(format!("{text}  {result}{name}({});\n", names.join(", ")))
    }

    fn main(&self, attribute: &str, body: &str) -> String {
        let namespaces = self.function.scopes().filter_map(|scope| {
            let (source, name) = (self.function.file.source(), scope.name_token()?);
            Some(source.text(source.chain_start(name)..source.chain_end(name)).to_str_lossy())
        });
        let (mut directives, mut path) = (String::new(), String::new());
        for namespace in Vec::from_iter(namespaces).iter().rev() {
            path += &format!("::{namespace}");
            directives += &format!("  using namespace {path};\n");
        }
        let gap = if attribute.is_empty() { "" } else { " " };
        format!("{attribute}{gap}int main() {{\n{directives}{body}  return 0;\n}}\n")
    }
}
