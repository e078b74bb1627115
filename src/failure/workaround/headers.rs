//! Workarounds that make one header textual: one of a module, a header unit or a precompiled header.

use std::collections::{BTreeMap, BTreeSet};

use base::path;
use bstr::BString;
use include_graph::{Directive, DirectiveKind};
use regex::bytes::regex;
use syntax::words::words_in;
use toolchain::{Arg, Role};

use super::{Candidate, Search};
use crate::analysis::{Class, File, FileId};
use crate::edit::Edit;
use crate::rewrite::{MakefileEdit, guard_lines, imports_of, include_instead, remove_steps};
use crate::workspace::Step;

fn flags_that_define_macros(step: &Step) -> BTreeSet<Vec<BString>> {
    let defines = |arg: &&Arg| matches!(arg.role, Role::Define | Role::Undefine | Role::ForcedInclude);
    step.line().args.iter().filter(defines).map(|arg| step.text_of(arg)).collect()
}

/// A pragma such as `pack` would reach into a textual header.
fn has_a_lasting_pragma(file: &File) -> bool {
    let pragmas = file.blob.scan().directives.iter().filter(|line| line.kind(file.text()) == DirectiveKind::Pragma);
    let mut texts = pragmas.map(|line| &file.text()[line.operand.clone()]);
    texts.any(|text| !regex!(r"^\s*(once|message|(GCC|clang)\s+(diagnostic|system_header|__debug))").is_match(text))
}

/// Whether a header can be included twice, and asks for no macro but the compiler's own.
fn suits_any_reader(header: &File) -> bool {
    let (text, guard) = (header.text(), guard_lines(header));
    let asks = |line: &&Directive| {
        use DirectiveKind::{Elif, If, Ifndef};
        matches!(line.kind(text), If | Ifndef | Elif) && !guard.contains(&line.range)
    };
    let conditions = header.blob.scan().directives.iter().filter(asks);
    let mut names = conditions.flat_map(|line| words_in(&text[line.operand.clone()]));
    let is_fixed = |name: &[u8]| name == b"defined" || name.starts_with(b"__") || name[0].is_ascii_digit();
    (!guard.is_empty() || header.source().decls.is_empty()) && names.all(|(_, name)| is_fixed(name))
}

impl Search<'_> {
    /// A compiled header sees only the macros and pragmas of its own command and its own includes. As text it would see
    /// those of its readers too.
    pub(super) fn means_the_same_as_text(&self, header: FileId) -> bool {
        let (bundle, is_the_users) = (self.original.bundle, self.is_the_users());
        let (steps, reach) = (&bundle.build().steps, bundle.reach());
        let makes_it = |step: &usize| steps[*step].makes_module && reach.roots[*step].contains(&header);
        let makers = Vec::from_iter((0..steps.len()).filter(makes_it));
        let reads_it = |step: &usize| {
            let loads_it = !steps[*step].line().links() && steps[*step].uses.iter().any(|used| makers.contains(used));
            loads_it || reach.closure(reach.roots[*step].clone(), |_| true).contains(&header)
        };
        let readers = (0..steps.len()).filter(reads_it).chain(makers.clone());
        let flags = BTreeSet::from_iter(readers.map(|step| flags_that_define_macros(&steps[step])));

        let inside = BTreeSet::from_iter(reach.closure([header], |_| true));
        let users_files = bundle.files_of(Class::Cpp).filter(|file| is_the_users(file));
        let (own, outside): (Vec<_>, Vec<_>) = users_files.partition(|file| inside.contains(&file.id));
        let macros = BTreeSet::from_iter(outside.iter().flat_map(|file| file.defined_macros()));
        let names_one = |file: &FileId| words_in(bundle.file(*file).text()).any(|(_, word)| macros.contains(word));
        // An edit of a map also holds for the readers that are not in the bundle.
        let becomes_text = |file: &&File| file.id == header || reach.owners[file.id].is_empty();
        let suits_all = reach.listings[header].is_empty() || own.into_iter().filter(becomes_text).all(suits_any_reader);
        flags.len() == 1 && suits_all && !inside.iter().any(names_one) && !outside.into_iter().any(has_a_lasting_pragma)
    }

    pub(super) fn textual_headers(&self) -> Vec<Candidate> {
        let bundle = self.original.bundle;
        let mut candidates = Vec::new();
        // The last modules are the nearest to the failure, and the cheapest to build again.
        for (maker, step) in bundle.build().steps.iter().enumerate().rev().filter(|(_, step)| step.needed) {
            match step.header(&bundle.snapshot).and_then(|header| bundle.id_of(header)).map(|id| bundle.file(id)) {
                // Without this command, nothing would show that the header compiles as text.
                Some(_) if bundle.reach().goals[maker] => {}
                Some(header) if step.action.makes_header_unit() => candidates.extend(self.without_unit(header, maker)),
                Some(header) => candidates.extend(self.without_precompiling(header, maker)),
                None => candidates.extend(self.textual_in_the_map(maker)),
            }
        }
        candidates
    }

    fn textual_in_the_map(&self, maker: usize) -> Vec<Candidate> {
        let (bundle, reach, is_the_users) = (self.original.bundle, self.original.bundle.reach(), self.is_the_users());
        let may_hold_the_bug = reach.goals[maker] || self.original.fails_at(maker);
        let mut candidates = Vec::new();
        for header in reach.roots[maker].iter().map(|id| bundle.file(*id)) {
            for listing in &reach.listings[header.id] {
                let map = bundle.file(listing.map);
                let Some(at) = listing.modular.filter(|_| is_the_users(map)) else { continue };
                // A header that nothing compiles any more would only hide its error.
                if may_hold_the_bug && reach.includers[header.id].is_empty() {
                    continue;
                }
                let mut edit = Edit::default();
                edit.replace(&map.path, at..at, "textual ");
                let advice = format!("make {} a textual header in {}", self.name_of(header), self.name_of(map));
                candidates.push(Candidate { advice, edit, header: header.id });
            }
        }
        candidates
    }

    fn without_unit(&self, header: &File, maker: usize) -> Option<Candidate> {
        let (bundle, is_the_users) = (self.original.bundle, self.is_the_users());
        let mut edit = remove_steps(bundle, &BTreeMap::from([(maker, None)]))?;
        let mut imports = BTreeMap::<_, Vec<_>>::new();
        for (importer, import) in imports_of(bundle, header.id) {
            imports.entry(importer.id).or_default().push(import);
        }
        for (importer, imports) in imports.into_iter().map(|(id, imports)| (bundle.file(id), imports)) {
            // An include would not pass the header on.
            let is_exported =
                |import: &&include_graph::Reference| importer.text()[import.range.clone()].starts_with(b"export");
            if !is_the_users(importer) || imports.iter().any(is_exported) {
                return None;
            }
            include_instead(&mut edit, importer, imports);
        }
        let advice = format!("include {} as text, and neither build nor load its header unit", self.name_of(header));
        Some(Candidate { advice, edit, header: header.id })
    }

    fn without_precompiling(&self, header: &File, maker: usize) -> Option<Candidate> {
        let build = self.original.bundle.build();
        let mut makefile_edit = MakefileEdit::new(self.original.bundle);
        makefile_edit.remove_step(maker, build.steps[maker].uses.clone());
        for (index, step) in build.steps.iter().enumerate() {
            for (place, arg) in step.line().args.iter().enumerate() {
                if arg.role == Role::IncludePch && build.producer(&step.path_of(arg)) == Some(maker) {
                    let words = vec!["-include".into(), path::relative(&step.dir, &header.path).into()];
                    makefile_edit.replace_arg(index, place, vec![words]);
                }
            }
        }
        let advice = format!("do not precompile {}, and give it to its users with -include", self.name_of(header));
        Some(Candidate { advice, edit: makefile_edit.finish()?, header: header.id })
    }
}
