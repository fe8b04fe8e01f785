//! Large-neighbourhood search: free a connected set of variables, and solve it exactly.
//! The set grows while that gains nothing, and shrinks when it is too hard.

use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State, VarId};
use fastrand::Rng;

use super::{Climber, GAIN};
use crate::afresh::{self, Attempt, Effort};

const SMALLEST: f64 = 12.0;

/// How the cost of the present assignment is known.
pub enum Scoring<'a> {
    /// Nothing is summed.
    Tables,
    /// A neighbourhood takes in the sums that it touches.
    Parts(Box<Climber<'a>>),
    /// It takes in all sums, and this is the whole cost. That suits sums that are narrow only once
    /// the zeros of an assignment have been propagated.
    Whole(Cost),
}

/// Improves an assignment step by step, and adapts the size of its steps.
pub struct Neighbourhoods<'a> {
    network: &'a Network,
    incidence: Vec<Vec<usize>>,
    size: f64,
    scoring: Scoring<'a>,
}

impl<'a> Neighbourhoods<'a> {
    pub fn new(network: &'a Network) -> Self {
        Self {
            network,
            incidence: network.incidence(),
            size: 2.0 * SMALLEST,
            scoring: Scoring::Tables,
        }
    }

    /// For a network with sums.
    pub fn scored_by(self, scoring: Scoring<'a>) -> Self {
        Self { scoring, ..self }
    }

    /// The cost of the assignment that it is improving. `None` if the meter is stopped.
    pub fn cost(&mut self, assignment: &[State], meter: &mut Meter) -> Option<Cost> {
        meter.spend(10 * self.network.tables.len() as Ticks);
        match &mut self.scoring {
            Scoring::Tables => Some(self.network.cost(assignment)),
            Scoring::Parts(climber) => climber.cost(assignment, meter),
            Scoring::Whole(cost) => Some(*cost),
        }
    }

    /// Adds the sums to `free`. Returns the network over it, and what the assignment costs there.
    fn part(
        &mut self,
        free: &mut Vec<VarId>,
        assignment: &[State],
        meter: &mut Meter,
    ) -> (Network, Cost) {
        let (network, mut sums) = (self.network, 0.0);
        let parts = if let Scoring::Parts(climber) = &self.scoring {
            climber.parts_near(free)
        } else {
            Vec::new()
        };
        free.retain(|&var| !network.summed[var]);
        match &mut self.scoring {
            Scoring::Tables => {}
            Scoring::Parts(climber) => {
                free.extend(parts.iter().flat_map(|&part| climber.members(part)));
                sums = climber.sum(&parts, assignment, meter).unwrap_or(Cost::INFINITY);
            }
            Scoring::Whole(cost) => {
                free.extend((0..network.variables()).filter(|&var| network.summed[var]));
                sums = *cost - network.cost_outside_sums(assignment);
            }
        }
        let mut tables: Vec<_> = free.iter().flat_map(|&var| &self.incidence[var]).collect();
        tables.sort_unstable();
        tables.dedup();
        meter.spend((60 * tables.len() + assignment.len()) as Ticks);
        let tables = tables.into_iter().map(|&id| &network.tables[id]);
        let part = network.conditioned(free, tables, assignment);
        let states: Vec<_> = free.iter().map(|&var| assignment[var]).collect();
        let cost = part.cost_outside_sums(&states) + sums;
        (part, cost)
    }

    /// Solves one neighbourhood within about `ticks`. Returns whether `assignment` improved.
    pub fn step(
        &mut self,
        assignment: &mut [State],
        ticks: Ticks,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> bool {
        let (start, mut free) = (meter.spent(), self.choose(assignment, rng));
        let (part, cost) = self.part(&mut free, assignment, meter);

        // Ties are accepted too, so that the search drifts across plateaus.
        let effort = Effort { ordering: 0, heuristic: ticks / 3, search: ticks / 2 };
        let Some(Attempt { finished, solution, .. }) =
            afresh::solve(part, cost + GAIN, effort, rng, meter)
        else {
            return false;
        };
        let improved = solution.as_ref().is_some_and(|(found, _)| *found < cost - GAIN);
        if let Some((found, states)) = solution {
            if let Scoring::Whole(whole) = &mut self.scoring {
                *whole += found - cost;
            }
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
