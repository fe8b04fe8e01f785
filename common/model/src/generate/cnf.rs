//! Random formulas in conjunctive normal form.

use fastrand::Rng;

use super::{binary_priors, distinct};
use crate::{Cost, Factor, Model};

/// Hard clauses of `literals` literals each. Every variable also has a random prior, so that the
/// satisfying assignments, if there are any, differ in value.
pub fn cnf(variables: usize, clauses: usize, literals: usize, seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let mut factors = binary_priors(rng, variables, 0.1, 0.9);
    for _ in 0..clauses {
        let scope = distinct(rng, literals, variables);
        let mut costs = vec![0.0; 1 << scope.len()];
        let falsifying = rng.usize(..costs.len());
        costs[falsifying] = Cost::INFINITY;
        factors.push(Factor { scope, costs });
    }
    Model { domains: vec![2; variables], factors }
}
