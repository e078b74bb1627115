//! The same bundle with another compiler, or with more flags, in all its commands.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use bstr::{BString, ByteSlice};
use toolchain::Role;
use toolchain::compiler::{SYNTAX_ONLY, cl, family};
use toolchain::driver::is_cxx_driver;

use crate::analysis::Bundle;
use crate::edit::Edit;
use crate::platform;
use crate::rewrite::MakefileEdit;
use crate::workspace::Snapshot;

fn compilers(bundle: &Bundle) -> BTreeSet<&BString> {
    let steps = bundle.build().steps.iter().filter(|step| step.line().tool_separator().is_none());
    steps.map(|step| step.program()).collect()
}

/// The C driver that comes with a C++ one.
fn c_driver(compiler: &[u8]) -> Vec<u8> {
    let driver = toolchain::driver::c_driver(compiler);
    if which::which(platform::os(&driver)).is_ok() { driver } else { compiler.to_vec() }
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

/// Writes `successor(program)` wherever a Makefile names one of the programs. A Makefile that takes `CXX` or `CC`
/// from the environment or from make itself gets the line `assignment(variable)`.
fn replace_programs(
    bundle: &Bundle,
    programs: &BTreeSet<&BString>,
    successor: impl Fn(&[u8]) -> Vec<u8>,
    assignment: impl Fn(&str) -> Vec<u8>,
) -> Result<Edit> {
    let build = bundle.build();
    let makefile = build.makefile_path.as_ref().context("the bundle has no Makefile")?;
    let sources: BTreeSet<_> = build.makefile.sources.iter().filter_map(|name| bundle.snapshot.follow(name)).collect();
    let mut edit = Edit::default();
    for source in sources {
        let Some(text) = bundle.snapshot.get(source).and_then(|entry| entry.text()) else { continue };
        for program in programs {
            for place in places_of(program, text) {
                edit.replace(source, place, successor(program));
            }
        }
        let mut lines = Vec::new();
        for name in ["CXX", "CC"] {
            let is_inherited =
                std::env::var_os(name).is_some() || build.makefile.variables.iter().all(|set| set.name != name);
            let has_only_built_in_rules = !text.contains(&b'\t');
            let is_used = text.contains_str(format!("({name})")) || text.contains_str(format!("{{{name}}}"));
            if source == makefile && is_inherited && (is_used || has_only_built_in_rules) {
                lines.extend(assignment(name));
            }
        }
        let start = base::bom_length(text);
        edit.replace(source, start..start, lines);
    }
    Ok(edit)
}

fn edited(bundle: &Bundle, edit: &Edit) -> Result<Bundle> {
    Ok(Bundle::new(edit.apply(&bundle.snapshot).context("the Makefile cannot be edited")?, Default::default()))
}

/// The same bundle, with another compiler in all its commands. Tools such as clang-tidy stay.
pub fn with_compiler(bundle: &Bundle, compiler: impl AsRef<[u8]>) -> Result<Snapshot> {
    let compiler = compiler.as_ref();
    let c_compiler = c_driver(compiler);
    let driver = |is_c: bool| spelled(if is_c { &c_compiler } else { compiler });
    let successor = |old: &[u8]| match cl::is_program(old) && !cl::is_program(compiler) {
        true => [&driver(false)[..], b" ", cl::DRIVER_MODE.as_bytes()].concat(),
        false => driver(family(old).is_some() && !is_cxx_driver(old)),
    };
    let assignment = |name: &str| [name.as_bytes(), b" = ", &driver(name == "CC"), b"\n"].concat();
    let changed = edited(bundle, &replace_programs(bundle, &compilers(bundle), successor, assignment)?)?;
    if let Some(stayed) = compilers(&changed).into_iter().find(|word| **word != compiler && **word != c_compiler) {
        bail!(
            "cannot put another compiler in the place of {stayed}; name it in one variable of the Makefile, CXX = ..."
        );
    }
    Ok(changed.snapshot)
}

/// The same bundle, with flags right after the compiler in all its commands.
pub(super) fn with_flags(bundle: &Bundle, flags: &[&str]) -> Result<Bundle> {
    let flags = flags.join(" ");
    let successor = |old: &[u8]| [&spelled(old)[..], b" ", flags.as_bytes()].concat();
    let assignment = |name: &str| format!("{name} += {flags}\n").into_bytes();
    edited(bundle, &replace_programs(bundle, &compilers(bundle), successor, assignment)?)
}

/// The same bundle, with flags at the end of all its commands, where they overrule the others.
pub(super) fn with_last_flags(bundle: &Bundle, flags: &[BString]) -> Result<Bundle> {
    let mut makefile_edit = MakefileEdit::new(bundle);
    for (index, step) in bundle.build().steps.iter().enumerate() {
        if let Some((last, arg)) = step.line().args.iter().enumerate().next_back() {
            makefile_edit.replace_arg(index, last, vec![step.text_of(arg), flags.to_vec()]);
        }
    }
    edited(bundle, &makefile_edit.finish().context("flags cannot be added to the Makefile's commands")?)
}

/// The same bundle, in which a compiler reads the sources of each tool such as clang-tidy.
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
    edit.extend(replace_programs(bundle, &tools, |_| spelled(compiler), |_| Vec::new())?);
    edited(bundle, &edit)
}
