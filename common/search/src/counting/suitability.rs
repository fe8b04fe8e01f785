//! Telling from the tables alone whether counting by search is worth trying.

use aogrid_inference::{Network, Table};
use aogrid_model::Cost;

use crate::sat::commonest_cost;

/// For a clause, for each of its literals, and for a Boolean variable, in a [`super::Counter`].
const CLAUSE_BYTES: usize = 100;
const LITERAL_BYTES: usize = 40;
const VARIABLE_BYTES: usize = 300;

/// About what a counter takes for the network and its clauses, apart from the cache.
pub fn clause_bytes(network: &Network) -> u64 {
    let weights = |table: &Table| {
        let arity = table.scope.len();
        weighted_entries(table) * (VARIABLE_BYTES + CLAUSE_BYTES + 3 * LITERAL_BYTES * arity)
    };
    hard_clause_bytes(network) + network.tables.iter().map(weights).sum::<usize>() as u64
}

/// The same for the zeros alone.
pub fn hard_clause_bytes(network: &Network) -> u64 {
    let bytes = |table: &Table| {
        let clause = CLAUSE_BYTES + LITERAL_BYTES * table.scope.len();
        size_of_val(&table.costs[..]) + zeros(table).count() * clause
    };
    let variables: usize = network.domains.iter().map(|domain| domain - 1).sum();
    (VARIABLE_BYTES * variables + network.tables.iter().map(bytes).sum::<usize>()) as u64
}

/// The share of hard formulas among all that the tables hold: one for clauses with weights on
/// single variables, and zero for a network without zeros. Search pays from about a half.
///
/// Only zeros propagate, and each other entry that differs from the rest of its table needs a
/// variable of its own in the encoding.
pub fn constrainedness(network: &Network) -> f64 {
    let (mut hard, mut weighted) = (0, 0);
    for table in &network.tables {
        // Many zeros of one table are seldom as many clauses.
        hard += zeros(table).take(table.scope.len()).count();
        weighted += weighted_entries(table);
    }
    hard as f64 / (hard + weighted).max(1) as f64
}

fn zeros(table: &Table) -> impl Iterator<Item = &Cost> {
    table.costs.iter().filter(|&&cost| cost == Cost::INFINITY)
}

fn weighted_entries(table: &Table) -> usize {
    let base = commonest_cost(&table.costs);
    table.costs.iter().filter(|&&cost| cost.is_finite() && cost != base).count()
}
