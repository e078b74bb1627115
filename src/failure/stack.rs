//! What tells one crash from another.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

const NAMED_FRAMES: usize = 5;
const BARE_FRAMES: usize = 3;
/// LLVM prints at most 256 frames. So many mean that the stack has overflowed, and its top is chance.
const OVERFLOW: usize = 200;
/// How deep the frames of handling a crash may go.
const HANDLER_DEPTH: usize = 14;
const HANDLERS: [&str; 12] = [
    "PrintStackTrace",
    "RunSignalHandlers",
    "SignalHandler",
    "CleanupOnSignal",
    "CrashRecoveryContextImpl::HandleCrash",
    "report_fatal_error",
    "llvm_unreachable_internal",
    "__restore_rt",
    "crash_signal",
    "internal_error",
    "fancy_abort",
    "diagnostic_impl",
];

struct Frame<'a> {
    line: &'a str,
    name: Option<String>,
    /// Libraries are loaded at random pages, so only the place within a page repeats.
    offset: &'a str,
}

/// The three forms are LLVM's with a symbolizer, LLVM's without, and GCC's.
fn frame(line: &str) -> Option<Frame<'_>> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        super::signature::pattern(r"^(?: *#[0-9]+ |[0-9]+ +[^ ]+ +)?0x[0-9a-f]*([0-9a-f]{3})(?: (.*))?$")
    });
    let found = FORM.captures(line)?;
    let rest = found.get(2).map_or("", |rest| rest.as_str()).replace("(anonymous namespace)::", "");
    // The return type and the template arguments are printed only sometimes.
    let name = rest.split(['(', '<']).next()?.split(" + ").next()?.split(" /").next()?.split_whitespace().last();
    Some(Frame { line, name: name.filter(|name| *name != "???").map(Into::into), offset: found.get(1)?.as_str() })
}

/// The frames that identify a crash, innermost first.
pub fn top_frames(output: &str) -> Vec<String> {
    let in_libc = |frame: &Frame| ["libc.so", "libc-2", "libpthread"].iter().any(|name| frame.line.contains(name));
    let mut frames: Vec<_> = output.lines().filter_map(frame).collect();
    while frames.pop_if(|last| in_libc(last) || last.name.as_deref() == Some("_start")).is_some() {}
    let handles = |frame: &Frame| {
        in_libc(frame) || frame.name.as_ref().is_some_and(|name| HANDLERS.iter().any(|handler| name.ends_with(handler)))
    };
    let start = frames[..frames.len().min(HANDLER_DEPTH)].iter().rposition(handles).map_or(0, |last| last + 1);
    let frames = &frames[start..];
    let label = |frame: &Frame| frame.name.clone().unwrap_or_else(|| format!("+0x{}", frame.offset));
    if frames.len() >= OVERFLOW {
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        for frame in frames.iter() {
            *counts.entry((frame.name.is_none(), label(frame))).or_default() += 1;
        }
        let recurring = counts.into_iter().find(|(_, count)| *count >= 4);
        return recurring.map(|((_, name), _)| format!("endless recursion through {name}")).into_iter().collect();
    }
    let named = frames.iter().skip(1).filter(|frame| frame.name.is_some());
    if named.clone().next().is_none() {
        return frames.iter().take(BARE_FRAMES).map(label).collect();
    }
    frames.iter().take(1).chain(named).take(NAMED_FRAMES).map(label).collect()
}

/// The innermost of the numbered lines in which Clang says what it was doing.
pub fn activity(output: &str) -> Option<&str> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        super::signature::pattern(r"^[1-9][0-9]*\.\t(?:.*?:[0-9]+:[0-9]+(?: <Spelling=.*?>)?: )?(.*)")
    });
    output.lines().rev().find_map(|line| Some(LINE.captures(line)?.get(1)?.as_str()))
}
