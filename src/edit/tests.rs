//! Examples and seeded properties of merging, moving and applying edits.

use search::Rebased;

use super::*;

fn path(name: &str) -> TreePath {
    name.as_bytes().into()
}

fn splices(changes: &[(Range<usize>, &str)]) -> Edit {
    let mut edit = Edit::default();
    for (range, text) in changes {
        edit.replace(&path("a"), range.clone(), text);
    }
    edit
}

fn start() -> Snapshot {
    Snapshot::from_listing("//--- a\n0123456789abcdefghij\n//--- b\n0123456789ABCDEFGHIJ\n")
}

#[test]
fn removals_unite_and_replacements_collide() {
    let edits = [
        splices(&[(2..5, "")]),
        splices(&[(4..7, "")]),
        splices(&[(10..11, "X"), (6..8, "Y")]),
        splices(&[(3..4, "Z")]),
    ];
    let (merged, taken) = Edit::merge(&edits.each_ref());
    assert_eq!(taken, [true, true, false, true]);
    assert_eq!(merged, splices(&[(2..7, "")]));
}

#[test]
fn an_edit_that_does_not_fit_is_refused() {
    assert!(splices(&[(5..99, "")]).apply(&start()).is_none());
    assert!(Edit::default().with(&path("c"), Action::Delete).apply(&start()).is_none());
    for taken in ["b", "b/c", "../c"] {
        assert!(Edit::default().with(&path("a"), Action::Rename(path(taken))).apply(&start()).is_none(), "{taken}");
    }
}

fn random_edit(random: &mut fastrand::Rng) -> Edit {
    let mut edit = Edit::default();
    for _ in 0..random.usize(1..3) {
        let file = path(["a", "b"][random.usize(..2)]);
        let start = random.usize(..16);
        match random.u8(..20) {
            0 => edit.delete(&file),
            1 => edit.patches.push((file.clone(), Action::Rename([&file[..], b"2"].concat().into()))),
            kind => edit.replace(&file, start..start + random.usize(1..5), ["", "", "x", "yz"][kind as usize % 4]),
        }
    }
    edit
}

#[test]
fn merged_hints_equal_hints_applied_in_turn() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut compared = 0;
    for _ in 0..20_000 {
        let first = random_edit(&mut random);
        let second = random_edit(&mut random);
        let (merged, taken) = Edit::merge(&[&first, &second]);
        if taken != [true, true] || second.apply(&start()).is_none() {
            continue;
        }
        let Some(after_first) = first.apply(&start()) else { continue };
        let in_turn = match Edit::merge(&[&second]).0.rebase(&first) {
            Rebased::Whole(moved) => moved.apply(&after_first).unwrap(),
            Rebased::Done => after_first,
            Rebased::Partial(_) => continue,
        };
        assert_eq!(merged.apply(&start()).unwrap().listing(), in_turn.listing(), "{first:?} {second:?}");
        compared += 1;
    }
    assert!(compared > 10_000);
}

#[test]
fn advice_follows_a_change_unless_it_touches_it() {
    let edits = vec![splices(&[(0..2, "x")]), splices(&[(6..9, "")]), splices(&[(15..17, "y")])];
    let now = splices(&[(5..8, "")]).apply(&start()).unwrap();
    let advice = Advice { made_for: start(), edits };
    assert_eq!(advice.for_snapshot(&now).collect::<Vec<_>>(), [splices(&[(0..2, "x")]), splices(&[(12..14, "y")])]);
}

#[test]
fn a_difference_becomes_the_smallest_splices() {
    let edit = Edit::between(&path("a"), b"int x = 1;\nsame\nint y;\n", b"int x;\nsame\nlong y;\n");
    assert_eq!(edit, splices(&[(5..9, ""), (16..19, "long")]));
}
