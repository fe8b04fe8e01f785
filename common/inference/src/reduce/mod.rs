//! Reductions: each makes a network smaller and keeps its value.
//!
//! A summed variable is summed out, and loses only impossible states. A maximised one is minimised
//! out only if it has no summed neighbour, and is never replaced by a summed one. For the m best,
//! all but dead-end elimination are valid, since the trail can undo an elimination every way.

mod dead_ends;
mod eliminate;
mod graph;
mod promote;
mod trail;
mod zeros;

pub use dead_ends::delete_dead_ends;
pub use trail::Trail;

use crate::{Meter, Network};
use graph::FactorGraph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// Remove impossible states, and variables that have one state left.
    Zeros,
    /// Also merge and separate tables, and replace determined variables. Marginals can be lifted.
    Distribution,
    /// Also eliminate cheap variables, and maximise the summed ones that maximised ones determine.
    Structure,
    /// The same, where the variables are numbered in an elimination order that must stay good.
    StructureInOrder,
}

/// Applies `rules` to a fixed point. The variables left keep their order.
/// An infeasible network becomes an infinite constant.
pub fn simplify(network: Network, rules: Rules, trail: &mut Trail, meter: &mut Meter) -> Network {
    meter.spend(network.pass_ticks());
    let is_mixed = network.has_sums() && network.summed.contains(&false);
    let promotes = is_mixed && matches!(rules, Rules::Structure | Rules::StructureInOrder);
    let mut graph = FactorGraph::new(network, rules, trail);
    while graph.constant.is_finite() {
        if let Some(var) = graph.changed_unary.pop() {
            graph.remove_impossible_states(var);
        } else if let Some(id) = graph.changed_tables.pop() {
            graph.propagate_zeros(id);
            if rules != Rules::Zeros {
                graph.separate(id);
            }
            if promotes {
                graph.changed_roles.push(id);
            }
        } else if let Some(var) = graph.changed_neighbours.pop() {
            if rules == Rules::Distribution
                || rules != Rules::Zeros && !graph.eliminate_if_cheap(var)
            {
                graph.substitute_if_determined(var);
            }
        } else if let Some(id) = graph.changed_roles.pop() {
            graph.promote_determined(id);
        } else {
            break;
        }
    }
    meter.spend(graph.ticks);
    graph.finish()
}
