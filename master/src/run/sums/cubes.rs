//! An exact count, split into *cubes*: disjoint sets of assignments that fix a few variables each.
//! A cube is counted when its lease ends, and a lease ends once, so nothing is counted twice.

use std::collections::BTreeMap;

use aogrid_inference::kernel::Sum;
use aogrid_inference::sums::Mixture;
use aogrid_model::{Cost, Evidence, State, VarId};
use aogrid_solver::LeaseId;
use serde::{Deserialize, Serialize};

use crate::WorkerId;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Cube {
    fixed: Evidence,
    /// Good variables to split it on, the best first.
    splitters: Vec<VarId>,
    /// The worker that has its search, and the cost of what that has finished.
    begun: Option<(WorkerId, Cost)>,
}

#[derive(Serialize, Deserialize)]
pub struct Cubes {
    /// Of the finished ones.
    pub sum: Mixture,
    open: Vec<Cube>,
    leased: BTreeMap<LeaseId, Cube>,
}

impl Cubes {
    pub fn new() -> Self {
        Self { sum: Mixture::EMPTY, open: vec![Cube::default()], leased: BTreeMap::new() }
    }

    /// Splits the largest cubes until there are this many, as far as it is known how.
    pub fn split_into(&mut self, wanted: usize, domains: &[usize]) {
        while self.open.len() + self.leased.len() < wanted {
            let splittable = (0..self.open.len()).filter(|&at| !self.open[at].splitters.is_empty());
            let Some(at) = splittable.min_by_key(|&at| self.open[at].fixed.len()) else { return };
            let Cube { fixed, mut splitters, .. } = self.open.remove(at);
            let var = splitters.remove(0);
            self.open.extend((0..domains[var] as State).map(|state| Cube {
                fixed: [&fixed[..], &[(var, state)]].concat(),
                splitters: splitters.clone(),
                begun: None,
            }));
        }
    }

    /// The one that this worker left last, or else one that nobody has begun, or else any.
    pub fn lease(&mut self, lease: LeaseId, worker: WorkerId) -> Option<Evidence> {
        let preference =
            |&at: &usize| self.open[at].begun.map_or(1, |(by, _)| 2 * u8::from(by == worker));
        let cube = self.open.remove((0..self.open.len()).max_by_key(preference)?);
        Some(self.leased.entry(lease).or_insert(cube).fixed.clone())
    }

    pub fn finish(&mut self, lease: LeaseId, sum: Mixture) {
        if self.leased.remove(&lease).is_some() {
            self.sum.add(sum);
        }
    }

    pub fn pause(&mut self, lease: LeaseId, worker: WorkerId, so_far: Cost, splitters: Vec<VarId>) {
        let paused = |cube| Cube { splitters, begun: Some((worker, so_far)), ..cube };
        self.open.extend(self.leased.remove(&lease).map(paused));
    }

    /// Ends a lease that gave nothing.
    pub fn take_back(&mut self, lease: LeaseId) {
        self.open.extend(self.leased.remove(&lease));
    }

    /// The whole count costs no more than what is finished.
    pub fn at_most(&self) -> Cost {
        let begun = self.open.iter().chain(self.leased.values()).filter_map(|cube| cube.begun);
        Sum::PLAIN.of(begun.map(|(_, cost)| cost).chain([self.sum.cost]))
    }

    pub fn is_complete(&self) -> bool {
        self.open.is_empty() && self.leased.is_empty()
    }
}
