//! What the space says of whole subtrees. These are slow, and serve only at the edge of a search.

use std::ops::Range;

use aogrid_inference::minibucket::Source;
use aogrid_inference::{View, argmin, least};
use aogrid_model::{Cost, State, VarId};

use super::{Kind, Space, leaving};
use crate::Finding;

impl Space {
    /// The heuristic value of the node at `var`: the messages that leave its subtree.
    pub(crate) fn heuristic(&self, var: VarId, assignment: &[State]) -> Cost {
        let (network, partition) = (&self.ordered.network, self.partition());
        if var == network.variables() {
            return self.bound();
        }
        let sent = leaving(&self.ordered, partition, var).map(|id| self.view(Source::Message(id)));
        sent.map(|view| view.cost(&network.domains, assignment)).sum()
    }

    /// The cost of the sums among these variables.
    fn sums_of(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        let mut indices = self.scratch();
        let cost = |var| {
            self.locate(var, assignment, &mut indices);
            self.sent(&self.nodes[var], &indices) + self.sum_excess(var, assignment, &indices).0
        };
        vars.filter(|&var| self.nodes[var].kind == Kind::Sum).map(cost).sum()
    }

    /// The cost of the arcs of these variables, and of their sums.
    pub fn cost_of(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        self.ordered.arc_costs(vars.clone(), assignment) + self.sums_of(vars, assignment)
    }

    /// Fills in what the sums below a finding's solution cost.
    pub fn price(&self, finding: &mut Finding) {
        if let Some(states) = finding.solution.as_ref().filter(|_| self.ordered.network.has_sums())
        {
            let subtree = self.ordered.subtree(finding.node.var);
            let mut assignment = self.ordered.assignment_at(&finding.node);
            assignment[subtree.clone()].copy_from_slice(states);
            finding.sums = self.sums_of(subtree, &assignment);
        }
    }

    /// For each variable, and then the root, a cost that none of its arcs is below.
    pub(crate) fn least_arc_costs(&self) -> Vec<Cost> {
        let (network, partition) = (&self.ordered.network, self.partition());
        let floor = |source| least(self.view(source).costs);
        let own = |var: VarId| match self.nodes[var].kind {
            Kind::Choice => {
                let inputs = partition.minis[partition.bucket(var)].iter().flat_map(|m| &m.inputs);
                let arcs = inputs.copied().filter(|source| !matches!(source, Source::Message(_)));
                arcs.map(floor).sum()
            }
            Kind::Sum => {
                leaving(&self.ordered, partition, var).map(Source::Message).map(floor).sum()
            }
            Kind::Blank => 0.0,
        };
        (0..network.variables()).map(own).chain([network.constant]).collect()
    }

    /// What the heuristic alone says about a node: a bound, and a solution where it is exact.
    /// That solution is left in `assignment`.
    pub fn finding(&self, var: VarId, assignment: &mut [State]) -> Finding {
        let lower = self.heuristic(var, assignment);
        let solution = (self.is_exact(var) && lower.is_finite()).then(|| {
            self.assign_greedily(var, assignment);
            assignment[self.ordered.subtree(var)].to_vec()
        });
        Finding { solution, ..Finding::at_least(self.ordered.node(var, assignment), lower) }
    }

    /// Gives the summed variables the states that the heuristic finds likeliest.
    pub fn complete(&self, assignment: &mut [State]) {
        let (network, partition) = (&self.ordered.network, self.partition());
        for var in (0..network.variables()).rev().filter(|&var| network.summed[var]) {
            let inputs =
                partition.minis[partition.bucket(var)].iter().flat_map(|mini| &mini.inputs);
            let cost = |state: usize| -> Cost {
                assignment[var] = state as State;
                let entry = |&source: &Source| self.view(source).cost(&network.domains, assignment);
                inputs.clone().map(entry).sum()
            };
            let costs: Vec<_> = (0..network.domains[var]).map(cost).collect();
            assignment[var] = argmin(&costs) as State;
        }
    }

    fn view(&self, source: Source) -> View<'_> {
        self.buckets.view(&self.ordered.network, source)
    }

    /// Gives every variable of a subtree the state that the heuristic prefers.
    pub(crate) fn assign_greedily(&self, top: VarId, assignment: &mut [State]) {
        let (mut indices, mut excesses) = (self.scratch(), Vec::new());
        for var in self.ordered.subtree(top).rev() {
            excesses.resize(self.nodes[var].domain, 0.0);
            self.locate(var, assignment, &mut indices);
            self.excesses(var, assignment, &indices, &mut excesses);
            assignment[var] = argmin(&excesses) as State;
        }
    }
}
