//! Leases that search conditioning sets with a dynamic ordering.

use std::time::Instant;

use aogrid_model::Cost;
use aogrid_search::dynamic::DynamicSearch;

use super::Context;
use crate::{Algorithm, Branching, Epoch, Outcome, Start};

/// Open nodes travel to the master and back with every lease.
pub(super) const MOST_OPEN_BYTES: u64 = 64 << 20;
/// The search gets at least this many times the work of setting it up.
const LEAST_WORK_PER_SETUP: u64 = 8;

impl Context<'_> {
    pub(super) fn branch(
        &mut self,
        epoch: &Epoch,
        sets: &Branching,
        start: &Start,
        target: Cost,
    ) -> Outcome {
        if epoch.ordered.network.has_sums() || self.job.options.algorithm == Algorithm::JointreeBb {
            return self.branch_by_join_tree(epoch, sets);
        }
        let (network, started) = (&epoch.ordered.network, Instant::now());
        self.cutoff = self.cutoff.min(target);
        let guide = epoch.project(start);
        let mut search = DynamicSearch::new(
            network,
            sets.open.clone(),
            &sets.conflicts,
            guide,
            self.cutoff,
            &mut self.meter,
        );
        search.limit_memory(self.task.workspace.site.memory.scratch.min(MOST_OPEN_BYTES));
        // Setting up is no progress, so the search gets its allowance after it.
        let allowance = self.task.lease.allowance.max(LEAST_WORK_PER_SETUP * self.meter.spent());
        self.meter.extend_to(allowance);
        while search.lower() < self.cutoff && !self.meter.exhausted() {
            if let Some(assignment) = search.dive(&mut self.meter) {
                let cost = network.cost(&assignment);
                self.offer(epoch.lift(assignment), cost);
            }
            self.pace();
            self.cutoff = self.cutoff.min(self.task.signals.budget());
            search.tighten(self.cutoff);
        }
        self.count_nodes(search.nodes, started);
        let conflicts = search.conflicts().to_vec();
        Outcome::Branched(Branching { open: search.into_open(), conflicts })
    }
}
