//! Planning an epoch: the reduction loop, and then the search for an ordering.

use std::sync::Arc;

use aogrid_inference::Network;
use aogrid_inference::dual::Dual;
use aogrid_inference::ordering::{self, Graph, PseudoTree};
use aogrid_inference::reduce::{Rules, Trail, delete_dead_ends, simplify};
use aogrid_model::{Cost, State};
use aogrid_search::Ordered;
use aogrid_search::local::Annealer;

use super::Context;
use crate::epoch::Lineage;
use crate::{Epoch, News, Outcome, Work};

/// The loop goes round again while a turn removes this share of the states.
const WORTHWHILE_SHRINKING: f64 = 0.03;
/// Dual ascent pauses once it has deleted this share of the states, to go on with fewer.
const DELETIONS_TO_APPLY: f64 = 0.3;

/// While the bound climbs, dual ascent may overrun its allowance up to this many passes.
const MOST_UNPAID_PASSES: u64 = 256;
/// Dual ascent's part of the allowance.
const ASCENT_SHARE: f64 = 0.3;
/// The bound is climbing if the latest half of the passes gained this share of the whole gain,
const CLIMBING_GAIN: f64 = 0.1;
/// and this share of the gap.
const CLIMBING_GAP: f64 = 1e-3;
/// It must also be within this many such gains of the best bound of any engine.
const CATCHING_UP: f64 = 4.0;
/// It has stalled if they gained less than this share of the gap.
const STALLED_GAP: f64 = 1e-4;

/// A network on its way to becoming an epoch.
struct Draft {
    network: Network,
    lineage: Lineage,
    trail: Trail,
}

impl Draft {
    fn lift(&self, assignment: Vec<State>) -> Vec<State> {
        self.lineage.lift(self.trail.lift(assignment))
    }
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
        let wait = || planners[self.task.lease.id as usize % planners.len()].lock().ok();
        let _memory = planners.iter().find_map(|planner| planner.try_lock().ok()).or_else(wait);
        let (network, lineage) = match base {
            Some(base) => (base.ordered.network.clone(), base.lineage.clone()),
            None => (self.job.network(), Lineage::default()),
        };
        self.meter.spend(network.pass_ticks());
        let mut draft = Draft { network, lineage, trail: Trail::default() };
        // Reductions keep the order of the variables, so numbering them once fixes the ordering.
        let fixed_order = self.job.options.ordering.as_ref();
        if let (None, Some(order)) = (base, fixed_order) {
            draft.network = draft.trail.reorder(&draft.network, order.clone());
        }
        if base.is_none() || reduce {
            self.simplify(&mut draft, reduce);
        }
        if reduce {
            self.reduce(&mut draft);
        }
        let is_bound = reduce && !draft.network.has_sums() || draft.network.variables() == 0;
        let is_refuted = is_bound && draft.network.constant >= self.cutoff;
        if is_refuted || draft.network.variables() == 0 && !self.is_for_listing() {
            if !is_refuted {
                self.offer(draft.lift(Vec::new()), draft.network.constant);
            }
            self.send(News::Bound(Cost::INFINITY));
            return None;
        }

        let Draft { network, mut lineage, mut trail } = draft;
        let known = (keep_order || fixed_order.is_some())
            .then(|| PseudoTree::of(&network, &mut self.meter));
        let allowance = self.meter.left().max(self.task.lease.allowance / 2);
        let tree = match known {
            Some(tree) if fixed_order.is_some() => tree,
            _ => self.meter.within(allowance, |meter| {
                ordering::search(&Graph::of(&network), known, &mut self.rng, meter)
            }),
        };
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
            log2_entries,
            width,
            height,
        }))
    }

    fn is_for_listing(&self) -> bool {
        matches!(self.task.lease.work, Work::Plan { listing: true, .. })
    }

    fn simplify(&mut self, draft: &mut Draft, reduce: bool) {
        let rules = match (reduce, &self.job.options.ordering) {
            (false, _) => Rules::Zeros,
            (true, None) => Rules::Structure,
            (true, Some(_)) => Rules::StructureInOrder,
        };
        draft.network =
            simplify(std::mem::take(&mut draft.network), rules, &mut draft.trail, &mut self.meter);
    }

    /// Shifts costs, deletes states and simplifies, for as long as the network keeps shrinking.
    /// If nothing below the cutoff is left, the constant ends at the cutoff or above.
    fn reduce(&mut self, draft: &mut Draft) {
        while draft.network.variables() > 0 && !self.meter.stopped() {
            let states = draft.network.states();
            let has_sums = draft.network.has_sums();
            let mut deleted = if has_sums { self.guess(draft) } else { self.ascend(draft) };
            if !has_sums {
                if draft.network.constant >= self.cutoff {
                    return;
                }
                self.send(News::Bound(draft.network.constant));
            }
            if (deleted as f64) < DELETIONS_TO_APPLY * states as f64 && !self.is_for_listing() {
                deleted += delete_dead_ends(&mut draft.network, &mut self.meter);
            }
            if deleted == 0 {
                return;
            }
            self.simplify(draft, true);
            // Without sums, the constant must be left a bound.
            if draft.network.states() as f64 > (1.0 - WORTHWHILE_SHRINKING) * states as f64
                && has_sums == draft.network.has_sums()
            {
                return;
            }
        }
    }

    fn guess(&mut self, draft: &Draft) -> usize {
        if self.cutoff == Cost::INFINITY && !self.is_for_listing() {
            let mut dual = Dual::new(&draft.network, &mut self.meter);
            (0..4).for_each(|_| dual.ascend(Cost::INFINITY, &mut self.meter));
            let rounded = dual.round(&mut self.meter);
            let polished = Annealer::new(&draft.network, &rounded, &mut self.meter)
                .descend(&mut self.meter)
                .to_vec();
            if draft.network.cost(&polished).is_finite() {
                self.offer_guess(draft.lift(polished));
            }
        }
        0
    }

    /// Dual ascent, rounded to an assignment now and then. Returns how many states it deleted.
    fn ascend(&mut self, draft: &mut Draft) -> usize {
        let network = &draft.network;
        let enough_deleted = (DELETIONS_TO_APPLY * network.states() as f64) as usize;
        let until = self.meter.spent() + (self.task.lease.allowance as f64 * ASCENT_SHARE) as u64;
        let mut dual = Dual::new(network, &mut self.meter);
        let (first, mut checked, mut best) = (dual.bound(), dual.bound(), dual.bound());
        for pass in 1u64.. {
            dual.ascend(self.cutoff, &mut self.meter);
            best = best.max(dual.bound());
            let mut last = dual.deleted() > enough_deleted || self.meter.stopped();
            if dual.bound() >= self.cutoff {
                break;
            } else if !last && !pass.is_power_of_two() {
                continue;
            }
            // What the latest half of the passes gained tells what as many again might.
            let gain = best - std::mem::replace(&mut checked, best);
            let gap = (self.cutoff - best).min(100.0 + best.abs());
            let climbing = gain > CLIMBING_GAIN * (best - first).min(gap)
                && gain > CLIMBING_GAP * gap
                && best + CATCHING_UP * gain > self.task.lease.lower;
            let overdue = self.meter.spent() > until && (!climbing || pass >= MOST_UNPAID_PASSES);
            last |= overdue || gain < STALLED_GAP * gap;
            if (last || pass.ilog2() % 2 == 0) && !self.is_for_listing() {
                let rounded = dual.round(&mut self.meter);
                let polished = Annealer::new(network, &rounded, &mut self.meter)
                    .descend(&mut self.meter)
                    .to_vec();
                let cost = network.cost(&polished);
                if cost < self.cutoff {
                    self.offer(draft.lift(polished), cost);
                }
            }
            if last {
                dual.settle(self.cutoff, &mut self.meter);
                break;
            }
        }
        let deleted = dual.deleted();
        dual.into_shifts().apply(&mut draft.network);
        self.meter.spend(draft.network.pass_ticks());
        deleted
    }
}
