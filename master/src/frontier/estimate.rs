//! How large a subproblem is likely to be.
//!
//! Branch and bound explores a number of nodes that is exponential both in the depth of the
//! subproblem and in the part of the gap that it has left to close. That is the first guess.
//! Recursive least squares then fits the weights to the subproblems that have run.

use std::array::from_fn;

use aogrid_inference::Ticks;
use aogrid_model::{Cost, VarId};
use aogrid_search::Ordered;
use serde::{Deserialize, Serialize};

/// Stands for the gap while there is no incumbent.
const UNKNOWN_GAP: Cost = 10.0;
/// The exponent of a whole search that anyone waits for is about this, however deep its tree.
const LOG2_LONG_SEARCH: f64 = 30.0;

const FEATURES: usize = 5;
const FIRST_WEIGHTS: [f64; FEATURES] = [5.0, 1.0, 1.0, 0.0, 0.0];
/// The variance of each first weight, over that of one result.
const FIRST_DOUBTS: [f64; FEATURES] = [4.0, 0.05, 0.02, 0.02, 4.0];

/// What an estimate is made from.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Features([f64; FEATURES]);

#[derive(Serialize, Deserialize)]
pub struct Estimator {
    /// Per variable, the size of its subtree and the exponent of its search if it had the whole gap.
    log2_sizes: Vec<(f64, f64)>,
    weights: [f64; FEATURES],
    covariance: [[f64; FEATURES]; FEATURES],
}

/// A key by which to sort estimates.
pub fn largest_first(log2_ticks: f64) -> i64 {
    (-1024.0 * log2_ticks) as i64
}

fn dot(a: &[f64; FEATURES], b: &[f64; FEATURES]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Estimator {
    pub fn new(ordered: &Ordered) -> Self {
        let tree = ordered.tree();
        // The log2 of the number of paths down the deepest branch.
        let mut depths = vec![0.0; tree.root() + 1];
        for var in 0..=tree.root() {
            let below = tree.children(var).iter().map(|&child| depths[child]).fold(0.0, f64::max);
            depths[var] = below + (ordered.domain(var) as f64).log2();
        }
        let scale = (LOG2_LONG_SEARCH / depths[tree.root()]).min(1.0);
        let sizes = |var| ((tree.subtree_size(var) as f64).log2(), depths[var] * scale);
        Self::of_sizes((0..=tree.root()).map(sizes).collect())
    }

    fn of_sizes(log2_sizes: Vec<(f64, f64)>) -> Self {
        let covariance = from_fn(|i| from_fn(|j| if i == j { FIRST_DOUBTS[i] } else { 0.0 }));
        Self { log2_sizes, weights: FIRST_WEIGHTS, covariance }
    }

    /// Of a node at `var` whose path has used up `regret` of the `gap`.
    pub fn features(&self, var: VarId, regret: Cost, gap: Cost) -> Features {
        let (size, exponent) = self.log2_sizes[var];
        let left =
            if gap.is_finite() { 1.0 - regret / gap } else { UNKNOWN_GAP / (UNKNOWN_GAP + regret) };
        let left = if left > 0.0 { left.min(1.0) } else { 0.0 };
        Features([1.0, size, exponent * left, exponent, left])
    }

    pub fn log2_ticks(&self, Features(features): &Features) -> f64 {
        dot(&self.weights, features)
    }

    /// Of a subproblem that has not closed, `ticks` shows only that a lower estimate is wrong.
    pub fn learn(&mut self, features: &Features, ticks: Ticks, has_closed: bool) {
        let error = (ticks.max(1) as f64).log2() - self.log2_ticks(features);
        if !has_closed && error < 0.0 {
            return;
        }
        let spread = self.covariance.map(|row| dot(&row, &features.0));
        let gain = spread.map(|each| each / (1.0 + dot(&spread, &features.0)));
        self.weights = from_fn(|i| self.weights[i] + gain[i] * error);
        self.covariance = from_fn(|i| from_fn(|j| self.covariance[i][j] - gain[i] * spread[j]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimates_come_to_fit_the_results() {
        let mut estimator = Estimator::of_sizes((0..20).map(|var| (6.0, f64::from(var))).collect());
        let truth = |var: VarId, regret: f64| 24.0 + 0.3 * var as f64 - 9.0 * regret;
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut error = |estimator: &mut Estimator| {
            let (var, regret) = (rng.usize(..20), rng.f64());
            let features = estimator.features(var, regret, 1.0);
            let error = (estimator.log2_ticks(&features) - truth(var, regret)).abs();
            estimator.learn(&features, truth(var, regret).exp2() as Ticks, true);
            error
        };
        let errors: Vec<_> = (0..300).map(|_| error(&mut estimator)).collect();
        let late = errors[250..].iter().sum::<f64>() / 50.0;
        assert!(errors[0] > 2.0 && late < 0.5, "{} and then {late}", errors[0]);

        let features = estimator.features(19, 0.0, 1.0);
        let before = estimator.log2_ticks(&features);
        estimator.learn(&features, 1, false);
        assert_eq!(estimator.log2_ticks(&features), before);
    }
}
