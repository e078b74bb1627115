//! The values of integer constant expressions. All arithmetic is signed and 64 bits wide, so a value is a good guess.

use bstr::ByteSlice;

use super::Tree;

/// The value of an integer literal in any base, with any suffix.
pub fn integer(literal: &[u8]) -> Option<i64> {
    let text = literal.to_str().ok()?.to_ascii_lowercase().replace('\'', "");
    let text = text.trim_end_matches(['u', 'l', 'z']);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    i64::from_str_radix(digits, radix).ok()
}

/// The value of a node. `value_of` gives those of names.
pub fn evaluate(text: &[u8], tree: &Tree, node: usize, value_of: &dyn Fn(&[u8]) -> Option<i64>) -> Option<i64> {
    let range = |index: usize| tree.nodes[index].range.clone();
    let value = |role: &str| evaluate(text, tree, tree.field(node, role)?, value_of);
    match tree.nodes[node].kind() {
        "number_literal" => integer(&text[range(node)]),
        "true" => Some(1),
        "false" => Some(0),
        "char_literal" => match text[range(node)] {
            [b'\'', letter, b'\''] => Some(letter.into()),
            _ => None,
        },
        "identifier" => value_of(&text[range(node)]),
        "qualified_identifier" => value("name"),
        "parenthesized_expression" => evaluate(text, tree, tree.children(node).next()?, value_of),
        "cast_expression" => value("value"),
        "conditional_expression" => value(if value("condition")? != 0 { "consequence" } else { "alternative" }),
        "unary_expression" => match text.get(range(node).start)? {
            b'-' => value("argument")?.checked_neg(),
            b'+' => value("argument"),
            b'~' => Some(!value("argument")?),
            b'!' => Some((value("argument")? == 0).into()),
            _ => None,
        },
        "binary_expression" => {
            let operator = range(tree.field(node, "left")?).end..range(tree.field(node, "right")?).start;
            apply(text.get(operator)?.trim(), value("left")?, value("right")?)
        }
        _ => None,
    }
}

fn apply(operator: &[u8], left: i64, right: i64) -> Option<i64> {
    match operator {
        b"+" => left.checked_add(right),
        b"-" => left.checked_sub(right),
        b"*" => left.checked_mul(right),
        b"/" => left.checked_div(right),
        b"%" => left.checked_rem(right),
        b"<<" => left.checked_shl(right.try_into().ok()?),
        b">>" => left.checked_shr(right.try_into().ok()?),
        b"&" => Some(left & right),
        b"|" => Some(left | right),
        b"^" => Some(left ^ right),
        b"&&" => Some((left != 0 && right != 0).into()),
        b"||" => Some((left != 0 || right != 0).into()),
        b"==" => Some((left == right).into()),
        b"!=" => Some((left != right).into()),
        b"<" => Some((left < right).into()),
        b">" => Some((left > right).into()),
        b"<=" => Some((left <= right).into()),
        b">=" => Some((left >= right).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evaluates_as_the_compiler_does() {
        for (expression, expected) in [
            ("1 + 2 * 3 << 1", Some(14)),
            ("(long)0x1'0UL - 010 + 0b11", Some(11)),
            ("!known ? 1 : ~'a'", Some(-98)),
            ("1 / 0", None),
            ("1 << 64", None),
            ("1.5 + 1", None),
            ("other + 1", None),
        ] {
            let text = format!("int a = {expression};").into_bytes();
            let tree = Tree::parse(&text, &include_graph::scan(&text), 0..text.len());
            let declarator = tree.nodes.iter().position(|node| node.kind() == "init_declarator").unwrap();
            let value_of = |name: &[u8]| (name == b"known").then_some(7);
            let value = evaluate(&text, &tree, tree.field(declarator, "value").unwrap(), &value_of);
            assert_eq!(value, expected, "{expression}");
        }
    }
}
