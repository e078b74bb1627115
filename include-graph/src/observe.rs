//! What the preprocessor did with each file, read from its output.

use std::sync::Arc;

use bstr::{BString, ByteSlice};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::scan::Scan;

/// The flags that make Clang or GCC print what [`Observations::read`] needs. `-dI` shows the
/// includes that a guard made it skip, and `-dD` the branches that only define macros.
pub const PREPROCESS_FLAGS: [&str; 4] = ["-E", "-dI", "-dD", "-w"];

/// What happened to one file, over all the times that it was entered.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// Whether each line ever gave output, by its number.
    live: Vec<bool>,
    /// The file's own output, the first time that it gave any.
    expansion: Option<Arc<Output>>,
    /// The includes in that output that have given other code another time, by the ends of their lines.
    unsteady_includes: FxHashSet<usize>,
    /// Whether it has ever given another output than that.
    varies: bool,
    /// Whether it has given other code, as a template does that macros fill in.
    is_template: bool,
    sometimes_empty: bool,
    /// The includes that ran, by their line numbers. [`Observations::bind`] moves them to `by_operand`.
    ran: FxHashMap<usize, Include>,
    /// The includes that ran, by their operands as written, which survive edits to the file.
    pub(crate) by_operand: FxHashMap<BString, Include>,
    /// The operands of the includes that never ran, with their depths. An edit may bring in another include of the
    /// same file, which is not in that branch.
    pub(crate) inactive: FxHashSet<(BString, usize)>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Include {
    /// The operand after macro expansion, with its quotes. It may differ from unit to unit.
    pub(crate) spellings: FxHashSet<BString>,
    /// The files of the tree that the include has entered.
    pub(crate) entered: FxHashSet<BString>,
}

impl Include {
    fn absorb(&mut self, other: Include) {
        self.spellings.extend(other.spellings);
        self.entered.extend(other.entered);
    }
}

impl Observed {
    /// Whether any of these lines, counted from 1, ever gave output.
    pub fn any_live(&self, lines: std::ops::Range<usize>) -> bool {
        self.live.iter().take(lines.end).skip(lines.start).any(|live| *live)
    }

    /// Whether it was ever entered and gave nothing, as happens behind a guard.
    pub fn is_sometimes_empty(&self) -> bool {
        self.sometimes_empty
    }

    fn mark_live(&mut self, line: usize) {
        // A `#line` directive can name any number.
        const MAX_LINES: usize = 1 << 26;
        if line < MAX_LINES {
            self.live.resize(self.live.len().max(line + 1), false);
            self.live[line] = true;
        }
    }

    fn add_expansion(&mut self, new: Arc<Output>) {
        // A file may include others before its guard, so that a second entry repeats only the first directives.
        let is_start_of = |part: &[u8], whole: &[u8]| whole.starts_with(part) && !has_code(part);
        match &self.expansion {
            _ if new.text.is_empty() => self.sometimes_empty = true,
            Some(known) if known.text == new.text => {
                let unsteady = known.included.iter().filter(|code| !new.included.contains(code));
                self.unsteady_includes.extend(unsteady.map(|code| code.end));
            }
            Some(known) if is_start_of(&new.text, &known.text) => self.sometimes_empty = true,
            Some(known) => {
                self.varies = true;
                self.is_template |= has_code(&known.text) && has_code(&new.text);
            }
            None => self.expansion = Some(new),
        }
    }
}

/// The [`Observed`] facts of every file of the tree that some unit entered.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    files: FxHashMap<BString, Observed>,
}

/// A file that the preprocessor is in.
struct Frame {
    /// The file's path, or `None` if it lies outside the tree.
    path: Option<BString>,
    line: usize,
    /// The line of the last include that ran, or 0 if none has.
    last_include: usize,
    output: Vec<u8>,
    live: Vec<usize>,
    /// The includes that have given code, in order.
    included: Vec<IncludedCode>,
}

/// What a file has given on one entry, with its includes and definitions.
#[derive(Debug, PartialEq)]
struct Output {
    text: Vec<u8>,
    included: Vec<IncludedCode>,
}

#[derive(Debug, PartialEq)]
struct IncludedCode {
    path: BString,
    /// Where the line of the include ends in the includer's output.
    end: usize,
    output: Arc<Output>,
}

impl Frame {
    fn new(path: Option<BString>) -> Frame {
        Frame { path, line: 1, last_include: 0, output: Vec::new(), live: Vec::new(), included: Vec::new() }
    }
}

impl Observations {
    /// Reads the lines of one unit's output. `locate` maps a printed name to its path, if it lies in the tree.
    pub fn read(
        lines: impl Iterator<Item = impl AsRef<[u8]>>,
        locate: impl Fn(&[u8]) -> Option<BString>,
    ) -> Observations {
        let mut seen = Observations::default();
        let mut stack: Vec<Frame> = Vec::new();
        // GCC prints its predefined macros as if they stood in the main file.
        let mut predefining = false;
        for text in lines {
            let text = text.as_ref();
            if let Some((line, name, flags)) = line_marker(text) {
                predefining = name.starts_with(b"<");
                // The flag 1 marks the entry into a file, and 2 the return from one.
                if flags.starts_with(b" 2") && stack.len() > 1 {
                    seen.leave(&mut stack);
                } else if flags.starts_with(b" 1") || stack.is_empty() {
                    seen.enter(&mut stack, locate(&name));
                }
                if let Some(frame) = stack.last_mut() {
                    frame.line = line;
                }
            } else if let Some(frame) = stack.last_mut() {
                if !predefining {
                    seen.add_line(frame, text.trim_ascii());
                }
                frame.line = frame.line.saturating_add(1);
            }
        }
        while !stack.is_empty() {
            seen.leave(&mut stack);
        }
        seen
    }

    fn enter(&mut self, stack: &mut Vec<Frame>, path: Option<BString>) {
        // A header outside the tree may include one inside: the nearest includer inside answers for it.
        let includer = stack.iter().rev().find_map(|frame| Some((frame.path.as_ref()?, frame.last_include)));
        if let (Some(path), Some((includer, line))) = (&path, includer) {
            self.files.entry(includer.clone()).or_default().ran.entry(line).or_default().entered.insert(path.clone());
        }
        stack.push(Frame::new(path));
    }

    fn add_line(&mut self, frame: &mut Frame, text: &[u8]) {
        let Some(path) = &frame.path else { return };
        if text.is_empty() {
            return;
        }
        let text = text.strip_suffix(b" /* clang -E -dI */").unwrap_or(text);
        if text.starts_with(b"#include") || text.starts_with(b"#import") {
            frame.last_include = frame.line;
            let include = self.files.entry(path.clone()).or_default().ran.entry(frame.line).or_default();
            include.spellings.insert(text.split_once_str(" ").map_or(text, |(_, name)| name).into());
        }
        frame.live.push(frame.line);
        frame.output.extend_from_slice(text);
        frame.output.push(b'\n');
    }

    fn leave(&mut self, stack: &mut Vec<Frame>) {
        let Some(Frame { path: Some(path), output: text, live, included, .. }) = stack.pop() else { return };
        let output = Arc::new(Output { text, included });
        if let Some(includer) = stack.last_mut()
            && includer.output.lines().next_back().is_some_and(|line| line.starts_with(b"#include"))
            && includer.included.last().is_none_or(|last| last.end < includer.output.len())
            && (has_code(&output.text) || !output.included.is_empty())
        {
            let end = includer.output.len();
            includer.included.push(IncludedCode { path: path.clone(), end, output: output.clone() });
        }
        let file = self.files.entry(path).or_default();
        for line in live {
            file.mark_live(line);
        }
        file.add_expansion(output);
    }

    /// Joins the facts of two sets of units.
    pub fn merge(mut self, other: Observations) -> Observations {
        for (path, theirs) in other.files {
            let ours = self.files.entry(path).or_default();
            for line in (0..theirs.live.len()).filter(|line| theirs.live[*line]) {
                ours.mark_live(line);
            }
            ours.varies |= theirs.varies;
            ours.is_template |= theirs.is_template;
            ours.unsteady_includes.extend(theirs.unsteady_includes);
            ours.sometimes_empty |= theirs.sometimes_empty;
            if let Some(text) = theirs.expansion {
                ours.add_expansion(text);
            }
            for (line, include) in theirs.ran {
                ours.ran.entry(line).or_default().absorb(include);
            }
        }
        self
    }

    /// Ties each include that ran to its operand in the file, as `scan_of` gives it. From here on
    /// the facts about includes hold wherever an edit moves the directive.
    pub fn bind<'a>(&mut self, scan_of: impl Fn(&[u8]) -> Option<(&'a [u8], &'a Scan)>) {
        for (path, file) in &mut self.files {
            let Some((text, scan)) = scan_of(path) else { continue };
            for reference in scan.references.iter().filter(|reference| !reference.import) {
                let operand = BString::from(&text[reference.operand.clone()]);
                let mut lines = reference.line..reference.line + text[reference.range.clone()].lines().count();
                match lines.find_map(|line| file.ran.remove(&line)) {
                    Some(include) => file.by_operand.entry(operand).or_default().absorb(include),
                    None => {
                        file.inactive.insert((operand, reference.depth));
                    }
                }
            }
            // Includes that match no directive mean that `#line` has shifted the numbers.
            if file.ran.drain().any(|(line, _)| line != 0) {
                file.inactive.clear();
            }
            // An edit may spell a computed include out.
            let spelled: FxHashSet<_> = file.by_operand.values().flat_map(|include| &include.spellings).collect();
            file.inactive.retain(|(operand, _)| !file.by_operand.contains_key(operand) && !spelled.contains(operand));
        }
    }

    /// A file's own output with its includes and definitions, if that was the same every time that there was any.
    ///
    /// A template has no one expansion, so each of them takes the place of its include. So does that of a file which
    /// gives code to one includer several times.
    pub fn expansion(&self, path: &[u8]) -> Option<Vec<u8>> {
        let file = self.get(path).filter(|file| !file.varies)?;
        Some(self.flattened(file.expansion.as_ref()?, &file.unsteady_includes))
    }

    fn flattened(&self, output: &Output, unsteady_includes: &FxHashSet<usize>) -> Vec<u8> {
        let mut counts: FxHashMap<&BString, u32> = FxHashMap::default();
        for code in &output.included {
            *counts.entry(&code.path).or_default() += 1;
        }
        let (mut text, mut done) = (Vec::new(), 0);
        for code in output.included.iter().filter(|code| !unsteady_includes.contains(&code.end)) {
            if counts[&code.path] > 1 || self.leads_to_a_template(code) {
                let start = output.text[..code.end - 1].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
                text.extend_from_slice(&output.text[done..start]);
                text.extend(self.flattened(&code.output, &FxHashSet::default()));
                done = code.end;
            }
        }
        text.extend_from_slice(&output.text[done..]);
        text
    }

    /// A file without code that varies may only choose a template, as Boost's iterations do, or a file by a macro.
    fn leads_to_a_template(&self, code: &IncludedCode) -> bool {
        let Some(file) = self.get(&code.path) else { return false };
        let only_chooses = file.varies && !has_code(&code.output.text);
        let computes_an_include = file.by_operand.values().any(|include| include.spellings.len() > 1);
        let includes_a_template = || code.output.included.iter().any(|inner| self.leads_to_a_template(inner));
        file.is_template || (only_chooses && (computes_an_include || includes_a_template()))
    }

    /// The facts about one file, if a unit entered it.
    pub fn get(&self, path: &[u8]) -> Option<&Observed> {
        self.files.get(path.as_bstr())
    }
}

fn has_code(output: &[u8]) -> bool {
    output.lines().any(|line| !line.starts_with(b"#"))
}

/// Splits `# 12 "name" 1 3` into its line, name and flags.
fn line_marker(text: &[u8]) -> Option<(usize, Vec<u8>, &[u8])> {
    let (number, rest) = text.strip_prefix(b"# ")?.split_once_str(" \"")?;
    let (name, flags) = rest.rsplit_once_str("\"")?;
    Some((number.to_str().ok()?.parse().ok()?, unescape(name), flags))
}

fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(name.len());
    loop {
        let (byte, length) = match name {
            [] => return plain,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | (c & 7), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped, ..] => (*escaped, 2),
            [byte, ..] => (*byte, 1),
        };
        plain.push(byte);
        name = &name[length..];
    }
}
