//! An approximate confidence interval, for weights that have no known bound.
//!
//! It takes the logarithm of the mean to be normal. That holds once the weights that matter have
//! been seen many times. Until then the true sum is often above the interval.

use aogrid_model::Cost;

use crate::Interval;

/// A normal variable is further than this from its mean, in deviations, with probability `risk`.
/// Formula 26.2.23 of Abramowitz and Stegun, which is right to three places.
fn deviations(risk: f64) -> f64 {
    let t = (-2.0 * (risk / 2.0).ln()).sqrt();
    let above = 2.515517 + t * (0.802853 + t * 0.010328);
    (t - above / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))).max(0.0)
}

impl Interval {
    /// For an estimate with this relative standard error. The true cost is outside it with a
    /// probability of about `risk`, which must be positive.
    pub fn around(mean: Cost, error: f64, risk: f64) -> Self {
        let margin = deviations(risk) * error;
        Self { least: mean - margin, most: mean + margin }
    }
}
