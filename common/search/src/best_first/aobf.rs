//! Best-first AND/OR search (AOBF, or AO*).
//!
//! It always expands a tip of the partial solution tree with the least bound, so it expands no
//! node whose bound is above the optimum, and its first solution is as a rule the best.

use aogrid_inference::Ticks;

use super::Schedule;
use super::walk::Stage;

pub struct Aobf;

impl Schedule for Aobf {
    const IS_ANYTIME: bool = false;

    fn next_stage(&mut self, _: Ticks) -> Stage {
        Stage::BestFirst { expansions: u64::MAX, ticks: Ticks::MAX }
    }
}
