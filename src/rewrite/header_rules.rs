//! The rules by which an imported Makefile notices an edited header.
//!
//! They are for people. Each of our builds starts in a new folder, and a list of all headers would only weigh on it.

use base::path;

use crate::workspace::{Build, Snapshot, TreePath};

pub const HEADER_RULES: &str = "modshrink.d";

pub fn include_of_header_rules() -> Vec<u8> {
    format!("\n-include {HEADER_RULES}\n").into()
}

/// `None` if the tree has none.
pub fn without_header_rules(tree: &Snapshot, keeps: impl Fn(&[u8]) -> bool) -> Option<Snapshot> {
    let makefile = Build::find_makefile(tree)?;
    let rules: TreePath = path::join(path::parent(makefile), HEADER_RULES.as_bytes()).into();
    if tree.get(&rules).is_none() || keeps(&rules) {
        return None;
    }
    let entry = tree.get(makefile)?;
    match entry.blob.bytes.strip_suffix(&include_of_header_rules()[..]) {
        Some(text) if !keeps(makefile) => {
            tree.changed(&[&rules, makefile], vec![(makefile.clone(), entry.with_text(text.to_vec()))])
        }
        _ => tree.changed(&[&rules], Vec::new()),
    }
}
