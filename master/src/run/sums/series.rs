//! The samples of one sampler. Those of one round share a proposal, and form a *generation*.

use std::collections::BTreeMap;

use aogrid_inference::sums::Mixture;
use aogrid_model::Cost;
use aogrid_sampling::{Interval, Tally};
use aogrid_solver::{LeaseId, Samples};
use serde::{Deserialize, Serialize};

/// Older ones weigh next to nothing.
const KEPT_GENERATIONS: usize = 4;
const FIRST_WIDTH: usize = 16;

#[derive(Serialize, Deserialize)]
struct Generation {
    /// From one.
    number: f64,
    /// Each lease sends all that it has drawn so far, so a report that comes twice counts once.
    leases: BTreeMap<LeaseId, Samples>,
}

impl Generation {
    fn tally(&self, with_marginals: bool) -> Tally {
        let mut merged = Tally::EMPTY;
        for Samples { tally, .. } in self.leases.values() {
            let marginals = if with_marginals { tally.total.marginals.clone() } else { Vec::new() };
            merged.merge(Tally { total: Mixture { cost: tally.total.cost, marginals }, ..*tally });
        }
        merged
    }

    /// Later generations have better proposals as well as more work. Weighing them by their
    /// observed variance instead would favour those that have missed the heavy samples.
    fn weight(&self) -> f64 {
        self.leases.values().map(|samples| samples.work as f64).sum::<f64>().powi(2)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Series {
    /// By round.
    generations: BTreeMap<u32, Generation>,
}

impl Series {
    /// Returns the interval of their generation, if they are new. It takes a share of the risk, so
    /// that the intervals of all generations hold together.
    pub fn take(
        &mut self,
        lease: LeaseId,
        round: u32,
        samples: Samples,
        risk: f64,
    ) -> Option<Interval> {
        let number = self.generations.values().last().map_or(1.0, |last| last.number + 1.0);
        let fresh = || Generation { number, leases: BTreeMap::new() };
        let generation = self.generations.entry(round).or_insert_with(fresh);
        if samples.tally.samples
            <= generation.leases.get(&lease).map_or(0, |known| known.tally.samples)
        {
            return None;
        }
        generation.leases.insert(lease, samples);
        let bound =
            generation.leases.values().map(|samples| samples.bound).fold(Cost::MAX, Cost::min);
        let risk = risk / (generation.number * (generation.number + 1.0));
        let interval = generation.tally(false).interval(bound, risk);
        if self.generations.len() > KEPT_GENERATIONS {
            self.generations.pop_first();
        }
        Some(interval)
    }

    /// The width of this round's beams. Wide ones cure a poor proposal. Once they vary little,
    /// more of them serve as well, and narrow the interval.
    pub fn beam_width(&self, round: u32) -> usize {
        let Some((_, last)) = self.generations.range(..round).next_back() else {
            return FIRST_WIDTH;
        };
        let (tally, width) = (last.tally(false), last.leases.values().map(|s| s.width).max());
        let variance = if tally.mean().is_finite() { tally.relative_variance() } else { f64::MAX };
        let factor = match variance {
            0.3.. => 8.0,
            0.03.. => 2.0,
            _ => 0.7,
        };
        FIRST_WIDTH.max((width.unwrap_or(0) as f64 * factor) as usize)
    }

    pub fn samples(&self) -> u64 {
        self.generations.values().map(|generation| generation.tally(false).samples).sum()
    }

    /// The estimate and its relative standard error, once a sample has had weight.
    pub fn estimate(&self, with_marginals: bool) -> Option<(Mixture, f64)> {
        let total: f64 = self.generations.values().map(Generation::weight).sum();
        let (mut sum, mut errors) = (Mixture::EMPTY, Vec::new());
        for generation in self.generations.values() {
            let tally = generation.tally(with_marginals);
            let cost = tally.mean() - (generation.weight() / total).ln();
            errors.extend(tally.relative_error().map(|error| (cost, error)));
            sum.add(Mixture { cost, ..tally.total });
        }
        let variance = |&(cost, error): &(Cost, f64)| ((sum.cost - cost).exp() * error).powi(2);
        // Samples that are all alike still leave room for one that is not.
        let error =
            errors.iter().map(variance).sum::<f64>().sqrt().max(1.0 / self.samples() as f64);
        sum.cost.is_finite().then_some((sum, error))
    }
}
