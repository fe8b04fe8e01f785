//! Leases that search conditioning sets with a dynamic ordering.

use std::time::Instant;

use aogrid_model::Cost;
use aogrid_search::dynamic::DynamicSearch;

use super::Context;
use crate::{Branching, Epoch, Outcome, Start};

impl Context<'_> {
    pub(super) fn branch(
        &mut self,
        epoch: &Epoch,
        sets: &Branching,
        start: &Start,
        target: Cost,
    ) -> Outcome {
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
        // Setting up is no progress, so it does not count against the allowance.
        let allowance =
            self.task.lease.allowance.max(crate::knob("BMIN", 8.0) as u64 * self.meter.spent());
        self.meter.extend_to(allowance);
        while search.lower() < self.cutoff && !self.meter.exhausted() {
            if let Some(assignment) = search.dive(&mut self.meter) {
                self.offer(epoch.lift(assignment));
            }
            self.cutoff = self.cutoff.min(self.task.signals.budget());
            search.tighten(self.cutoff);
        }
        self.count_nodes(search.nodes, started);
        let conflicts = search.conflicts().to_vec();
        Outcome::Branched(Branching { open: search.into_open(), conflicts })
    }
}
