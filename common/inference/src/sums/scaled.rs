//! Sums of plain products, which are several times faster than sums of logarithms.
//!
//! Each table knows how small and how large its nonzero entries can be. So it is known beforehand
//! whether any product could leave the range of a float, and then logarithms are used instead.

use std::f64::consts::{LN_2, LOG2_E};

use aogrid_model::Cost;
use multiversion::multiversion;

use crate::kernel::Product;
use crate::least;

/// Binary exponents stay within this of zero.
const REACH: f64 = 1000.0;
/// A span is only a bound, until it has grown this wide and the entries are looked at.
const MEASURED_FROM: f64 = 700.0;

/// A product might overflow or underflow.
pub struct OutOfRange;

/// Nonzero entries lie between two to the `low` and two to the `high`.
#[derive(Clone, Copy, Default)]
pub struct Span {
    low: f64,
    high: f64,
    /// The cost of an entry of one.
    pub scale: Cost,
}

impl Span {
    /// Costs as weights that are centred on one.
    pub fn weights_of(costs: &[Cost]) -> Result<(Vec<f64>, Self), OutOfRange> {
        let floor = Some(least(costs)).filter(|cost| cost.is_finite()).unwrap_or(0.0);
        let top = costs.iter().copied().filter(|cost| cost.is_finite()).fold(floor, Cost::max);
        let (scale, reach) = ((floor + top) / 2.0, (top - floor) / 2.0 * LOG2_E);
        let span = Self { low: -reach, high: reach, scale }.checked()?;
        Ok((costs.iter().map(|cost| (scale - cost).exp()).collect(), span))
    }

    fn checked(self) -> Result<Self, OutOfRange> {
        if -REACH <= self.low && self.high <= REACH { Ok(self) } else { Err(OutOfRange) }
    }

    /// How to multiply these tables and add up this many terms, and the span of the result.
    #[inline]
    pub fn product(
        factors: impl Iterator<Item = Self>,
        log2_terms: f64,
    ) -> Result<(Product, Self), OutOfRange> {
        // The kernel multiplies in an order of its own, so any subset of them must be in range.
        let (mut all, mut any) = (Self::default(), Self::default());
        for Self { low, high, scale } in factors {
            all = Self { low: all.low + low, high: all.high + high, scale: all.scale + scale };
            (any.low, any.high) = (any.low + low.min(0.0), any.high + high.max(0.0));
        }
        let shift = f64::from((-(all.low + all.high) / 2.0) as i32);
        Self { low: any.low + shift, high: any.high + shift + log2_terms, ..any }.checked()?;
        let unit = f64::from_bits(((shift as i64 + 1023) as u64) << 52);
        let (low, high) = (all.low + shift, all.high + shift + log2_terms);
        Ok((Product { unit }, Self { low, high, scale: all.scale + shift * LN_2 }))
    }

    /// The span of these entries over those of `divisor`.
    pub fn over(self, divisor: Self) -> Result<Self, OutOfRange> {
        let (low, high) = (self.low - divisor.high, self.high - divisor.low);
        Self { low, high, scale: self.scale - divisor.scale }.checked()
    }

    /// The same or a narrower one, for these entries.
    #[inline]
    pub fn narrowed(self, weights: &[f64]) -> Self {
        if self.high - self.low < MEASURED_FROM {
            return self;
        }
        let (smallest, largest) = extremes(weights);
        let exponent = |bits: u64| (bits >> 52) as f64 - 1023.0;
        if largest == 0 {
            return Self::default();
        }
        Self { low: exponent(smallest), high: exponent(largest) + 1.0, ..self }
    }
}

/// The bits of the least nonzero weight, or just below, and of the greatest.
#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
fn extremes(weights: &[f64]) -> (u64, u64) {
    let bits = weights.iter().map(|weight| weight.to_bits());
    bits.fold((u64::MAX, 0), |(low, high), bits| (low.min(bits.wrapping_sub(1)), high.max(bits)))
}
