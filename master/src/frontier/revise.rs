//! Combining what is known about the tips: bounds and solutions up, then budgets down.

use aogrid_inference::Ticks;
use aogrid_model::{Cost, State};
use aogrid_solver::Valued;

use super::{Branch, Frontier, Node, NodeIndex, ROOT, largest_first, reaches};

/// A revision visits every node, so it waits for one change per this many of them,
const NODES_PER_CHANGE: usize = 256;
/// or until the searches have run for this many times as long as it takes.
const REST: Ticks = 16;
const TICKS_PER_NODE: Ticks = 30;

fn sum_over(branch: &Branch, nodes: &[Node], cost: impl Fn(&Node) -> Cost) -> Cost {
    branch.arc + branch.children.iter().map(|&child| cost(&nodes[child])).sum::<Cost>()
}

impl Frontier {
    /// Whether enough has changed to be worth a revision. Budgets that are out of date are only
    /// looser than they could be, and tips that have come to matter again only wait.
    pub fn is_due(&self) -> bool {
        self.changes * NODES_PER_CHANGE >= self.nodes.len()
            || self.has_changed()
                && (self.waited >= REST * self.revision_ticks() || self.open().next().is_none())
    }

    fn revision_ticks(&self) -> Ticks {
        TICKS_PER_NODE * self.nodes.len() as Ticks
    }

    /// Notes that each running search has done about this much.
    pub fn pass(&mut self, ticks: Ticks) {
        self.waited = self.waited.saturating_add(ticks);
    }

    pub fn has_grown(&self) -> bool {
        self.has_grown
    }

    pub fn has_changed(&self) -> bool {
        self.changes > 0
    }

    pub fn revise(&mut self, cutoff: Cost) {
        (self.changes, self.has_grown, self.waited) = (0, false, 0);
        self.work += self.revision_ticks();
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
            let Node { lower, regret, .. } = self.nodes[index];
            let limit = self.nodes[index].limit();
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

        self.gap = cutoff - self.nodes[ROOT].lower;
        let mut open: Vec<_> =
            (0..self.nodes.len()).filter(|&index| self.budget(index).is_some()).collect();
        open.sort_by_cached_key(|&index| largest_first(self.log2_ticks(&self.features(index))));
        self.work += 50 * open.len() as Ticks;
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
        Some(Valued::at(self.epoch.lift(self.trace(ROOT)?), self.nodes[ROOT].upper))
    }

    /// The states of a node's best solution, over its subtree.
    pub(super) fn trace(&self, top: NodeIndex) -> Option<Vec<State>> {
        if self.nodes[top].upper == Cost::INFINITY {
            return None;
        }
        let ordered = &self.epoch.ordered;
        let subtree = ordered.subtree(self.nodes[top].id.var);
        let (mut states, mut stack) = (vec![0; subtree.len()], vec![top]);
        while let Some(index) = stack.pop() {
            let node = &self.nodes[index];
            let own = &mut states[..=node.id.var - subtree.start];
            let attains =
                |branch: &&Branch| sum_over(branch, &self.nodes, |child| child.upper) == node.upper;
            let found = match node.branches.iter().flatten().find(attains) {
                Some(branch) => {
                    stack.extend(&branch.children);
                    std::slice::from_ref(&branch.state)
                }
                None => &node.solution.as_ref()?.1[..],
            };
            let start = own.len() - found.len();
            own[start..].copy_from_slice(found);
        }
        Some(states)
    }
}
