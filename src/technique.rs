//! The techniques that `--without` can switch off. `docs/performance.md` says what each saves.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Debug, ValueEnum)]
pub enum Technique {
    BuildCache,
    ForkServer,
    SandboxReuse,
    Preprocessor,
    Facts,
    AstDump,
    Repairs,
    Focus,
    OwnCodeFirst,
    Sweep,
    Worth,
    Yield,
    Blame,
    Memory,
    Obstacles,
    Inference,
    Cancel,
    Assume,
    LateGuards,
    Precheck,
}

/// A set of techniques. By default it has all.
#[derive(Clone, Copy, Default)]
pub struct Techniques {
    switched_off: u32,
}

impl Techniques {
    pub fn has(self, technique: Technique) -> bool {
        self.switched_off & 1 << technique as u32 == 0
    }

    pub fn switch_off(&mut self, technique: Technique) {
        self.switched_off |= 1 << technique as u32;
    }
}
