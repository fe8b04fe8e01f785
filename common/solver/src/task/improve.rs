//! Leases that only look for better assignments.

use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::sums::{Limits, Narrowing, SumPlan};
use aogrid_inference::{Network, argmin};
use aogrid_model::{Cost, State};
use aogrid_sampling::valuation::likeliest;
use aogrid_search::local::{Annealer, Climber, Neighbourhoods, Scoring, recombine};

use super::Context;
use crate::{Epoch, Outcome, Start};

/// A neighbourhood gets this many times the square root of the allowance.
const STEP_SCALE: f64 = 500.0;
/// The work of a neighbourhood, in units of the largest sum that it does.
const SUMS_PER_STEP: f64 = 24.0;

/// The assignment of the epoch nearest to `start`, whose own states may have been deleted.
fn nearest(epoch: &Epoch, start: &Start) -> Vec<State> {
    let unary = &epoch.ordered.network.unary;
    let known = epoch.project(start);
    known.iter().zip(unary).map(|(state, costs)| state.unwrap_or(argmin(costs) as State)).collect()
}

impl Context<'_> {
    fn offer_from(&mut self, epoch: &Epoch, assignment: &[State], cost: Cost) {
        if cost < self.cutoff {
            self.offer(epoch.lift(assignment.to_vec()), cost);
        }
    }

    /// It takes summed variables for maximised ones, and does their sums only at the end.
    pub(super) fn anneal(&mut self, epoch: &Epoch, start: &Start) -> Outcome {
        let network = &epoch.ordered.network;
        let mut best = nearest(epoch, start);
        let mut annealer = Annealer::new(network, &best, &mut self.meter);
        while !self.meter.exhausted() {
            // Some landscapes reward many short runs, and others one long one.
            let ticks =
                (self.task.lease.allowance >> self.rng.u32(1..5)).max(4 * network.pass_ticks());
            let found = annealer.anneal(ticks, &mut self.rng, &mut self.meter);
            recombine(network, &mut best, &found);
            self.meter.spend(40 * network.tables.len() as u64);
            if !network.has_sums() {
                self.offer_from(epoch, &best, network.cost(&best));
            }
        }
        if network.has_sums() && network.cost(&best).is_finite() {
            self.offer_guess(epoch.lift(best));
        }
        Outcome::Done
    }

    pub(super) fn search_neighbourhoods(&mut self, epoch: &Epoch, start: &Start) -> Outcome {
        let (network, mut best) = (&epoch.ordered.network, nearest(epoch, start));
        // Both the number of steps and their size grow with the allowance.
        let step_ticks = (STEP_SCALE * (self.task.lease.allowance as f64).sqrt()) as u64;
        // A step stores less than a byte for each tick.
        let step_ticks = step_ticks.min(self.task.workspace.site.memory.scratch);
        if !network.has_sums() {
            self.improve(network, Scoring::Tables, &mut best, step_ticks, Some(epoch));
            return Outcome::Done;
        }

        // Where the sums are too wide, some of their variables are maximised instead.
        let (mut narrow, ticks) = (network.clone(), step_ticks as f64 / SUMS_PER_STEP);
        let limits = Limits { ticks, bytes: step_ticks / 2, ..Limits::NONE };
        let plan = self.meter.within(self.task.lease.allowance / 16, |meter| {
            let narrowing = Narrowing::new(network, &mut self.rng, meter);
            SumPlan::narrowed(&mut narrow, narrowing, limits, &mut self.rng, meter)
        });
        let Some(mut climber) = plan.as_ref().and_then(|plan| Climber::new(&narrow, plan)) else {
            return Outcome::Done;
        };
        let is_exact = narrow.summed == network.summed;
        if !is_exact {
            if let Some(cost) = self.cost_by_propagation(network, &best) {
                self.improve(network, Scoring::Whole(cost), &mut best, step_ticks, Some(epoch));
                return Outcome::Done;
            }
            self.complete(network, &mut best, step_ticks);
        }
        self.meter.within(self.meter.left() / 2, |meter| climber.climb(&mut best, meter));
        self.improve(
            &narrow,
            Scoring::Parts(Box::new(climber)),
            &mut best,
            step_ticks,
            is_exact.then_some(epoch),
        );
        if !is_exact {
            self.offer_guess(epoch.lift(best));
        }
        Outcome::Done
    }

    /// The finite cost of an assignment, if reductions alone do its sums.
    fn cost_by_propagation(&mut self, network: &Network, assignment: &[State]) -> Option<Cost> {
        let (_, part) = network.sums_given(assignment);
        let left = simplify(part, Rules::Structure, &mut Trail::default(), &mut self.meter);
        let cost = left.constant + network.cost_outside_sums(assignment);
        (left.variables() == 0 && cost.is_finite()).then_some(cost)
    }

    /// Gives the summed variables likely states, given the others.
    fn complete(&mut self, network: &Network, assignment: &mut [State], ticks: u64) {
        let (summed, part) = network.sums_given(assignment);
        let start: Vec<_> = summed.iter().map(|&var| assignment[var]).collect();
        let likely = likeliest(&part, &start, ticks, &mut self.rng, &mut self.meter);
        summed.into_iter().zip(likely.unwrap_or(start)).for_each(|(var, s)| assignment[var] = s);
    }

    /// Offers each gain, if the costs of `network` are those of an epoch.
    fn improve(
        &mut self,
        network: &Network,
        scoring: Scoring,
        best: &mut [State],
        step_ticks: u64,
        epoch: Option<&Epoch>,
    ) {
        let (mut unreported, mut next_report) = (network.has_sums(), 0);
        let mut search = Neighbourhoods::new(network).scored_by(scoring);
        loop {
            let is_due = self.meter.spent() >= next_report || self.meter.exhausted();
            if let Some(epoch) = epoch.filter(|_| unreported && is_due) {
                let cost = search.cost(best, &mut self.meter).unwrap_or(Cost::INFINITY);
                self.offer_from(epoch, best, cost);
                (unreported, next_report) = (false, self.meter.spent() + 20 * network.pass_ticks());
            }
            if self.meter.exhausted() {
                return;
            }
            unreported |= search.step(best, step_ticks, &mut self.rng, &mut self.meter);
        }
    }
}
