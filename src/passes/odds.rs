//! How likely a hint is to pass, relative to the usual hint of its pass.
//!
//! The levels are judgements and not measurements: each pass only ranks its own hints by what the language says of
//! them. The run measures the rate of the pass as a whole, starting from the prior in the table of passes.
//!
//! The search joins only hints of equal odds into one test. So two kinds of hints that should be searched apart take
//! different levels.

/// All that is known says that it passes.
pub const SURE: f32 = 4.0;
/// Nothing seems to use what it removes.
pub const VERY_LIKELY: f32 = 2.0;
/// It seldom changes what the code means.
pub const LIKELY: f32 = 1.5;
/// The usual hint of its pass.
pub const USUAL: f32 = 1.0;
/// A second choice, or one that other code has to agree with.
pub const LESS_LIKELY: f32 = 0.7;
/// Something may well depend on what it changes.
pub const DOUBTFUL: f32 = 0.5;
/// Something probably depends on what it changes.
pub const UNLIKELY: f32 = 0.3;
/// Something is seen to depend on it, but may have a stand-in.
pub const VERY_UNLIKELY: f32 = 0.1;
/// It is worth a test only when nothing else is left.
pub const LAST_RESORT: f32 = 0.05;
