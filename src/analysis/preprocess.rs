//! Runs the preprocessor with each command's own flags, to learn what it does with each file.

use std::ffi::OsString;
use std::io::BufReader;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use base::path;
use bstr::io::BufReadExt;
use bstr::{BString, ByteSlice};
use include_graph::{Observations, Observed, PREPROCESS_FLAGS};
use rustc_hash::FxHashMap;
use toolchain::Role;

use super::diagnostics::parse;
use super::flat_units::{FlatUnit, Imports, flat_units};
use super::masks::Masks;
use super::{Bundle, File};
use crate::platform;
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, run_process};
use crate::sync::lock;
use crate::workspace::{Digest, Step, TreePath, disk};

/// The search waits for the preprocessor before it ends, and can do without it. One unit may read all of the bundle.
const LEAST_RUN_TIME: Duration = Duration::from_secs(20);
const RUN_TIME_PER_MB: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Preprocessed {
    pub observations: Observations,
    /// The content that each file had, for those that only successful runs read.
    digests: FxHashMap<TreePath, Digest>,
    /// Why a unit has failed, if one has.
    pub failure: Option<String>,
}

impl Preprocessed {
    /// The facts about a file's lines, unless it has changed since.
    pub fn of(&self, file: &File) -> Option<&Observed> {
        if self.digests.get(&file.path) == Some(&file.blob.digest) { self.observations.get(&file.path) } else { None }
    }
}

/// Works in `folder`, which it removes again. A unit that fails leaves its files to the lexical scan.
pub fn preprocess(bundle: &Bundle, folder: &Path, threads: usize, cancel: &Cancel) -> Preprocessed {
    let top = folder.join("tree");
    let mut units = flat_units(bundle, Imports::Ignored, Step::preprocessor_flags);
    units.retain(|unit| has_work(bundle, unit));
    let masks = Masks::of(bundle);
    let tree = masks.edit.apply(&bundle.snapshot);
    let limits = Limits::time(LEAST_RUN_TIME + RUN_TIME_PER_MB.mul_f64(bundle.snapshot.size().bytes as f64 / 1e6));
    if units.is_empty() || tree.is_none_or(|tree| disk::write_tree(&tree, &top).is_err()) {
        let _ = disk::remove(folder);
        return Preprocessed::default();
    }
    let (next, seen, failed) = (AtomicUsize::new(0), Mutex::new(Observations::default()), Mutex::new(Vec::new()));
    let (has_hung, failure) = (AtomicBool::new(false), OnceLock::new());
    let run = |invocation: &Invocation| {
        // A compiler that hangs on one unit is likely to hang on all.
        if has_hung.load(Relaxed) {
            return false;
        }
        let ran = run_process(&invocation.clone().within(folder), &top, limits, cancel);
        has_hung.fetch_or(matches!(ran, Err(Stop::Timeout(_))), Relaxed);
        let cause = match ran {
            Ok((Exit::SUCCESS, _)) => return true,
            Ok((exit, output)) => match parse(&output).first() {
                Some(error) => format!("the preprocessor says: {}", error.message),
                None => format!("the preprocessor ends with {exit}"),
            },
            Err(_) => "the preprocessor does not end".into(),
        };
        let _ = failure.set(cause);
        false
    };
    let work =
        || {
            while !cancel.fired()
                && let Some(unit) = units.get(next.fetch_add(1, Relaxed))
            {
                match observe(bundle, unit, &masks, &top, &folder.join(unit.step.to_string()), &run) {
                    Some(more) => {
                        let mut seen = lock(&seen);
                        *seen = std::mem::take(&mut *seen).merge(more);
                    }
                    None => lock(&failed).extend(unit.files.iter().flat_map(|file| {
                        bundle.reach().closure([*file], |next| bundle.reach().owners[next].is_empty())
                    })),
                }
            }
        };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    let _ = disk::remove(folder);
    let mut observations = std::mem::take(&mut *lock(&seen));
    observations.bind(|path| bundle.snapshot.get(path).map(|entry| (&entry.blob.bytes[..], entry.blob.scan())));
    let mut digests: FxHashMap<_, _> =
        bundle.files().iter().map(|file| (file.path.clone(), file.blob.digest)).collect();
    for file in lock(&failed).iter() {
        digests.remove(&bundle.file(*file).path);
    }
    Preprocessed { observations, digests, failure: failure.into_inner() }
}

fn has_work(bundle: &Bundle, unit: &FlatUnit) -> bool {
    let has_directives = |file: &File| {
        let scan = file.blob.scan();
        let is_preprocessed = matches!(path::extension(&file.path), b"i" | b"ii");
        !is_preprocessed && scan.directives.len() + scan.references.len() > 0
    };
    unit.flags.iter().any(|flag| flag.role == Role::ForcedInclude)
        || unit.files.iter().any(|file| has_directives(bundle.file(*file)))
}

/// `clang -E` on a module's own command line is useless: it writes a PCM, or prints the map. So it gets a flat unit.
fn observe(
    bundle: &Bundle,
    unit: &FlatUnit,
    masks: &Masks,
    top: &Path,
    stem: &Path,
    run: &impl Fn(&Invocation) -> bool,
) -> Option<Observations> {
    let step = &bundle.build().steps[unit.step];
    let (source, output) =
        (stem.with_extension(if unit.is_c(bundle) { "c" } else { "cc" }), stem.with_extension("out"));
    std::fs::write(&source, unit.text(bundle)).ok()?;
    let words = [step.program()].into_iter().chain(unit.flags.iter().flat_map(|flag| &flag.words));
    let mut words: Vec<OsString> = words.map(|word| platform::os(word).into()).collect();
    words.extend(PREPROCESS_FLAGS.map(OsString::from));
    words.extend([source.into(), toolchain::flags::OUTPUT.into(), output.clone().into()]);
    let invocation = Invocation { dir: step.dir.to_vec(), ..Invocation::new(words) }.with_temp_folder(stem.parent()?);
    if !run(&invocation) {
        return None;
    }
    let lines = BufReader::new(std::fs::File::open(&output).ok()?).byte_lines().map_while(Result::ok);
    // `__FILE__` must not bring the scratch folder into the code. The line markers need it.
    let scratch = [b"\"", platform::bytes(top), b"/"].concat();
    let lines = lines.map(|line| {
        let names_it = !line.starts_with(b"#") && line.contains_str(&scratch);
        masks.unmask(if names_it { line.replace(&scratch, "\"") } else { line })
    });
    let _ = std::fs::remove_file(output);
    let locate = |name: &[u8]| {
        let name = path::join(&step.dir, name);
        bundle
            .snapshot
            .follow(path::below(platform::bytes(top), &name).unwrap_or(&name))
            .map(|path| BString::from(&path[..]))
    };
    Some(Observations::read(lines, locate))
}
