use search::Rebased;

use super::*;

fn path(name: &str) -> TreePath {
    name.as_bytes().into()
}

fn splices(changes: &[(Range<usize>, &str)]) -> Edit {
    let mut edit = Edit::default();
    for (range, text) in changes.iter() {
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
        let (file, start) = (path(["a", "b"][random.usize(..2)]), random.usize(..16));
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
    let (mut random, mut compared) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..20_000 {
        let (first, second) = (random_edit(&mut random), random_edit(&mut random));
        let (merged, taken) = Edit::merge(&[&first, &second]);
        let Some(after_first) =
            first.apply(&start()).filter(|_| taken == [true, true] && second.apply(&start()).is_some())
        else {
            continue;
        };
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
