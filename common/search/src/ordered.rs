//! The shape and the arc costs of an AND/OR graph, apart from any heuristic.

use std::ops::Range;
use std::sync::OnceLock;

use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::reduce::Trail;
use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use crate::NodeId;

/// A network numbered in postorder of its pseudo tree, so that each subtree is a range of
/// variables and counting down visits parents first.
///
/// An assignment here has one more entry than the network has variables, for the root.
#[derive(Serialize, Deserialize)]
pub struct Ordered {
    pub network: Network,
    #[serde(skip)]
    tree: OnceLock<PseudoTree>,
}

impl Ordered {
    pub fn new(network: &Network, tree: &PseudoTree, trail: &mut Trail, meter: &mut Meter) -> Self {
        meter.spend(2 * network.pass_ticks());
        Self { network: trail.reorder(network, tree.postorder()), tree: OnceLock::new() }
    }

    pub fn tree(&self) -> &PseudoTree {
        self.tree.get_or_init(|| PseudoTree::of(&self.network, &mut Meter::of(0)))
    }

    pub fn root(&self) -> NodeId {
        NodeId { var: self.network.variables(), context: Vec::new() }
    }

    pub fn domain(&self, var: VarId) -> usize {
        self.network.domains.get(var).copied().unwrap_or(1)
    }

    /// The variables at and below `var`.
    pub fn subtree(&self, var: VarId) -> Range<VarId> {
        var + 1 - self.tree().subtree_size(var)..var + 1
    }

    /// Ancestors that fix the subproblem below `var`: its context, or more where that is not kept.
    pub fn context(&self, mut var: VarId) -> Vec<VarId> {
        let (tree, mut ancestors) = (self.tree(), Vec::new());
        loop {
            if let Some(context) = tree.context(var) {
                ancestors.extend_from_slice(context);
                return ancestors;
            }
            var = tree.parent(var);
            ancestors.push(var);
        }
    }

    /// The node that `assignment` reaches at `var`.
    pub fn node(&self, var: VarId, assignment: &[State]) -> NodeId {
        NodeId { var, context: self.context(var).iter().map(|&above| assignment[above]).collect() }
    }

    /// An assignment that reaches `node`.
    pub fn assignment_at(&self, node: &NodeId) -> Vec<State> {
        let mut assignment = vec![0; self.network.variables() + 1];
        for (above, &state) in self.context(node.var).into_iter().zip(&node.context) {
            assignment[above] = state;
        }
        assignment
    }

    /// The sum of the arc costs of these variables. A table is on the arc of its deepest variable.
    pub fn arc_costs(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        let Network { domains, unary, tables, constant } = &self.network;
        let own =
            |var: VarId| unary.get(var).map_or(*constant, |costs| costs[assignment[var] as usize]);
        let placed = tables.iter().filter(|table| vars.contains(&table.scope[0]));
        let shared: Cost = placed.map(|table| table.view().cost(domains, assignment)).sum();
        shared + vars.clone().map(own).sum::<Cost>()
    }
}
