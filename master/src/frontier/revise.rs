//! Combining what is known about the tips: bounds and solutions up, then budgets down.

use aogrid_model::Cost;
use aogrid_solver::Valued;

use super::{Branch, Frontier, Node, ROOT, reaches};

/// A revision visits every node, so it waits for one change per this many of them.
const NODES_PER_CHANGE: usize = 256;

fn sum_over(branch: &Branch, nodes: &[Node], cost: impl Fn(&Node) -> Cost) -> Cost {
    branch.arc + branch.children.iter().map(|&child| cost(&nodes[child])).sum::<Cost>()
}

impl Frontier {
    /// Whether enough has changed to be worth a revision. Budgets that are out of date are only
    /// looser than they could be, and tips that have come to matter again only wait.
    pub fn is_due(&self) -> bool {
        self.changes * NODES_PER_CHANGE >= self.nodes.len()
    }

    pub fn has_changed(&self) -> bool {
        self.changes > 0
    }

    pub fn revise(&mut self, cutoff: Cost) {
        self.changes = 0;
        for node in &mut self.nodes {
            node.lower = node.floor;
            node.upper = node.solution.as_ref().map_or(Cost::INFINITY, |(cost, _)| *cost);
            (node.budget, node.regret) = (Cost::NEG_INFINITY, Cost::INFINITY);
        }
        // Children have lower variables than their parents.
        self.expanded.sort_by_key(|&index| self.nodes[index].id.var);
        for &index in &self.expanded {
            let (mut lower, mut upper) = (Cost::INFINITY, self.nodes[index].upper);
            for branch in self.nodes[index].branches.iter().flatten() {
                lower =
                    lower.min(sum_over(branch, &self.nodes, |child| child.lower).max(branch.floor));
                upper = upper.min(sum_over(branch, &self.nodes, |child| child.upper));
            }
            let node = &mut self.nodes[index];
            (node.lower, node.upper) = (node.floor.max(lower), upper);
        }

        (self.nodes[ROOT].budget, self.nodes[ROOT].regret) = (cutoff, 0.0);
        for &index in self.expanded.iter().rev() {
            let Node { lower, upper, budget, regret, .. } = self.nodes[index];
            let limit = budget.min(upper);
            let branches = self.nodes[index].branches.take();
            for branch in branches.iter().flatten().filter(|_| !reaches(lower, limit)) {
                let total = sum_over(branch, &self.nodes, |child| child.lower);
                let bound = total.max(branch.floor);
                for &child in branch.children.iter().filter(|_| !reaches(bound, limit)) {
                    let child = &mut self.nodes[child];
                    child.budget = child.budget.max(limit - total + child.lower);
                    child.regret = child.regret.min(regret + (bound - lower).max(0.0));
                }
            }
            self.nodes[index].branches = branches;
        }

        let gap = cutoff - self.nodes[ROOT].lower;
        let estimate = |node: &Node| {
            self.central
                .as_ref()
                .map_or(0.0, |(_, estimator)| estimator.log2_work(node.id.var, node.regret, gap))
        };
        let open = (0..self.nodes.len()).filter(|&index| self.budget(index).is_some());
        let mut open: Vec<_> = open.map(|index| (estimate(&self.nodes[index]), index)).collect();
        open.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.open = open;
    }

    /// As of the last revision, no assignment below the cutoff costs less than this.
    pub fn lower(&self) -> Cost {
        if self.open.is_empty() { Cost::INFINITY } else { self.nodes[ROOT].lower }
    }

    /// The best assignment of the original model at the last revision, if it is below `cutoff`.
    pub fn solution(&self, cutoff: Cost) -> Option<Valued> {
        if self.nodes[ROOT].upper >= cutoff {
            return None;
        }
        let ordered = &self.epoch.ordered;
        let mut assignment = ordered.assignment_at(&self.nodes[ROOT].id);
        let mut stack = vec![ROOT];
        while let Some(index) = stack.pop() {
            let node = &self.nodes[index];
            let attains =
                |branch: &&Branch| sum_over(branch, &self.nodes, |child| child.upper) == node.upper;
            if let Some(branch) = node.branches.iter().flatten().find(attains) {
                assignment[node.id.var] = branch.state;
                stack.extend(&branch.children);
            } else {
                assignment[ordered.subtree(node.id.var)]
                    .copy_from_slice(&node.solution.as_ref()?.1);
            }
        }
        Some(Valued::at(self.epoch.lift(assignment), self.nodes[ROOT].upper))
    }
}
