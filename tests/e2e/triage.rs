//! `modshrink catch --no-reduce` and `modshrink triage`

use crate::support::Workdir;

/// Leaves the failure of one build in `failed/NAME`.
fn catch(dir: &Workdir, name: &str, build: &str, files: &[(&str, &str)]) {
    for (file, text) in files.iter().chain(&[("b.sh", build)]) {
        dir.write(format!("src/{name}/{file}"), text);
    }
    let script = format!("cd 'src/{name}' && $MODSHRINK catch --no-reduce -o '../../failed/{name}' -- sh b.sh");
    dir.sh(&script).says("To finish the report");
    assert_eq!(Vec::from_iter(dir.files(&format!("failed/{name}")).into_keys()), ["unfinished.md"]);
}

/// Each group's verdict and folders.
fn groups(dir: &Workdir) -> Vec<String> {
    let json = dir.json("triage/triage.json");
    assert_eq!(json["format_version"], 1);
    let row = |group: &serde_json::Value| {
        let builds = group["builds"].as_array().unwrap().iter();
        let names = builds.map(|build| &build["folder"].as_str().unwrap()["failed/".len()..]);
        format!("{}: {}", group["verdict"].as_str().unwrap(), Vec::from_iter(names).join(" "))
    };
    json["groups"].as_array().unwrap().iter().map(row).collect()
}

const CRASH: &str = "#pragma clang __debug parser_crash\n";

#[test]
fn builds_are_grouped_by_their_bug_and_not_by_their_message() {
    let dir = Workdir::new();
    let crash = |name, code: &str| catch(&dir, name, "clang++-19 -c a.cc", &[("a.cc", code)]);
    crash("<b>big", &format!("int padding;\n{CRASH}"));
    crash("small", CRASH);
    crash("tiny-other", "#pragma clang __debug crash\n");
    for (name, class) in [("key", "Key"), ("lock", "Lock")] {
        let module = format!(
            "export module m;\nnamespace n {{\nstruct {class};\nint {name}(const {class} &) {{ return 1; }}\n\
             struct {class} {{ friend int {name}(const {class} &); }};\nexport {class} make();\n}}\n"
        );
        let user = format!("import m;\nint use() {{ return {name}(n::make()); }}\n");
        let build = "C='clang++-19 -std=c++20'; $C --precompile m.cppm && $C -fmodule-file=m=m.pcm -c a.cc";
        catch(&dir, name, build, &[("m.cppm", &module), ("a.cc", &user)]);
    }
    let header = ("lib/old.h", "enum Colour { red, green };\nconstexpr Colour none = static_cast<Colour>(-1);\n");
    for (name, code) in [("u1", "#include <old.h>\n"), ("u2", "int x;\n#include <old.h>\n")] {
        catch(&dir, name, "clang++-22 -Ilib -c a.cc", &[header, ("a.cc", code)]);
    }
    dir.sh("cp -a failed/small failed/cut; cp -a failed/small.private failed/cut.private").exits(0);
    dir.write("failed/cut.private/failure.json", "{\"format_version\": 1, \"sigh");

    let ran = dir.sh("$MODSHRINK triage --no-reduce failed/*").exits(0);
    let ran = ran.says("failed/cut is skipped: failed/cut.private/failure.json is damaged").says("checking what mends");
    assert_eq!(
        groups(&dir),
        ["compiler: key lock", "compiler: small <b>big", "undecided: u1 u2", "compiler: tiny-other"]
    );
    assert!(ran.stdout.contains("     2  undecided  error: ") && ran.stdout.contains("lib/old.h:2\n"), "{ran:?}");
    let page = dir.read("triage/triage.html");
    assert!(page.contains("failed/&lt;b&gt;big") && !page.contains("<b>big"));
    assert!(!dir.sh("$MODSHRINK triage --no-reduce failed/*").exits(0).stderr.contains("checking"));
}

#[test]
fn the_smallest_build_is_reduced_and_a_run_that_was_stopped_carries_on() {
    let dir = Workdir::new();
    catch(&dir, "big", "clang++-19 -c a.cc", &[("a.cc", &format!("int padding;\n{CRASH}"))]);
    catch(&dir, "the small", "clang++-19 -c a.cc", &[("a.cc", CRASH)]);
    catch(&dir, "a-damaged", "clang++-19 -c a.cc", &[("a.cc", CRASH)]);
    dir.sh("rm failed/a-damaged.private/repro/a.cc").exits(0);
    dir.sh("$MODSHRINK triage --time-limit 0.01 failed/*").exits(0).says("the same command carries on");
    assert!(dir.json("triage/triage.json")["groups"][0]["report"].is_null());

    dir.sh("$MODSHRINK triage -n 1 --isolate failed/*").exits(0).says("failed/a-damaged is skipped");
    assert_eq!(dir.json("triage/triage.json")["groups"][0]["report"], "failed/the small");
    assert!(dir.path("failed/the small/bug.md").exists() && !dir.path("failed/big/bug.md").exists());
    assert!(dir.read("triage/triage.html").contains(r#"href="../failed/the%20small/report.html""#));
    assert!(!dir.sh("$MODSHRINK triage failed/*").exits(0).stderr.contains("reducing"));
    dir.modshrink(&["triage", "src"]).exits(1).says("there is no build to sort");
}
