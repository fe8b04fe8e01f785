//! Large-neighbourhood search: free a connected set of variables, and solve it exactly.
//! The set grows while that gains nothing, and shrinks when it is too hard.
//! Every sum that it touches is part of it.

use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State, VarId};
use fastrand::Rng;

use super::{Climber, GAIN};
use crate::afresh::{self, Attempt, Effort};

const SMALLEST: f64 = 12.0;

pub struct Neighbourhoods<'a> {
    network: &'a Network,
    incidence: Vec<Vec<usize>>,
    size: f64,
    climber: Option<Climber<'a>>,
}

impl<'a> Neighbourhoods<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self { network, incidence: network.incidence(), size: 2.0 * SMALLEST, climber: None }
    }

    /// A network with sums needs a climber.
    pub fn with_climber(self, climber: Option<Climber<'a>>) -> Self {
        Self { climber, ..self }
    }

    /// The cost of a whole assignment. `None` if the meter is stopped.
    pub fn cost(&mut self, assignment: &[State], meter: &mut Meter) -> Option<Cost> {
        meter.spend(10 * self.network.tables.len() as Ticks);
        match &mut self.climber {
            Some(climber) => climber.cost(assignment, meter),
            None => Some(self.network.cost(assignment)),
        }
    }

    /// Solves one neighbourhood within about `ticks`. Returns whether `assignment` improved.
    pub fn step(
        &mut self,
        assignment: &mut [State],
        ticks: Ticks,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> bool {
        let start = meter.spent();
        let (mut free, mut sums) = (self.choose(assignment, rng), 0.0);
        if let Some(climber) = &mut self.climber {
            let parts = climber.parts_near(&free);
            free.retain(|&var| !self.network.summed[var]);
            free.extend(parts.iter().flat_map(|&part| climber.members(part)));
            sums = climber.sum(&parts, assignment, meter).unwrap_or(Cost::INFINITY);
        }
        let mut tables: Vec<_> = free.iter().flat_map(|&var| &self.incidence[var]).collect();
        tables.sort_unstable();
        tables.dedup();
        meter.spend((60 * tables.len() + assignment.len()) as Ticks);
        let part = self.network.conditioned(
            &free,
            tables.into_iter().map(|&id| &self.network.tables[id]),
            assignment,
        );
        let states: Vec<_> = free.iter().map(|&var| assignment[var]).collect();
        let cost = part.cost_outside_sums(&states) + sums;

        // Ties are accepted too, so that the search drifts across plateaus.
        let effort = Effort { ordering: 0, heuristic: ticks / 3, search: ticks / 2 };
        let Some(Attempt { finished, solution, .. }) =
            afresh::solve(part, cost + GAIN, effort, rng, meter)
        else {
            return false;
        };
        let improved = solution.as_ref().is_some_and(|(found, _)| *found < cost - GAIN);
        if let Some((_, states)) = solution {
            free.iter().zip(states).for_each(|(&var, state)| assignment[var] = state);
        }
        if !finished {
            self.size *= 0.8;
        } else if !improved {
            self.size *= if meter.spent() - start < ticks / 4 { 1.25 } else { 1.03 };
        }
        self.size = self.size.min(self.network.variables() as f64).max(SMALLEST);
        improved
    }

    /// A roughly round set of variables, around a violated table if there is one.
    fn choose(&self, assignment: &[State], rng: &mut Rng) -> Vec<VarId> {
        let Network { domains, tables, .. } = self.network;
        let size = (self.size as usize).min(domains.len());
        let is_violated = |&id: &usize| {
            tables[id].view().cost(domains, assignment) == Cost::INFINITY
                && tables[id].scope.iter().all(|&var| !self.network.summed[var])
        };
        let first = rng.usize(..domains.len());
        let mut nearby = (first..domains.len()).chain(0..first).take(4 * size);
        let centre =
            nearby.find(|&var| self.incidence[var].iter().any(is_violated)).unwrap_or(first);

        let mut seen = vec![false; domains.len()];
        seen[centre] = true;
        let (mut queue, mut taken) = (vec![centre], 0);
        // How far from breadth-first the growth may stray.
        let raggedness = rng.f64();
        while taken < size {
            if taken == queue.len() {
                let mut all = (first..domains.len()).chain(0..first);
                let other = all.find(|&var| !seen[var]).expect("fewer are taken than exist");
                seen[other] = true;
                queue.push(other);
            }
            let window = 1 + (raggedness * (queue.len() - taken - 1) as f64) as usize;
            queue.swap(taken, taken + rng.usize(..window));
            let known = queue.len();
            for &id in &self.incidence[queue[taken]] {
                queue.extend(
                    tables[id]
                        .scope
                        .iter()
                        .filter(|&&var| !std::mem::replace(&mut seen[var], true)),
                );
            }
            rng.shuffle(&mut queue[known..]);
            taken += 1;
        }
        queue.truncate(size);
        queue
    }
}
