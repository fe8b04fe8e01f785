//! What searches tell each other about the AND/OR graph. It holds under any heuristic.

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

/// A piece of graph that is handed back ends once it has this many open nodes,
pub(crate) const ENOUGH_OPEN_NODES: usize = 24;
/// or this many nodes in all.
pub(crate) const ENOUGH_FINDINGS: usize = 1000;

/// An OR node of the context-minimal graph: the subproblem below a variable, given its context.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeId {
    pub var: VarId,
    /// The states of [`crate::Ordered::context`].
    pub context: Vec<State>,
}

/// Facts about one node. They can be applied twice, or in any order, without harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub node: NodeId,
    /// No solution of the subproblem costs less.
    pub lower: Cost,
    /// States for [`crate::Ordered::subtree`].
    pub solution: Option<Vec<State>>,
    /// What the sums below that solution cost. The master scores the rest itself.
    pub sums: Cost,
    /// If the node is handed back expanded, a lower bound under each state of its variable.
    pub branches: Vec<Cost>,
}

impl Finding {
    /// Only a bound.
    pub fn at_least(node: NodeId, lower: Cost) -> Self {
        Self { node, lower, solution: None, sums: 0.0, branches: Vec::new() }
    }
}
