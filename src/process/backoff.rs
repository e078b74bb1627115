//! The growing pauses between tries, while a machine or a server is in trouble.

use std::time::{Duration, Instant};

pub struct Backoff {
    shortest: Duration,
    longest: Duration,
    last_pause: Duration,
    /// When the first try of the present trouble failed.
    since: Option<Instant>,
}

impl Backoff {
    pub fn between(shortest: Duration, longest: Duration) -> Backoff {
        Backoff { shortest, longest, last_pause: Duration::ZERO, since: None }
    }

    /// How long to wait after a try that has failed. The pauses double, and are spread by half their length, so that
    /// many tests which meet the same trouble do not all come back at once.
    pub fn next_pause(&mut self) -> Duration {
        self.since.get_or_insert_with(Instant::now);
        self.last_pause = (self.last_pause * 2).clamp(self.shortest, self.longest);
        self.last_pause.mul_f32(0.5 + fastrand::f32())
    }

    pub fn has_lasted(&self, patience: Duration) -> bool {
        self.since.map_or(Duration::ZERO, |since| since.elapsed()) >= patience
    }

    /// Starts anew, as the trouble is over.
    #[cfg_attr(not(any(feature = "farm", feature = "llm", test)), expect(dead_code))]
    pub fn reset(&mut self) {
        *self = Backoff::between(self.shortest, self.longest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_longest_and_start_anew() {
        let mut backoff = Backoff::between(Duration::from_secs(4), Duration::from_secs(20));
        for _ in 0..2 {
            assert!(!backoff.has_lasted(Duration::from_nanos(1)));
            for middle in [4.0, 8.0, 16.0, 20.0, 20.0] {
                let pause = backoff.next_pause().as_secs_f64();
                assert!((middle * 0.49..=middle * 1.51).contains(&pause), "{pause} is far from {middle}");
            }
            std::thread::sleep(Duration::from_millis(1));
            assert!(backoff.has_lasted(Duration::from_nanos(1)));
            backoff.reset();
        }
    }
}
