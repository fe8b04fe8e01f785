//! A node to be searched.

use aogrid_model::{Cost, State, VarId};

use crate::{Cache, NodeId, Space};

/// What every [`crate::NodeSearch`] starts from: a node, its budget, the space and the cache.
#[derive(Clone)]
pub struct Subproblem<'a> {
    pub(crate) space: &'a Space,
    pub(crate) cache: &'a Cache,
    pub(crate) top: VarId,
    /// Reaches the top node.
    pub(crate) assignment: Vec<State>,
    /// The heuristic value of the top node, which turns excess into cost.
    pub(crate) base: Cost,
    /// Only solutions with less excess matter. −∞ if the heuristic rules out the node.
    pub(crate) limit: Cost,
}

impl<'a> Subproblem<'a> {
    /// The search for the best solution of `node` that costs less than `budget`.
    pub fn new(space: &'a Space, cache: &'a Cache, node: &NodeId, budget: Cost) -> Self {
        let assignment = space.ordered.assignment_at(node);
        let base = space.heuristic(node.var, &assignment);
        let limit = if base == Cost::INFINITY { Cost::NEG_INFINITY } else { budget - base };
        Self { space, cache, top: node.var, assignment, base, limit }
    }

    pub(crate) fn tighten(&mut self, budget: Cost) {
        self.limit = self.limit.min(budget - self.base);
    }
}

/// The budget of a repeated search, loose enough that rounding cannot hide the known solution.
pub(crate) fn just_above(cost: Cost) -> Cost {
    (cost + 1e-8).next_up()
}
