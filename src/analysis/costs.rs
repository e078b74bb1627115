//! What a test costs after an edit, in bytes to compile. No clock is involved, so that a run repeats.

use tuning::worth::{CHEAP_SHARE, START_OF_A_COMMAND};

use super::{Bundle, Class, FileId};

pub struct Costs {
    /// Of a test in which nothing but the goals is compiled.
    pub least: u64,
    /// By step: of a test in which it and all that use it run.
    pub steps: Vec<u64>,
    /// By file: the cost of a test after an edit to it.
    pub files: Vec<u64>,
    /// By step: the bytes of the files that it compiles.
    pub compiled_bytes: Vec<u64>,
    /// Of starting every command.
    starts: u64,
}

type Bits = Vec<u64>;

fn unite(into: &mut Bits, other: &Bits) {
    into.resize(into.len().max(other.len()), 0);
    for (word, more) in into.iter_mut().zip(other) {
        *word |= more;
    }
}

impl Costs {
    pub(super) fn new(bundle: &Bundle) -> Costs {
        let (reach, steps) = (bundle.reach(), &bundle.build().steps);
        let compiled: Vec<Vec<FileId>> = (0..steps.len()).map(|step| reach.compiled_by(step)).collect();
        let code = |id: &FileId| {
            Some(bundle.file(*id)).filter(|file| file.class != Class::ModuleMap).map_or(0, |file| file.blob.nonblank)
        };
        let compiled_bytes: Vec<u64> = compiled.iter().map(|files| files.iter().map(code).sum()).collect();

        let mut outdated: Vec<Bits> = vec![vec![0; steps.len().div_ceil(64)]; steps.len()];
        let mut always = Bits::new();
        for (index, step) in steps.iter().enumerate().rev().filter(|(_, step)| step.needed) {
            outdated[index][index / 64] |= 1 << (index % 64);
            let own = outdated[index].clone();
            for used in step.uses.iter() {
                unite(&mut outdated[*used], &own);
            }
            if reach.goals[index] {
                unite(&mut always, &own);
            }
        }
        let cost = |bits: &Bits| {
            let runs = |index: &usize| {
                [bits, &always]
                    .iter()
                    .any(|bits| bits.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1))
            };
            (0..steps.len())
                .filter(runs)
                .map(|index| START_OF_A_COMMAND + compiled_bytes[index])
                .sum::<u64>()
                .max(START_OF_A_COMMAND)
        };
        let mut by_file = vec![Bits::new(); bundle.files().len()];
        for (step, files) in compiled.iter().enumerate() {
            for file in files.iter() {
                unite(&mut by_file[*file], &outdated[step]);
            }
        }
        let mut known = rustc_hash::FxHashMap::default();
        let files = by_file.iter().map(|bits| *known.entry(bits).or_insert_with(|| cost(bits))).collect();
        let starts = steps.iter().filter(|step| step.needed).count().max(1) as u64 * START_OF_A_COMMAND;
        Costs { least: cost(&Bits::new()), steps: outdated.iter().map(cost).collect(), files, compiled_bytes, starts }
    }

    /// Whether a test of this cost leaves most of the code built, as where a library is in modules of its own.
    pub fn is_cheap(&self, cost: u64) -> bool {
        cost <= self.of_share(CHEAP_SHARE)
    }

    /// Of a test in which every file has changed, and only this share of the code is left.
    pub fn of_share(&self, share: f64) -> u64 {
        self.starts + (self.compiled_bytes.iter().sum::<u64>() as f64 * share) as u64
    }
}
