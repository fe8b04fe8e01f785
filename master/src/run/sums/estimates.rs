//! What is known about a sum: its certain bounds, its samples, or its exact value.

use aogrid_inference::sums::Mixture;
use aogrid_model::{Confidence, Cost};
use aogrid_sampling::Interval;
use aogrid_solver::{Algorithm, LeaseId, Samples};
use serde::{Deserialize, Serialize};

use super::series::Series;

/// From this relative error on, a handful of samples hold all the weight, and the marginals of
/// propagation are the better guess. Its sum is not: on a frustrated model that is far too high.
const POOR_ERROR: f64 = 0.4;

pub struct Estimate {
    pub sum: Mixture,
    /// Relative to the sum, as far as samples show it.
    pub error: Option<f64>,
    pub method: Algorithm,
}

#[derive(Serialize, Deserialize)]
pub struct Estimates {
    level: f64,
    /// The cost is certain to be no more.
    pub most: Cost,
    pub exact: Option<(Mixture, Algorithm)>,
    pub propagated: Option<Mixture>,
    /// From propagation, for as long as the samples are poor.
    pub spare_marginals: Option<Vec<Vec<f64>>>,
    pub beams: Series,
    formulas: Series,
    /// What all the intervals of the beams have in common.
    interval: Interval,
    pub changed: bool,
}

impl Estimates {
    pub fn new(level: f64) -> Self {
        let (exact, propagated, spare_marginals, beams, formulas) = Default::default();
        let (most, interval) = (Cost::INFINITY, Interval::EVERYTHING);
        Self {
            level,
            most,
            exact,
            propagated,
            spare_marginals,
            beams,
            formulas,
            interval,
            changed: false,
        }
    }

    pub fn at_most(&mut self, cost: Cost) {
        self.changed |= cost < self.most;
        self.most = self.most.min(cost);
    }

    pub fn take_samples(&mut self, lease: LeaseId, round: u32, samples: Samples) {
        let are_bounded = samples.bound.is_finite();
        let series = if are_bounded { &mut self.beams } else { &mut self.formulas };
        if let Some(interval) = series.take(lease, round, samples, 1.0 - self.level) {
            self.interval =
                if are_bounded { self.interval.within(interval) } else { self.interval };
            self.changed = true;
        }
    }

    pub fn has_poor_samples(&self) -> bool {
        self.beams.estimate(false).is_none_or(|(_, error)| error >= POOR_ERROR)
    }

    pub fn samples(&self) -> u64 {
        self.beams.samples() + self.formulas.samples()
    }

    /// The exact sum, or else the most trustworthy estimate, kept within the certain bounds.
    pub fn estimate(&self, least: Cost, with_marginals: bool) -> Option<Estimate> {
        if let Some((sum, method)) = &self.exact {
            return Some(Estimate { sum: sum.clone(), error: None, method: *method });
        }
        let sampled = |(series, method): (&Series, _)| {
            series.estimate(with_marginals).map(|(sum, error)| Estimate {
                sum,
                error: Some(error),
                method,
            })
        };
        // A sampler that is failing comes out too low, far more often than too high.
        let cautious =
            |estimate: &Estimate| estimate.sum.cost + 3.0 * estimate.error.unwrap_or(0.0);
        let samplers = [
            (&self.beams, Algorithm::WmbSampling),
            (&self.formulas, Algorithm::FormulaSamplesearch),
        ];
        let best = samplers
            .into_iter()
            .filter_map(sampled)
            .min_by(|a, b| cautious(a).total_cmp(&cautious(b)));
        let propagated = || {
            self.propagated.clone().map(|sum| Estimate {
                sum,
                error: None,
                method: Algorithm::Ijgp,
            })
        };
        let mut estimate = best.or_else(propagated)?;
        if let Some(spare) = &self.spare_marginals
            && with_marginals
            && self.has_poor_samples()
        {
            estimate.sum.marginals.clone_from(spare);
        }
        let cost = estimate.sum.cost.min(self.most).max(least);
        // Samples that a certain bound contradicts are at least that far out.
        let moved = (std::mem::replace(&mut estimate.sum.cost, cost) - cost).abs();
        estimate.error = estimate.error.map(|error| error.max(moved));
        Some(estimate)
    }

    /// It is never wider than the certain bounds.
    pub fn confidence(&self, least: Cost) -> Option<Confidence> {
        let Estimate { sum, error, method } = self.estimate(least, false)?;
        let (error, approximate) = (error?, method == Algorithm::FormulaSamplesearch);
        let interval = if approximate {
            Interval::around(sum.cost, error, 1.0 - self.level)
        } else {
            self.interval
        };
        let interval = interval.within(Interval { least, most: self.most });
        Some(Confidence { approximate, ..interval.report(sum.cost, error, self.level) })
    }

    /// The width of an interval that it is safe to stop on.
    pub fn log10_width(&self, least: Cost) -> Option<f64> {
        let confidence = self.confidence(least).filter(|confidence| !confidence.approximate)?;
        Some(confidence.upper_log10? - confidence.lower_log10?)
    }
}
