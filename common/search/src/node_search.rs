//! The one interface between an exact search and whatever runs it.

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use crate::Finding;

/// The work between two looks at a meter's stop flag.
const TICKS_PER_POLL: Ticks = 1 << 20;

/// A search for the best solution of one node, below a budget. It runs in slices, between which
/// its caller may poll it, tighten it or take it apart.
///
/// ```
/// use std::sync::Arc;
///
/// use aogrid_inference::kernel::Kernel;
/// use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
/// use aogrid_inference::ordering::PseudoTree;
/// use aogrid_inference::reduce::Trail;
/// use aogrid_inference::{Meter, Network};
/// use aogrid_search::aobb::Aobb;
/// use aogrid_search::{Cache, NodeSearch, Ordered, Space, Subproblem};
///
/// let (meter, cutoff) = (&mut Meter::of(u64::MAX), f64::INFINITY);
/// let network = Network::from_model(&aogrid_model::generate::grid(5, 2.0, 1), &[]);
/// let tree = PseudoTree::of(&network, meter);
/// let ordered = Arc::new(Ordered::new(&network, &tree, &mut Trail::default(), meter));
///
/// let (network, kernel) = (&ordered.network, &mut Kernel::default());
/// let partition = Partition::new(network, Cap { variables: 3, ..Cap::NONE }, meter);
/// let buckets = MiniBuckets::new(network, partition, 0, cutoff, kernel, meter).unwrap();
/// let (space, cache) = (Space::new(ordered.clone(), buckets, meter), Cache::with_bytes(1 << 20));
///
/// let mut search = Aobb::new(Subproblem::new(&space, &cache, &ordered.root(), cutoff), false);
/// search.finish(meter);
/// let (lower, _) = search.bounds();
/// assert!((network.cost(&search.solution(meter).unwrap()) - lower).abs() < 1e-6);
/// ```
pub trait NodeSearch {
    /// Searches until it is finished or has spent about `ticks`.
    fn run(&mut self, ticks: Ticks, meter: &mut Meter);

    /// Searches until it is finished, or the meter is exhausted or stopped.
    fn finish(&mut self, meter: &mut Meter) {
        while !self.is_finished() && !meter.exhausted() {
            self.run(meter.left().min(TICKS_PER_POLL), meter);
        }
    }

    /// Lowers the budget.
    fn tighten(&mut self, budget: Cost);

    /// Whether the node is solved, or shown to have no solution within the budget.
    fn is_finished(&self) -> bool;

    /// A lower bound on the node's cost, and the cost of the best solution at hand.
    fn bounds(&mut self) -> (Cost, Cost);

    /// That solution, over the variables of the subtree. `None` if there is none, or if the meter
    /// is stopped.
    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>>;

    /// Puts into the cache what a later search would need to pick up from here.
    fn leave_trace(&mut self);

    /// After [`Self::leave_trace`]: the finished parts, and the open nodes that cover the rest.
    /// Parents come first.
    fn split(&mut self, meter: &mut Meter) -> Vec<Finding>;

    /// The nodes expanded so far.
    fn nodes(&self) -> u64;
}
