//! Reads the stacks that LLVM, GCC, the sanitizers and our tracer print, and picks the frames that identify a crash.

use std::collections::BTreeMap;

use crate::symbol::{demangled_name, qualified_name};

/// How many frames are held where none has a name. Each is an exact place, so fewer will do.
const BARE_FRAMES: usize = 3;
/// LLVM and the tracer print at most 256 frames. So many mean that the stack has overflowed, and its top is chance.
const OVERFLOW: usize = 200;
/// A function that is on an overflowed stack this often is part of the cycle.
const RECURRENCES: usize = 4;
/// How deep the frames of handling a crash may go.
const HANDLER_DEPTH: usize = 14;
/// How many frames without a name may lie between the last named handler and libc's signal frame.
const UNNAMED_HANDLERS: usize = 3;
const HANDLERS: [&str; 16] = [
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
    "diagnostic_report_diagnostic",
    "diagnostic_action_after_output",
    "report_diagnostic",
    "_check_failed",
];
const RUNTIME_MODULES: [&str; 9] =
    ["libc.so", "libc-2", "libpthread", "libstdc++", "libc++", "libgcc_s", "libasan", "linux-vdso", "ld-musl"];
const RUNTIME_PREFIXES: [&str; 7] =
    ["__libc_", "__GI_", "__pthread_", "__interceptor_", "__asan", "__msan", "__sanitizer"];
const RUNTIME_SOURCES: [&str; 8] =
    ["sysdeps/", "csu/", "./nptl/", "./stdlib/", "./assert/", "./malloc/", "compiler-rt/", "libsanitizer/"];
/// Each line of the tracer begins so.
pub(super) const TRACER_PREFIX: &str = "modshrink-frame ";
const PAGE_BYTES: u64 = 0x1000;

/// One place on a stack.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The function, without its arguments.
    pub name: Option<String>,
    /// The file name of the program or library. It is empty where none was printed.
    module: String,
    /// The distance from the start of the module, where that was printed.
    offset: Option<u64>,
    /// Modules are loaded at random pages, so only this part of an address repeats.
    pub offset_in_page: u64,
    /// Whether it belongs to libc or another runtime library, and so says nothing about the compiler.
    is_runtime: bool,
}

impl Frame {
    pub(super) fn named(name: &str) -> Frame {
        Frame { name: Some(name.into()), ..Frame::default() }
    }

    /// A text that is the same in each run that crashes here.
    pub fn key(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("+0x{:03x}", self.offset_in_page))
    }

    fn is_handler(&self) -> bool {
        self.name.as_ref().is_some_and(|name| HANDLERS.iter().any(|handler| name.ends_with(handler)))
    }
}

/// The function, or else the module and the offset in it.
impl std::fmt::Display for Frame {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.name, self.offset) {
            (Some(name), _) => out.write_str(name),
            (None, Some(offset)) => write!(out, "{}+{offset:#x}", self.module),
            (None, None) => write!(out, "{}+0x...{:03x}", self.module, self.offset_in_page),
        }
    }
}

/// Reads one line of a stack. GCC prints the source of a frame on the `next` line.
fn frame(line: &str, next: &str) -> Option<Frame> {
    let form = regex!(r"^(?:(?: *#[0-9]+ |[0-9]+ +(\S+) +)?0x([0-9a-f]{3,})(?: in)?|modshrink-frame)( .*)?$");
    let found = form.captures(line)?;
    let hex = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let mut frame = Frame { module: found.get(1).map_or("", |module| module.as_str()).into(), ..Frame::default() };
    let mut function = found.get(3).map_or("", |rest| rest.as_str());
    if let Some(place) = regex!(r" \((?:[^()]*/)?([^()/]*)\+0x([0-9a-f]+)\)(?: \(BuildId: \w+\))?$").captures(function)
    {
        frame.module = place[1].into();
        frame.offset = hex(&place[2]);
        function = &function[..place.get(0)?.start()];
    }
    frame.offset_in_page = found.get(2).and_then(|address| hex(address.as_str())).or(frame.offset)? % PAGE_BYTES;
    let source = regex!(r" /.*$| \S+:[0-9]+$| \+ [0-9]+$").find(function).map_or("", |source| source.as_str());
    function = function[..function.len() - source.len()].trim();
    // The return address of a call that never returns is the first byte of another function.
    if function != "???" && source != " + 0" {
        frame.name = qualified_name(&demangled_name(function));
    }
    let source = if next.starts_with('\t') { next } else { source };
    let name = frame.name.as_deref().unwrap_or_default();
    frame.is_runtime = name == "_start"
        || RUNTIME_MODULES.iter().any(|module| frame.module.starts_with(module))
        || RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || RUNTIME_SOURCES.iter().any(|folder| source.contains(folder));
    Some(frame)
}

/// The first stack in a text, from the tracer or from the compiler itself.
fn stack(text: &str, is_traced: bool) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        // After an empty line, a sanitizer goes on to say where the memory was allocated and freed.
        let ends_a_stack = line.is_empty() || line.trim_start().starts_with("#0 ");
        if !frames.is_empty() && ends_a_stack {
            break;
        }
        if line.starts_with(TRACER_PREFIX) == is_traced {
            frames.extend(frame(line, lines.peek().unwrap_or(&"")));
        }
    }
    frames
}

/// The frames from the one that has failed outwards, without those of handlers and of runtime libraries.
fn compilers_frames(text: &str, is_traced: bool) -> Vec<Frame> {
    let mut frames = stack(text, is_traced);
    while frames.pop_if(|last| last.is_runtime).is_some() {}
    let last_handler = frames.iter().take(HANDLER_DEPTH).rposition(Frame::is_handler);
    let mut start = last_handler.map_or(0, |last| last + 1);
    let signal_frame_depth = match last_handler {
        Some(_) => UNNAMED_HANDLERS + 1,
        // The tracer starts at the fault itself.
        None if is_traced => 0,
        None => HANDLER_DEPTH,
    };
    start += frames[start..].iter().take(signal_frame_depth).position(|frame| frame.is_runtime).unwrap_or(0);
    frames.drain(..start);
    frames.retain(|frame| !frame.is_runtime);
    frames
}

/// Whether the compiler has printed any frame of its own code.
pub(super) fn has_own_frames(text: &str) -> bool {
    !compilers_frames(text, false).is_empty()
}

/// The frame that has failed, and then its nearest callers that have names: at most `count` in all.
pub(super) fn top_frames(text: &str, count: usize) -> Vec<Frame> {
    let mut frames = compilers_frames(text, true);
    if frames.is_empty() {
        frames = compilers_frames(text, false);
    }
    if frames.len() >= OVERFLOW {
        frames = recursion(&frames).into_iter().collect();
    } else if frames.iter().skip(1).any(|frame| frame.name.is_some()) {
        let callers = frames.split_off(1);
        frames.extend(callers.into_iter().filter(|frame| frame.name.is_some()));
    } else {
        frames.truncate(BARE_FRAMES);
    }
    frames.truncate(count);
    frames
}

/// One frame that stands for a cycle, wherever in it the stack has run out.
fn recursion(frames: &[Frame]) -> Option<Frame> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for frame in frames {
        *counts.entry((frame.name.is_none(), frame.key())).or_default() += 1;
    }
    let ((_, key), _) = counts.into_iter().find(|(_, count)| *count >= RECURRENCES)?;
    Some(Frame::named(&format!("endless recursion through {key}")))
}

/// The innermost of the numbered lines in which Clang says what it was doing.
pub(super) fn activity(text: &str) -> Option<&str> {
    let form = regex!(r"^[1-9][0-9]*\.\t(?:.*?:[0-9]+:[0-9]+(?: <Spelling=.*?>)?: )?(.*)");
    text.lines().rev().find_map(|line| Some(form.captures(line)?.get(1)?.as_str()))
}
