//! What independent, unbiased estimates of a sum add up to.

use aogrid_inference::kernel::{Elimination, Sum};
use aogrid_inference::sums::Mixture;
use aogrid_model::Cost;
use serde::{Deserialize, Serialize};

/// The first two moments of some samples' weights, as costs.
///
/// ```
/// use aogrid_inference::sums::Mixture;
/// use aogrid_sampling::Tally;
///
/// let mut tally = Tally::EMPTY;
/// for weight in [0.2, 0.4, 0.6].repeat(100) {
///     tally.add(Mixture { cost: -f64::ln(weight), marginals: Vec::new() });
/// }
/// assert!((tally.mean() + f64::ln(0.4)).abs() < 1e-6);
///
/// // No weight exceeds one, so no sample costs less than zero.
/// let interval = tally.interval(0.0, 0.05);
/// assert!(interval.least < tally.mean() && tally.mean() < interval.most);
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub samples: u64,
    /// The sum of their weights, and the marginals that these weigh.
    pub total: Mixture,
    /// The sum of the squares of their weights.
    pub squares: Cost,
}

impl Tally {
    pub const EMPTY: Self = Self { samples: 0, total: Mixture::EMPTY, squares: Cost::INFINITY };

    /// Counts one estimate, which may be zero.
    pub fn add(&mut self, sample: Mixture) {
        self.merge(Self { samples: 1, squares: 2.0 * sample.cost, total: sample });
    }

    /// Counts the samples of another tally of the same sum.
    pub fn merge(&mut self, other: Self) {
        self.samples += other.samples;
        self.squares = Sum::PLAIN.merge(self.squares, other.squares);
        self.total.add(other.total);
    }

    /// The estimate of the sum. It is infinite until a sample has had weight.
    pub fn mean(&self) -> Cost {
        self.total.cost + (self.samples.max(1) as f64).ln()
    }

    /// The standard error of the mean over the mean, unless no sample has had weight.
    pub fn relative_error(&self) -> Option<f64> {
        let variance = self.relative_variance() / (self.samples as f64 - 1.0);
        self.mean().is_finite().then(|| if self.samples > 1 { variance.sqrt() } else { 1.0 })
    }

    /// The variance of one sample over the square of the mean, as far as the samples show it.
    /// They must have some weight.
    pub fn relative_variance(&self) -> f64 {
        (self.samples as f64 * (2.0 * self.total.cost - self.squares).exp() - 1.0).max(0.0)
    }
}
