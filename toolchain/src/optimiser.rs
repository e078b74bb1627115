//! How to switch a compiler's optimiser off for one function, or from one pass on.

use crate::{CommandLine, Role, Toolchain};

/// Makes GCC list its passes, each with whether the other flags switch it on.
pub const LIST_GCCS_PASSES: [&str; 7] = ["-fdump-passes", "-fno-lto", "-S", "-o", "/dev/null", "-xc", "/dev/null"];

/// These only prepare for other passes, lower what the back end cannot take, or warn. GCC may crash without them.
const BOOKKEEPING: &str = "loopinit loopdone fix_loops loop2_init loop2_done dfinit cplxlower veclower switchlower crited \
    split objsz fab alias ealias waccess walloca wrestrict profile_estimate ompexpssa laddress subreg init-regs";
/// GCC lists these as on at -O0 too, where they do next to nothing.
const ALWAYS_LISTED: [&str; 2] = ["ipa-inline", "ipa-modref"];

/// The flags that each switch one of Clang's optimisations off, and that all its releases know.
pub const CLANGS_SWITCHES: [&str; 19] = [
    "-fno-slp-vectorize",
    "-fno-vectorize",
    "-fno-unroll-loops",
    "-fno-jump-tables",
    "-fno-optimize-sibling-calls",
    "-mllvm -enable-load-pre=false",
    "-mllvm -disable-licm-promotion",
    "-mllvm -disable-lsr",
    "-mllvm -disable-cgp",
    "-mllvm -disable-machine-cse",
    "-mllvm -disable-machine-licm",
    "-mllvm -disable-machine-sink",
    "-mllvm -disable-peephole",
    "-mllvm -disable-copyprop",
    "-mllvm -disable-branch-fold",
    "-mllvm -disable-tail-duplicate",
    "-mllvm -enable-misched=false",
    "-fno-builtin",
    "-fno-inline",
];

/// Makes GCC list its flags for optimising, each with whether the other flags switch it on.
pub const LIST_GCCS_SWITCHES: [&str; 2] = ["-Q", "--help=optimizers"];

/// The flags that each switch one of GCC's optimisations off, from its lists at -O3 and at -O0.
///
/// What is on at -O0 too is part of the language, such as `-fmath-errno`, unless it names a pass. Inlining comes last,
/// as it hides many bugs of other passes.
pub fn gccs_switches(optimised: &str, unoptimised: &str) -> Vec<String> {
    fn enabled(listing: &str) -> Vec<&str> {
        let lines = regex!(r"(?m)^ +-f([\w-]+)\s+\[enabled\]").captures_iter(listing);
        lines.map(|line| line.extract::<1>().1[0]).collect()
    }
    let (mut names, at_o0) = (enabled(optimised), enabled(unoptimised));
    names.retain(|name| !at_o0.contains(name) || name.starts_with("tree-") || name.starts_with("ipa-"));
    names.sort_by_key(|name| name.contains("inlin"));
    names.into_iter().map(|name| format!("-fno-{name}")).collect()
}

/// Whether `-O` with this level at the end of a command would optimise less, and change nothing else. `-Ofast` has other
/// rules for floating point, and `_FORTIFY_SOURCE` checks nothing at -O0.
pub fn lowers_only_the_level(line: &CommandLine, level: u8) -> bool {
    let own = match line.values(Role::Other).filter_map(|flag| flag.strip_prefix(b"-O")).last() {
        None | Some(b"0" | b"fast") => return false,
        Some(b"" | b"1" | b"g") => 1,
        Some(b"2" | b"s" | b"z") => 2,
        Some(_) => 3,
    };
    let fortifies = line.args.iter().any(|arg| regex::bytes::regex!("_FORTIFY_SOURCE($|=[1-9])").is_match(&arg.value));
    level < own && (level > 0 || !fortifies)
}

/// The attribute that leaves a function unoptimised. It may stand right before the function's name.
pub fn unoptimised_attribute(toolchain: Toolchain) -> &'static str {
    match toolchain {
        Toolchain::Gcc => r#"__attribute__((optimize("O0")))"#,
        Toolchain::Clang => "__attribute__((optnone))",
    }
}

/// What does the same for all functions between the two, such as those that a macro defines.
pub fn unoptimised_region(toolchain: Toolchain) -> [&'static str; 2] {
    match toolchain {
        Toolchain::Gcc => {
            [r#"_Pragma("GCC push_options") _Pragma("GCC optimize(\"O0\")")"#, r#"_Pragma("GCC pop_options")"#]
        }
        Toolchain::Clang => [r#"_Pragma("clang optimize off")"#, r#"_Pragma("clang optimize on")"#],
    }
}

struct ListedPass<'a> {
    depth: usize,
    name: &'a str,
    is_on: bool,
}

fn listed_passes(listing: &str) -> Vec<ListedPass<'_>> {
    let lines = regex!(r"(?m)^( +)(\S.*?) *: +(ON|OFF)\b").captures_iter(listing);
    lines
        .map(|line| line.extract())
        .map(|(_, [indent, name, state])| ListedPass { depth: indent.len(), name, is_on: state == "ON" })
        .collect()
}

/// The passes that run only when GCC optimises, in their order, from its lists with a command's flags and at -O0.
pub fn gccs_optimisations(optimised: &str, unoptimised: &str) -> Vec<String> {
    let (passes, at_o0) = (listed_passes(optimised), listed_passes(unoptimised));
    let (mut names, mut groups) = (Vec::new(), Vec::<(usize, bool, bool)>::new());
    for (index, (pass, plain)) in passes.iter().zip(&at_o0).enumerate() {
        groups.retain(|(depth, ..)| *depth < pass.depth);
        let (_, group_runs, group_runs_at_o0) = groups.last().copied().unwrap_or((0, true, true));
        let (runs, runs_at_o0) = (group_runs && pass.is_on, group_runs_at_o0 && plain.is_on);
        groups.push((pass.depth, runs, runs_at_o0));
        let is_a_group = passes.get(index + 1).is_some_and(|next| next.depth > pass.depth);
        let Some(stem) = gccs_pass_family(pass.name) else { continue };
        let is_optional = !runs_at_o0 || ALWAYS_LISTED.contains(&pass.name);
        if runs && is_optional && !is_a_group && !BOOKKEEPING.split_whitespace().any(|word| word == stem) {
            names.push(pass.name.into());
        }
    }
    names
}

/// What the runs of one pass have in common: `ccp` for `tree-ccp2`. `None` if no flag can name it.
pub fn gccs_pass_family(pass: &str) -> Option<&str> {
    Some(pass.split_once('-')?.1.trim_end_matches(|digit: char| digit.is_ascii_digit()))
}

pub fn gcc_flag_to_disable(pass: &str) -> String {
    format!("-fdisable-{pass}")
}

/// The words that make LLVM number its passes, and skip those after the limit. A linker numbers them repeatably only
/// with one thread.
pub fn llvm_pass_limit(limit: u64, is_a_link: bool) -> Vec<String> {
    if is_a_link {
        vec![format!("-Wl,-plugin-opt=jobs=1,-plugin-opt=-opt-bisect-limit={limit}")]
    } else {
        vec!["-mllvm".into(), format!("-opt-bisect-limit={limit}")]
    }
}

/// The highest limit that LLVM takes for one.
pub const ALL_OF_LLVMS_PASSES: u64 = i32::MAX as u64 - 1;

/// The number and the name of each pass that LLVM says it has run under a limit.
pub fn llvm_passes_run(output: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = regex!(r"(?m)^BISECT: running pass \(([0-9]+)\) (.*?) on ").captures_iter(output);
    lines.map(|line| line.extract()).filter_map(|(_, [number, name])| Some((number.parse().ok()?, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_is_an_optimisation_if_it_or_its_group_is_off_at_o0() {
        let listing = |state: &str| {
            format!(
                "   tree-cfg   :  ON\n   *all_optimizations :  {state}\n      tree-forwprop2 :  ON\n      \
                 tree-loop :  ON\n         tree-loopinit :  ON\n         tree-graphite :  OFF\n            \
                 tree-dce5 :  ON\n   ipa-modref :  ON\n   rtl-rtl pre :  {state}\n"
            )
        };
        assert_eq!(
            gccs_optimisations(&listing("ON"), &listing("OFF")),
            ["tree-forwprop2", "ipa-modref", "rtl-rtl pre"]
        );
    }

    #[test]
    fn a_lower_level_keeps_fast_math_and_fortified_functions() {
        let levels = |flags: &[&str]| {
            let line = crate::compiler::parse(&[&["g++", "-c", "a.cc"], flags].concat()).unwrap();
            Vec::from_iter((0..3).filter(|level| lowers_only_the_level(&line, *level)))
        };
        assert_eq!([levels(&["-O3"]), levels(&["-O3", "-O1"]), levels(&["-Ofast"])], [vec![0, 1, 2], vec![0], vec![]]);
        assert_eq!(levels(&["-O2", "-D_FORTIFY_SOURCE=2"]), [1]);
    }

    #[test]
    fn no_switch_changes_the_language() {
        let listing = |state: &str| {
            format!(
                "  -finline \t\t[{state}]\n  -fmath-errno \t\t[enabled]\n  -ftree-forwprop \t\t[enabled]\n  \
                 -ftree-vrp \t\t[{state}]\n  -fwrapv \t\t[disabled]\n"
            )
        };
        let switches = gccs_switches(&listing("enabled"), &listing("disabled"));
        assert_eq!(switches, ["-fno-tree-forwprop", "-fno-tree-vrp", "-fno-inline"]);
    }

    #[test]
    fn skipped_passes_of_llvm_have_not_run() {
        let output = "BISECT: running pass (7) X86 DAG->DAG Instruction Selection on function (f)\n\
                      BISECT: NOT running pass (8) GVNPass on f\n";
        assert_eq!(Vec::from_iter(llvm_passes_run(output)), [(7, "X86 DAG->DAG Instruction Selection")]);
    }
}
