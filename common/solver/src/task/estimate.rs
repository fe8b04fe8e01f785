//! Leases that bound or estimate the sum over all variables.

use std::sync::{Arc, PoisonError};

use aogrid_inference::kernel::Kernel;
use aogrid_inference::minibucket::{Cap, Partition};
use aogrid_inference::sums::{Limits, Narrowing};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, Task};
use aogrid_sampling::formulas::{self, Sampler};
use aogrid_sampling::ijgp::Ijgp;
use aogrid_sampling::importance::Proposal;
use aogrid_sampling::{Tally, mean_field, valuation};
use fastrand::Rng;

use super::Context;
use super::search::without_heuristic;
use crate::workspace::LoadedEpoch;
use crate::{Algorithm, Epoch, News, Outcome, Samples};

/// A lease reports about this often, so that a time limit wastes little of it,
const REPORTS: Ticks = 12;
/// but no more often than this.
const SHORTEST_BATCH: Ticks = 5_000_000;
/// Beams are thin enough for a lease to draw this many.
const LEAST_BEAMS: Ticks = 12;
/// A SAT solver is too slow to start for a shorter lease.
const GUARDED_FROM: Ticks = 20_000_000;
/// Clusters are small enough for a lease to pay for this many mini-bucket passes,
const LEAST_PASSES: f64 = 60.0;
/// unless a pass takes only this long,
const FREE_TICKS: f64 = 2e5;
/// or they are so small that smaller ones would save nothing.
const FREE_ENTRIES: usize = 64;
/// A lease makes this many sweeps in any case.
const LEAST_SWEEPS: usize = 3;
/// Messages that have not settled by then never will.
const MOST_SWEEPS: usize = 200;
/// With this much work for each byte, only the memory keeps clusters from growing.
const TICKS_PER_BYTE: Ticks = 50;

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
        let needs_no_samples =
            !matches!(self.job.options.algorithm, Algorithm::FormulaSamplesearch | Algorithm::Ijgp);
        if buckets.partition.is_exact() && needs_no_samples {
            return Outcome::Affordable;
        }
        let marginals = self.job.options.task == Task::Mar;
        let mut proposal = Proposal::new(&ordered.network, ordered.tree(), buckets, marginals);
        let (allowance, bytes) = (self.task.lease.allowance, workspace.site.memory.scratch);
        let width = width.min(proposal.widest(allowance / LEAST_BEAMS, bytes));
        // Under `auto`, Formula SampleSearch takes the models where beams die.
        let may_guard = self.job.options.algorithm == Algorithm::WmbSampling
            && loaded.epoch.is_constrained
            && allowance >= GUARDED_FROM;
        if may_guard && proposal.loses_beam(width, &mut self.rng, &mut self.meter) {
            proposal.guard(&ordered.network, &mut self.rng, &mut self.meter);
        }
        self.draw(&loaded.epoch, buckets.bound(), width, |rng, meter| {
            proposal.sample(width, rng, meter)
        });
        Outcome::Probed { at_limit: heuristic.at_limit }
    }

    /// Spends the allowance on batches, and reports all of them together after each.
    fn draw(
        &mut self,
        epoch: &Epoch,
        bound: Cost,
        width: usize,
        batch: impl Fn(&mut Rng, &mut Meter) -> Option<Tally>,
    ) {
        let (mut tally, mut work, allowance) = (Tally::EMPTY, 0, self.task.lease.allowance);
        // Counting what was planned and not what was spent keeps luck out of the number of samples.
        while work < allowance && !self.task.workspace.wants_heuristic_back() {
            let ticks = (allowance / REPORTS).max(SHORTEST_BATCH).min(allowance - work);
            let Some(batch) = self.meter.within(ticks, |meter| batch(&mut self.rng, meter)) else {
                return;
            };
            tally.merge(batch);
            work += ticks;
            let tally = Tally { total: epoch.lift_mixture(tally.total.clone()), ..tally };
            self.send(News::Sampled(Samples { tally, bound, width, work }));
        }
    }

    fn cap(&self) -> Cap {
        Cap { variables: self.job.options.i_bound.unwrap_or(usize::MAX), ..Cap::NONE }
    }

    pub(super) fn sample_formulas(&mut self, epoch: &Epoch, effort: Ticks) -> Outcome {
        let Some(sampler) = self.formula_sampler(epoch, effort) else { return Outcome::Done };
        if let Some(sum) = sampler.exact() {
            return Outcome::Settled(epoch.lift_mixture(sum.clone()));
        }
        self.draw(epoch, Cost::NEG_INFINITY, 1, |rng, meter| sampler.sample(rng, meter));
        Outcome::Done
    }

    /// The worker's threads share one for a round.
    fn formula_sampler(&mut self, epoch: &Epoch, effort: Ticks) -> Option<Arc<Sampler>> {
        let (workspace, options) = (&self.task.workspace, &self.job.options);
        let mut kept = workspace.formulas.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.as_ref().is_none_or(|(key, _)| *key != (epoch.id, effort)) {
            *kept = None;
            let is_auto = options.algorithm == Algorithm::Auto;
            // Under `auto`, setting memory aside could keep elimination from fitting.
            let clause_bytes = match is_auto {
                true => workspace.clause_share(),
                false => workspace.memory_for_counting() / workspace.site.threads as u64,
            };
            let settings = formulas::Options {
                clause_bytes: clause_bytes + workspace.site.memory.scratch,
                cap: self.cap(),
                bytes: workspace.site.memory.scratch,
                marginals: options.task == Task::Mar,
                counts_whole: !is_auto && options.i_bound.is_none(),
            };
            let prepare = |meter: &mut Meter| Sampler::new(&epoch.ordered.network, settings, meter);
            *kept = Some(((epoch.id, effort), Arc::new(self.meter.within(effort, prepare)?)));
        }
        kept.as_ref().map(|(_, sampler)| sampler.clone())
    }

    pub(super) fn propagate(&mut self, epoch: &Epoch) -> Outcome {
        // The mini-buckets may hold the rest.
        let (cap, bytes) = (self.cap(), self.task.workspace.site.heuristic_share() / 4);
        let ticks = (self.meter.left() as f64 / LEAST_PASSES).max(FREE_TICKS);
        let is_cheap =
            |it: &Partition| it.largest_entries() <= FREE_ENTRIES || it.work(0.0) <= ticks;
        let network = epoch.ordered.network.clone();
        let mut ijgp = Ijgp::new(network, cap, bytes, is_cheap, &mut self.meter);
        self.meter.within(Ticks::MAX, |meter| ijgp.run(LEAST_SWEEPS, meter));
        let has_ended = ijgp.run(MOST_SWEEPS, &mut self.meter) || !self.meter.exhausted();
        if self.meter.stopped() {
            return Outcome::Done;
        }
        let sum = epoch.lift_mixture(ijgp.estimate(&mut self.meter));
        if ijgp.is_exact() || sum.cost == Cost::INFINITY {
            return Outcome::Settled(sum);
        }
        let at_limit =
            ijgp.i_bound() >= cap.variables || self.task.lease.allowance / TICKS_PER_BYTE > bytes;
        Outcome::Propagated { sum, is_final: has_ended && at_limit }
    }

    pub(super) fn underestimate(&mut self, epoch: &Epoch) -> Outcome {
        let (network, site) = (&epoch.ordered.network, &self.task.workspace.site);
        let (ticks, bytes) = (self.task.lease.allowance / 2, site.memory.scratch);
        let width = self.job.options.i_bound.map_or(usize::MAX, |variables| variables - 1);
        let (rng, meter) = (&mut self.rng, &mut self.meter);
        let start = vec![0; network.variables()];
        let found = valuation::likeliest(network, &start, ticks.min(4 * bytes), rng, meter);
        // This is a bound already, and the rest takes long where the sum is very wide.
        if let Some(likely) = &found
            && let Some(cost) = meter.within(ticks / 8, |meter| mean_field(network, likely, meter))
        {
            self.send(News::AtMost(cost));
        }
        let (rng, meter) = (&mut self.rng, &mut self.meter);
        let cost = found.filter(|_| ticks > 0).and_then(|likely| {
            let narrowing = Narrowing::in_order(network, meter);
            let conditions = width == usize::MAX;
            let limits = Limits { ticks: ticks as f64, bytes, width, conditions, marginals: false };
            let kernel = &mut Kernel::default();
            valuation::underestimate(network.clone(), narrowing, likely, limits, kernel, rng, meter)
        });
        cost.into_iter().for_each(|cost| self.send(News::AtMost(cost)));
        Outcome::Done
    }
}
