//! Telling from the tables alone whether counting by search is worth trying.

use aogrid_inference::{Network, Table};
use aogrid_model::Cost;

use crate::sat::commonest_cost;

/// The share of hard formulas among all that the tables hold: one for clauses with weights on
/// single variables, and zero for a network without zeros. Search pays from about a half.
///
/// Only zeros propagate, and each other entry that differs from the rest of its table needs a
/// variable of its own in the encoding.
pub fn constrainedness(network: &Network) -> f64 {
    let (mut hard, mut weighted) = (0, 0);
    for Table { costs, scope } in &network.tables {
        let finite = costs.iter().filter(|cost| cost.is_finite());
        let base = commonest_cost(costs);
        // Many zeros of one table are seldom as many clauses.
        hard += costs.iter().filter(|&&cost| cost == Cost::INFINITY).take(scope.len()).count();
        weighted += finite.filter(|&&cost| cost != base).count();
    }
    hard as f64 / (hard + weighted).max(1) as f64
}
