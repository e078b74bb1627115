//! How Clang and a linker hand over their IR, and how `opt` and `llc` do the same work on it.

use bstr::{BString, ByteSlice};

use crate::compiler::{Argument, Role};

/// Makes a link leave its IR beside its output, after each stage.
const SAVE_TEMPS: &str = "-plugin-opt=save-temps";

/// Makes `opt` print the module that it has given the pass which crashes.
pub const DUMP_ON_CRASH: [&str; 2] = ["-print-on-crash", "-print-module-scope"];

pub const PRINT_PIPELINE: &str = "-print-pipeline-passes";
pub const DROP_UNUSED: &str = "-passes=strip-dead-prototypes";

/// One of LLVM's programs with its flags. It takes a file of IR after them.
#[derive(Clone, PartialEq, Debug)]
pub struct Stage {
    pub tool: &'static str,
    pub flags: Vec<BString>,
}

impl Stage {
    /// `pipeline` is the name of a pass, or one such as `default<O2>`.
    pub fn opt(pipeline: &str, own_flags: &[BString]) -> Stage {
        let flags = [format!("-passes={pipeline}").into(), "-disable-output".into()];
        Stage { tool: "opt", flags: [&flags, own_flags].concat() }
    }

    /// The ways to run a pipeline such as `default` at a level. LLVM 23 has none for size, and runs that of level 2 on
    /// functions that are marked as small.
    pub fn pipelines(kind: &str, level: char, own_flags: &[BString]) -> Vec<Stage> {
        let levels = if level.is_ascii_digit() { vec![level] } else { vec![level, '2'] };
        levels.into_iter().map(|level| Stage::opt(&format!("{kind}<O{level}>"), own_flags)).collect()
    }

    pub fn llc(level: char, own_flags: &[BString]) -> Stage {
        let level = if level.is_ascii_digit() { level } else { '2' };
        let flags = [format!("-O{level}").into(), "-filetype=null".into()];
        Stage { tool: "llc", flags: [&flags, own_flags].concat() }
    }
}

/// The level of a command's last `-O`, as in `default<O2>`.
pub fn level(args: &[Argument]) -> Option<char> {
    let flag =
        args.iter().rev().find_map(|arg| arg.words[0].strip_prefix(b"-O").or(arg.words[0].strip_prefix(b"/O")))?;
    Some(match flag {
        [level @ (b'0'..=b'3' | b's' | b'z')] => char::from(*level),
        b"d" => '0',
        b"" | b"g" => '1',
        _ => '3',
    })
}

/// What a command passes on to LLVM.
pub fn own_flags(args: &[Argument]) -> Vec<BString> {
    args.iter().filter(|arg| arg.is_flag("-mllvm")).map(|arg| arg.value.clone()).collect()
}

/// The arguments with which Clang writes the IR of a compilation, before or after the optimiser.
pub fn emitting(args: &[Argument], is_optimised: bool, file: &str) -> Vec<BString> {
    let is_cc1 = args.iter().any(|arg| arg.role == Role::Cc1);
    let kept = args.iter().filter(|arg| !matches!(arg.role, Role::Output | Role::Compile));
    let mut words: Vec<BString> = kept.flat_map(|arg| arg.words.clone()).collect();
    for flag in ["-emit-llvm"].into_iter().chain((!is_optimised).then_some("-disable-llvm-passes")) {
        words.extend((!is_cc1).then(|| "-Xclang".into()).into_iter().chain([flag.into()]));
    }
    words.extend((!is_cc1).then(|| "-c".into()).into_iter().chain(["-o".into(), file.into()]));
    words
}

pub fn saving_temporaries(is_a_driver: bool) -> BString {
    if is_a_driver { format!("-Wl,{SAVE_TEMPS}") } else { SAVE_TEMPS.into() }.into()
}

/// The stages of `opt` or `llc` that may come after a file which [`saving_temporaries`] has left.
pub fn stages_after(file: &[u8], level: char) -> Vec<Stage> {
    match file.rsplit_str(".").take(2).collect::<Vec<_>>()[..] {
        [b"bc", b"precodegen"] => vec![Stage::llc(level, &[])],
        [b"bc", b"import"] => Stage::pipelines("thinlto", level, &[]),
        [b"bc", b"internalize"] => Stage::pipelines("lto", level, &[]),
        _ => Vec::new(),
    }
}

/// The module before the pass that has crashed, from what [`DUMP_ON_CRASH`] prints.
pub fn dumped_module(output: &[u8]) -> Option<&[u8]> {
    let (_, module) = output.split_once_str(" IR Before Last Pass ")?.1.split_once_str(" Started ***\n")?;
    let end = ["PLEASE submit", "Stack dump:"].iter().filter_map(|sign| module.find(sign)).min();
    Some(&module[..end.unwrap_or(module.len())])
}

/// Each pass once, with its parameters, from what [`PRINT_PIPELINE`] prints.
pub fn passes_of(pipeline: &[u8]) -> Vec<String> {
    let mut passes = Vec::new();
    let pipeline = pipeline.lines().next().unwrap_or_default().to_str_lossy();
    // A name before a parenthesis only says what the passes in it run on.
    for pass in pipeline.split([',', ')']).filter_map(|part| part.rsplit('(').next()).map(String::from) {
        if !pass.is_empty() && !passes.contains(&pass) {
            passes.push(pass);
        }
    }
    passes
}

pub fn triple_of(module: &[u8]) -> Option<&[u8]> {
    module.lines().find_map(|line| line.strip_prefix(b"target triple = \"")?.strip_suffix(b"\""))
}

/// A module without the lines that only say where it comes from.
pub fn without_origin(module: &[u8]) -> Vec<u8> {
    let is_kept = |line: &&[u8]| !line.starts_with(b";") && !line.starts_with(b"source_filename = ");
    bstr::concat(module.lines_with_terminator().filter(is_kept)).trim().to_vec()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_level_for_size_is_also_tried_as_level_2() {
        let pipelines = |level| {
            Vec::from_iter(
                super::stages_after(b"a.0.2.internalize.bc", level).into_iter().map(|it| it.flags[0].clone()),
            )
        };
        assert_eq!(pipelines('s'), ["-passes=lto<Os>", "-passes=lto<O2>"]);
        assert_eq!(pipelines('1'), ["-passes=lto<O1>"]);
    }

    #[test]
    fn a_pipeline_gives_each_pass_once() {
        assert_eq!(
            super::passes_of(b"verify,function<eager-inv>(sroa<a;b>,loop(licm)),verify\n"),
            ["verify", "sroa<a;b>", "licm"]
        );
    }
}
