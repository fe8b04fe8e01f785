//! Optimising the weights of a summed variable's mini-buckets, by exponentiated gradient.

/// The relative change of a weight by which its gradient is measured.
pub const PROBE: f64 = 1e-3;
const STEP: f64 = 3.0;
/// Costs are divided by the weight, so a smaller one would only magnify rounding.
const LEAST_WEIGHT: f64 = 1e-3;

/// Moves weight to the mini-buckets that are surest of their variable.
pub fn reweigh(weights: &mut [f64], entropies: &[f64]) {
    // A bucket with no possible state has no entropy.
    if entropies.iter().all(|entropy| entropy.is_finite()) {
        let least = entropies.iter().copied().fold(f64::INFINITY, f64::min);
        for (weight, entropy) in weights.iter_mut().zip(entropies) {
            *weight = (*weight * (STEP * (least - entropy)).exp()).max(LEAST_WEIGHT);
        }
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
    }
}
