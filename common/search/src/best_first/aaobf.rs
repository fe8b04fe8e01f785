//! Alternating best-first and depth-first search (AAOBF; Marinescu, Lee, Dechter and Ihler, 2017).
//!
//! Dives follow a marking of their own, which stays near the best solutions so far. Best-first
//! search follows the bounds, and gets as much work as the dive before it took.

use aogrid_inference::Ticks;

use super::Schedule;
use super::walk::{Marking, Retry, Stage};

const BACKTRACKS_PER_DIVE: u64 = 100;

#[derive(Default)]
pub struct Aaobf {
    has_dived: bool,
}

impl Schedule for Aaobf {
    fn next_stage(&mut self, last: Ticks) -> Stage {
        self.has_dived = !self.has_dived;
        match self.has_dived {
            true => Stage::Dive(Marking::Feasible, Retry::Times(BACKTRACKS_PER_DIVE)),
            false => Stage::BestFirst { expansions: u64::MAX, ticks: last },
        }
    }
}
