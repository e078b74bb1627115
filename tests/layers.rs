//! The folders of `src/` form layers. The crates need no such test, as Cargo allows no circle among them.

use std::path::Path;

/// From the bottom up. A module may use only those in earlier rows.
const LAYERS: [&[&str]; 13] = [
    &["human", "sync", "technique", "text"],
    &["platform"],
    &["workspace"],
    &["edit", "process", "store"],
    &["oracle"],
    &["analysis"],
    &["rewrite", "progress", "advice", "farm"],
    &["passes", "failure"],
    &["runner", "caught"],
    &["engine", "export", "import"],
    &["commands"],
    &["cli"],
    &["lib", "main"],
];

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} needs a row in LAYERS"))
}

#[test]
fn modules_use_only_lower_layers() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let path_in_crate = regex::Regex::new(r"\bcrate::(\{[^}]*\}|\w+)(?:::(\w+))?").unwrap();
    for item in walkdir::WalkDir::new(&top).into_iter().flatten() {
        if item.path().extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let name = item.path().strip_prefix(&top).unwrap().with_extension("");
        let parts: Vec<_> = name.iter().map(|part| part.to_str().unwrap()).collect();
        for found in path_in_crate.captures_iter(&std::fs::read_to_string(item.path()).unwrap()) {
            for used in found[1].split([' ', '\n', ',', '{', '}']).filter(|word| !word.is_empty()) {
                let used = used.split("::").next().unwrap();
                assert!(used == parts[0] || layer(used) < layer(parts[0]), "{} uses {used}", name.display());
            }
            // No command knows of another.
            if let (["commands", own, ..], "commands", Some(other)) = (&parts[..], &found[1], found.get(2)) {
                assert!(other.as_str() == *own, "{} uses {}", name.display(), other.as_str());
            }
        }
    }
}
