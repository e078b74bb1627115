//! The flags that switch the stages after the front end on, and how a crash tells its stage.

use crate::{Arg, Role};

/// Work that a flag adds to a compilation.
#[derive(Clone, Copy, PartialEq, Debug, Hash)]
pub enum Work {
    Optimisation,
    LinkTimeOptimisation,
    DebugInformation,
}

impl Work {
    pub fn of(arg: &Arg) -> Option<Work> {
        match arg.value.as_slice() {
            _ if arg.role != Role::Other || arg.words.len() > 1 => None,
            b"-O0" | b"/Od" | b"-g0" => None,
            [b'-' | b'/', b'O', ..] => Some(Work::Optimisation),
            flag if flag.starts_with(b"-flto") || flag == b"-fwhole-program-vtables" => {
                Some(Work::LinkTimeOptimisation)
            }
            b"/Z7" | b"/Zi" | b"-Z7" | b"-Zi" | b"-g" | [b'-', b'g', b'1'..=b'3'] => Some(Work::DebugInformation),
            flag if flag.starts_with(b"-gdwarf") || flag.starts_with(b"-ggdb") => Some(Work::DebugInformation),
            _ => None,
        }
    }
}

/// Whether a compiler has crashed on code that its front end had accepted. `text` is from [`crate::crash::plain_text`].
pub fn crashes_after_the_front_end(text: &str) -> bool {
    let signs = [
        "error in backend",
        "LLVM ERROR",
        "Generating code for declaration",
        "LLVM IR generation",
        "\tOptimizer",
        "\tCode generation",
    ];
    crate::crash::running_pass(text).is_some()
        || crate::crash::failing_tool(text).is_some_and(|tool| !crate::tools::reads_a_database(tool.as_bytes()))
        || signs.iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_that_switch_work_off_add_none() {
        let line =
            crate::compiler::parse(&["g++", "-O2", "-O0", "-g", "-g0", "-flto=thin", "-fno-lto", "-o", "-O"]).unwrap();
        let work: Vec<_> = line.args.iter().filter_map(Work::of).collect();
        assert_eq!(work, [Work::Optimisation, Work::DebugInformation, Work::LinkTimeOptimisation]);
    }
}
