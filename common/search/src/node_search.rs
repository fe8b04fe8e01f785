//! The one interface between an exact search and whatever runs it.

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use crate::Finding;

/// A search for the best solution of one node, below a budget. It runs in slices, between which
/// its caller may poll it, tighten it or take it apart.
pub trait NodeSearch {
    /// Searches until it is finished or has spent about `ticks`.
    fn run(&mut self, ticks: Ticks, meter: &mut Meter);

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
