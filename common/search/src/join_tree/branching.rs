//! Which states the join-tree bound deletes, and which variable is branched on next.
//!
//! The search works at the first cluster, from the root down, that has free variables of its own.
//! It bounds all their states at once, deletes those that reach the cutoff, and takes the variable
//! whose second-best state is worst.

use aogrid_inference::{Meter, argmin, least};
use aogrid_model::{Cost, State, VarId};

use super::messages::Messages;
use super::tree::JoinTree;
use crate::open_sets::{Bounding, Choice, Decision};

pub struct Branching<'a> {
    tree: &'a JoinTree,
    messages: Messages<'a>,
    pub cutoff: Cost,
    bound: Cost,
    /// Where the bound was last taken.
    cluster: usize,
    /// The next decision, and a bound on the other states of its variable.
    next: Option<(Decision, Cost)>,
    marginals: Vec<Cost>,
}

impl<'a> Branching<'a> {
    pub fn new(tree: &'a JoinTree, cutoff: Cost) -> Self {
        let (messages, cluster) = (Messages::new(tree), tree.clusters.len() - 1);
        Self {
            tree,
            messages,
            cutoff,
            bound: tree.bound(),
            cluster,
            next: None,
            marginals: Vec::new(),
        }
    }

    /// Once every maximised variable is fixed: their states, and the cost.
    pub fn solution(&self) -> (Vec<State>, Cost) {
        let state = |&var: &VarId| self.messages.fixed[var].unwrap_or(0);
        (self.tree.renamed.iter().map(state).collect(), self.bound)
    }

    /// Reads the marginals of the current cluster: adds their deletions to `decisions`, and picks
    /// the next decision if a variable stays free.
    fn read_marginals(&mut self, decisions: &mut Vec<Decision>) {
        let (tree, mut rest) = (self.tree, &self.marginals[..]);
        let own = tree.clusters[self.cluster].own.iter();
        self.next = None;
        for &var in own.filter(|&&var| self.messages.fixed[var].is_none()) {
            let bounds;
            (bounds, rest) = rest.split_at(tree.domains[var]);
            let decision = |state, keep| Decision {
                var: tree.originals[var] as u32,
                state: state as State,
                keep,
            };
            let best = argmin(bounds);
            let second = least(&bounds[..best]).min(least(&bounds[best + 1..]));
            if second >= self.cutoff {
                decisions.push(decision(best, true));
                continue;
            }
            let is_lost =
                |&at: &usize| bounds[at] >= self.cutoff && self.messages.has_state(var, at);
            decisions.extend((0..bounds.len()).filter(is_lost).map(|at| decision(at, false)));
            if self.next.is_none_or(|(_, worst)| second > worst) {
                self.next = Some((decision(best, true), second));
            }
        }
    }
}

impl Bounding for Branching<'_> {
    /// The messages keep their own trail.
    type Checkpoint = ();

    fn start(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool {
        self.advance(decisions, meter)
    }

    fn advance(&mut self, decisions: &mut Vec<Decision>, meter: &mut Meter) -> bool {
        let tree = self.tree;
        self.bound = tree.bound();
        loop {
            self.messages.follow(decisions);
            meter.spend(60 + 2 * decisions.len() as u64);
            let is_free = |var: &VarId| self.messages.fixed[*var].is_none();
            let free = (tree.summed..tree.domains.len()).rev().find(is_free);
            self.cluster = free.map_or(self.cluster, |var| tree.tops[var]);
            self.marginals.clear();
            let Some(bound) = self.messages.marginals(self.cluster, &mut self.marginals, meter)
            else {
                return true;
            };
            self.bound = bound;
            if bound >= self.cutoff {
                return false;
            }
            self.read_marginals(decisions);
            if self.next.is_some() || free.is_none() {
                return true;
            }
        }
    }

    fn restore(&mut self, (): ()) {}

    fn bound(&self) -> Cost {
        self.bound
    }

    fn choose(&mut self) -> Option<Choice<()>> {
        self.next.map(|(decision, otherwise)| Choice { decision, checkpoint: (), otherwise })
    }
}
