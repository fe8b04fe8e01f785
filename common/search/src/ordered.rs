//! The shape and the arc costs of an AND/OR graph, apart from any heuristic.

use std::ops::Range;
use std::sync::OnceLock;

use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::reduce::Trail;
use aogrid_inference::{Meter, Network, Table};
use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use crate::NodeId;

/// A network numbered in postorder of its pseudo tree, so that each subtree is a range of
/// variables and counting down visits parents first.
///
/// An assignment here has one more entry than the network has variables, for the root.
///
/// To a search, each subtree of summed variables is a leaf with one state, which costs the sum.
#[derive(Default, Serialize, Deserialize)]
pub struct Ordered {
    pub network: Network,
    /// Whether the pseudo tree is a chain, which makes every search an OR search.
    chain: bool,
    #[serde(skip)]
    tree: OnceLock<PseudoTree>,
}

impl Ordered {
    /// Renumbers the network, and notes that on the trail.
    pub fn new(network: &Network, tree: &PseudoTree, trail: &mut Trail, meter: &mut Meter) -> Self {
        meter.spend(2 * network.pass_ticks());
        let mut network = trail.reorder(network, tree.postorder());
        network.tables.sort_by_key(|table| table.scope[0]);
        Self { network, chain: false, tree: OnceLock::new() }
    }

    /// The same order, with a chain as its pseudo tree if `chain` is set.
    pub fn with_chain(self, chain: bool) -> Self {
        Self { chain, tree: OnceLock::new(), ..self }
    }

    /// It is built when first asked for, since it is not serialised.
    pub fn tree(&self) -> &PseudoTree {
        let build = if self.chain { PseudoTree::chain_of } else { PseudoTree::of };
        self.tree.get_or_init(|| build(&self.network, &mut Meter::of(0)))
    }

    /// The node of the whole problem.
    pub fn root(&self) -> NodeId {
        NodeId { var: self.network.variables(), context: Vec::new() }
    }

    /// The number of states that a search sees: one for the root and for a summed variable.
    pub fn domain(&self, var: VarId) -> usize {
        self.network.domains.get(var).copied().filter(|_| !self.is_summed(var)).unwrap_or(1)
    }

    pub fn is_summed(&self, var: VarId) -> bool {
        self.network.summed.get(var) == Some(&true)
    }

    /// Whether `var` is the highest variable of a sum.
    pub(crate) fn is_sum(&self, var: VarId) -> bool {
        self.is_summed(var) && !self.is_summed(self.tree().parent(var))
    }

    /// The smallest first.
    pub fn children(&self, var: VarId) -> &[VarId] {
        if self.is_summed(var) { &[] } else { self.tree().children(var) }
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
        self.lead_to(node, &mut assignment);
        assignment
    }

    /// Changes `assignment` so that it reaches `node`.
    pub fn lead_to(&self, node: &NodeId, assignment: &mut [State]) {
        for (above, &state) in self.context(node.var).into_iter().zip(&node.context) {
            assignment[above] = state;
        }
    }

    /// A table is on the arcs of its deepest variable, and the tables are sorted by that.
    fn tables_on(&self, vars: &Range<VarId>) -> &[Table] {
        let before = |var| self.network.tables.partition_point(|table| table.scope[0] < var);
        &self.network.tables[before(vars.start)..before(vars.end)]
    }

    /// The subproblem below `var` as a network of its own, over the subtree without the root.
    pub fn part(&self, var: VarId, assignment: &[State]) -> Network {
        if var == self.network.variables() {
            return self.network.clone();
        }
        let subtree = self.subtree(var);
        let tables = self.tables_on(&subtree);
        self.network.conditioned(&subtree.clone().collect::<Vec<_>>(), tables, assignment)
    }

    /// The sum of the arc costs of these variables, apart from the sums.
    pub fn arc_costs(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        let Network { domains, unary, constant, .. } = &self.network;
        let own =
            |var: VarId| unary.get(var).map_or(*constant, |costs| costs[assignment[var] as usize]);
        let placed = self.tables_on(&vars).iter().filter(|table| !self.is_summed(table.scope[0]));
        let shared: Cost = placed.map(|table| table.view().cost(domains, assignment)).sum();
        shared + vars.clone().filter(|&var| !self.is_summed(var)).map(own).sum::<Cost>()
    }
}
