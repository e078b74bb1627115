//! Lists, hints and logs as editors and PowerShell save them.

use crate::support::Workdir;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_utf16_list_gives_its_culprit_in_its_own_encoding() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let dir = Workdir::new();
        dir.write("list", utf16("alpha\r\nbravo\r\ncharlie\r\n", bytes));
        dir.modshrink(&["bisect", "--list", "list", "-o", "found", "--", "sh", "-c", "! grep -q bravo $0", "{}"])
            .exits(0);
        assert_eq!(std::fs::read(dir.path("found")).unwrap(), utf16("bravo\r\n", bytes));
    }
}

#[test]
fn hints_are_read_behind_any_mark() {
    let hint = r#"{"version":1,"patches":[{"op":"replace","path":"a.txt","start":0,"end":7,"text":"short"}]}"#;
    for saved in [format!("\u{feff}{hint}\r\n").into_bytes(), utf16(hint, u16::to_le_bytes)] {
        let dir = Workdir::with_files("//--- repro/a.txt\nlengthy\n");
        dir.write("hints.jsonl", saved);
        let test = "grep -qsx -e lengthy -e short repro/a.txt";
        dir.modshrink(&["--hints-from", "cat hints.jsonl", "-c", test, "repro"]).exits(0);
        assert_eq!(dir.squeezed("repro"), "short");
    }
}

#[test]
fn a_utf16_log_is_imported() {
    let dir = Workdir::with_files("//--- p/a.c\nint x = y;\n");
    dir.write("p/build.log", utf16("gcc -c a.c -o a.o\r\n", u16::to_le_bytes));
    dir.modshrink(&["import", "p/build.log", "-o", "repro"]).exits(0).says("undeclared");
}
