//! When snapshots are due: by the clock, so that their cost does not grow with the subproblems.

use std::time::{Duration, Instant};

const LEAST_INTERVAL: Duration = Duration::from_secs(1);
/// The wait after a save, in units of the time that it took.
const REST: u32 = 30;

pub struct Pace {
    due: Instant,
}

impl Pace {
    /// The pace after saving from `began` until now.
    pub fn after(began: Instant) -> Self {
        Self { due: Instant::now() + LEAST_INTERVAL.max(began.elapsed() * REST) }
    }

    pub fn until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }
}
