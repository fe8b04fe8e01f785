//! Models whose factors join at most two variables.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{cost_of, distinct, grid_edges, uniform};
use crate::{Factor, Model};

/// A square Ising spin glass, with fields uniform in ±1 and couplings uniform in ±`coupling`.
pub fn grid(side: usize, coupling: f64, seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let mut factors = Vec::new();
    for var in 0..side * side {
        let field = uniform(rng, -1.0, 1.0);
        factors.push(Factor { scope: vec![var], costs: vec![field, -field] });
    }
    for edge in grid_edges(side, side) {
        let bond = uniform(rng, -coupling, coupling);
        factors.push(Factor { scope: edge.into(), costs: vec![-bond, bond, bond, -bond] });
    }
    Model { domains: vec![2; side * side], factors }
}

/// A chain whose weights are all near 0.1, so that a long one underflows in linear arithmetic.
pub fn chain(variables: usize, states: usize, seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let domains = vec![states; variables];
    let link =
        |var| Factor::tabulate(vec![var - 1, var], &domains, |_| cost_of(uniform(rng, 0.05, 0.15)));
    Model { factors: (1..variables).map(link).collect(), domains }
}

/// A Potts model on a random graph. Each edge rewards or penalises equal states, with some noise.
/// There are fewer than `edges` edges only if the graph is complete.
pub fn potts(variables: usize, states: usize, edges: usize, seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let domains = vec![states; variables];
    let mut scopes = BTreeSet::new();
    while scopes.len() < edges.min(variables * variables.saturating_sub(1) / 2) {
        let mut scope = distinct(rng, 2, variables);
        scope.sort_unstable();
        scopes.insert(scope);
    }
    let mut factors: Vec<_> = (0..variables)
        .map(|var| Factor::tabulate(vec![var], &domains, |_| uniform(rng, 0.0, 3.0)))
        .collect();
    for scope in scopes {
        let bond = uniform(rng, -2.0, 1.0);
        factors.push(Factor::tabulate(scope, &domains, |pair| {
            uniform(rng, 0.0, 0.5) + if pair[0] == pair[1] { bond } else { 0.0 }
        }));
    }
    Model { domains, factors }
}
