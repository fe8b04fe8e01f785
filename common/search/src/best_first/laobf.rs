//! Best-first search with depth-first lookahead (LAOBF; Marinescu, Lee, Dechter and Ihler, 2017).
//!
//! Every θ expansions, a dive completes the best partial solution tree. A dive backtracks at most
//! θ times, so best-first search keeps its share of the work.

use aogrid_inference::Ticks;

use super::Schedule;
use super::walk::{Marking, Retry, Stage};

const DEFAULT_PERIOD: u64 = 1000;

pub struct Laobf {
    period: u64,
    has_dived: bool,
}

impl Laobf {
    /// `period` is θ.
    pub fn new(period: Option<u64>) -> Self {
        Self { period: period.unwrap_or(DEFAULT_PERIOD).max(1), has_dived: false }
    }
}

impl Schedule for Laobf {
    fn next_stage(&mut self, _: Ticks) -> Stage {
        self.has_dived = !self.has_dived;
        match self.has_dived {
            true => Stage::Dive(Marking::Best, Retry::Times(self.period)),
            false => Stage::BestFirst { expansions: self.period, ticks: Ticks::MAX },
        }
    }
}
