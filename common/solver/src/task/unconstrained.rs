//! Leases that bound marginal MAP in an unconstrained order: by a join tree, or by factor sets.

use std::time::Instant;

use aogrid_inference::kernel::Kernel;
use aogrid_model::Cost;
use aogrid_search::afse::{self, GaveUp};
use aogrid_search::join_tree::{JoinTree, JoinTreeSearch, Limits};

use super::Context;
use super::branch::MOST_OPEN_BYTES;
use crate::{Algorithm, Branching, Epoch, News, Outcome};

/// One pass over the join tree may take one part in this many of the allowance. Under `auto`,
/// whose allowance is a small part of a round, it may take all of it.
const TREE_SHARE: u64 = 6;
/// A tree that this much work for each byte does not buy is held back by the memory.
const TICKS_PER_BYTE: u64 = 100;

impl Context<'_> {
    /// With no heuristic to share the memory with, a lease has its thread's part of all of it.
    fn own_memory(&self) -> u64 {
        let site = &self.task.workspace.site;
        let is_alone =
            matches!(self.job.options.algorithm, Algorithm::JointreeBb | Algorithm::Afse);
        site.memory.scratch / 2
            + if is_alone { site.heuristic_share() / site.threads as u64 } else { 0 }
    }

    /// Or else the outcome of a lease that cannot have one.
    pub(super) fn join_tree(&mut self, epoch: &Epoch) -> Result<JoinTree, Outcome> {
        let is_named = self.job.options.algorithm == Algorithm::JointreeBb;
        let ticks = self.task.lease.allowance / if is_named { TREE_SHARE } else { 1 };
        let bytes = self.own_memory();
        let (limits, mut kernel) = (Limits { ticks, bytes, searches: 1 }, Kernel::default());
        let tree = JoinTree::new(
            &epoch.ordered.network,
            limits,
            &mut kernel,
            &mut self.rng,
            &mut self.meter,
        );
        self.meter.extend_to(self.task.lease.allowance);
        let at_limit = is_named && ticks / TICKS_PER_BYTE > bytes;
        tree.ok_or(if at_limit { Outcome::Probed { at_limit } } else { Outcome::Done })
    }

    pub(super) fn branch_by_join_tree(&mut self, epoch: &Epoch, sets: &Branching) -> Outcome {
        let (tree, started) = match self.join_tree(epoch) {
            Ok(tree) => (tree, Instant::now()),
            Err(outcome) => return outcome,
        };
        self.send(News::Bound(tree.bound()));
        let mut search = JoinTreeSearch::new(&tree, sets.open.clone(), self.cutoff);
        search.limit_memory((self.task.workspace.site.memory.scratch / 2).min(MOST_OPEN_BYTES));
        while search.lower() < self.cutoff && !self.meter.exhausted() {
            if let Some((assignment, cost)) = search.dive(&mut self.meter) {
                self.offer(epoch.lift(assignment), cost);
            }
            self.cutoff = self.cutoff.min(self.task.signals.budget());
            search.tighten(self.cutoff);
        }
        self.count_nodes(search.nodes, started);
        Outcome::Branched(Branching { open: search.into_open(), conflicts: Vec::new() })
    }

    /// Doubles the size of the sets for as long as the allowance and the memory last.
    pub(super) fn eliminate_factor_sets(&mut self, epoch: &Epoch) -> Outcome {
        let (network, bytes) = (&epoch.ordered.network, self.own_memory());
        let (mut size, kernel) = (1usize, &mut Kernel::default());
        loop {
            let pass =
                match afse::eliminate(network, size, bytes, kernel, &mut self.rng, &mut self.meter)
                {
                    Ok(pass) => pass,
                    Err(reason) => return Outcome::Probed { at_limit: reason == GaveUp::Memory },
                };
            if let Some((assignment, cost)) = pass.best {
                self.offer(epoch.lift(assignment), cost);
            }
            self.send(News::Bound(if pass.is_exact { Cost::INFINITY } else { pass.lower }));
            if pass.is_exact {
                return Outcome::Done;
            }
            size = size.saturating_mul(2);
        }
    }
}
