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
    tree.get(&rules).filter(|_| !keeps(&rules))?;
    let entry = tree.get(makefile)?;
    let text = entry.blob.bytes.strip_suffix(&include_of_header_rules()[..]).filter(|_| !keeps(makefile));
    let plain = text.map(|text| (makefile.clone(), entry.with_text(text.to_vec())));
    let gone: Vec<&TreePath> = [&rules].into_iter().chain(plain.is_some().then_some(makefile)).collect();
    tree.changed(&gone, Vec::from_iter(plain))
}
