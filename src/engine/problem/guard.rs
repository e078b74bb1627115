//! Candidates that must not be tested, as they could do harm or would never end.

mod commands;
mod cycles;

use crate::analysis::Bundle;
use crate::analysis::scripts::comment_lines;
use crate::edit::rewrite;
use crate::workspace::TreePath;
pub use cycles::opens_an_endless_cycle;

/// Whether make would run a command, other than a compiler's, that it did not run before. Without
/// `$(OUT)`, `rm -rf $(OUT)/*` is another command; and without the first rule, `install` may be the goal.
pub fn changes_other_commands(before: &Bundle, after: &Bundle) -> bool {
    if std::ptr::eq(before.build(), after.build()) {
        return false;
    }
    loses_a_script_in_use(before, after) || commands::differ(before, after)
}

/// A shell may go on after it has failed to source a file, and `$(shell cat FILE)` always does.
fn loses_a_script_in_use(before: &Bundle, after: &Bundle) -> bool {
    let scripts = &before.context.protection.scripts;
    let code = |bundle: &Bundle, script: &TreePath| {
        let text = &bundle.snapshot.get(script)?.blob.bytes;
        Some(rewrite(
            text,
            0..text.len(),
            comment_lines(script, text).into_iter().map(|line| (line, Vec::new())).collect(),
        ))
    };
    let is_lost = |script: &&TreePath| code(before, script).is_some_and(|old| code(after, script) != Some(old));
    let lost: Vec<_> = scripts.all.iter().filter(is_lost).collect();
    !lost.is_empty() && scripts.any_is_named(&lost, &after.snapshot, &commands::written_makefile(after))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::Context;
    use crate::analysis::scripts::Scripts;
    use crate::workspace::Snapshot;

    /// Whether the guard rejects the replacement of `old` by `new` in a listing that starts with the Makefile.
    fn rejects(listing: &str, old: &str, new: &str) -> bool {
        assert!(listing.contains(old));
        let [before, after] = [listing.into(), listing.replacen(old, new, 1)]
            .map(|text| Snapshot::from_listing(&format!("//--- Makefile\n{text}")));
        let mut context = Context::default();
        context.protection.scripts = Scripts::find(&before, b"");
        let context = Arc::new(context);
        changes_other_commands(&Bundle::new(before, context.clone()), &Bundle::new(after, context))
    }

    #[test]
    fn a_command_that_stays_keeps_its_meaning() {
        for (listing, old, new) in [
            ("OUT = o\na:\n\twipe $(OUT)/x\n", "OUT = o\n", ""),
            ("export OUT = o\na:\n\twipe $$OUT/x\n", "export ", ""),
            ("OUT = o\nexport OUT\na:\n\tsh p\n//--- p\nwipe $OUT\n", "OUT = o\n", ""),
            ("a:\n\twipe $$HOME/x\n", "$$HOME/x", "'$$HOME/x'"),
            (".ONESHELL:\na:\n\tOUT=o\n\twipe $$OUT/x\n", "\tOUT=o\n", ""),
            (".ONESHELL:\na:\n\tcd $$TMPDIR\n\twipe x\n", "\tcd $$TMPDIR\n", ""),
            (".ONESHELL:\na:\n\tOUT=o\n\twipe $$OUT/x\n", ".ONESHELL:\n", ""),
            ("a:\n\techo o > dir\n\twipe `cat dir`/x\n", "\techo o > dir\n", ""),
            ("a:\n\techo o > dir\n\tcc a.c -o \"`cat dir`\"\n", "\techo o > dir\n", ""),
            ("a:\n\tmkdir o\n\tcd o; wipe ../*\n", "\tmkdir o\n", ""),
            ("OUT = o\nX := $(shell wipe $(OUT)/x)\n", "OUT = o\n", ""),
            ("a:\n\twipe $(shell cat dir)/x\n//--- dir\no\n", "//--- dir\no\n", ""),
            ("a:\n\tsh p\n//--- p\n. ./env\n//--- env\nOUT=o\n", "//--- env\nOUT=o\n", ""),
            ("a:\n\tcc a.c -o wipe\n\twipe -n x\n", "-n ", ""),
            ("a:\n\tcc a.c -o p\n\tenv wipe -n ./p\n", "-n ", ""),
            ("a:\n\tcc a.c -o p\n\t./p -n > x\n", "-n ", ""),
            ("a:\n\tcc -c a.c\ninstall:\n\twipe x\n", "a:\n\tcc -c a.c\n", ""),
        ] {
            assert!(rejects(listing, old, new), "{listing}");
        }
    }

    #[test]
    fn flags_and_whole_commands_may_go() {
        for (listing, old, new) in [
            ("a:\n\tcc a.c -o p\n\tenv -C t A=b ../p '-f=*'\n//--- t/x\n", "env -C t A=b ../p '-f=*'", "./p"),
            ("a:\n\twipe $$X && cc -O2 -c a.c\n", " -O2", ""),
            (".ONESHELL:\na:\n\tcc -O2 -c a.c\n\twipe $$X\n", " -O2", ""),
            (".ONESHELL:\na:\n\tOUT=o\n\twipe $$OUT/x\n", "\twipe $$OUT/x\n", ""),
            ("OUT = o\na:\n\tmkdir $(OUT)\n", "OUT = o\na:\n\tmkdir $(OUT)", "a:\n\tmkdir o"),
            ("export OUT = o\na:\n\tcc -c a.c\n", "export OUT = o\n", ""),
            ("export KEY_OF_NOBODY = o\na:\n\tsh p\n//--- p\nwipe $OUT\n", "export KEY_OF_NOBODY = o\n", ""),
            ("a:\n\tsh p.sh\n//--- p.sh\n# mine\nwipe\n", "# mine\n", ""),
            ("a:\n\techo hello\n\tmkdir o\n", "\techo hello\n", ""),
            ("a:\n\techo hello\n\tcc a.c '-Wl,-rpath,$$ORIGIN'\n", "\techo hello\n", ""),
            ("a:\n\ttrue\n//--- unused.sh\nwipe\n", "//--- unused.sh\nwipe\n", ""),
        ] {
            assert!(!rejects(listing, old, new), "{listing}");
        }
    }
}
