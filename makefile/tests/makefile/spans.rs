//! Which text may be edited, and where it is.

use crate::Tree;

/// Shows the span of each word of the first job: `_` for none, and `*` after a shared one.
#[test]
fn words() {
    for (fixture, expected) in [
        ("D = d\na: ; @cc -I$(D)/x 'p q' -o $@ 2>log", "cc -I$(D)/x 'p q' -o $@"),
        ("N = 2\nF = -g -O$(N)\nF += -w\na: x y\n\tcc $(F) $^", "cc -g -O$(N) -w _ _"),
        ("F := -g -w\na: ; cc $(F)\nb: ; cc $(F:-%=+%)", "cc -g* -w*"),
        ("F = -g -w\na: ; cc $(F)\nb: ; echo $(F)", "cc _ _"),
        ("a b: ; cc -g", "cc* -g*"),
        ("a: ; rm -f x; cc -g", "_ _ _ cc -g"),
        ("a: ; cc @r\nb: ; cc @s\n//--- r\n'-g' @s\n//--- s\n-w", "cc '-g' -w*"),
    ] {
        let tree = Tree::new(fixture);
        let makefile = tree.evaluate();
        let show = |word: &makefile::Word| match &word.span {
            Some(span) => {
                format!("{}{}", tree.text(&makefile, span), if word.shared { "*" } else { "" })
            }
            None => "_".into(),
        };
        let actual: Vec<_> = makefile.jobs[0].commands.iter().flat_map(|command| &command.words).map(show).collect();
        assert_eq!(actual.join(" "), expected, "{fixture}");
    }
}

#[test]
fn variables() {
    for (rest, referenced, compiler_only) in [
        ("a: ; cc", false, true),
        ("a: $(V) ; cc $(V)", true, true),
        ("a: ; mkdir -p d && cc $(V)", true, true),
        ("%.o: %.c ; cc $(V)", true, true),
        ("CFLAGS = $(V)\na: a.o\n//--- a.c\n", true, true),
        ("a: ; rm -rf $(V)/*", true, false),
        ("W = $(V)\nX := $(W)\na: ; cc $(V); rm $(X)", true, false),
        ("N = V\na: ; rm $($(N))", true, false),
        ("a: ; rm $(call V)", true, false),
        ("a: ; cc > $(V)", true, false),
        ("a: ; cc `rm $(V)`", true, false),
        ("a: ; cc $(shell rm $(V))", true, false),
        ("W != rm $(V)", true, false),
        ("$(V)/a: ; rm -rf $(@D)/*", true, false),
        ("ifdef NO\na: ; rm $(V)\nendif\n", true, false),
        ("ifdef V\nendif\n", true, false),
        ("export V\na: ; rm $$V", true, false),
    ] {
        let variable = &Tree::new(format!("V = v\n{rest}")).evaluate().variables[0];
        assert_eq!((variable.referenced, variable.compiler_only), (referenced, compiler_only), "{rest}");
    }
}

#[test]
fn rules_and_comments() {
    let tree =
        Tree::new(b"\xEF\xBB\xBF# \xE9\r\n  A = 1 # c\r\na: b | c\r\n\tx \\\r\n\ty\r\n\r\n# d\r\nb: # e\r\nc: ; z\r\n");
    let makefile = tree.evaluate();
    let texts = |spans: Vec<&makefile::Span>| spans.iter().map(|span| tree.text(&makefile, span)).collect::<Vec<_>>();
    assert_eq!(texts(makefile.comments.iter().collect()), [&b"# \xE9"[..], b"# c", b"# d", b"# e"]);
    assert_eq!(texts(vec![&makefile.variables[0].span]), ["  A = 1 # c\r\n"]);
    let rules = &makefile.rules;
    assert_eq!(
        texts(rules.iter().map(|rule| &rule.span).collect()),
        ["a: b | c\r\n\tx \\\r\n\ty\r\n", "b: # e\r\n", "c: ; z\r\n"]
    );
    assert_eq!(texts(rules.iter().flat_map(|rule| &rule.recipe).collect()), ["\tx \\\r\n\ty\r\n", "; z"]);
}

#[test]
fn folders() {
    let recipe = "a:\n\tcc\n\t(cd x && cc); cc | tee\n\tcd y/../z; cc\n\tcc\n";
    for (prefix, expected) in [("", "+ x   z +"), (".ONESHELL:\n", "+ x   z z")] {
        let makefile = Tree::new([prefix, recipe].concat()).evaluate();
        let commands = makefile.jobs[0].commands.iter();
        let actual: Vec<_> = commands.map(|c| format!("{}{}", c.dir, if c.alone { "+" } else { "" })).collect();
        assert_eq!(actual.join(" "), expected);
    }
}

#[test]
fn own_shell_and_exactness() {
    let makefile = Tree::new("B = bash\nSHELL := /bin/$(B)\na: ; cc $(shell date)").evaluate();
    assert_eq!((makefile.shell, makefile.exact), (Some("/bin/bash".into()), false));
}
