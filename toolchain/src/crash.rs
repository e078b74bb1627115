//! Whether a compiler has crashed, and how.

mod stack;

use bstr::ByteSlice;

use crate::Toolchain;
use crate::diagnostics::{Diagnostic, classic};
pub use stack::Frame;

/// A shared library for `LD_PRELOAD`, with which Clang and GCC print frames where they would print none.
pub const TRACER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tracer.so"));
pub const TRACER_NAME: &str = "libmodshrink-tracer.so";

/// The lines of a failed build that belong in a report. The others describe this machine, or are not the compiler's.
pub fn lines_to_show(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let others = ["InstalledDir:", "make:", "make[", stack::TRACER_PREFIX];
    output.lines().filter(move |line| {
        !line.contains_str("Program arguments:") && !others.iter().any(|start| line.starts_with_str(start))
    })
}

/// With this variable set, the tracer prints nothing, and only makes GCC's own backtrace quicker.
pub const NO_FRAMES: &str = "MODSHRINK_NO_FRAMES";

/// Whether GCC's backtrace has read the debug information of libc.
pub fn has_read_libcs_debug_information(output: &[u8]) -> bool {
    output.contains_str("internal compiler error") && output.contains_str("/csu/libc-start.c:")
}

/// With this variable set, Clang looks up no symbols when it crashes, which is several times quicker.
pub const NO_SYMBOLS: &str = "LLVM_DISABLE_SYMBOLIZATION";

/// A compiler that prints one of these has crashed.
pub const SIGNS: [&str; 5] = ["Stack dump:", "internal compiler error", BAILING_OUT, "SUMMARY: AddressSanitizer", PLEA];

/// With diagnostics as JSON, this is all that some releases of GCC say about an internal error.
const PLEA: &str = "Please submit a full bug report";

/// A released GCC says this in the place of an internal error that follows an ordinary one.
pub const BAILING_OUT: &str = "confused by earlier errors, bailing out";
/// A compiler that prints one of these has failed to allocate.
pub const OUT_OF_MEMORY: [&str; 4] =
    ["LLVM ERROR: out of memory", "std::bad_alloc'", "virtual memory exhausted", ": out of memory allocating"];
/// Errors in which the driver only says that something else has failed.
const ECHOES: [&str; 5] =
    ["frontend command failed", "unable to execute command", "command failed", "ld returned", "too many errors"];
const SIGNALS: [(u8, &str); 6] = [
    (4, "Illegal instruction"),
    (5, "Trace/breakpoint trap"),
    (6, "Aborted"),
    (7, "Bus error"),
    (8, "Floating point exception"),
    (11, "Segmentation fault"),
];

/// How many frames tell a crash from others, if its message names no place.
const FRAMES: usize = 5;
/// A message with a place needs only the callers that tell the uses of a shared helper apart.
const FRAMES_BESIDE_A_PLACE: usize = 2;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Cause {
    /// A failed assertion, or `UNREACHABLE`.
    Assertion,
    /// A fatal error, mostly of the back end.
    BackEnd,
    Signal,
    /// GCC's report of any crash.
    InternalError,
    Sanitizer,
    OutOfMemory,
}

#[derive(Debug)]
pub struct Crash {
    pub cause: Cause,
    pub message: String,
    /// Whether the message comes from the compiler's source alone, so that it holds nothing of the input.
    pub is_verbatim: bool,
    /// The frames that tell it from other crashes, innermost first.
    pub frames: Vec<Frame>,
}

/// The environment in which a crash writes no files and looks up no symbols, and messages are in English.
pub fn cheap_environment() -> [(&'static str, String); 3] {
    let inherited = std::env::var("CCC_OVERRIDE_OPTIONS").unwrap_or_default();
    // A leading `#` keeps Clang from announcing the change.
    let options = format!("# ^-fno-crash-diagnostics {}", inherited.trim_start_matches('#'));
    [(NO_SYMBOLS, "1".into()), ("CCC_OVERRIDE_OPTIONS", options), ("LANGUAGE", "C".into())]
}

/// An output without colour and quoted source lines, and with the quotes of the C locale.
pub fn plain_text(output: &[u8]) -> String {
    let output = classic(output);
    // Quoted source lines are indented, and may hold any words. So are frames, but they start with their number.
    let is_own = |line: &&str| !line.starts_with(' ') || regex!("^ *#[0-9]+ ").is_match(line);
    let text = output.to_str_lossy();
    text.lines().filter(is_own).collect::<Vec<_>>().join("\n").replace(['‘', '’'], "'")
}

/// Whether an output holds a compiler's own report of a crash.
pub fn is_reported(output: &[u8]) -> bool {
    SIGNS.iter().any(|sign| output.contains_str(sign))
}

/// Parts of a crash's report that other releases and builds of the compiler print too. `text` is from [`plain_text`].
pub fn lasting_words(text: &str) -> Vec<&str> {
    if let Some(assertion) = Assertion::find(text) {
        return vec![assertion.condition];
    }
    let messages = [
        regex!(r"(?m)^(.+)\nUNREACHABLE executed"),
        regex!(r"(?:LLVM ERROR|error in backend): ([^:\n]*(?:: intrinsic %[\w.]+)?)"),
        regex!(r"(\w+Sanitizer: [a-zA-Z-]+)"),
        // The file of a failed check may be renamed, or be given with its folder.
        regex!(r"(?m)(internal compiler error: .*?)(?:,? at \S+:[0-9]+)?$"),
    ];
    if let Some(message) = messages.iter().find_map(|message| message.captures(text)?.get(1)) {
        return vec![message.as_str()];
    }
    let signs = OUT_OF_MEMORY.iter().chain(&SIGNS).chain(SIGNALS.iter().map(|(_, name)| name));
    let mut words: Vec<&str> = signs.copied().filter(|sign| text.contains(sign)).take(1).collect();
    // The last numbered line of the dump says what the compiler was doing.
    let activities = regex!(r"(?m)^[1-9][0-9]*\.\t(?:\S+: )?([A-Za-z <>-]*[a-z])").captures_iter(text);
    words.extend(activities.last().and_then(|found| found.get(1)).map(|activity| activity.as_str()));
    words
}

/// An extended regular expression for a stack that has the compiler's functions by name, if `text` has such a stack.
pub fn sign_of_named_frames(text: &str) -> Option<&'static str> {
    let signs = [regex!(r"(?m)#[0-9]+ 0x[0-9a-f]+ .*clang::"), regex!(r"(?m)^0x[0-9a-f]+ [a-z_]+")];
    signs.iter().find(|sign| sign.is_match(text)).map(|sign| sign.as_str().trim_start_matches("(?m)"))
}

/// The program that has failed, if that is not the compiler proper. `text` is from [`plain_text`].
pub fn failing_tool(text: &str) -> Option<&str> {
    if text.contains(": Assembler messages:") {
        return Some("as");
    }
    let named = regex!(r"(?m)^(lto1): internal|^0\.\tProgram arguments: (?:\S*/)?([\w.+-]*?)(?:-[0-9]+)?(?: |$)")
        .captures(text)?;
    let tool = named.get(1).or(named.get(2))?.as_str();
    crate::compiler::family(tool.as_bytes()).is_none().then_some(tool)
}

/// The pass of the optimiser or of the back end that was running. `text` is from [`plain_text`].
pub fn running_pass(text: &str) -> Option<&str> {
    let form = regex!(r#"(?m)^[0-9]+\.\tRunning pass ['"](.*?)(?:<[a-z].*|\(.*)?['"] on |^during (\w+ pass: .*)"#);
    let innermost = form.captures_iter(text).last()?;
    Some(innermost.get(1).or(innermost.get(2))?.as_str())
}

/// The flags with which a driver loads [`TRACER`] from this file, also behind a wrapper that clears the environment.
pub fn tracer_flags(toolchain: Toolchain, file: &[u8]) -> Vec<Vec<u8>> {
    match toolchain {
        Toolchain::Gcc => vec![b"-wrapper".into(), [b"/usr/bin/env,LD_PRELOAD=", file].concat()],
        Toolchain::Clang => vec![[b"-fplugin=", file].concat()],
    }
}

/// Whether an error is only the driver's word that another program has failed.
pub fn is_echo(error: &Diagnostic) -> bool {
    error.line == 0 && ECHOES.iter().any(|echo| error.message.contains_str(echo))
}

/// Whether an error is GCC's admission that it lacks a feature. `text` is from [`plain_text`].
pub fn is_unimplemented(error: &Diagnostic, text: &str) -> bool {
    text.contains(&format!("sorry, unimplemented: {}", error.message))
}

/// The condition of an `assert` that has failed in a program other than a compiler. `text` is from [`plain_text`].
pub fn failed_assert_of_a_program(text: &str) -> Option<String> {
    let found = Assertion::find(text)?;
    if found.is_a_compilers(text) { None } else { Some(found.condition.into()) }
}

struct Assertion<'a> {
    line: &'a str,
    condition: &'a str,
    /// With its template arguments.
    function: &'a str,
}

impl Assertion<'_> {
    /// The forms are those of glibc and libstdc++, of the BSDs, and of musl.
    fn find(text: &str) -> Option<Assertion<'_>> {
        let forms = [
            regex!(r"(?m)^(?:.*?:[0-9]+: (?<function>.*): |.*)Assertion [`'](?<condition>.*)' failed"),
            regex!(r"(?m)^.*Assertion failed: (?<condition>.*), (?:function (?<function>.*), )file "),
            regex!(r"(?m)^.*Assertion failed: (?<condition>.*) \(.*: (?<function>.*): [0-9]+\)$"),
        ];
        let found = forms.iter().find_map(|form| form.captures(text))?;
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        Some(Assertion { line: found.get(0)?.as_str(), condition: part("condition"), function: part("function") })
    }

    fn is_a_compilers(&self, text: &str) -> bool {
        let program = self.line.split(": ").next().unwrap_or_default();
        is_reported(text.as_bytes())
            || ECHOES.iter().any(|echo| text.contains(echo))
            || program.starts_with("cc1")
            || Toolchain::of_program(program.as_bytes()).is_some()
    }
}

impl Crash {
    /// Reads a text from [`plain_text`]. `ending` is how make says that the command has ended, such as `Error 139`.
    pub fn read(text: &str, ending: Option<&str>) -> Option<Crash> {
        let crash = |cause, message: String, frames| {
            Some(Crash { cause, message, is_verbatim: false, frames: stack::top_frames(text, frames) })
        };
        if OUT_OF_MEMORY.iter().any(|sign| text.contains(sign)) {
            return crash(Cause::OutOfMemory, String::new(), 0);
        }
        if let Some(found) = Assertion::find(text) {
            if !found.is_a_compilers(text) {
                return None;
            }
            let place = if found.function.is_empty() { String::new() } else { format!(" in {}", found.function) };
            let message = format!("{}{place}", found.condition);
            return Some(Crash { is_verbatim: true, ..crash(Cause::Assertion, message, FRAMES_BESIDE_A_PLACE)? });
        }
        if let Some(found) = regex!(r"(?m)^(?:(.*)\n)?UNREACHABLE executed(?: at (?:.*/)?(.*):[0-9]+)?").captures(text)
        {
            let part = |index| found.get(index).map_or("", |part| part.as_str());
            return crash(Cause::Assertion, format!("UNREACHABLE in {}: {}", part(2), part(1)), FRAMES_BESIDE_A_PLACE);
        }
        if let Some(found) = regex!(r"(?:LLVM ERROR|error in backend): ([^:\n]*)(.*)").captures(text) {
            // What follows is an instruction, in which only the operation is none of the input's.
            let operation = regex!(r"intrinsic %[\w.]+|^: \w+$| = (?:[a-z]+ )*([\w:]+)").captures(&found[2]);
            let operation = operation.and_then(|found| found.get(1).or(found.get(0)));
            let operation = operation.map_or(String::new(), |it| format!(": {}", it.as_str().trim_start_matches(": ")));
            return crash(Cause::BackEnd, format!("{}{operation}", &found[1]), FRAMES_BESIDE_A_PLACE);
        }
        if let Some(found) =
            regex!(r"(?m)(?:ERROR|WARNING): (\w+Sanitizer: [a-zA-Z -]+?)(?: on | \(|:|$)").captures(text)
        {
            return crash(Cause::Sanitizer, found[1].into(), FRAMES);
        }
        if let Some(found) = regex!(r"(?m)^(?:.*/)?(.*:[0-9]+):[0-9]+: runtime error: ([^:\n]*)").captures(text) {
            let message = format!("UndefinedBehaviorSanitizer: {}", &found[2]);
            let mut crash = crash(Cause::Sanitizer, message, FRAMES_BESIDE_A_PLACE)?;
            crash.frames.insert(0, Frame::named(&found[1]));
            return Some(crash);
        }
        if let Some(found) = regex!(r"internal compiler error: (.*)").captures(text) {
            let frames = if names_its_place(&found[1]) { FRAMES_BESIDE_A_PLACE } else { FRAMES };
            return crash(Cause::InternalError, found[1].into(), frames);
        }
        if text.contains(BAILING_OUT) {
            return crash(Cause::InternalError, BAILING_OUT.into(), FRAMES);
        }
        if text.contains(PLEA) {
            return crash(Cause::InternalError, "its message is not printed".into(), FRAMES);
        }
        let signal = signal(text, ending);
        if signal.is_none() && !text.contains("Stack dump:") {
            return None;
        }
        let mut crash = crash(Cause::Signal, signal.unwrap_or("a signal").into(), FRAMES)?;
        if !stack::has_own_frames(text)
            && let Some(activity) = stack::activity(text)
        {
            crash.message += &format!(", at: {activity}");
        }
        Some(crash)
    }

    /// Whether it takes [`TRACER`] to tell where in the compiler this has happened.
    pub fn lacks_a_place(&self) -> bool {
        matches!(self.cause, Cause::Signal | Cause::InternalError)
            && self.frames.is_empty()
            && !names_its_place(&self.message)
    }
}

/// GCC ends the message of a failed check with `in FUNCTION, at FILE:LINE`.
fn names_its_place(message: &str) -> bool {
    regex!(r", at \S+:[0-9]+$").is_match(message)
}

fn signal(text: &str, ending: Option<&str>) -> Option<&'static str> {
    let driver = regex!(r"(?m)(?:failed with exit code|unable to execute command:) (.*?)(?: \(.*)?$").captures(text);
    let said = driver.as_ref().map(|found| &found[1]).or(ending)?;
    let status = said.trim_start_matches("Error ").parse::<u8>().ok();
    SIGNALS.iter().find(|(number, name)| said == *name || status == Some(128 + number)).map(|(_, name)| *name)
}
