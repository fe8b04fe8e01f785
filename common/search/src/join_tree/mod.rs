//! Branch and bound for marginal MAP under a join-tree bound (Park and Darwiche, 2003; Yuan and
//! Hansen, 2009).
//!
//! Maximising a variable before a sum can only overestimate the probability. So elimination in any
//! order bounds the cost from below, at the unconstrained width, and is exact once every maximised
//! variable is fixed. The search fixes them from the root of the tree down. The messages from below
//! then stay as they were built, and a decision costs only the few that lead to the next cluster.

mod branching;
mod messages;
mod plan;
mod shape;
mod slicing;
mod tree;

pub use plan::Limits;
pub use tree::JoinTree;

use aogrid_inference::Meter;
use aogrid_model::{Cost, State};

use crate::open_sets::{Conditioned, OpenSets};
use branching::Branching;

/// The sets name the network's own variables, so they may pass from one tree to another.
pub struct JoinTreeSearch<'a> {
    branching: Branching<'a>,
    open: OpenSets,
    pub nodes: u64,
}

impl<'a> JoinTreeSearch<'a> {
    pub fn new(tree: &'a JoinTree, open: Vec<Conditioned>, cutoff: Cost) -> Self {
        let raise = |set: Conditioned| Conditioned { lower: set.lower.max(tree.bound()), ..set };
        let open = OpenSets::new(open.into_iter().map(raise).collect());
        Self { branching: Branching::new(tree, cutoff), open, nodes: 0 }
    }

    /// Keeps the open sets to about this size.
    pub fn limit_memory(&mut self, bytes: u64) {
        self.open.limit_memory(bytes);
    }

    /// The sets that may still hold an assignment below the cutoff.
    pub fn into_open(self) -> Vec<Conditioned> {
        self.open.into_below(self.branching.cutoff)
    }

    /// Lowers the cutoff.
    pub fn tighten(&mut self, cutoff: Cost) {
        self.branching.cutoff = self.branching.cutoff.min(cutoff);
    }

    /// No open assignment below the cutoff costs less. Infinite once none is left.
    pub fn lower(&self) -> Cost {
        self.open.lower()
    }

    /// Dives below the most promising open set. If it finds an assignment below the cutoff, it
    /// returns that, with state 0 for the summed variables, and its exact cost.
    ///
    /// Only the caller lowers the cutoff, and further dives give every other assignment below it,
    /// each once.
    pub fn dive(&mut self, meter: &mut Meter) -> Option<(Vec<State>, Cost)> {
        let is_at_leaf = self.open.dive(&mut self.branching, &mut self.nodes, meter);
        is_at_leaf.then(|| self.branching.solution())
    }
}
