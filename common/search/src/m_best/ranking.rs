//! The costs of the m best solutions known to exist, which bound what is still worth finding.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use aogrid_model::Cost;

/// Something with a cost. A heap of them gives up the cheapest first.
pub struct Ranked<T>(pub Cost, pub T);

impl<T> Ord for Ranked<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.total_cmp(&self.0)
    }
}

impl<T> PartialOrd for Ranked<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Ranked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Ranked<T> {}

/// The least `wanted` costs that have been admitted.
pub struct Ranking {
    wanted: usize,
    /// A solution must beat the m-th by this much to take its place.
    tolerance: Cost,
    /// The dearest first.
    costs: BinaryHeap<Reverse<Ranked<()>>>,
    /// Others have found m solutions that leave only those below this.
    pub outer_cutoff: Cost,
}

impl Ranking {
    pub fn new(wanted: usize, tolerance: Cost, outer_cutoff: Cost) -> Self {
        Self { wanted, tolerance, costs: BinaryHeap::new(), outer_cutoff }
    }

    fn last(&self) -> Cost {
        self.costs
            .peek()
            .filter(|_| self.costs.len() == self.wanted)
            .map_or(Cost::INFINITY, |last| last.0.0)
    }

    /// A solution that is not yet counted must cost less than this.
    pub fn cutoff(&self) -> Cost {
        self.outer_cutoff.min(self.last() - self.tolerance)
    }

    /// Counts a new solution, if it is below the cutoff.
    pub fn admit(&mut self, cost: Cost) -> bool {
        let admitted = cost < self.cutoff();
        if admitted {
            // `Ranked` orders the cheapest first, and `Reverse` undoes that.
            self.costs.push(Reverse(Ranked(cost, ())));
            if self.costs.len() > self.wanted {
                self.costs.pop();
            }
        }
        admitted
    }

    /// Whether a solution of this cost, counted or not, could be in the final list.
    pub fn matters(&self, cost: Cost, counted: bool) -> bool {
        if counted { cost <= self.last() && cost < self.outer_cutoff } else { cost < self.cutoff() }
    }
}
