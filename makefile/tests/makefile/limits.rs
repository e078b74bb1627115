//! Large and runaway input. A failure here is a stack overflow or a hang.

use std::time::Instant;

use crate::Tree;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// `--nocapture` shows the times.
fn check(name: &str, text: &str, exact: bool) {
    let (tree, start) = (Tree::new(text), Instant::now());
    assert_eq!(tree.evaluate().exact, exact, "{name}");
    println!("{name}: {} bytes in {:?}", text.len(), start.elapsed());
}

#[test]
fn large_input_is_exact() {
    let flags = "-fmodule-map-file=maps/a_b.cppmap ".repeat(90);
    let rule = |i| format!("m{i}.pcm: m{}.pcm\n\tclang++ {flags}\n", i + 1);
    check("bundle", &lines(35, rule), true);
    check("large bundle", &lines(1700, rule), true);
    check("chain", &lines(100_000, |i| format!("t{i}: t{}\n", i + 1)), true);
    check("appends", &(lines(20_000, |i| format!("F += -D{i}\n")) + "a: ; cc $(F)"), true);
    check("reassignments", &("A := x\n".to_owned() + &"A := $(A)\n".repeat(20_000) + "a: ; cc $(A)"), true);
}

#[test]
fn runaway_input_is_inexact() {
    let doubling = |operator| lines(60, |i| format!("V{} {operator} $(V{i}) $(V{i})\n", i + 1)) + "a: ; cc $(V60)";
    check("deferred doubling", &doubling("="), false);
    check("immediate doubling", &doubling(":="), false);
    check("self-reference", "A = $(A) $(A)\na: ; cc $(A)", false);
    check("recursive call", "f = $(call f)\na: ; cc $(f)", false);
    check("recursive eval", "f = $(eval $$(call f))\n$(call f)\n", false);
    check("self-inclusion", "include Makefile Makefile\n", false);
    check("recursive make", "a: ; $(MAKE) N=x$(N)\n", false);
    check("nested references", &format!("a: ; {}{}", "$(".repeat(20_000), ")".repeat(20_000)), false);
    check("nested conditionals", &"ifndef A\n".repeat(20_000), false);
}

#[test]
fn what_only_make_can_tell_is_inexact() {
    for text in
        ["F = $(realpath x)", "F = $(call addprefix,-D,X)", "all: private F = -g", "-include f.mk\n%.mk:\n\ttouch $@"]
    {
        check(text, &format!("all:\n\tcc $(F) a.c\n{text}\n"), false);
    }
    check("dependency files", "all:\n\tcc a.c\n-include a.d\n%.d:\n", true);
}
