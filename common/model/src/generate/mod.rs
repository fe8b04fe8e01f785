//! Synthetic models. The same arguments and seed always give the same model.

mod cnf;
mod noisy_or;
mod pairwise;
mod pedigree;

pub use cnf::cnf;
use fastrand::Rng;
pub use noisy_or::noisy_or;
pub use pairwise::{chain, grid, potts};
pub use pedigree::pedigree;

use crate::{Cost, Factor, VarId};

fn cost_of(probability: f64) -> Cost {
    0.0 - probability.ln()
}

fn uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

/// A factor for each of the first variables, whose state 1 has a chance from `low` to `high`.
fn binary_priors(rng: &mut Rng, variables: usize, low: f64, high: f64) -> Vec<Factor> {
    let prior = |var| {
        let chance = uniform(rng, low, high);
        Factor { scope: vec![var], costs: vec![cost_of(1.0 - chance), cost_of(chance)] }
    };
    (0..variables).map(prior).collect()
}

/// `count` different numbers below `end`, or all of them if there are fewer, in random order.
pub(crate) fn distinct(rng: &mut Rng, count: usize, end: usize) -> Vec<usize> {
    let mut chosen = Vec::new();
    while chosen.len() < count.min(end) {
        let candidate = rng.usize(..end);
        if !chosen.contains(&candidate) {
            chosen.push(candidate);
        }
    }
    chosen
}

/// The neighbouring cells of a grid that is numbered row by row.
pub(crate) fn grid_edges(rows: usize, columns: usize) -> impl Iterator<Item = [VarId; 2]> {
    let cells = rows * columns;
    (0..cells).flat_map(move |cell| {
        let right = ((cell + 1) % columns != 0).then_some([cell, cell + 1]);
        let below = (cell + columns < cells).then_some([cell, cell + columns]);
        right.into_iter().chain(below)
    })
}
