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
use super::{Bundle, Class, File};
use crate::edit::Edit;
use crate::platform;
use crate::process::{Cancel, Exit, Invocation, Limits, Stop, run_process};
use crate::sync::lock;
use crate::workspace::{Digest, Step, TreePath, disk};

/// The search waits for the preprocessor before it ends, and can do without it.
const MAX_RUN_TIME: Duration = Duration::from_secs(20);

/// With this before it, a keyword is a plain name.
const MASK: &str = "__modshrink_masked_";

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
    let (steps, top) = (&bundle.build().steps, folder.join("tree"));
    let units: Vec<_> = (0..steps.len())
        .filter(|step| steps[*step].needed)
        .filter_map(|step| Some((step, unit(bundle, step)?)))
        .collect();
    let tree = mask_module_lines(bundle).apply(&bundle.snapshot);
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
        let ran = run_process(&invocation.clone().within(folder), &top, Limits::time(MAX_RUN_TIME), cancel);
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
    let work = || {
        while !cancel.fired()
            && let Some((step, text)) = units.get(next.fetch_add(1, Relaxed))
        {
            match observe(bundle, &steps[*step], text, &top, &folder.join(step.to_string()), &run) {
                Some(more) => {
                    let mut seen = lock(&seen);
                    *seen = std::mem::take(&mut *seen).merge(more);
                }
                None => lock(&failed).extend(bundle.reach().compiled_by(*step)),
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

/// Hides the keywords of modules behind [`MASK`]. The preprocessor would look for each module that is imported, and
/// takes no module's declaration from an included file.
fn mask_module_lines(bundle: &Bundle) -> Edit {
    let mut edit = Edit::default();
    for file in bundle.files_of(Class::Cpp).filter(|file| bundle.reach().read[file.id]) {
        let scan = file.blob.scan();
        let imports = scan.references.iter().filter(|reference| reference.import).map(|import| &import.range);
        let fragments = scan.global_fragment.iter().chain(&scan.private_fragment);
        for line in imports.chain(fragments).chain(scan.module.iter().map(|module| &module.range)) {
            edit.replace(&file.path, line.start..line.start, MASK);
        }
    }
    edit
}

/// A source that includes all that the step compiles. `clang -E` on a module's own command line is
/// useless: it writes a PCM, or prints the map.
fn unit(bundle: &Bundle, step: usize) -> Option<Vec<u8>> {
    let (reach, command) = (bundle.reach(), &bundle.build().steps[step]);
    let forced: Vec<_> = command.paths(Role::ForcedInclude).collect();
    let files = reach.roots[step].iter().map(|id| bundle.file(*id)).filter(|file| file.class == Class::Cpp);
    let files: Vec<_> = files
        .filter(|file| {
            !matches!(path::extension(&file.path), b"i" | b"ii") && !forced.iter().any(|name| **name == *file.path)
        })
        .collect();
    let has_directives =
        |file: &&File| !file.blob.scan().directives.is_empty() || !file.blob.scan().references.is_empty();
    if forced.is_empty() && !files.iter().any(has_directives) {
        return None;
    }
    let lines: Vec<u8> =
        files.iter().flat_map(|file| [b"#include \"tree/", &file.path[..], b"\"\n"].concat()).collect();
    (!lines.is_empty()).then_some(lines)
}

fn observe(
    bundle: &Bundle,
    step: &Step,
    unit: &[u8],
    top: &Path,
    stem: &Path,
    run: &impl Fn(&Invocation) -> bool,
) -> Option<Observations> {
    use Role::*;
    let is_c = step.line().values(Input).any(|input| input.ends_with(b".c"))
        || step.line().values(Language).any(|language| language == "c");
    let (source, output) = (stem.with_extension(if is_c { "c" } else { "cc" }), stem.with_extension("out"));
    std::fs::write(&source, unit).ok()?;
    // Only what shapes the preprocessor's work: any other flag might write a file or load a module.
    let shapes = |arg: &toolchain::Argument| arg.role.shapes_preprocessing() || matches!(arg.role, Cc1 | Other);
    let command =
        toolchain::compiler::cl::in_usual_spelling(&Vec::from_iter(step.words().iter().map(|word| word.text.clone())));
    let flags = toolchain::Argument::all_of(&command).into_iter().filter(shapes).flat_map(|arg| arg.words);
    let mut words: Vec<OsString> =
        [step.program().clone()].into_iter().chain(flags).map(|word| platform::os(&word).into()).collect();
    words.extend(PREPROCESS_FLAGS.map(OsString::from));
    words.extend([source.into(), toolchain::flags::OUTPUT.into(), output.clone().into()]);
    let invocation = Invocation { dir: step.dir.to_vec(), ..Invocation::new(words) }.with_temp_folder(stem.parent()?);
    if !run(&invocation) {
        return None;
    }
    let lines = BufReader::new(std::fs::File::open(&output).ok()?).byte_lines().map_while(Result::ok);
    let lines = lines.map(|line| if line.contains_str(MASK) { line.replace(MASK, "") } else { line });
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
