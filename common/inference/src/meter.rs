//! Work is counted in ticks instead of time, so that runs repeat.

use std::sync::atomic::{AtomicBool, Ordering};

/// One to three nanoseconds of work on one core.
pub type Ticks = u64;

/// An allowance of work, and a flag by which another thread can end it early.
pub struct Meter<'a> {
    spent: Ticks,
    limit: Ticks,
    stop: &'a AtomicBool,
}

impl<'a> Meter<'a> {
    pub fn new(limit: Ticks, stop: &'a AtomicBool) -> Self {
        Self { spent: 0, limit, stop }
    }

    /// An allowance that nobody can stop.
    pub fn of(limit: Ticks) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self::new(limit, &NEVER)
    }

    pub fn spend(&mut self, ticks: Ticks) {
        self.spent = self.spent.saturating_add(ticks);
    }

    pub fn spent(&self) -> Ticks {
        self.spent
    }

    pub fn left(&self) -> Ticks {
        self.limit.saturating_sub(self.spent)
    }

    /// Sets what is left.
    pub fn extend_to(&mut self, left: Ticks) {
        self.limit = self.spent.saturating_add(left);
    }

    pub fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn exhausted(&self) -> bool {
        self.spent >= self.limit || self.stopped()
    }

    /// Runs `work` under an allowance of its own, and charges what it spends here too.
    pub fn within<T>(&mut self, limit: Ticks, work: impl FnOnce(&mut Meter<'a>) -> T) -> T {
        let mut part = Self::new(limit, self.stop);
        let result = work(&mut part);
        self.spend(part.spent);
        result
    }
}
