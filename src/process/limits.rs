//! What a program may use and do.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::Restriction;

/// The time limit of a program whose usual time is not known yet.
pub const NO_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// The bytes that all its processes may use together.
    pub memory: Option<u64>,
    /// Whether address randomisation is switched off.
    pub fixed_addresses: bool,
    pub confinement: Option<Confinement>,
}

/// What a program may not do, and the folder in which it still may.
#[derive(Clone, Copy)]
pub struct Confinement {
    pub restriction: Restriction,
    pub folder: &'static Path,
}

impl Limits {
    pub fn time(time: Duration) -> Limits {
        Limits { time, memory: None, fixed_addresses: false, confinement: None }
    }

    /// The same limits for a program whose own folder is this one.
    pub fn within(self, folder: &'static Path) -> Limits {
        Limits { confinement: self.confinement.map(|confinement| Confinement { folder, ..confinement }), ..self }
    }
}

/// What the user has asked for, as far as this kernel can do it. `note` tells the user what it cannot.
pub fn available_restriction(wanted: Option<Restriction>, note: impl FnOnce(&str)) -> Result<Option<Restriction>> {
    let Some(restriction) = wanted else { return Ok(None) };
    if restriction.is_supported() {
        return Ok(wanted);
    }
    match restriction {
        Restriction::NoDeletion => note(
            "this kernel cannot confine tests (that needs Landlock, in Linux 5.19 or later), so they can delete \
             whatever you can",
        ),
        Restriction::ReadOnly => note(
            "this kernel cannot make your files read-only for the commands (that needs Landlock, in Linux 6.2 or later)",
        ),
        Restriction::Isolated => bail!(
            "this kernel cannot isolate tests; --isolate needs Landlock, in Linux 6.2 or later. Use a container in \
             its place"
        ),
    }
    Ok(None)
}
