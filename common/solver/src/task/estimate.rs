//! Leases that bound or estimate the sum over all variables.

use aogrid_inference::Ticks;
use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Limits, Narrowing};
use aogrid_model::Task;
use aogrid_sampling::importance::Proposal;
use aogrid_sampling::{Tally, valuation};

use super::Context;
use super::search::without_heuristic;
use crate::workspace::LoadedEpoch;
use crate::{Epoch, News, Outcome, Samples};

/// A lease reports about this often, so that a time limit wastes little of it,
const REPORTS: Ticks = 12;
/// but no more often than this.
const SHORTEST_BATCH: Ticks = 5_000_000;
/// Beams are thin enough for a lease to draw this many.
const LEAST_BEAMS: Ticks = 6;

impl Context<'_> {
    pub(super) fn sample(&mut self, loaded: &LoadedEpoch, effort: Ticks, width: usize) -> Outcome {
        let (workspace, ordered) = (&self.task.workspace, &loaded.epoch.ordered);
        let Some(heuristic) =
            workspace.heuristic(loaded, effort, self.cutoff, &mut self.outbox.usage)
        else {
            return without_heuristic(loaded);
        };
        let buckets = &heuristic.space.buckets;
        self.send(News::Bound(buckets.bound()));
        if buckets.partition.is_exact() {
            return Outcome::Affordable;
        }
        let marginals = self.job.options.task == Task::Mar;
        let proposal = Proposal::new(&ordered.network, ordered.tree(), buckets, marginals);
        let (allowance, bytes) = (self.task.lease.allowance, workspace.site.memory.scratch);
        let width = width.min(proposal.widest(allowance / LEAST_BEAMS, bytes));
        let mut tally = Tally::EMPTY;
        while !self.meter.exhausted() && !workspace.wants_heuristic_back() {
            let ticks = (allowance / REPORTS).max(SHORTEST_BATCH).min(self.meter.left());
            let batch =
                self.meter.within(ticks, |meter| proposal.sample(width, &mut self.rng, meter));
            let Some(batch) = batch else { break };
            tally.merge(batch);
            let tally = Tally { total: loaded.epoch.lift_mixture(tally.total.clone()), ..tally };
            self.send(News::Sampled(Samples { tally, bound: buckets.bound(), width }));
        }
        Outcome::Probed { at_limit: heuristic.at_limit }
    }

    pub(super) fn underestimate(&mut self, epoch: &Epoch) -> Outcome {
        let (network, site) = (&epoch.ordered.network, &self.task.workspace.site);
        let (ticks, bytes) = (self.task.lease.allowance / 2, site.memory.scratch);
        let (rng, meter) = (&mut self.rng, &mut self.meter);
        let start = vec![0; network.variables()];
        let found = valuation::likeliest(network, &start, ticks.min(4 * bytes), rng, meter);
        let cost = found.and_then(|likely| {
            let narrowing = Narrowing::in_order(network, meter);
            let limits = Limits { ticks: ticks as f64, bytes, ..Limits::NONE };
            let kernel = &mut Kernel::default();
            valuation::underestimate(network.clone(), narrowing, likely, limits, kernel, rng, meter)
        });
        cost.into_iter().for_each(|cost| self.send(News::AtMost(cost)));
        Outcome::Done
    }
}
