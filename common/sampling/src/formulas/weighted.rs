//! The weighted formulas of a network, as variables that can be sampled.
//!
//! A table with few distinct finite costs is that many exclusive formulas: "the entry costs c".
//! A new variable tells which of them is true and carries their weights, and the table becomes the
//! hard formula that defines it. In any other table, and for a single variable, the formulas are
//! the assignments themselves, which need nothing new.

use aogrid_inference::{Network, Table};
use aogrid_model::Cost;

/// Each formula adds a copy of its table.
pub const MOST_FORMULAS_PER_TABLE: usize = 8;

/// The weights of a table's formulas, if they stand for two entries or more on average.
pub fn weights_of(table: &Table) -> Option<Vec<Cost>> {
    let (mut weights, mut possible) = (Vec::new(), 0);
    for cost in table.costs.iter().filter(|cost| cost.is_finite()) {
        possible += 1;
        if !weights.contains(cost) {
            if weights.len() == MOST_FORMULAS_PER_TABLE {
                return None;
            }
            weights.push(*cost);
        }
    }
    (2..=possible / 2).contains(&weights.len()).then_some(weights)
}

/// A network with the same sum. The new variables come last, so they are sampled first.
pub fn with_formula_variables(mut network: Network) -> Network {
    for table in &mut network.tables {
        let Some(weights) = weights_of(table) else { continue };
        let costs = std::mem::take(&mut table.costs);
        for weight in &weights {
            let definition = |cost| if cost == weight { 0.0 } else { Cost::INFINITY };
            table.costs.extend(costs.iter().map(definition));
        }
        table.scope.push(network.domains.len());
        network.domains.push(weights.len());
        network.summed.push(true);
        network.unary.push(weights);
    }
    network
}
