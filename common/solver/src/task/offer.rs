//! Sending assignments to the master, and finding what they are worth where variables are summed.

use aogrid_inference::Ticks;
use aogrid_inference::kernel::Kernel;
use aogrid_model::{Cost, State};
use aogrid_sampling::valuation::{self, Valuation};

use super::Context;
use crate::{News, Outcome, Valued};

/// Valuing a guess may take one part in this many of the allowance.
const VALUING_SHARE: Ticks = 3;
/// About the least that valuing takes, whatever its allowance.
const VALUING_TICKS_PER_FACTOR: Ticks = 4000;
/// A first guess that would take longer is left for the master to have valued, once there is a bound.
const PROMPT_TICKS: Ticks = 100_000_000;

impl Context<'_> {
    /// Sends an assignment of the original model if it is an improvement. `cost` is its exact cost
    /// in some epoch.
    pub(super) fn offer(&mut self, states: Vec<State>, cost: Cost) {
        self.meter.spend(40 * self.job.model.factors.len() as u64);
        let cost = if self.job.has_sums() { cost } else { self.job.model.cost(&states) };
        self.offer_valued(Valued::at(states, cost));
    }

    /// The same, for one whose sums have not been done. Its summed variables have likely states.
    pub(super) fn offer_guess(&mut self, states: Vec<State>) {
        // Doing its sum may take long, and no sum is less than one of its terms.
        let term = self.job.model.cost(&states);
        if self.cutoff.is_infinite() && term.is_finite() {
            let valued = Valued { floor: Cost::NEG_INFINITY, ..Valued::at(states.clone(), term) };
            if VALUING_TICKS_PER_FACTOR * self.job.model.factors.len() as Ticks > PROMPT_TICKS {
                return self.offer_valued(valued);
            }
            self.send(News::Solution(valued));
        }
        if let Some(valued) = self.value(states, self.task.lease.allowance / VALUING_SHARE) {
            self.offer_valued(valued);
        }
    }

    fn offer_valued(&mut self, valued: Valued) {
        if self.job.cutoff_below(valued.estimate()) < self.cutoff {
            self.cutoff = self.cutoff.min(self.job.cutoff_below(valued.cost));
            self.send(News::Solution(valued));
        }
    }

    /// Values assignments that the master holds, each within the whole allowance.
    pub(super) fn revalue(&mut self, assignments: &[Vec<State>]) -> Outcome {
        for states in assignments {
            if let Some(valued) = self.value(states.clone(), self.task.lease.allowance) {
                self.send(News::Solution(valued));
            }
        }
        Outcome::Done
    }

    /// In the original model. `None` if stopped.
    fn value(&mut self, states: Vec<State>, ticks: Ticks) -> Option<Valued> {
        let (network, site) = (self.job.network_given(&states), &self.task.workspace.site);
        self.meter.spend(3 * network.pass_ticks());
        let kernel = &mut Kernel::on(&site.kernel_threads);
        let Valuation { floor, cost, likely, samples } = self.meter.within(ticks, |meter| {
            valuation::value(network, &states, site.memory.scratch, kernel, &mut self.rng, meter)
        })?;
        Some(Valued {
            rescored: likely.is_none(),
            states: likely.unwrap_or(states),
            floor,
            cost,
            samples,
        })
    }
}
