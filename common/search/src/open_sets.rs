//! Hybrid best-first search over conditioning sets, under any bound.
//!
//! Short depth-first dives start from the open set with the least bound, so the global bound rises
//! as it goes. The open sets are disjoint, and cover every assignment below the cutoff that no dive
//! has reached.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use aogrid_inference::Meter;
use aogrid_model::{Cost, State};
use serde::{Deserialize, Serialize};

/// Short dives learn most, but replay more decisions and leave more nodes open. So a dive may
/// backtrack once more for each this many open nodes.
const OPEN_NODES_PER_BACKTRACK: usize = 25;
/// What a decision in an open node takes, with the copies that a lease makes of it.
const DECISION_BYTES: u64 = 6 * size_of::<Decision>() as u64;

/// One step of conditioning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub(crate) var: u32,
    pub(crate) state: State,
    /// Whether the variable takes the state, or loses it.
    pub(crate) keep: bool,
}

/// A conditioning set: the assignments that follow some decisions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditioned {
    pub decisions: Vec<Decision>,
    /// None of them that is below the cutoff costs less.
    pub lower: Cost,
}

impl Conditioned {
    pub const EVERYTHING: Self = Self { decisions: Vec::new(), lower: Cost::NEG_INFINITY };
}

impl Eq for Conditioned {}

/// The greatest is the one to search first: the least bound, and then the deepest.
impl Ord for Conditioned {
    fn cmp(&self, other: &Self) -> Ordering {
        other.lower.total_cmp(&self.lower).then(self.decisions.len().cmp(&other.decisions.len()))
    }
}

impl PartialOrd for Conditioned {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A decision to keep a state, and what it takes to come back and delete that state instead.
pub(crate) struct Choice<C> {
    pub decision: Decision,
    pub checkpoint: C,
    /// A lower bound on the other branch.
    pub otherwise: Cost,
}

/// A bound that follows a stack of decisions.
pub(crate) trait Bounding {
    type Checkpoint;

    /// Moves to the set that these decisions make. Returns whether it may hold an assignment below
    /// the cutoff, and may add the decisions that all such assignments follow.
    fn start(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool;

    /// The same, when only the last decision is new.
    fn advance(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool;

    /// Goes back to where a choice was made.
    fn restore(&mut self, checkpoint: Self::Checkpoint);

    fn bound(&self) -> Cost;

    /// `None` once a single assignment is left.
    fn choose(&mut self) -> Option<Choice<Self::Checkpoint>>;
}

pub(crate) struct OpenSets {
    heap: BinaryHeap<Conditioned>,
    decisions: usize,
    /// Past this many decisions in open nodes, dives run to their end, which bounds the memory.
    most_decisions: usize,
}

impl OpenSets {
    pub fn new(open: Vec<Conditioned>) -> Self {
        let decisions = open.iter().map(|node| node.decisions.len()).sum();
        Self { heap: open.into(), decisions, most_decisions: usize::MAX }
    }

    pub fn limit_memory(&mut self, bytes: u64) {
        self.most_decisions = (bytes / DECISION_BYTES) as usize;
    }

    pub fn into_below(self, cutoff: Cost) -> Vec<Conditioned> {
        self.heap.into_iter().filter(|node| node.lower < cutoff).collect()
    }

    pub fn lower(&self) -> Cost {
        self.heap.peek().map_or(Cost::INFINITY, |node| node.lower)
    }

    /// Dives below the most promising set, and counts its decisions in `nodes`. Returns whether it
    /// has left `bounding` at a single assignment below the cutoff.
    pub fn dive<B: Bounding>(
        &mut self,
        bounding: &mut B,
        nodes: &mut u64,
        meter: &mut Meter,
    ) -> bool {
        let Some(Conditioned { mut decisions, lower }) = self.heap.pop() else { return false };
        self.decisions -= decisions.len();
        let mut viable = bounding.start(&mut decisions, meter);
        let most_backtracks = if self.decisions < self.most_decisions {
            1 + self.heap.len() / OPEN_NODES_PER_BACKTRACK
        } else {
            usize::MAX
        };

        // Each choice whose other branch is still to come, after its place in `decisions`.
        let mut choices: Vec<(usize, Choice<B::Checkpoint>)> = Vec::new();
        let mut backtracks = 0;
        let is_at_leaf = loop {
            // At least one decision is made, so that every dive makes progress.
            let has_progressed = choices.len() + backtracks > 0;
            if viable && (meter.stopped() || meter.exhausted() && has_progressed) {
                self.reopen(decisions.clone(), lower.max(bounding.bound()));
                break false;
            }
            if viable {
                let Some(choice) = bounding.choose() else { break true };
                decisions.push(choice.decision);
                choices.push((decisions.len() - 1, choice));
            } else {
                let Some((place, choice)) = choices.pop_if(|_| backtracks < most_backtracks) else {
                    break false;
                };
                backtracks += 1;
                bounding.restore(choice.checkpoint);
                decisions.truncate(place + 1);
                decisions[place].keep = false;
            }
            viable = bounding.advance(&mut decisions, meter);
            *nodes += 1;
        };

        for (place, choice) in choices {
            let mut other = decisions[..=place].to_vec();
            other[place].keep = false;
            self.reopen(other, lower.max(choice.otherwise));
        }
        is_at_leaf
    }

    fn reopen(&mut self, decisions: Vec<Decision>, lower: Cost) {
        self.decisions += decisions.len();
        self.heap.push(Conditioned { decisions, lower });
    }
}
