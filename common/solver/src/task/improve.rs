//! Leases that only look for better assignments.

use aogrid_inference::argmin;
use aogrid_model::State;
use aogrid_search::local::{Annealer, Neighbourhoods, recombine};

use super::Context;
use crate::{Epoch, Outcome, Start};

/// A neighbourhood gets this many times the square root of the allowance.
const STEP_SCALE: f64 = 500.0;

/// The assignment of the epoch nearest to `start`, whose own states may have been deleted.
fn nearest(epoch: &Epoch, start: &Start) -> Vec<State> {
    let unary = &epoch.ordered.network.unary;
    let known = epoch.project(start);
    known.iter().zip(unary).map(|(state, costs)| state.unwrap_or(argmin(costs) as State)).collect()
}

impl Context<'_> {
    fn offer_from(&mut self, epoch: &Epoch, assignment: &[State]) {
        let network = &epoch.ordered.network;
        self.meter.spend(10 * network.tables.len() as u64);
        if network.cost(assignment) < self.cutoff {
            self.offer(epoch.lift(assignment.to_vec()));
        }
    }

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
            self.meter.spend(30 * network.tables.len() as u64);
            self.offer_from(epoch, &best);
        }
        Outcome::Done
    }

    pub(super) fn search_neighbourhoods(&mut self, epoch: &Epoch, start: &Start) -> Outcome {
        let network = &epoch.ordered.network;
        let mut best = nearest(epoch, start);
        let mut search = Neighbourhoods::new(network);
        // Both the number of steps and their size grow with the allowance.
        let step_ticks = (STEP_SCALE * (self.task.lease.allowance as f64).sqrt()) as u64;
        // A step stores less than a byte for each tick.
        let step_ticks = step_ticks.min(self.task.workspace.site.memory.scratch);
        let (mut unreported, mut next_report) = (false, 0);
        while !self.meter.exhausted() {
            unreported |= search.step(&mut best, step_ticks, &mut self.rng, &mut self.meter);
            if unreported && (self.meter.spent() >= next_report || self.meter.exhausted()) {
                self.offer_from(epoch, &best);
                (unreported, next_report) = (false, self.meter.spent() + 20 * network.pass_ticks());
            }
        }
        Outcome::Done
    }
}
