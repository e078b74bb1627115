//! Renames each word that is still left, wherever it stands: in code, strings, maps, mappers, paths and commands.
//!
//! This is the last pass, and it starts anew after each success. So when a run has finished, each of its edits has
//! been tested on the result itself, and the summary can say which names had to stay.

use std::collections::BTreeSet;

use base::lex::TokenKind;
use base::path;
use bstr::ByteSlice;
use include_graph::DirectiveKind;
use syntax::words::{is_keyword, words_in};
use toolchain::Role;

use crate::analysis::{Bundle, Class, File};
use crate::edit::{Action, Edit, rewrite};
use crate::passes::Hints;
use crate::rewrite::MakefileEdit;
use crate::workspace::{RECORD_OF_THE_BUG, Snapshot};

/// A shorter word gives nothing away.
const MIN_WORD_BYTES: usize = 3;
/// Words that any build may have.
const COMMON_WORDS: [&str; 9] = ["main", "all", "check", "once", "Makefile", "CXX", "CXXFLAGS", "CFLAGS", "MODULE"];

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    if !bundle.focus().complete {
        return;
    }
    // Identifiers come last, as they have failed once already, and each success repeats the failures before it.
    let mut words = Vec::from_iter(telling_words(bundle));
    words.sort_by_key(|word| bundle.occurrences(syntax::name_of(word)) > 0);
    let renamer = Renamer::new(bundle);
    for word in words {
        for (variant, edit) in renamer.edits(&word).into_iter().enumerate() {
            hints.push(edit).alone().known_as((&word, variant, bundle.snapshot.digest()));
        }
    }
}

/// The words of a bundle that may tell where it comes from. Text in other languages is never renamed.
pub fn telling_words(bundle: &Bundle) -> BTreeSet<Vec<u8>> {
    if !bundle.files().iter().any(|file| matches!(file.class, Class::Cpp | Class::ModuleMap)) {
        return BTreeSet::new();
    }
    let build = bundle.build();
    let mut texts: Vec<&[u8]> = Vec::new();
    let mut paths: Vec<&[u8]> = Vec::new();
    for file in bundle.files().iter().filter(|file| path::file_name(&file.path) != RECORD_OF_THE_BUG.as_bytes()) {
        let root = bundle.snapshot.roots().iter().find_map(|root| path::below(&root.path, &file.path));
        paths.push(root.filter(|inside| !inside.is_empty()).unwrap_or(path::file_name(&file.path)));
        texts.extend(free_parts(file).into_iter().map(|range| &file.text()[range]));
    }
    if build.makefile_path.is_some() {
        texts.extend(build.makefile.variables.iter().map(|variable| &variable.name[..]));
        texts.extend(build.makefile.comments.iter().filter_map(|comment| {
            bundle.file(bundle.find(&build.makefile.sources[comment.file])?).text().get(comment.range.clone())
        }));
        let targets = build.makefile.jobs.iter().map(|job| &job.target[..]).filter(|target| !target.starts_with(b"."));
        paths.extend(targets.map(|target| path::below(toolchain::DEFAULT_MODULE_FOLDER, target).unwrap_or(target)));
        for arg in build.steps.iter().flat_map(|step| &step.line().args).filter(|arg| has_free_operand(arg.role)) {
            match arg.role {
                Role::Define | Role::Undefine | Role::ModuleName => texts.push(&arg.value),
                _ => paths.push(&arg.value),
            }
        }
    }
    let extensions: BTreeSet<&[u8]> = paths.iter().map(|file| path::extension(file)).collect();
    let is_telling = |word: &&[u8]| {
        word.len() >= MIN_WORD_BYTES
            && word.iter().any(|byte| *byte != word[0])
            && !is_keyword(word)
            && !extensions.contains(word)
            && !COMMON_WORDS.iter().any(|common| common.as_bytes() == *word)
    };
    let words = texts.iter().chain(&paths).flat_map(|text| words_in(text)).map(|(_, word)| word);
    words.filter(is_telling).map(<[u8]>::to_vec).collect()
}

/// The parts of a file whose words its author has chosen, as opposed to those of its language.
fn free_parts(file: &File) -> Vec<std::ops::Range<usize>> {
    let text = file.text();
    match file.class {
        Class::Cpp => {
            let mut parts = Vec::new();
            let mut start = 0;
            for directive in &file.blob.scan().directives {
                if directive.kind(text) != DirectiveKind::Other {
                    parts.push(start..directive.keyword.start);
                    start = directive.keyword.end;
                }
            }
            parts.push(start..text.len());
            parts
        }
        Class::ModuleMap => {
            let tokens = modulemap::tokens(text).into_iter().map(|token| token.range);
            tokens.filter(|range| !modulemap::is_keyword(&text[range.clone()])).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the operand of such an argument is a path or a name of the user's choice.
fn has_free_operand(role: Role) -> bool {
    use Role::*;
    matches!(role, Input | Output | ModuleOutput | ModuleName | ModuleMapFile | ModuleFile | PrebuiltModulePath)
        || matches!(role, ModuleCachePath | IncludePch | QuoteDir | IncludeDir | SystemDir | AfterDir | Sysroot)
        || matches!(role, ForcedInclude | Define | Undefine | DependencyFile)
}

fn replace_word(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let places = words_in(text).filter(|(_, word)| *word == old).map(|(at, _)| (at..at + old.len(), new.to_vec()));
    rewrite(text, 0..text.len(), places.collect())
}

pub struct Renamer<'a> {
    bundle: &'a Bundle,
    /// A short name that nothing in the bundle has.
    unused: Vec<u8>,
    in_strings: BTreeSet<&'a [u8]>,
}

impl<'a> Renamer<'a> {
    pub fn new(bundle: &'a Bundle) -> Self {
        let files = || bundle.files().iter().filter(|file| file.class != Class::Opaque);
        let texts = files().flat_map(|file| [file.text(), &file.path]);
        let taken: BTreeSet<&[u8]> = texts.flat_map(words_in).map(|(_, word)| word).collect();
        let unused = super::rename_files::letters().find(|name| !taken.contains(&name[..])).unwrap_or_default();
        let mut in_strings = BTreeSet::new();
        for source in bundle.files_of(Class::Cpp).map(File::source) {
            let strings = (0..source.len()).filter(|at| source.kind(*at) == Some(TokenKind::Literal));
            in_strings.extend(strings.flat_map(|at| words_in(source.at(at))).map(|(_, word)| word));
        }
        Renamer { bundle, unused, in_strings }
    }

    /// The ways to be rid of a word. The length of a string may matter, so a word in one is also blotted out.
    fn edits(&self, word: &[u8]) -> Vec<Edit> {
        let mut names = vec![self.unused.clone()];
        if self.in_strings.contains(word) {
            names.push(self.unused[..1].repeat(word.len()));
        }
        names.iter().filter_map(|new| self.rename(word, new)).filter(|edit| !edit.is_empty()).collect()
    }

    /// Whether a Makefile or a script still has the word after this edit, so that its test says nothing of the name.
    fn leaves_behind(&self, edit: &Edit, word: &[u8]) -> bool {
        let Some(renamed) = edit.apply(&self.bundle.snapshot) else { return true };
        let drivers = self.bundle.files().iter().filter(|file| matches!(file.class, Class::Make | Class::Script));
        drivers
            .filter_map(|file| renamed.get(&file.path)?.text())
            .any(|text| words_in(text).any(|(at, other)| other == word && !text[..at].ends_with(b"-")))
    }

    /// Whether each way to be rid of a word reaches all its places, and was refused by the test.
    pub fn had_to_stay(&self, word: &[u8], was_refused: impl Fn(&Snapshot) -> bool) -> bool {
        let edits = self.edits(word);
        !edits.is_empty()
            && edits.iter().all(|edit| {
                !self.leaves_behind(edit, word)
                    && edit.apply(&self.bundle.snapshot).is_some_and(|renamed| was_refused(&renamed))
            })
    }

    fn rename(&self, old: &[u8], new: &[u8]) -> Option<Edit> {
        let mut edit = self.rename_in_commands(old, new)?;
        for file in self.bundle.files() {
            // Another text, such as a module mapper, may refer to the word.
            let whole = std::iter::once(0..file.text().len());
            let parts = if file.class == Class::Text { whole.collect() } else { free_parts(file) };
            for part in parts {
                for (at, _) in words_in(&file.text()[part.clone()]).filter(|(_, word)| *word == old) {
                    edit.replace(&file.path, part.start + at..part.start + at + old.len(), new);
                }
            }
            let moved = self.rename_path(&file.path, old, new);
            if moved != *file.path {
                edit.patches.push((file.path.clone(), Action::Rename(moved.into())));
            }
        }
        Some(edit)
    }

    /// INPUT itself keeps its name.
    fn rename_path(&self, file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
        let mut roots = self.bundle.snapshot.roots().iter().filter(|root| root.is_folder);
        match roots.find_map(|root| path::below(&root.path, file)) {
            Some(inside) => [&file[..file.len() - inside.len()], &replace_word(inside, old, new)].concat(),
            None => file.to_vec(),
        }
    }

    fn rename_in_commands(&self, old: &[u8], new: &[u8]) -> Option<Edit> {
        let build = self.bundle.build();
        if build.makefile_path.is_none() {
            return Some(Edit::default());
        }
        let mut makefile_edit = MakefileEdit::new(self.bundle);
        let mut is_changed = false;
        for (index, step) in build.steps.iter().enumerate() {
            for (place, arg) in step.line().args.iter().enumerate() {
                let (flag, operand) = match arg.value.split_once_str("=") {
                    _ if has_free_operand(arg.role) => (0, &arg.value[..]),
                    Some((flag, file)) if self.bundle.find(&path::join(&step.dir, file)).is_some() => {
                        (flag.len() + 1, file)
                    }
                    _ => continue,
                };
                makefile_edit.set_value(index, place, &[&arg.value[..flag], &replace_word(operand, old, new)].concat());
            }
        }
        for job in &build.makefile.jobs {
            let prerequisites = job.prerequisites.iter().map(|word| &word.text[..]);
            for file in prerequisites.chain([&job.target[..]]).map(|name| path::join(&job.dir, name)) {
                let moved = self.rename_path(&file, old, new);
                if moved != file {
                    makefile_edit.move_target(&file, &moved);
                    is_changed = true;
                }
            }
        }
        if is_changed || !makefile_edit.is_empty() { makefile_edit.finish() } else { Some(Edit::default()) }
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::{check, check_none};

    #[test]
    fn a_submodule_is_renamed_with_its_imports() {
        let listing = |name: &str| {
            format!(
                "//--- a.cc\n#pragma clang module import m.{name}\n\
                 //--- module.modulemap\nmodule m {{ module {name} {{ header \"{name}/h.h\" }} export {name} }}\n\
                 //--- {name}/h.h\n"
            )
        };
        let renamed = "//--- a.cc\n#pragma clang module import m.b\n//--- b/h.h\n\
            //--- module.modulemap\nmodule m { module b { header \"b/h.h\" } export b }\n";
        check(propose, &listing("payroll"), renamed);
    }

    #[test]
    fn a_word_is_renamed_in_operands_and_not_in_flags() {
        let listing = |name: &str| {
            format!(
                "//--- Makefile\na.o:\n\tg++ -std=c++20 -fmodule-mapper=m -D{name} -c a.cc -o a.o\n\
                 //--- a.cc\nexport module m:{name};\n//--- m\nm:{name} {name}.gcm\n"
            )
        };
        check(propose, &listing("std"), &listing("b"));
    }

    #[test]
    fn a_word_in_a_string_is_also_blotted_out() {
        check(propose, "char a[] = \"top secret\";", "char a[] = \"top bbbbbb\";");
        check_none(propose, "#include \"a.cc\"\nint main() { return *\"bbbbbb\"; }");
    }
}
