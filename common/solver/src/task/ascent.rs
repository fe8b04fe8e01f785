//! Dual ascent as a step of planning: when to stop, and what to make of its roundings.

use aogrid_inference::Network;
use aogrid_inference::dual::Dual;
use aogrid_model::{Cost, State};
use aogrid_search::local::Annealer;

use super::Context;

/// Dual ascent pauses once it has deleted this share of the states, to go on with fewer.
pub(super) const DELETIONS_TO_APPLY: f64 = 0.3;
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

/// What a full assignment of the network costs, compared with the job's assignment in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Costs {
    Exact,
    /// No more, as in a relaxation. States can be deleted.
    Lower,
    /// No less, as it is one term of a sum. Ascent bounds only the largest term, but gives the MAP
    /// answer to start from, and leaves costs where weighted mini-buckets need little shifting.
    Higher,
}

impl Context<'_> {
    fn cutoff_for(&self, costs: Costs) -> Cost {
        if costs == Costs::Higher { Cost::INFINITY } else { self.cutoff }
    }

    /// Shifts costs, and rounds them to an assignment now and then. `lift` carries that to the
    /// original model. Returns how many states it deleted.
    pub(super) fn ascend(
        &mut self,
        network: &mut Network,
        costs: Costs,
        lift: impl Fn(Vec<State>) -> Vec<State>,
    ) -> usize {
        let enough_deleted = (DELETIONS_TO_APPLY * network.states() as f64) as usize;
        let until = self.meter.spent() + (self.task.lease.allowance as f64 * ASCENT_SHARE) as u64;
        let mut dual = Dual::new(network, &mut self.meter);
        let (first, mut checked, mut best) = (dual.bound(), dual.bound(), dual.bound());
        let (mut target, mut guess) = (self.cutoff_for(costs), None);
        for pass in 1u64.. {
            dual.ascend(self.cutoff_for(costs), &mut self.meter);
            best = best.max(dual.bound());
            let mut last =
                dual.deleted() > enough_deleted || self.meter.stopped() || dual.bound() >= target;
            if dual.bound() >= self.cutoff_for(costs) {
                break;
            } else if !last && !pass.is_power_of_two() {
                continue;
            }
            // What the latest half of the passes gained tells what as many again might.
            let gain = best - std::mem::replace(&mut checked, best);
            let gap = (target - best).min(100.0 + best.abs());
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
                if cost < target {
                    target = self.job.cutoff_below(cost);
                    match costs {
                        Costs::Exact => self.offer(lift(polished), cost),
                        Costs::Lower | Costs::Higher => guess = Some(polished),
                    }
                }
            }
            if last {
                guess.into_iter().for_each(|states| self.offer_guess(lift(states)));
                dual.settle(self.cutoff_for(costs), &mut self.meter);
                break;
            }
        }
        let deleted = dual.deleted();
        dual.into_shifts().apply(network);
        self.meter.spend(network.pass_ticks());
        deleted
    }
}
