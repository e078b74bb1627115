//! Replaces enumerators and constant expressions by their values.

use std::collections::BTreeMap;

use syntax::{Source, Tree, evaluate};

use crate::analysis::{Bundle, File};
use crate::passes::{Hints, odds};
use crate::rewrite::{Rewriter, Use, uses_of};

pub fn propose(bundle: &Bundle, hints: &mut Hints) {
    let regions = super::regions(bundle);
    if regions.is_empty() {
        return;
    }
    let uses = uses_of(bundle);
    let mut known = BTreeMap::new();
    for (file, region) in regions.into_iter().rev() {
        let tree = region.tree(file);
        for enumeration in (0..tree.nodes.len()).filter(|node| tree.nodes[*node].kind() == "enum_specifier") {
            replace_enumerators(file, tree, enumeration, &uses, &mut known, hints);
        }
        fold(file, tree, hints);
    }
}

/// A negative value has brackets, as it may follow a minus sign.
fn spell(value: i64) -> String {
    if value < 0 { format!("({value})") } else { value.to_string() }
}

/// Offers each enumerator on its own, and all of them together with their enumeration.
fn replace_enumerators<'a>(
    file: &'a File,
    tree: &Tree,
    enumeration: usize,
    uses: &BTreeMap<&[u8], Vec<Use<'a>>>,
    known: &mut BTreeMap<&'a [u8], i64>,
    hints: &mut Hints,
) {
    let Some(list) = tree.field(enumeration, "body") else { return };
    let source = file.source();
    let whole = source.span_of(&tree.nodes[enumeration].range);
    let uses_outside = |name: &[u8]| -> Vec<Use> {
        let places = uses.get(name).into_iter().flatten().copied();
        places.filter(|(user, at)| user.id != file.id || !whole.contains(at)).collect()
    };
    let mut all = Rewriter::default();
    let mut value: i64 = -1;
    for enumerator in tree.children(list).filter(|child| tree.nodes[*child].kind() == "enumerator") {
        let given = tree.field(enumerator, "value");
        let computed = given.and_then(|given| evaluate(file.text(), tree, given, &|name| known.get(name).copied()));
        value = computed.unwrap_or(value.saturating_add(1));
        let name = source.at(source.token_at(tree.nodes[enumerator].range.start));
        known.insert(name, value);
        let mut one = Rewriter::default();
        for (user, at) in uses_outside(name) {
            for rewriter in [&mut one, &mut all] {
                rewriter.replace(user, user.source().chain_start(at)..at + 1, spell(value).as_bytes());
            }
        }
        hints.push(one.finish());
    }
    if source.at(whole.end) == b";" && source.before(whole.start) != b"typedef" {
        all.remove(file, whole.start..whole.end + 1);
    } else {
        all.replace(file, whole.clone(), b"int");
    }
    if let Some(name) = tree.field(enumeration, "name") {
        for (user, at) in uses_outside(&file.text()[tree.nodes[name].range.clone()]) {
            if user.source().at(at + 1) != b"::" {
                all.replace(user, type_start(user.source(), at)..at + 1, b"int");
            }
        }
    }
    hints.push(all.finish()).alone();
}

/// Where the type starts that ends with this name, with its scope and any word such as `struct`.
fn type_start(source: &Source, name: usize) -> usize {
    let start = source.chain_start(name);
    start - usize::from(matches!(source.before(start), b"struct" | b"class" | b"union" | b"enum"))
}

/// Offers the value of each outermost constant expression, and a guess for each size.
fn fold(file: &File, tree: &Tree, hints: &mut Hints) {
    let mut index = 0;
    while let Some(node) = tree.nodes.get(index) {
        let value =
            if node.kind().ends_with("_expression") { evaluate(file.text(), tree, index, &|_| None) } else { None };
        if let Some(value) = value {
            hints.replace(file, node.range.clone(), spell(value)).odds(odds::VERY_LIKELY);
            index = tree.descendants(index).end.max(index + 1);
            continue;
        }
        if matches!(node.kind(), "sizeof_expression" | "alignof_expression") {
            for guess in ["1", "4", "8"] {
                hints.replace(file, node.range.clone(), guess).odds(odds::DOUBTFUL).alone();
            }
        }
        index += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::propose;
    use crate::passes::check::check;

    #[test]
    fn enumerators_become_their_values() {
        let before = "enum E { a = 2, b, c = b * -2 }; enum E e = b; int f = E::c;";
        check(propose, before, "int e = 3; int f = (-6);");
        check(propose, before, "enum E { a = 2, b, c = b * -2 }; enum E e = 3; int f = E::c;");
    }

    #[test]
    fn a_constant_expression_becomes_its_value() {
        check(propose, "int a[(1 << 2) + 1];", "int a[5];");
        check(propose, "int a[sizeof(long)];", "int a[8];");
    }
}
