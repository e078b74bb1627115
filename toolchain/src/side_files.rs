//! The options with which a command writes files besides its output.

use bstr::{BString, ByteSlice};

use crate::compiler::{self, Role};

/// Options that only write another file, which may lie anywhere.
const WRITING: [&str; 19] = [
    "-save-temps",
    "--save-temps",
    "-ftime-trace",
    "-serialize-diagnostic",
    "--serialize-diagnostics",
    "-Wp,-M",
    "-foptimization-record-file",
    "-opt-record-file",
    "-split-dwarf-output",
    "-index-store-path",
    "-gen-cdb-fragment-path",
    "-fproc-stat-report",
    "-stack-usage-file",
    "-header-include-file",
    "-diagnostic-log-file",
    "-aux-info",
    "-dumpdir",
    "-dumpbase",
    "-fdiagnostics-add-output",
];

/// Options that write beside the output, and may bear on a bug. With `=FILE`, some of them write elsewhere.
const WRITING_BESIDE: [&str; 9] = [
    "-gsplit-dwarf",
    "-fdump-",
    "-fopt-info",
    "--coverage",
    "-ftest-coverage",
    "-fsave-optimization-record",
    "-fstack-usage",
    "-fcallgraph-info",
    "--compile-std-module",
];

/// Options that record where the build was, or where its crash reports go.
const NAMING_A_PLACE: [&str; 6] = [
    "-fdebug-prefix-map",
    "-ffile-prefix-map",
    "-fmacro-prefix-map",
    "-fcrash-diagnostics",
    "-fdebug-compilation-dir",
    "-fcoverage-compilation-dir",
];

/// The options of GNU ld, gold, lld and mold whose operand is a file or folder to write. They take one dash or two.
const LINKER_WRITING: [&str; 11] = [
    "Map",
    "dependency-file",
    "out-implib",
    "output-def",
    "print-archive-stats",
    "print-symbol-counts",
    "reproduce",
    "why-extract",
    "thinlto-cache-dir",
    "time-trace-file",
    "opt-remarks-filename",
];

/// With these, a tool such as clang-tidy edits its sources or writes a file.
const TOOL_WRITING: [&str; 4] = ["-fix", "--fix", "-export-fixes=", "--export-fixes="];

fn starts_with_any(word: &[u8], flags: &[&str]) -> bool {
    flags.iter().any(|flag| word.starts_with(flag.as_bytes()))
}

/// Whether a command that compiles leaves more than its output, its module and its dependency file.
pub fn writes_side_files(words: &[BString]) -> bool {
    words.iter().any(|word| {
        let word = word.strip_prefix(b"-Xclang=").unwrap_or(word);
        starts_with_any(word, &WRITING)
            || starts_with_any(word, &WRITING_BESIDE)
            || starts_with_any(word, &["-MJ", "-fdeps-file"])
    })
}

/// Strips a command of the options that write anywhere but beside its output. Dependency files go too.
pub fn without_side_files(words: &[BString]) -> Vec<BString> {
    let Some(line) = compiler::parse(words) else { return words.to_vec() };
    let mut kept = words[..=line.program].to_vec();
    let mut linker = LinkerFilter::default();
    for (index, arg) in line.args.iter().enumerate() {
        match &words[arg.words.clone()] {
            [option]
                if line.tool_separator().is_some_and(|end| index < end) && starts_with_any(option, &TOOL_WRITING) => {}
            _ if matches!(arg.role, Role::DependencyFile | Role::DependencyOption) => {}
            [flag, option] if flag == "-Xlinker" || flag == "--for-linker" => {
                if linker.keeps(option) {
                    kept.extend([flag.clone(), option.clone()]);
                }
            }
            [list] if list.starts_with(b"-Wl,") => {
                let options: Vec<_> = list.split_str(",").skip(1).filter(|option| linker.keeps(option)).collect();
                if !options.is_empty() {
                    kept.push([b"-Wl,", &options.join(&b',')[..]].concat().into());
                }
            }
            written if written.iter().any(|word| writes_elsewhere(word)) => {}
            written => kept.extend_from_slice(written),
        }
    }
    kept
}

fn writes_elsewhere(word: &[u8]) -> bool {
    let word = word.strip_prefix(b"-Xclang=").unwrap_or(word);
    let names_a_file = starts_with_any(word, &["-fdump-", "-fopt-info", "-Wa,-a"]) && word.contains(&b'=');
    names_a_file || starts_with_any(word, &WRITING) || starts_with_any(word, &NAMING_A_PLACE)
}

/// Sees the linker's words in order, as an option and its operand may come in different arguments.
#[derive(Default)]
pub(crate) struct LinkerFilter {
    awaits_operand: bool,
}

impl LinkerFilter {
    pub(crate) fn keeps(&mut self, word: &[u8]) -> bool {
        if std::mem::take(&mut self.awaits_operand) {
            return false;
        }
        let Some(option) = word.strip_prefix(b"--").or(word.strip_prefix(b"-")) else { return true };
        let name = option.split_once_str("=").map_or(option, |(name, _)| name);
        if !LINKER_WRITING.iter().any(|known| known.as_bytes() == name) {
            return true;
        }
        self.awaits_operand = name == option;
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn side_files_go_however_they_are_spelled() {
        for (flags, kept) in [
            ("-Xlinker --dependency-file=x.d -Xlinker -s", "-Xlinker -s"),
            ("-Xlinker --dependency-file -Xlinker x.d -g", "-g"),
            ("-Wl,--gc-sections,-Map,x.map,-s", "-Wl,--gc-sections,-s"),
            ("-Wl,--Map -Wl,x.map -O2", "-O2"),
            ("-MD -MF x.d -index-store-path x -fdump-tree-all=x --coverage", "--coverage"),
        ] {
            let words: Vec<BString> = format!("c++ a.cc {flags}").split(' ').map(Into::into).collect();
            assert_eq!(bstr::join(" ", without_side_files(&words)).as_bstr(), format!("c++ a.cc {kept}").as_str());
        }
    }
}
