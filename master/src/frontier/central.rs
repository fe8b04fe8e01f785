//! The master's own search, from the root down to the frontier that the user asked for.

use aogrid_model::Cost;
use aogrid_solver::FrontierPolicy;

use super::{Frontier, NodeIndex, ROOT};

const SUBPROBLEMS_PER_CORE: usize = 10;
/// Central search stops at this many nodes whatever was asked, to bound the master's memory,
const MOST_NODES: usize = 10_000;
/// and once their subtrees have this many variables in all, since the scheduler waits for it.
const MOST_VARIABLES_VISITED: usize = 4_000_000;

impl Frontier {
    pub fn split_centrally(
        &mut self,
        policy: FrontierPolicy,
        cores: usize,
        cutoff: Cost,
    ) -> Result<(), String> {
        let (count, depth) = match policy {
            FrontierPolicy::OnDemand => return Ok(()),
            _ if !self.can_grow() => return Ok(()),
            FrontierPolicy::Auto => (SUBPROBLEMS_PER_CORE * cores, usize::MAX),
            FrontierPolicy::Count(count) => (count, usize::MAX),
            FrontierPolicy::Depth(depth) => (usize::MAX, depth),
        };
        let ordered = self.epoch.ordered.clone();
        let tree = ordered.tree();
        // The number of variables assigned on the way to each one.
        let mut depths = vec![0; tree.root()];
        for var in (0..tree.root()).rev() {
            depths[var] = depths.get(tree.parent(var)).map_or(0, |above| above + 1);
        }

        self.expand(ROOT)?;
        let mut visited = 0;
        loop {
            self.revise(cutoff);
            let open = self.open().count();
            let splittable = |&node: &NodeIndex| {
                let var = self.id(node).var;
                depths[var] < depth && !ordered.children(var).is_empty()
            };
            // Several of the largest at once, so that the revisions stay few.
            let batch = if count == usize::MAX {
                open
            } else {
                open.min(count.saturating_sub(open)).div_ceil(4)
            };
            let largest: Vec<_> = self.open().filter(splittable).take(batch).collect();
            if largest.is_empty() {
                return Ok(());
            }
            for node in largest {
                if self.nodes.len() >= MOST_NODES || visited >= MOST_VARIABLES_VISITED {
                    return Ok(());
                }
                let var = self.id(node).var;
                visited += tree.root() / 16 + ordered.domain(var) * tree.subtree_size(var);
                self.expand(node)?;
            }
        }
    }
}
