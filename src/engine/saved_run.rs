//! What a later run with the same command carries on from.

use search::{Memory, MemoryFormat1};
use serde::{Deserialize, Serialize};

use crate::workspace::Digest;

/// What must be the same for the verdicts of one run to hold in another.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Setting {
    pub test: Digest,
    pub compilers: Digest,
    /// With `-o`, this is the input that the output came from.
    pub origin: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct SavedRun {
    pub setting: Setting,
    pub published: Digest,
    pub memory: Memory,
}

impl SavedRun {
    pub const NAME: &str = "run";
    pub const FORMAT: u32 = 2;

    pub fn decode(format: u32, bytes: &[u8]) -> Option<SavedRun> {
        if format == Self::FORMAT {
            return postcard::from_bytes(bytes).ok();
        }
        let (setting, published, memory): (_, _, MemoryFormat1) = postcard::from_bytes(bytes).ok()?;
        Some(SavedRun { setting, published, memory: memory.into() })
    }
}
