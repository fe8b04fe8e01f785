//! Adding probabilities that are stored as costs, so that nothing overflows or underflows.
//!
//! The library's `exp` and `ln` take one number at a time. These have no branch and no table, so
//! they vectorise, and no fused multiply-add, so every machine gets the same bits.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use aogrid_model::Cost;

use super::Elimination;
use crate::table::lesser;

/// A term this much dearer than another is below its last digit.
pub const NEGLIGIBLE: Cost = 42.0;
/// Adding it rounds to an integer, which lands in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// Sums out a variable: (Σ p^(1/w))^w, for a weight w of at most one.
#[derive(Clone, Copy)]
pub struct Sum {
    weight: f64,
    inverse: f64,
}

impl Sum {
    pub const PLAIN: Self = Self { weight: 1.0, inverse: 1.0 };

    /// The power sum of Hölder's inequality. It tends to the maximum as the weight tends to zero.
    pub fn weighted(weight: f64) -> Self {
        Self { weight, inverse: 1.0 / weight }
    }

    /// All of `costs` as one, or infinity if there are none.
    pub fn of(self, costs: impl IntoIterator<Item = Cost>) -> Cost {
        costs.into_iter().reduce(|sum, cost| self.merge(sum, cost)).unwrap_or(Cost::INFINITY)
    }
}

impl Elimination for Sum {
    const COSTLY: bool = true;

    #[inline(always)]
    fn merge(self, a: Cost, b: Cost) -> Cost {
        // Two infinities differ by NaN, which `lesser` passes over.
        let gap = lesser((a - b).abs() * self.inverse, NEGLIGIBLE);
        lesser(a, b) - self.weight * ln_1p(exp_of_minus(gap))
    }

    /// In short passes, since a processor overlaps only a few chains as long as the whole.
    #[inline(always)]
    fn merge_lanes<const N: usize>(self, into: &mut [Cost; N], from: &[Cost; N]) {
        let mut terms = [0.0; N];
        for lane in 0..N {
            terms[lane] = lesser((into[lane] - from[lane]).abs() * self.inverse, NEGLIGIBLE);
        }
        for term in &mut terms {
            *term = exp_of_minus(*term);
        }
        for lane in 0..N {
            into[lane] = lesser(into[lane], from[lane]) - self.weight * ln_1p(terms[lane]);
        }
    }
}

/// For `x` from 0 to [`NEGLIGIBLE`].
#[inline(always)]
pub fn exp_of_minus(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let r = (rounded - ROUNDER) * LN_2 - x;
    let (r2, r4) = (r * r, r * r * (r * r));
    let pair = |low: f64, high: f64| 1.0 / low + r * (1.0 / high);
    let first = pair(1.0, 1.0) + r2 * pair(2.0, 6.0);
    let second = pair(24.0, 120.0) + r2 * pair(720.0, 5040.0);
    let third = pair(40_320.0, 362_880.0) + r2 * pair(3_628_800.0, 39_916_800.0);
    let series = first + r4 * (second + r4 * (third + r4 * (1.0 / 479_001_600.0)));
    f64::from_bits(series.to_bits().wrapping_sub(rounded.to_bits() << 52))
}

/// For `x` from 0 to 1, as twice an inverse hyperbolic tangent.
#[inline(always)]
fn ln_1p(x: f64) -> f64 {
    let halved = if x > SQRT_2 - 1.0 { 1.0 } else { 0.0 };
    let z = (x - halved) / (x + 2.0 + halved);
    let s = z * z;
    let (s2, s4) = (s * s, s * s * (s * s));
    let pair = |low: f64| 2.0 / low + s * (2.0 / (low + 2.0));
    let rest = pair(9.0) + s2 * pair(13.0) + s4 * pair(17.0);
    z * (pair(1.0) + s2 * pair(5.0) + s4 * rest) + halved * LN_2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_is_right_to_the_last_digits_at_every_gap() {
        for step in 0..100_000 {
            let gap = f64::from(step) / 1999.0;
            let error = Sum::PLAIN.merge(gap, 0.0) + (-gap).exp().ln_1p();
            assert!(error.abs() < 5e-16, "{gap}: {error}");
        }
    }

    #[test]
    fn zero_adds_nothing() {
        assert_eq!(Sum::PLAIN.merge(Cost::INFINITY, Cost::INFINITY), Cost::INFINITY);
        assert_eq!(Sum::weighted(0.01).merge(-14_000.0, Cost::INFINITY), -14_000.0);
    }
}
