//! Confidence intervals that assume nothing about the weights but their bounds, and that hold at
//! all times at once, so that a run may stop when it likes what it sees.
//!
//! A mean is rejected once betting against it would have multiplied a stake by more than the
//! inverse of the risk (Ville's inequality). Fan's inequality bounds those winnings from below by
//! the first two moments, and the stake is spread over bets of all sizes.

use aogrid_model::{Confidence, Cost, cost_to_log10};
use serde::{Deserialize, Serialize};

use crate::Tally;

/// Bets go down to two to the minus this.
const SMALL_BETS: i32 = 28;
const BISECTIONS: usize = 60;
/// No mean is taken to be more than this many nats below what the samples show.
const FURTHEST: Cost = 60.0;

/// The cost of a sum lies between the two.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub least: Cost,
    pub most: Cost,
}

impl Interval {
    pub const EVERYTHING: Self = Self { least: Cost::NEG_INFINITY, most: Cost::INFINITY };

    /// The part that both have.
    pub fn within(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    /// As users see it, widened to hold the estimate. The `error` is relative to the estimate.
    pub fn report(self, estimate: Cost, error: f64, level: f64) -> Confidence {
        let log10 = |cost: Cost| cost.is_finite().then(|| cost_to_log10(cost));
        Confidence {
            level,
            approximate: false,
            lower_log10: log10(self.most.max(estimate)),
            upper_log10: log10(self.least.min(estimate)),
            estimate_log10: cost_to_log10(estimate),
            standard_error_log10: error / std::f64::consts::LN_10,
        }
    }
}

/// The stake after `count` bets on gains of at least −1, which have this mean and variance.
fn winnings(count: f64, mean: f64, variance: f64) -> f64 {
    let bets =
        [0.95, 0.75].into_iter().chain((1..=SMALL_BETS).map(|halvings| 0.5f64.powi(halvings)));
    let squares = variance + mean * mean;
    let won = |bet: f64| (count * (bet * mean + ((-bet).ln_1p() + bet) * squares)).exp();
    bets.map(won).sum::<f64>() / f64::from(SMALL_BETS + 2)
}

/// The last point on the way from `kept` to `rejected` that is not rejected, or just beyond it.
fn edge(mut kept: f64, mut rejected: f64, rejects: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..BISECTIONS {
        let middle = (kept + rejected) / 2.0;
        *if rejects(middle) { &mut rejected } else { &mut kept } = middle;
    }
    rejected
}

impl Tally {
    /// The true cost is outside it with probability at most `risk`. No sample costs less than
    /// `bound`, which may be −∞.
    pub fn interval(&self, bound: Cost, risk: f64) -> Interval {
        let (count, mean) = (self.samples as f64, self.mean());
        let spread = if mean.is_finite() { self.relative_variance() } else { 0.0 };
        let is_rich = |mean, variance| winnings(count, mean, variance) >= 3.0 / risk;

        // A sum that is too small is rejected by betting on large weights. The winnings rise and
        // then fall with the distance, and every sum beyond a rejected one is rejected too.
        let is_too_small = |cost: Cost| {
            let ratio = (cost - mean).exp();
            is_rich(ratio - 1.0, ratio * ratio * spread)
        };
        let steps = (0..80).map(|step| mean + 1e-6 * 1.25f64.powi(step));
        let rejected = steps.take_while(|_| mean.is_finite()).find(|&cost| is_too_small(cost));
        let most = rejected.map_or(Cost::INFINITY, |cost| edge(mean, cost, is_too_small));
        // Few samples win no bet, but Markov's inequality holds for all the running means at once.
        let most = most.min(mean + (3.0 / risk).ln());

        // One that is too large is rejected by betting on how far weights fall short of the bound.
        let share = (bound - mean).exp().min(1.0);
        let is_too_large = |cost: Cost| {
            let claimed = (bound - cost).exp();
            let (room, deviation) = (1.0 - claimed, share * spread.sqrt());
            is_rich((claimed - share) / room, (deviation / room).powi(2))
        };
        let far = mean.min(bound + FURTHEST);
        let steps = (1..64).map(|step| far - (far - bound) * f64::from(step) / 64.0);
        let rejected = steps.take_while(|_| bound.is_finite()).find(|&cost| is_too_large(cost));
        let least = rejected.map_or(bound, |cost| edge(far, cost, is_too_large));
        Interval { least, most }
    }
}
