//! An epoch: a reduced model with its cost shifting and its pseudo tree.
//!
//! Subproblems, findings and cache entries belong to one epoch. Only assignments of the original
//! model and global bounds pass between them. An epoch may lack assignments that cost as much as
//! the incumbent, so its bounds hold only up to the cutoff.

use std::fmt;
use std::sync::Arc;

use aogrid_inference::argmin;
use aogrid_inference::reduce::Trail;
use aogrid_inference::sums::Mixture;
use aogrid_model::{Cost, State, VarId};
use aogrid_search::Ordered;
use serde::{Deserialize, Serialize};

use crate::Start;

/// A much better epoch makes elimination this many doublings cheaper,
const WORTHWHILE_LOG2_GAIN: f64 = 0.7;
/// or lacks this share of the states.
const WORTHWHILE_SHRINKING: f64 = 0.1;

/// The id of the lease that planned it.
pub type EpochId = crate::LeaseId;

#[derive(Default, Serialize, Deserialize)]
pub struct Epoch {
    pub id: EpochId,
    pub ordered: Arc<Ordered>,
    pub(crate) lineage: Lineage,
    pub(crate) keeps_marginals: bool,
    /// For a sum, whether the model has so many zeros that counting by search may win.
    pub is_constrained: bool,
    /// The work of exact elimination, by which epochs are compared.
    pub log2_entries: f64,
    pub width: usize,
    pub height: usize,
}

/// The reductions from the original model, one trail per epoch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Lineage(pub Vec<Arc<Trail>>);

impl Lineage {
    pub fn lift(&self, assignment: Vec<State>) -> Vec<State> {
        self.lift_by(assignment, &mut argmin)
    }

    pub fn lift_by(
        &self,
        assignment: Vec<State>,
        choose: &mut dyn FnMut(&[Cost]) -> usize,
    ) -> Vec<State> {
        self.0.iter().rev().fold(assignment, |assignment, trail| trail.lift_by(assignment, choose))
    }
}

impl Epoch {
    /// The assignment of the original model that one of this epoch stands for.
    pub fn lift(&self, assignment: Vec<State>) -> Vec<State> {
        self.lineage.lift(assignment)
    }

    /// The same for marginals, if there are any.
    pub(crate) fn lift_mixture(&self, mut mixture: Mixture) -> Mixture {
        if self.keeps_marginals && mixture.cost.is_finite() {
            let trails = self.lineage.0.iter().rev();
            mixture.marginals =
                trails.fold(mixture.marginals, |own, trail| trail.lift_marginals(own));
        }
        mixture
    }

    /// Its elimination order, over all variables of the original model.
    pub fn ordering(&self) -> Vec<VarId> {
        let own = (0..self.ordered.network.variables()).collect();
        self.lineage.0.iter().rev().fold(own, |order, trail| trail.lift_order(order))
    }

    /// Whether moving here from `current` is worth giving up the progress made there.
    pub fn is_much_better_than(&self, current: &Self) -> bool {
        self.log2_entries <= current.log2_entries - WORTHWHILE_LOG2_GAIN
            || self.is_much_smaller_than(current)
    }

    pub fn is_much_smaller_than(&self, current: &Self) -> bool {
        self.shrinking_from(current) >= WORTHWHILE_SHRINKING
    }

    /// The share of an earlier epoch's states that this one lacks.
    pub fn shrinking_from(&self, earlier: &Self) -> f64 {
        1.0 - self.ordered.network.states() as f64 / earlier.ordered.network.states() as f64
    }

    /// The states of `start` that are left in this epoch.
    pub(crate) fn project(&self, start: &Start) -> Vec<Option<State>> {
        let Some(start) = start else { return vec![None; self.ordered.network.variables()] };
        let known = start.iter().copied().map(Some).collect();
        self.lineage.0.iter().fold(known, |assignment, trail| trail.project(assignment))
    }
}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let network = &self.ordered.network;
        let (variables, states) = (network.variables(), network.states());
        let Self { id, width, height, log2_entries, .. } = self;
        write!(f, "epoch {id}: {variables} variables, {states} states, ")?;
        write!(f, "width {width}, height {height}, 2^{log2_entries:.1} entries")
    }
}
