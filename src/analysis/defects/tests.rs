//! Edits that a build as text would accept.

use super::Invariants;
use crate::analysis::{Bundle, Context};
use crate::workspace::Snapshot;

const NAMED: &str = "//--- Makefile\nm.o: a.o b.o\n\tg++ -fmodules-ts -c m.cc\na.o:\n\tg++ -fmodules-ts -DN=1 -c a.cc\n\
    b.o:\n\tg++ -fmodules-ts -DN=1 -c b.cc\n\
    //--- a.cc\nmodule;\n#include \"h.h\"\nstruct Twin { int x; };\nexport module a;\nexport int shown();\n\
    struct Key { friend int hidden(Key); };\nint hidden(Key key) { return 1; }\nexport Key make();\n\
    extern \"C++\" { int shared(); }\n\
    //--- b.cc\nmodule;\n#include \"h.h\"\nstruct Twin { int x; };\nint shared();\nexport module b;\nexport import a;\n\
    //--- h.h\ninline int once() { return N; }\n//--- m.cc\nimport b;\nint x = shown() + hidden(make());\n";

const MAPPED: &str = "//--- Makefile\nm.o:\n\tclang++ -fmodules -c m.cc\n//--- a.h\nint shown();\n\
    //--- b.h\n#include \"a.h\"\n//--- m.cc\n#include \"b.h\"\nint x = shown();\n\
    //--- module.modulemap\nmodule a { header \"a.h\" }\nmodule b { header \"b.h\" export * }\n";

const LAX: &str = "//--- Makefile\na.o:\n\tg++ -fmodules-ts -c a.cc\n//--- a.cc\nmodule;\n#define N 1\nexport module a;\n\
    template <class> struct A { A() requires true; };\nvoid f(auto a) requires true;\n";

const MACROS: &str = "//--- Makefile\nall:\n\tg++ -c a.cc\n\tg++ -c b.cc\n//--- a.cc\n#include \"h.h\"\n\
    //--- b.cc\n#include \"h.h\"\n//--- h.h\n#define M\n#define N\nLIB_BEGIN\nLIB_END\n";

fn adds_a_defect(listing: &str, old: &str, new: &str) -> bool {
    assert!(listing.contains(old), "{old}");
    let invariants = Invariants {
        stays_valid: true,
        visible_names: ["shown".into(), "hidden".into()].into(),
        ..Invariants::default()
    };
    let context = std::sync::Arc::new(Context { invariants, ..Context::default() });
    let [before, after] = [listing, &listing.replacen(old, new, 1)]
        .map(|text| Bundle::new(Snapshot::from_listing(text), context.clone()));
    after.defects().exceed(before.defects())
}

#[test]
fn an_edit_may_not_make_the_error_deserved() {
    for (listing, old, new) in [
        (NAMED, "inline int once", "int once"),
        (NAMED, "Twin { int x; }", "Twin {}"),
        (NAMED, "-DN=1", ""),
        (NAMED, "extern \"C++\" { int shared(); }", "int shared();"),
        (NAMED, "#include \"h.h\"\nstruct Twin { int x; };\nexport module a;", "export module a;\n#include \"h.h\""),
        (NAMED, "export int shown", "int shown"),
        (NAMED, "export import a", "import a"),
        (NAMED, "friend int hidden(Key);", ""),
        (NAMED, "hidden(Key key)", "hidden(int key)"),
        (NAMED, "hidden(make())", "hidden({})"),
        (MAPPED, " export *", ""),
        (LAX, "module;\n", ""),
        (LAX, "template <class> ", ""),
        (LAX, "auto a", "int a"),
        (MACROS, "LIB_BEGIN\nLIB_END", "M\nP"),
    ] {
        assert!(adds_a_defect(listing, old, new), "{old}");
    }
}

#[test]
fn other_edits_are_free() {
    for (listing, old, new) in [
        (NAMED, "struct Twin { int x; };", ""),
        (NAMED, "{ return N; }", "{}"),
        (NAMED, "import b;", "import a;"),
        (NAMED, "Key key) { return 1; }", "Key);"),
        (NAMED, "int hidden(Key key)", "export int hidden(Key key)"),
        (LAX, "module;\n#define N 1\n", "// A comment.\n"),
        (MAPPED, "#include \"b.h\"", "#include \"a.h\""),
        (MACROS, "LIB_BEGIN\nLIB_END", "M\nN"),
    ] {
        assert!(!adds_a_defect(listing, old, new), "{old}");
    }
}
