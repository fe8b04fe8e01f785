//! Planning an epoch: the reduction loop, and then the search for an ordering.

use std::sync::Arc;

use aogrid_inference::minibucket::{order_cliques, relax};
use aogrid_inference::ordering::{self, Graph, PseudoTree};
use aogrid_inference::reduce::{Rules, Trail, delete_dead_ends, simplify};
use aogrid_inference::{Network, argmin};
use aogrid_model::{Cost, State, Task};
use aogrid_search::Ordered;
use aogrid_search::counting::constrainedness;

use super::Context;
use super::ascent::{Costs, DELETIONS_TO_APPLY};
use crate::epoch::Lineage;
use crate::{Epoch, News, Outcome, Work, pace};

/// The loop goes round again while a turn removes this share of the states.
const WORTHWHILE_SHRINKING: f64 = 0.03;
/// Counting by search is tried from this share of hard formulas.
const CONSTRAINED: f64 = 0.5;
/// The part of the allowance for relaxing the sums.
const RELAXING_SHARE: f64 = 0.3;

/// A network on its way to becoming an epoch.
struct Draft {
    network: Network,
    lineage: Lineage,
    trail: Trail,
}

impl Context<'_> {
    pub(super) fn plan(&mut self, base: Option<&Epoch>, reduce: bool) -> Outcome {
        let Some(epoch) = self.new_epoch(base, reduce, base.is_some()) else {
            return Outcome::Done;
        };
        self.task.workspace.add_epoch(epoch.clone());
        Outcome::Planned(epoch)
    }

    /// `None` if reducing has ended the job. With `keep_order`, the search for an ordering starts
    /// from that of `base`.
    pub(super) fn new_epoch(
        &mut self,
        base: Option<&Epoch>,
        reduce: bool,
        keep_order: bool,
    ) -> Option<Arc<Epoch>> {
        let planners = &self.task.workspace.planners;
        let wait = || pace::lock(&planners[self.task.lease.id as usize % planners.len()]);
        let _memory =
            planners.iter().find_map(|planner| planner.try_lock().ok()).unwrap_or_else(wait);
        let (network, lineage) = match base {
            Some(base) => (base.ordered.network.clone(), base.lineage.clone()),
            None => (self.job.network(), Lineage::default()),
        };
        self.meter.spend(network.pass_ticks());
        let is_sum = self.job.options.task.is_sum();
        let is_constrained = base.map_or_else(
            || {
                is_sum
                    && constrainedness(&network) >= CONSTRAINED
                    && self.task.workspace.fits_clauses(&network)
            },
            |base| base.is_constrained,
        );
        let mut draft = Draft { network, lineage, trail: Trail::default() };
        // Reductions keep the order of the variables, so numbering them once fixes the ordering.
        let fixed_order = self.job.options.ordering.as_ref();
        if let (None, Some(order)) = (base, fixed_order) {
            draft.network = draft.trail.reorder(&draft.network, order.clone());
        }
        if base.is_none() || reduce && self.job.options.task != Task::Mar {
            self.simplify(&mut draft, reduce);
        }
        if reduce && !is_sum {
            self.reduce(&mut draft, base.is_some());
        }
        let is_refuted = draft.network.constant == Cost::INFINITY
            || !is_sum && draft.network.variables() == 0 && draft.network.constant >= self.cutoff;
        if is_refuted || draft.network.variables() == 0 && !self.is_for_listing() && !is_sum {
            if !is_refuted {
                let states = draft.lineage.lift(draft.trail.lift(Vec::new()));
                self.offer(states, draft.network.constant);
            }
            self.send(News::Bound(Cost::INFINITY));
            return None;
        }

        let Draft { network, mut lineage, mut trail } = draft;
        let known = (keep_order || fixed_order.is_some())
            .then(|| PseudoTree::of(&network, &mut self.meter));
        let allowance = self.meter.left().max(self.task.lease.allowance / 2);
        let mut tree = match known {
            Some(tree) if fixed_order.is_some() => tree,
            _ => self.meter.within(allowance, |meter| {
                ordering::search(&Graph::of(&network), known, &mut self.rng, meter)
            }),
        };
        if network.has_sums() && !is_sum && fixed_order.is_none() && base.is_some() {
            tree = self
                .meter
                .within(allowance / 4, |meter| order_cliques(&network, tree, &mut self.rng, meter));
        }
        let chain = self.job.options.or_search;
        let ordered =
            Arc::new(Ordered::new(&network, &tree, &mut trail, &mut self.meter).with_chain(chain));
        lineage.0.push(Arc::new(trail));
        let (log2_entries, width, height) = (
            tree.log2_entries(),
            tree.width(),
            if chain { network.variables() } else { tree.height() },
        );
        Some(Arc::new(Epoch {
            id: self.task.lease.id,
            ordered,
            lineage,
            is_constrained,
            keeps_marginals: self.job.options.task == Task::Mar,
            log2_entries,
            width,
            height,
        }))
    }

    pub(super) fn is_for_listing(&self) -> bool {
        matches!(self.task.lease.work, Work::Plan { listing: true, .. })
    }

    fn simplify(&mut self, draft: &mut Draft, reduce: bool) {
        let rules = match (reduce, &self.job.options.ordering) {
            (false, _) => Rules::Zeros,
            _ if self.job.options.task == Task::Mar => Rules::Distribution,
            (true, None) => Rules::Structure,
            (true, Some(_)) => Rules::StructureInOrder,
        };
        draft.network =
            simplify(std::mem::take(&mut draft.network), rules, &mut draft.trail, &mut self.meter);
    }

    /// Shifts costs, deletes states and simplifies, for as long as the network keeps shrinking.
    /// If nothing below the cutoff is left, the constant ends at infinity.
    fn reduce(&mut self, draft: &mut Draft, is_ordered: bool) {
        while draft.network.variables() > 0 && !self.meter.stopped() {
            let Draft { network, lineage, trail } = draft;
            let (states, has_sums) = (network.states(), network.has_sums());
            let lift = |states| lineage.lift(trail.lift(states));
            let costs = if has_sums { Costs::Higher } else { Costs::Exact };
            let mut deleted = self.ascend(network, costs, lift);
            let mut bound = network.constant;
            if has_sums && bound.is_finite() {
                // No sum exceeds its largest term times the number of terms.
                let summed = network.domains.iter().zip(&network.summed).filter(|(_, is)| **is);
                bound -= summed.map(|(&domain, _)| (domain as f64).ln()).sum::<f64>();
                if is_ordered && self.cutoff.is_finite() {
                    bound = bound.max(self.delete_by_relaxing(network, &mut deleted, lift));
                }
            }
            if bound >= self.cutoff {
                return network.constant = Cost::INFINITY;
            }
            self.send(News::Bound(bound));
            if (deleted as f64) < DELETIONS_TO_APPLY * states as f64 && !self.is_for_listing() {
                deleted += delete_dead_ends(network, &mut self.meter);
            }
            if deleted == 0 {
                return;
            }
            self.simplify(draft, true);
            let shrinking = 1.0 - draft.network.states() as f64 / states as f64;
            if shrinking < WORTHWHILE_SHRINKING && has_sums == draft.network.has_sums() {
                return;
            }
        }
    }

    /// Replaces the sums by the small tables of weighted mini-buckets, and deletes the states that
    /// dual ascent then rules out. Returns its bound.
    fn delete_by_relaxing(
        &mut self,
        network: &mut Network,
        deleted: &mut usize,
        lift: impl Fn(Vec<State>) -> Vec<State>,
    ) -> Cost {
        let ticks = self.task.lease.allowance as f64 * RELAXING_SHARE;
        let Some(mut relaxed) = relax(network, ticks, self.cutoff, &mut self.meter) else {
            return Cost::NEG_INFINITY;
        };
        let kept: Vec<_> = (0..network.variables()).filter(|&var| !network.summed[var]).collect();
        let widen = |states: Vec<State>| {
            let mut all: Vec<_> =
                network.unary.iter().map(|costs| argmin(costs) as State).collect();
            kept.iter().zip(states).for_each(|(&var, state)| all[var] = state);
            lift(all)
        };
        *deleted += self.ascend(&mut relaxed, Costs::Lower, widen);
        for (&var, costs) in kept.iter().zip(&relaxed.unary) {
            let own = network.unary[var].iter_mut().zip(costs);
            own.filter(|(_, cost)| cost.is_infinite()).for_each(|(own, cost)| *own = *cost);
        }
        relaxed.constant
    }
}
