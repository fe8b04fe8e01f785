//! Learning depth-first search (LnDFS; Marinescu, Lee, Dechter and Ihler, 2017).
//!
//! It deepens the best partial solution tree until that is a solution or its bound reaches the
//! incumbent. Only then does it revise the ancestors and choose again.

use aogrid_inference::Ticks;

use super::Schedule;
use super::walk::{Marking, Retry, Stage};

pub struct Lndfs;

impl Schedule for Lndfs {
    fn next_stage(&mut self, _: Ticks) -> Stage {
        Stage::Dive(Marking::Best, Retry::WhileMarked)
    }
}
