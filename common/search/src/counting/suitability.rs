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
    encoded_bytes(network, true)
}

/// The same for the zeros alone.
pub fn hard_clause_bytes(network: &Network) -> u64 {
    encoded_bytes(network, false)
}

fn encoded_bytes(network: &Network, has_weights: bool) -> u64 {
    let table = |Table { costs, scope }: &Table| {
        let (base, arity) = (commonest_cost(costs), scope.len());
        let clause = CLAUSE_BYTES + LITERAL_BYTES * arity;
        let weighted = VARIABLE_BYTES + clause + 2 * LITERAL_BYTES * arity;
        let entry = |&cost: &Cost| match cost {
            Cost::INFINITY => clause,
            _ if cost == base || !has_weights => 0,
            _ => weighted,
        };
        size_of_val(&costs[..]) + costs.iter().map(entry).sum::<usize>()
    };
    let variables: usize = network.domains.iter().map(|domain| domain - 1).sum();
    (VARIABLE_BYTES * variables + network.tables.iter().map(table).sum::<usize>()) as u64
}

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
