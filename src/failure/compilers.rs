//! The compilers on PATH that could stand in for a bundle's own.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;
use toolchain::compiler::family;
use toolchain::{Toolchain, driver, flags};

use crate::analysis::Bundle;
use crate::platform;
use crate::process::{Cancel, Invocation, Limits, programs, run_process};
use crate::sync::lock;

/// Each list has the newest release first, and each release once.
#[derive(Default)]
pub struct Installed {
    pub newer: Vec<BString>,
    /// Earlier releases of the bundle's compiler, or all if its own release is not known.
    pub older: Vec<BString>,
    /// GCC for a bundle of Clang's, and Clang for one of GCC's.
    pub other: Vec<BString>,
}

impl Installed {
    pub fn beside(bundle: &Bundle) -> Installed {
        let Some(step) = bundle.build().steps.iter().rfind(|step| step.needed) else { return Installed::default() };
        let own = step.program();
        if step.line().tool_separator().is_some() {
            return Installed { older: names(releases(Toolchain::Clang)), ..Installed::default() };
        }
        if family(own).is_none() {
            return Installed::default();
        }
        let file = programs::real_file(own);
        let (toolchain, other) = match Toolchain::detect(step.line(), file.as_ref().map(platform::bytes)) {
            Some(Toolchain::Clang) => (Toolchain::Clang, Toolchain::Gcc),
            _ => (Toolchain::Gcc, Toolchain::Clang),
        };
        let current = version(own);
        let (newer, mut older): (Vec<_>, Vec<_>) =
            releases(toolchain).into_iter().partition(|(found, _)| current.as_ref().is_some_and(|own| found > own));
        older.retain(|(found, _)| Some(found) != current.as_ref());
        Installed { newer: names(newer), older: names(older), other: names(releases(other)) }
    }
}

/// Whether `compiler` is a later release of the bundle's own.
pub(super) fn is_later_release(bundle: &Bundle, compiler: &[u8]) -> bool {
    let toolchain = |name: &[u8]| Toolchain::of_version_text(&answer(name, &[flags::PRINT_VERSION])?);
    let Some(own) = bundle.build().compiler() else { return false };
    toolchain(own).is_some_and(|own| toolchain(compiler) == Some(own))
        && version(own).is_some_and(|own| version(compiler) > Some(own))
}

/// Whether the commands of a bundle run different releases, or both Clang and GCC.
pub(super) fn mixes_releases(bundle: &Bundle) -> bool {
    let steps = bundle.build().steps.iter().filter(|step| step.needed && step.line().tool_separator().is_none());
    let programs: BTreeSet<&BString> = steps.map(|step| step.program()).collect();
    programs.len() > 1 && programs.iter().filter_map(|program| version(program)).collect::<BTreeSet<_>>().len() > 1
}

type Release = (Vec<u32>, BString);

fn names(releases: Vec<Release>) -> Vec<BString> {
    releases.into_iter().map(|(_, name)| name).collect()
}

/// The real files of the Clangs that may be asked about a bundle's code: the build's own, and then the one on PATH with
/// the highest version in its name that has a libclang. Asking each for its version would delay every start.
pub fn clangs_for(bundle: &Bundle) -> Vec<PathBuf> {
    let named_version = |name: &BString| name.rsplit_str("-").next()?.to_str().ok()?.parse::<u32>().ok();
    let real_file = |name: &BString| {
        let file = programs::real_file(name)?;
        (family(platform::bytes(&file)) == Some(toolchain::Family::Clang)).then_some(file)
    };
    let mut names = drivers(Toolchain::Clang);
    names.sort_by_key(|name| std::cmp::Reverse(named_version(name)));
    let mut installed: Vec<_> = names.iter().filter_map(real_file).collect();
    installed.sort_by_key(|clang| toolchain::indexer::library_of(clang).is_none());
    let own = bundle.build().steps.iter().rfind(|step| step.needed).and_then(|step| real_file(step.program()));
    let mut clangs: Vec<_> = own.into_iter().chain(installed.into_iter().take(1)).collect();
    clangs.dedup();
    clangs
}

fn drivers(toolchain: Toolchain) -> Vec<BString> {
    let names = platform::names_on_path().into_iter().map(|name| BString::from(platform::bytes(&name)));
    names.filter(|name| name.starts_with_str(toolchain.driver()) && family(name).is_some()).collect()
}

pub(super) fn releases(toolchain: Toolchain) -> Vec<Release> {
    let mut releases: Vec<_> =
        drivers(toolchain).into_iter().filter_map(|name| Some((version(&name)?, name))).collect();
    releases.sort_by(|a, b| b.cmp(a));
    releases.dedup_by(|a, b| a.0 == b.0);
    releases
}

/// What a compiler prints for these arguments. It is asked only once, as every candidate's control needs the answer.
fn answer(compiler: &[u8], arguments: &[&str]) -> Option<Arc<[u8]>> {
    type Answers = FxHashMap<Vec<OsString>, Option<Arc<[u8]>>>;
    const MAX_WAIT: Duration = Duration::from_secs(10);
    static ANSWERS: LazyLock<Mutex<Answers>> = LazyLock::new(Mutex::default);
    let words: Vec<OsString> =
        [platform::os(compiler).into()].into_iter().chain(arguments.iter().map(Into::into)).collect();
    let ask = |words: &Vec<OsString>| {
        let here = std::env::current_dir().ok()?;
        let ran = run_process(&Invocation::new(words), &here, Limits::time(MAX_WAIT), &Cancel::default());
        Some(ran.ok()?.1.into())
    };
    lock(&ANSWERS).entry(words).or_insert_with_key(ask).clone()
}

/// A name that is the same for each way to call one release, such as `g++ 12.2.0`.
pub(super) fn release_name(compiler: &[u8]) -> String {
    let text = answer(compiler, &[flags::PRINT_VERSION]).unwrap_or_default();
    match Toolchain::of_version_text(&text) {
        Some(toolchain) => format!("{} {}", toolchain.driver(), driver::release(&text)),
        None => base::path::file_name(compiler).as_bstr().to_string(),
    }
}

/// The flag for the standard of C or of C++ that a compiler uses unasked.
pub fn default_standard(compiler: &[u8], is_c: bool) -> Option<&'static str> {
    driver::default_standard(&answer(compiler, &driver::macro_question(is_c))?)
}

fn version(compiler: &[u8]) -> Option<Vec<u32>> {
    let output = answer(compiler, &[flags::PRINT_RELEASE])?;
    // A wrapper's warnings come first.
    let release = output.lines().next_back()?.to_str().ok()?.trim();
    release.split('.').map(|part| part.trim_end_matches(char::is_alphabetic).parse().ok()).collect()
}
