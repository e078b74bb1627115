//! A text as pieces of an earlier one. The time is linear, and does not depend on where lines end.

use bstr::BString;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A match of fewer bytes would save too little.
const SHORT_MATCH: usize = 16;
/// Code repeats itself, so a short match is often at the wrong place. One of this length seldom is.
const LONG_MATCH: usize = 128;
/// This bounds the memory of the index. In a longer text, the places lie further apart than a short match is long.
const MAX_PLACES: usize = 1 << 19;

#[derive(Serialize, Deserialize)]
pub struct Delta(Vec<Piece>);

#[derive(Serialize, Deserialize)]
enum Piece {
    Old { start: usize, length: usize },
    New(BString),
}

impl Delta {
    pub fn between(old: &[u8], new: &[u8]) -> Delta {
        let index = Index::of(old);
        let mut pieces = Vec::new();
        // The pieces so far make up `new[..done]`.
        let mut done = 0;
        let mut at = 0;
        while at < new.len() {
            let Some(place) = index.find(&new[at..]) else {
                at += 1;
                continue;
            };
            let before = common_length(old[..place].iter().rev(), new[done..at].iter().rev());
            let after = common_length(old[place..].iter(), new[at..].iter());
            if done < at - before {
                pieces.push(Piece::New(new[done..at - before].into()));
            }
            pieces.push(Piece::Old { start: place - before, length: before + after });
            at += after;
            done = at;
        }
        if done < new.len() {
            pieces.push(Piece::New(new[done..].into()));
        }
        Delta(pieces)
    }

    /// `None` if `old` is too short to be the text that the delta was made from.
    pub fn apply(&self, old: &[u8]) -> Option<Vec<u8>> {
        let mut new = Vec::with_capacity(old.len());
        for piece in &self.0 {
            match piece {
                Piece::Old { start, length } => new.extend_from_slice(old.get(*start..)?.get(..*length)?),
                Piece::New(bytes) => new.extend_from_slice(bytes),
            }
        }
        Some(new)
    }
}

fn common_length<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

/// The first of some evenly spread places in a text at which each short and each long run of bytes starts.
struct Index<'a>(FxHashMap<&'a [u8], usize>);

impl<'a> Index<'a> {
    fn of(text: &'a [u8]) -> Index<'a> {
        let mut places = FxHashMap::default();
        for start in (0..text.len()).step_by(SHORT_MATCH.max(text.len() / MAX_PLACES)) {
            for length in [SHORT_MATCH, LONG_MATCH] {
                if let Some(run) = text.get(start..start + length) {
                    places.entry(run).or_insert(start);
                }
            }
        }
        Index(places)
    }

    /// A place that starts as `wanted` does.
    fn find(&self, wanted: &[u8]) -> Option<usize> {
        let look_up = |length: usize| self.0.get(wanted.get(..length)?).copied();
        let short = look_up(SHORT_MATCH)?;
        Some(look_up(LONG_MATCH).unwrap_or(short))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng, alphabet: &[u8], length: usize) -> Vec<u8> {
        (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    }

    #[test]
    fn a_delta_gives_the_new_text_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for alphabet in [&b"a"[..], b"01", b"abcdefgh \n\0\xFF"].repeat(200) {
            let length = random.usize(..600);
            let old = random_text(&mut random, alphabet, length);
            let mut new = old.clone();
            for _ in 0..random.usize(..5) {
                let start = random.usize(..=new.len());
                let end = random.usize(start..=new.len());
                let length = random.usize(..30);
                new.splice(start..end, random_text(&mut random, alphabet, length));
            }
            assert_eq!(Delta::between(&old, &new).apply(&old), Some(new));
        }
    }

    #[test]
    fn a_few_cuts_cost_little_however_much_the_text_repeats_itself() {
        let mut random = fastrand::Rng::with_seed(2);
        let table: Vec<u8> = random_text(&mut random, b"01", 50_000).into_iter().flat_map(|bit| [bit, b',']).collect();
        for old in [table, b"1,".repeat(50_000), random_text(&mut random, b"abcdefgh \n", 100_000)] {
            let new = [&old[..20_001], &old[20_100..70_000], &old[75_003..]].concat();
            let bytes = postcard::to_stdvec(&Delta::between(&old, &new)).unwrap().len();
            assert!(bytes < 1000, "{bytes} bytes for {}", old[..20].escape_ascii());
        }
    }
}
