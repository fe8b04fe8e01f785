//! What is known about a sum: its certain bounds, its samples, or its exact value.
//!
//! The samples of one round share a proposal, and form a *generation*. Each generation gets an
//! interval of its own, at a share of the risk, so all the intervals hold together.

use std::collections::BTreeMap;

use aogrid_inference::sums::Mixture;
use aogrid_model::{Confidence, Cost};
use aogrid_sampling::{Interval, Tally};
use aogrid_solver::{Algorithm, LeaseId, Samples};

/// Older ones weigh next to nothing.
const KEPT_GENERATIONS: usize = 4;
const FIRST_WIDTH: usize = 16;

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
        let work = |samples: &Samples| samples.tally.samples as f64 * samples.width as f64;
        self.leases.values().map(work).sum::<f64>().powi(2)
    }
}

pub struct Estimate {
    pub sum: Mixture,
    /// Relative to the sum, as far as the samples show it.
    pub error: Option<f64>,
    pub method: Algorithm,
}

pub struct Estimates {
    level: f64,
    /// The cost is certain to be no more.
    pub most: Cost,
    pub exact: Option<(Mixture, Algorithm)>,
    /// By round.
    generations: BTreeMap<u32, Generation>,
    /// What all intervals so far have in common.
    interval: Interval,
    pub changed: bool,
}

impl Estimates {
    pub fn new(level: f64) -> Self {
        let (generations, interval) = (BTreeMap::new(), Interval::EVERYTHING);
        Self { level, most: Cost::INFINITY, exact: None, generations, interval, changed: false }
    }

    pub fn at_most(&mut self, cost: Cost) {
        self.changed |= cost < self.most;
        self.most = self.most.min(cost);
    }

    pub fn take_samples(&mut self, lease: LeaseId, round: u32, samples: Samples) {
        let number = self.generations.values().last().map_or(1.0, |last| last.number + 1.0);
        let fresh = || Generation { number, leases: BTreeMap::new() };
        let generation = self.generations.entry(round).or_insert_with(fresh);
        let known = generation.leases.get(&lease).map_or(0, |known| known.tally.samples);
        if samples.tally.samples <= known {
            return;
        }
        generation.leases.insert(lease, samples);
        let bound =
            generation.leases.values().map(|samples| samples.bound).fold(Cost::MAX, Cost::min);
        let risk = (1.0 - self.level) / (generation.number * (generation.number + 1.0));
        self.interval = self.interval.within(generation.tally(false).interval(bound, risk));
        self.changed = true;
        if self.generations.len() > KEPT_GENERATIONS {
            self.generations.pop_first();
        }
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

    /// The exact sum, or else an estimate within the certain bounds, if a sample has had weight.
    pub fn estimate(&self, least: Cost, with_marginals: bool) -> Option<Estimate> {
        if let Some((sum, method)) = &self.exact {
            return Some(Estimate { sum: sum.clone(), error: None, method: *method });
        }
        let total: f64 = self.generations.values().map(Generation::weight).sum();
        let (mut sum, mut deviations) = (Mixture::EMPTY, Vec::new());
        for generation in self.generations.values() {
            let tally = generation.tally(with_marginals);
            let cost = tally.mean() - (generation.weight() / total).ln();
            if let Some(error) = tally.relative_error() {
                deviations.push((cost, error * error));
                sum.add(Mixture { cost, ..tally.total });
            }
        }
        let share = |&(cost, variance): &(Cost, f64)| (2.0 * (sum.cost - cost)).exp() * variance;
        let error = Some(deviations.iter().map(share).sum::<f64>().sqrt());
        sum.cost = Some(sum.cost).filter(|cost| cost.is_finite())?.min(self.most).max(least);
        Some(Estimate { sum, error, method: Algorithm::WmbSampling })
    }

    /// It is never wider than the certain bounds, and is widened to hold the estimate.
    pub fn confidence(&self, least: Cost) -> Option<Confidence> {
        let estimate = self.estimate(least, false).filter(|estimate| estimate.error.is_some())?;
        let interval = self.interval.within(Interval { least, most: self.most });
        Some(interval.report(estimate.sum.cost, estimate.error?, self.level))
    }

    pub fn log10_width(&self, least: Cost) -> Option<f64> {
        let confidence = self.confidence(least)?;
        Some(confidence.upper_log10? - confidence.lower_log10?)
    }
}
