//! What a program may use and do.

use std::time::Duration;

use super::Origin;

/// The time limit of a program whose usual time is not known yet.
pub const NO_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// The bytes that all its processes may use together.
    pub memory: Option<u64>,
    /// Whether address randomisation is switched off.
    pub fixed_addresses: bool,
    pub origin: Origin,
}

impl Limits {
    pub fn time(time: Duration) -> Limits {
        Limits { time, memory: None, fixed_addresses: false, origin: Origin::Candidate }
    }

    /// The limits of a command that the user has typed, which is not confined.
    pub fn of_users_command(time: Duration) -> Limits {
        Limits { origin: Origin::User, ..Limits::time(time) }
    }
}
