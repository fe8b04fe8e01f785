//! How large a subproblem is likely to be.
//!
//! Branch and bound explores a number of nodes that is exponential both in the depth of the
//! subproblem and in the part of the gap that it has left to close.

use aogrid_model::{Cost, VarId};
use aogrid_search::Ordered;

/// Stands for the gap while there is no incumbent.
const UNKNOWN_GAP: Cost = 10.0;
/// The exponent of a whole search that anyone waits for is about this, however deep its tree.
const LOG2_LONG_SEARCH: f64 = 30.0;

pub struct Estimator {
    /// Per variable, the size of its subtree and the exponent of its search if it had the whole gap.
    log2_sizes: Vec<(f64, f64)>,
}

impl Estimator {
    pub fn new(ordered: &Ordered) -> Self {
        let tree = ordered.tree();
        // The log2 of the number of paths down the deepest branch.
        let mut depths = vec![0.0; tree.root() + 1];
        for var in 0..=tree.root() {
            let below = tree.children(var).iter().map(|&child| depths[child]).fold(0.0, f64::max);
            depths[var] = below + (ordered.domain(var) as f64).log2();
        }
        let scale = (LOG2_LONG_SEARCH / depths[tree.root()]).min(1.0);
        let sizes = |var| ((tree.subtree_size(var) as f64).log2(), depths[var] * scale);
        Self { log2_sizes: (0..=tree.root()).map(sizes).collect() }
    }

    /// For a node at `var` whose path has used up `regret` of the `gap`.
    pub fn log2_work(&self, var: VarId, regret: Cost, gap: Cost) -> f64 {
        let (size, exponent) = self.log2_sizes[var];
        let left =
            if gap.is_finite() { 1.0 - regret / gap } else { UNKNOWN_GAP / (UNKNOWN_GAP + regret) };
        size + exponent * left
    }
}
