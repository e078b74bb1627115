//! Copies of a bundle with another compiler, or with more flags, in all its commands.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use bstr::{BString, ByteSlice};
use toolchain::compiler::{SYNTAX_ONLY, cl, family};
use toolchain::driver::is_cxx_driver;
use toolchain::{Family, GCC_PROBED_HEADER, Role, Toolchain};

use super::default_standard;
use crate::analysis::Bundle;
use crate::edit::{Edit, rewrite};
use crate::platform;
use crate::rewrite::{MakefileEdit, hides_its_compilers};
use crate::workspace::{Build, COMPILER_VARIABLES, Entry, Snapshot, Step};

fn compilers(bundle: &Bundle) -> BTreeSet<&BString> {
    let steps = bundle.build().steps.iter().filter(|step| step.line().tool_separator().is_none());
    steps.map(|step| step.program()).collect()
}

/// The C driver that comes with a C++ one.
fn c_driver(compiler: &[u8]) -> Vec<u8> {
    let driver = toolchain::driver::c_driver(compiler);
    if which::which(platform::os(&driver)).is_ok() { driver } else { compiler.to_vec() }
}

/// `compiler`, or its C driver if `old` is one.
pub(super) fn driver_like(old: &[u8], compiler: &[u8]) -> BString {
    if family(old).is_some() && !is_cxx_driver(old) { c_driver(compiler).into() } else { compiler.into() }
}

pub(super) fn spelled(word: &[u8]) -> Vec<u8> {
    makefile::quote_in_recipe(word).replace("#", "\\#")
}

/// The places at which a Makefile names a program.
fn places_of(program: &[u8], text: &[u8]) -> Vec<Range<usize>> {
    let ends_a_word =
        |byte: Option<&u8>| byte.is_none_or(|byte| byte.is_ascii_whitespace() || b"=@;(&|\"',)".contains(byte));
    let quoted = spelled(program);
    let written = if text.contains_str(&quoted) { &quoted } else { program };
    let places = text.find_iter(written).map(|start| start..start + written.len());
    // `-x c++` names a language.
    let is_whole = |place: &Range<usize>| {
        ends_a_word(text[..place.start].last())
            && ends_a_word(text.get(place.end))
            && !text[..place.start].ends_with(b"-x ")
    };
    places.filter(is_whole).collect()
}

/// Writes `successor(program)` wherever a Makefile names one of the programs. A variable that has its program from the
/// environment or from make itself gets a line of its own.
fn replace_programs(
    bundle: &Bundle,
    programs: &BTreeSet<&BString>,
    successor: impl Fn(&[u8]) -> Vec<u8>,
) -> Result<Edit> {
    let changes = |text: &[u8]| {
        let of_one = |program: &&BString| {
            places_of(program, text).into_iter().map(|place| (place, successor(program))).collect::<Vec<_>>()
        };
        programs.iter().flat_map(of_one).collect::<Vec<_>>()
    };
    let build = bundle.build();
    let makefile = build.makefile_path.as_ref().context("the bundle has no Makefile")?;
    let sources: BTreeSet<_> = build.makefile.sources.iter().filter_map(|name| bundle.snapshot.follow(name)).collect();
    let mut edit = Edit::default();
    for source in sources {
        let Some(text) = bundle.snapshot.get(source).and_then(|entry| entry.text()) else { continue };
        for (place, replacement) in changes(text) {
            edit.replace(source, place, replacement);
        }
        let mut lines = Vec::new();
        for (name, value) in inherited_compilers(build) {
            let has_only_built_in_rules = !text.contains(&b'\t');
            let is_used =
                text.contains_str([b"(", name, b")"].concat()) || text.contains_str([b"{", name, b"}"].concat());
            let value = value.replace("$", "$$").replace("#", "\\#");
            let is_in_effect = is_used || has_only_built_in_rules;
            if source == makefile && is_in_effect && !changes(&value).is_empty() {
                lines.extend([name, b" = ", &rewrite(&value, 0..value.len(), changes(&value)), b"\n"].concat());
            }
        }
        let start = base::bom_length(text);
        edit.replace(source, start..start, lines);
    }
    Ok(edit)
}

/// The variables that name a compiler unless the Makefile sets them, with their values.
fn inherited_compilers(build: &Build) -> impl Iterator<Item = (&[u8], &[u8])> {
    const OF_MAKE: [(&[u8], &[u8]); 2] = [(b"CXX", b"g++"), (b"CC", b"cc")];
    let of_environment = COMPILER_VARIABLES.iter().map(|(name, value)| (&name[..], &value[..]));
    let is_unset = |name: &[u8]| {
        COMPILER_VARIABLES.iter().all(|(set, _)| set != name)
            && build.makefile.variables.iter().all(|set| set.name != name)
    };
    of_environment.chain(OF_MAKE.into_iter().filter(move |(name, _)| is_unset(name)))
}

/// The bundle with `successor(program)` in each command, where `has_it` tells a command that has got it. A Makefile that
/// puts a compiler's name together from parts is written anew first.
fn with_programs(
    bundle: &Bundle,
    successor: impl Fn(&[u8]) -> Vec<u8>,
    has_it: impl Fn(&Step) -> bool,
) -> Result<Bundle> {
    const REMEDY: &str = "name it in one variable of the Makefile, CXX = ...";
    ensure!(!hides_its_compilers(bundle), "only make can tell which compiler the build runs; {REMEDY}");
    let replaced = |bundle: &Bundle| edited(bundle, &replace_programs(bundle, &compilers(bundle), &successor)?);
    let stayed = |changed: &Bundle| {
        let mut steps = changed.build().steps.iter().filter(|step| step.line().tool_separator().is_none());
        steps.find(|step| !has_it(step)).map(|step| step.program().clone())
    };
    let mut changed = replaced(bundle)?;
    if stayed(&changed).is_some()
        && let Some(plain) = MakefileEdit::new(bundle).rewritten()
    {
        changed = replaced(&edited(bundle, &plain)?)?;
    }
    if let Some(program) = stayed(&changed) {
        bail!("cannot put another compiler in the place of {program}; {REMEDY}");
    }
    Ok(changed)
}

pub(super) fn edited(bundle: &Bundle, edit: &Edit) -> Result<Bundle> {
    Ok(Bundle::new(edit.apply(&bundle.snapshot).context("the Makefile cannot be edited")?, Default::default()))
}

/// Puts another compiler into all commands of a bundle. Tools such as clang-tidy stay.
pub fn with_compiler(bundle: &Bundle, compiler: impl AsRef<[u8]>) -> Result<Snapshot> {
    let compiler = compiler.as_ref();
    let c_compiler = c_driver(compiler);
    let successor = |old: &[u8]| match cl::is_program(old) && !cl::is_program(compiler) {
        true => [&spelled(compiler)[..], b" ", cl::DRIVER_MODE.as_bytes()].concat(),
        false => spelled(&driver_like(old, compiler)),
    };
    let changed = with_programs(bundle, successor, |step| step.program() == compiler || *step.program() == c_compiler)?;
    let changed = without_flag_that_gcc_lacks(&changed).unwrap_or(changed);
    Ok(with_probed_header(&changed).unwrap_or(changed.snapshot))
}

/// An import gives Clang a flag that GCC refuses. The bundle's headers come before the system's without it too.
fn without_flag_that_gcc_lacks(bundle: &Bundle) -> Option<Bundle> {
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let flag = step.line().args.iter().position(|arg| arg.value == Toolchain::Clang.no_system_headers_flag());
        if let Some(place) = flag
            && family(step.program()) == Some(Family::Gcc)
        {
            makefile_edit.drop_arg(index, place);
        }
    }
    if makefile_edit.is_empty() {
        return None;
    }
    edited(bundle, &makefile_edit.finish()?).ok()
}

/// GCC 15 and later look for one header in each build with modules. A bundle for an earlier release may lack it.
fn with_probed_header(bundle: &Bundle) -> Option<Snapshot> {
    let has_only_the_bundle = |step: &&Step| step.action.mapper.is_some() && step.line().has(Role::NoStandardIncludes);
    let step = bundle.build().steps.iter().find(has_only_the_bundle)?;
    if bundle.files().iter().any(|file| file.path.ends_with(GCC_PROBED_HEADER)) {
        return None;
    }
    let folder = step.paths(Role::SystemDir).chain(step.paths(Role::IncludeDir)).next()?;
    let header = base::path::join(&folder, GCC_PROBED_HEADER);
    bundle.snapshot.changed(&[], vec![(header.into(), Entry::file(Vec::new()))])
}

/// Makes the commands ask for the standard that their compiler uses unasked, if `other` has another.
pub(super) fn with_own_standard(bundle: &Bundle, other: &[u8]) -> Result<Option<Bundle>> {
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let line = step.line();
        let Some(is_c) = step.compiles_c() else { continue };
        if line.has(Role::Standard) || step.has_flag("-ansi") || line.is_cl || line.tool_separator().is_some() {
            continue;
        }
        if let Some(standard) = default_standard(step.program(), is_c)
            && default_standard(other, is_c) != Some(standard)
        {
            makefile_edit.append(index, vec![standard.into()]);
        }
    }
    if makefile_edit.is_empty() {
        return Ok(None);
    }
    edited(bundle, &makefile_edit.finish().context("it has another default standard; put -std= into the Makefile")?)
        .map(Some)
}

/// Adds flags right after the compiler in all commands of a bundle.
pub(super) fn with_flags(bundle: &Bundle, flags: &[&str]) -> Result<Bundle> {
    let text = flags.join(" ");
    let successor = |old: &[u8]| [&spelled(old)[..], b" ", text.as_bytes()].concat();
    let first = base::shell::words_of(text.replace("$$", "$").replace("\\#", "#").as_bytes()).into_iter().next();
    with_programs(bundle, successor, |step| step.words().iter().any(|word| Some(&word.text) == first.as_ref()))
}

/// Adds flags at the end of all commands of a bundle, where they overrule the others.
pub(super) fn with_last_flags(bundle: &Bundle, flags: &[BString]) -> Result<Bundle> {
    let mut makefile_edit = MakefileEdit::new(bundle);
    for index in 0..bundle.build().steps.len() {
        makefile_edit.append(index, flags.to_vec());
    }
    edited(bundle, &makefile_edit.finish().context("flags cannot be added to the Makefile's commands")?)
}

/// Lets a compiler read the sources in the place of each tool such as clang-tidy.
pub(super) fn without_tools(bundle: &Bundle, compiler: &[u8]) -> Result<Bundle> {
    let mut makefile_edit = MakefileEdit::new(bundle);
    let mut tools = BTreeSet::new();
    for (index, step) in bundle.build().steps.iter().enumerate() {
        let Some(separator) = step.line().tool_separator() else { continue };
        tools.insert(step.program());
        for place in (0..separator).filter(|place| step.line().args[*place].role != Role::Input) {
            makefile_edit.drop_arg(index, place);
        }
        makefile_edit.replace_arg(index, separator, vec![vec![SYNTAX_ONLY.into()]]);
    }
    if tools.is_empty() {
        return Ok(bundle.successor(bundle.snapshot.clone(), bundle.context.clone(), true));
    }
    let mut edit = makefile_edit.spliced().context("cannot put a compiler in the place of the tool")?;
    edit.extend(replace_programs(bundle, &tools, |_| spelled(compiler))?);
    edited(bundle, &edit)
}
