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

/// The sets that one dive leaves open get copies of their decisions only while those take no more
/// than one part in this many of the memory, since they grow with the square of its depth.
const DIVE_SHARE: usize = 8;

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
    /// If there are any, the set is instead all that turn off at one of them.
    pub(crate) forks: Vec<Fork>,
}

/// The assignments that follow some decisions up to a place, and there lose the state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fork {
    place: usize,
    lower: Cost,
}

impl Fork {
    fn decisions(self, followed: &[Decision]) -> Vec<Decision> {
        let mut decisions = followed[..=self.place].to_vec();
        decisions[self.place].keep = false;
        decisions
    }
}

impl Conditioned {
    pub const EVERYTHING: Self = Self::of(Vec::new(), Cost::NEG_INFINITY);

    const fn of(decisions: Vec<Decision>, lower: Cost) -> Self {
        Self { decisions, lower, forks: Vec::new() }
    }

    fn size(&self) -> usize {
        self.decisions.len() + self.forks.len()
    }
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
        let decisions = open.iter().map(Conditioned::size).sum();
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
        let Some((mut decisions, lower)) = self.take_best() else { return false };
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
                self.reopen(Conditioned::of(decisions.clone(), lower.max(bounding.bound())));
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

        let fork = |(place, choice): (_, Choice<_>)| Fork { place, lower: choice.otherwise };
        self.reopen_forks(decisions, choices.into_iter().map(fork).collect(), lower);
        is_at_leaf
    }

    fn take_best(&mut self) -> Option<(Vec<Decision>, Cost)> {
        let set = self.heap.pop()?;
        self.decisions -= set.size();
        let Conditioned { decisions, lower, mut forks } = set;
        let best =
            (0..forks.len()).rev().min_by(|&a, &b| forks[a].lower.total_cmp(&forks[b].lower));
        let Some(fork) = best.map(|best| forks.remove(best)) else {
            return Some((decisions, lower));
        };
        let taken = fork.decisions(&decisions);
        self.reopen_forks(decisions, forks, lower);
        Some((taken, lower.max(fork.lower)))
    }

    /// `lower` holds for all of them.
    fn reopen_forks(&mut self, mut decisions: Vec<Decision>, forks: Vec<Fork>, lower: Cost) {
        let copies: usize = forks.iter().map(|fork| fork.place + 1).sum();
        match forks.last() {
            Some(deepest) if copies > self.most_decisions / DIVE_SHARE => {
                decisions.truncate(deepest.place + 1);
                let least = forks.iter().map(|fork| fork.lower).fold(Cost::INFINITY, Cost::min);
                self.reopen(Conditioned { decisions, lower: lower.max(least), forks });
            }
            _ => forks.into_iter().for_each(|fork| {
                self.reopen(Conditioned::of(fork.decisions(&decisions), lower.max(fork.lower)));
            }),
        }
    }

    fn reopen(&mut self, set: Conditioned) {
        self.decisions += set.size();
        self.heap.push(set);
    }
}
