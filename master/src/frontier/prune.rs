//! Forgetting the finished parts of the graph, so that a long job's frontier stays small.

use super::{Frontier, Node, NodeIndex, ROOT};

/// A frontier is pruned when it has doubled, and has at least this many nodes.
const LEAST_NODES: usize = 512;

impl Frontier {
    /// Straight after a revision: turns each node that no longer matters into a tip with its bound
    /// and solution, and drops what was only below those. Returns each node's new place.
    pub fn prune(&mut self) -> Option<Vec<Option<NodeIndex>>> {
        if self.nodes.len() < LEAST_NODES.max(2 * self.kept) {
            return None;
        }
        let mut places = vec![None; self.nodes.len()];
        places[ROOT] = Some(ROOT);
        let (mut kept, mut solutions) = (vec![ROOT], Vec::new());
        while let Some(&index) = kept.get(solutions.len()) {
            let node = &self.nodes[index];
            let is_traced = !node.matters() && node.branches.is_some();
            solutions.push(is_traced.then(|| self.trace(index)).flatten());
            for branch in node.branches.iter().flatten().filter(|_| node.matters()) {
                for &child in &branch.children {
                    places[child].get_or_insert_with(|| {
                        kept.push(child);
                        kept.len() - 1
                    });
                }
            }
        }

        self.work += 300 * self.nodes.len() as u64;
        let mut old: Vec<_> = std::mem::take(&mut self.nodes).into_iter().map(Some).collect();
        let moved = |index: &mut NodeIndex| *index = places[*index].expect("it was reached");
        for (index, solution) in kept.into_iter().zip(solutions) {
            let mut node: Node = old[index].take().expect("it was reached once");
            if !node.matters() && node.branches.take().is_some() {
                (node.floor, node.solution) = (node.lower, solution.map(|it| (node.upper, it)));
            }
            node.branches.iter_mut().flatten().flat_map(|it| &mut it.children).for_each(moved);
            self.nodes.push(node);
        }
        self.open.iter_mut().for_each(moved);
        self.places.retain(|_, index| places[*index].map(|place| *index = place).is_some());
        self.kept = self.nodes.len();
        self.expanded = (0..self.kept).filter(|&at| self.nodes[at].branches.is_some()).collect();
        Some(places)
    }
}
