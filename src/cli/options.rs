//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::progress::{Display, Progress, Verbosity};
use crate::runner::Resources;

#[derive(Args, Clone)]
#[command(next_help_heading = "Running tests")]
pub struct TestOptions {
    /// Tests to run at once [default: all cores]
    #[arg(short = 'n', long, visible_alias = "n", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub jobs: Option<u16>,
    /// End a test after this long [default: eight times the measured time, and 5 s]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// End a test whose processes together use more than this, such as 4G [default: four times what the original needs, and 1G]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory_limit: Option<u64>,
    /// Stop when a fault, such as a full disk or a farm that is away, has lasted this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "120")]
    pub patience: Duration,
    /// Disk space for the build cache
    #[arg(long, value_name = "SIZE", value_parser = size, default_value = "4G")]
    pub cache_size: u64,
    /// Keep the temporary folder
    #[arg(long)]
    pub save_temps: bool,
    /// Also write the progress to this file
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// How much progress to show
    #[arg(long, value_name = "LEVEL", ignore_case = true, default_value = "info")]
    pub log_level: LogLevel,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogLevel {
    #[value(alias = "critical")]
    Error,
    Warning,
    Info,
    Debug,
}

impl TestOptions {
    pub fn resources(&self, default_workers: usize) -> Resources {
        Resources {
            workers: self.jobs.map_or(default_workers, usize::from),
            timeout: self.timeout,
            memory_limit: self.memory_limit,
            deadline: None,
            patience: self.patience,
            cache_bytes: self.cache_size,
            keep_scratch: self.save_temps,
            incremental_sandboxes: true,
            forks_compilers: true,
            farm: None,
        }
    }

    pub fn progress(&self, workers: usize, diffs: bool) -> Result<Progress> {
        let open = |path: &PathBuf| {
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(path)
                .with_context(|| format!("cannot write the log {}", path.display()))
        };
        let verbosity = match self.log_level {
            LogLevel::Error | LogLevel::Warning => Verbosity::Quiet,
            LogLevel::Info => Verbosity::Normal,
            LogLevel::Debug => Verbosity::Debug,
        };
        Ok(Progress::new(workers, Display::new(verbosity, self.log_file.as_ref().map(open).transpose()?, diffs)))
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    if let Ok(seconds) = text.parse::<f64>()
        && seconds > 0.0
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
    {
        return Ok(duration);
    }
    Err("give a positive number of seconds".into())
}

pub fn share(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(share @ 0.0..=1.0) => Ok(share),
        _ => Err("give a share from 0 to 1, such as 0.9".into()),
    }
}

/// `4G`, `4GB` and `4GiB` all mean 4 * 1024^3 bytes. A tiny size is refused, as it means that the unit was forgotten.
pub fn size(text: &str) -> Result<u64, String> {
    let upper = text.to_uppercase();
    let digits = upper.trim_end_matches(char::is_alphabetic);
    let unit = upper[digits.len()..].trim_end_matches(['I', 'B']);
    if let Ok(number) = digits.trim().parse::<f64>()
        && let Some(power) = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit)
    {
        let bytes = number * 1024f64.powi(power as i32);
        if bytes >= 1e6 {
            return Ok(bytes as u64);
        }
    }
    Err("give a size of at least 1M with its unit, such as 512M or 4G".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_with_their_units_and_bounds() {
        assert_eq!(["4G", "4gb", "4 GiB", "4096M"].map(size), [const { Ok(4 << 30) }; 4]);
        assert_eq!(seconds("0.5"), Ok(Duration::from_millis(500)));
        assert_eq!(share("1"), Ok(1.0));
        for wrong in ["", "-1", "nan", "4X", "1e99x"] {
            assert!(size(wrong).is_err(), "{wrong}");
            assert!(seconds(wrong).is_err(), "{wrong}");
            assert!(share(wrong).is_err(), "{wrong}");
        }
        assert!(size("512").is_err());
        assert!(seconds("0").is_err());
        assert!(share("90").is_err());
    }
}
