//! Two-layer diagnosis networks.

use fastrand::Rng;

use super::{binary_priors, cost_of, distinct, uniform};
use crate::{Factor, Model};

/// The chance of a finding that no disease causes.
const LEAK: f64 = 0.01;
const POSITIVE_SHARE: f64 = 0.6;

/// Rare diseases, and findings that are each a noisy OR of `causes` of them. Every finding is
/// observed and folded into its factor, so the variables are the diseases.
pub fn noisy_or(diseases: usize, findings: usize, causes: usize, seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let domains = vec![2; diseases];
    let mut factors = binary_priors(rng, diseases, 0.005, 0.1);
    for _ in 0..findings {
        let scope = distinct(rng, causes, diseases);
        let inhibitions: Vec<f64> = scope.iter().map(|_| uniform(rng, 0.1, 0.8)).collect();
        let positive = rng.f64() < POSITIVE_SHARE;
        factors.push(Factor::tabulate(scope, &domains, |states| {
            let present = inhibitions.iter().zip(states).filter(|&(_, &state)| state == 1);
            let negative = (1.0 - LEAK) * present.map(|(chance, _)| chance).product::<f64>();
            cost_of(if positive { 1.0 - negative } else { negative })
        }));
    }
    Model { domains, factors }
}
