//! The numbers that steer a reduction: what is tried first, how much goes into one test, and when to give up.
//!
//! None of them can make a result wrong, as only the test accepts a candidate. Each has its reason here. They are
//! judgements that have held on the benchmark, and none was fitted by a sweep. To change one, compare the plain runs of
//! `benches/ablate` before and after. Its `seed-N` rows show how much two runs differ by chance.
//!
//! A bound that only keeps time or memory in check, such as a timeout, stands beside its code. Each pass's prior is in
//! the table of passes.

/// How the chance of a pass is measured, and how many of its hints share a test.
pub mod rates {
    /// The number of tests that a pass's prior counts for. With fewer, one early failure would bury a good pass.
    pub const PRIOR_TRIES: f32 = 3.0;
    /// With this factor for each test, the counts reflect about the last twelve. A bundle changes about that fast.
    pub const DECAY: f32 = 0.92;
    /// After so many recent failures, each further one halves the chance. The faded counts alone would never fall
    /// below a pass whose hints are worth a thousand times less.
    pub const FREE_FAILURES: f32 = 6.0;
    /// Each recent success excuses so many failures, so that only a pass with next to none is halved.
    pub const FAILURES_PER_SUCCESS: f32 = 20.0;
    /// A hint that has failed before starts at this share of its pass's prior, as its cause mostly stays.
    pub const RETRY_PRIOR: f32 = 0.25;
    /// How many hints the first test of a library takes, if the pass is sure to succeed. That falls with the cube of the
    /// prior, to about 100 for a pass of 0.3. Too many cost a few halvings, and too few as many doublings.
    pub const BULK_STRIDE: f32 = 4096.0;
    /// Hints share a test only if their costs lie within this factor, or the cheap ones would pay for the dear.
    pub const COST_CLASS: u64 = 4;
}

/// When the search comes back to what it has put off.
pub mod schedule {
    /// The share of the size that must go before a failed hint counts as new. A run from 10 MB to 1 KB then retries a
    /// hint about thirty times at most, and each time at a lower chance.
    pub const MUCH_CHANGE: f64 = 0.25;
    /// Making a list of this many hints takes about as long as a small test, so it waits until its pass might win.
    pub const LONG_LIST: usize = 1500;
    /// A test is started anew once the state is this many times smaller, as it then ends sooner all the same.
    pub const OUTDATED_RATIO: u64 = 4;
    /// A success that collides with another is tested in part if it gains more bytes than this. A smaller one is found
    /// again more cheaply by its pass.
    pub const MIN_PARTIAL_GAIN: u64 = 4096;
    /// A failed fold of one pass is cut into so many parts. Two would cost a round more to find the two that clash.
    pub const FOLD_PARTS: usize = 4;
    /// A binary search gives up after so many probes without an answer. Each of them has already had its repairs.
    pub const MAX_UNANSWERED_PROBES: usize = 6;
}

/// Steps that are taken before they have had a whole test.
pub mod assumptions {
    /// The chance that such a step is right, until the run has measured it. Its parts have each passed.
    pub const PRIOR: f32 = 0.9;
    /// Below this chance, going back would cost more than the tests that are saved.
    pub const MIN_CHANCE: f32 = 0.7;
    /// So many steps in a row may go without their guards. No more is lost by going back.
    pub const MAX_UNGUARDED_STEPS: u32 = 8;
}

/// Which code the fine passes see.
pub mod focus {
    /// So much of the user's code is edited while the libraries are still there. A few hundred lines give each pass
    /// about as many hints as a run can afford to test at that cost.
    pub const NEAR_BYTES: usize = 12_000;
    /// A bundle with less source than this is seen as a whole. Its test costs little more than starting a compiler.
    pub const FOCUS_BYTES: usize = 24_000;
    /// Each stall shows the fine passes this many times more, so six stalls cover 100 MB.
    pub const WIDENING: usize = 4;
    /// A library opens its namespace once in each header, and a source file seldom does so more often than this.
    pub const MAX_OWN_BLOCKS: u32 = 3;
}

/// What a hint costs and what it is worth, both in bytes.
pub mod worth {
    /// Starting a compiler takes about as long as compiling this much.
    pub const START_OF_A_COMMAND: u64 = 60_000;
    /// A test that costs less than this share of a whole build leaves the libraries cached.
    pub const CHEAP_SHARE: f64 = 0.25;
    /// Expanding the macros costs a build and its control, reading costs one more, and the first slices about two. An
    /// edit comes before those steps only if it saves more on them than it costs.
    pub const BUILDS_BEFORE_A_SLICE: f64 = 5.0;
    /// A library's bytes are shared among its uses, and so many more that the scan is taken to miss.
    pub const UNSEEN_USES: u64 = 4;
    /// Removing a use frees nothing until the others have gone too, so its share is divided by this.
    pub const USE_DISCOUNT: u64 = 2;
    /// A bug may need a module to be loaded that nothing imports. One that is smaller than this is not swept along with
    /// another edit, as a test of its own costs little.
    pub const MIN_SWEPT_MODULE_BYTES: u64 = 4096;
}

/// Passes on the build.
pub mod build {
    /// Passes that try pairs of modules, or rewrite the Makefile for each hint, wait while a big bundle has more steps.
    pub const FEW_STEPS: usize = 12;
    /// Fewer modules go just as quickly one by one as by a binary search.
    pub const MIN_MODULES_TO_BISECT: usize = 6;
    /// That search ends at so many needed modules. The graphs that break compilers have two or three.
    pub const MAX_NEEDED_MODULES: usize = 4;
    /// In a small graph, a header that does not compile alone gives way to one that includes it, this many times.
    pub const MAX_SMALL_GRAPH_HEADERS: usize = 5;
    /// Unless one build pays for so many small graphs, the chance of a hit is not worth them.
    pub const MIN_SMALL_GRAPHS: u64 = 4;
    /// Libraries are better removed as a whole. Until a stall, only modules below this size become text.
    pub const MAX_TEXTUAL_MODULE_BYTES: u64 = 200_000;
}

/// Expanding macros.
pub mod expansion {
    /// The preprocessor runs again once the bundle is this many times smaller, as that costs little beside its last run.
    pub const SHRINKAGE: u64 = 4;
    /// It runs again after a quarter has gone if one byte in so many is in a file with conditionals, as slices misread
    /// such files.
    pub const STALE_SHARE: u64 = 32;
    /// In a smaller bundle, the passes on directives are quicker than the preprocessor.
    pub const MIN_BYTES: u64 = 4000;
    /// Expanding is given up after so many tests in a row have lost the bug. Where it needs only a few files as they
    /// are, every other half of a binary search passes.
    pub const MAX_LOSSES: u32 = 5;
}

/// Slices and their repairs.
pub mod slices {
    /// Slices are for code whose declarations need each other. If less than this share of them is named anywhere, the
    /// pass `unreferenced` takes the rest sooner, as it looks for all needed ones at once.
    pub const MIN_NAMED_SHARE: f64 = 0.1;
    /// Less dead code than this share makes a test hardly any dearer, so its slice waits for more.
    pub const RIPE_SHARE: f32 = 0.1;
    /// A guess that did not compile gets another try once the bundle is this many times smaller.
    pub const RETRY_SHRINKAGE: u64 = 10;
    /// The roots that come after so many are seldom the culprit.
    pub const MAX_ROOTS: usize = 6;
    /// A compiler's log ends with the culprit, or soon after it.
    pub const NAMES_FROM_A_LOG: usize = 3;
    /// A repair reads so many errors. Later ones mostly follow from earlier ones.
    pub const MAX_ERRORS: usize = 30;
    /// Repairs go on while errors disappear, but not for ever.
    pub const MAX_REPAIRS: u32 = 16;
    /// A slice is given up once one error has outlived so many repairs. That is one for each remedy.
    pub const MAX_FRUITLESS_REPAIRS: u32 = 3;
    /// After so many repairs, a slice that has left out unused declarations takes them all back.
    pub const PRECISE_REPAIRS: u32 = 3;
    /// One cause may give libclang a dozen errors. Only more than these are worth a reading by another Clang.
    pub const TOLERATED_ERRORS: usize = 20;
}

/// Candidates that get no test.
pub mod rejection {
    /// One in so many candidates that libclang rejects is tested all the same, which costs 3% of what the check saves.
    pub const SAMPLE: u32 = 32;
    /// Where the result is to be valid, fewer samples that pass only show that the compiler is lax.
    pub const MIN_PASSING_SAMPLES: usize = 3;
    /// One error that stays is enough to hold a hint back, so a few stand for all.
    pub const MAX_OBSTACLES: usize = 4;
}

/// Programs that a compiler has built wrongly.
pub mod wrong_code {
    use std::time::Duration;

    /// An edit seldom makes a program that ends take longer than the input's did. The factor is for those that do.
    pub const PROGRAM_LIMIT_FACTOR: u32 = 4;
    /// The kernel counts CPU time in hundredths of a second, and a loop should cost about as much as one small test.
    pub const LEAST_PROGRAM_LIMIT: Duration = Duration::from_millis(100);
    /// The guards of a program take about so many builds, where others take one. They wait for as many times more steps.
    pub const BUILDS_OF_THE_GUARDS: u32 = 4;
    /// So many functions are tried for a direct call, at up to three builds each. One that lies further from the wrong
    /// code keeps most of the program.
    pub const MAX_CALLED_FUNCTIONS: usize = 4;
    /// A loop that goes wrong later than this shows that after its end. Each visit is a line of output.
    pub const MAX_RECORDED_VISITS: usize = 32;
    /// The arguments of one function's calls may take this much text, which compiles in a second or two.
    pub const MAX_REPLAYED_BYTES: usize = 100_000;
}
