//! The open conditioning sets of the search with a dynamic ordering.
//!
//! Against a poor incumbent, propagation deletes almost nothing. So the search first aspires to a
//! target well below it, which turns steep costs into zeros. It either finds an assignment there or
//! proves the target a lower bound, and starts again with a looser one.

use std::collections::BTreeMap;
use std::sync::Arc;

use aogrid_model::Cost;
use aogrid_search::dynamic::Conditioned;
use aogrid_solver::{Branching, Epoch, LeaseId};
use serde::{Deserialize, Serialize};

/// The share of the gap at which each attempt sets its target.
const ASPIRATIONS: [f64; 2] = [0.125, 0.4];

/// Together, the sets cover every assignment of the epoch that is below the target and the cutoff.
#[derive(Serialize, Deserialize)]
pub struct Conditioning {
    #[serde(skip)]
    pub epoch: Arc<Epoch>,
    pub target: Cost,
    attempts: usize,
    /// The target of the attempt before.
    refuted: Cost,
    free: Branching,
    /// Kept until the lease ends, in case its worker is lost.
    leased: BTreeMap<LeaseId, Vec<Conditioned>>,
}

impl Conditioning {
    pub fn new(epoch: Arc<Epoch>, lower: Cost, cutoff: Cost) -> Self {
        let mut sets = Self {
            target: Cost::NEG_INFINITY,
            epoch,
            attempts: 0,
            refuted: Cost::NEG_INFINITY,
            free: Branching { open: Vec::new(), conflicts: Vec::new() },
            leased: BTreeMap::new(),
        };
        sets.aspire(lower, cutoff);
        sets
    }

    /// Starts the next attempt, given the job's bounds.
    pub fn aspire(&mut self, lower: Cost, cutoff: Cost) {
        let share = ASPIRATIONS.get(self.attempts).filter(|_| (cutoff - lower).is_finite());
        let target = share.map_or(Cost::INFINITY, |share| lower + share * (cutoff - lower));
        self.refuted = std::mem::replace(&mut self.target, target);
        self.attempts += 1;
        self.free.open = vec![Conditioned::EVERYTHING];
    }

    /// Whether this attempt has searched everything.
    pub fn is_exhausted(&self) -> bool {
        self.free.open.is_empty() && self.leased.is_empty()
    }

    /// Deals one of `hands` equal hands of the free sets, unless there are none.
    pub fn lease(&mut self, lease: LeaseId, hands: usize) -> Option<Branching> {
        self.free.open.sort_unstable_by(|a, b| b.cmp(a));
        let mut places = 0..;
        let is_dealt = |_: &mut Conditioned| places.next().is_some_and(|place| place % hands == 0);
        let open: Vec<_> = self.free.open.extract_if(.., is_dealt).collect();
        (!open.is_empty()).then(|| {
            self.leased.insert(lease, open.clone());
            Branching { open, conflicts: self.free.conflicts.clone() }
        })
    }

    /// Ends a lease with what is left of its sets, or with all of them if it gave no result.
    pub fn end_lease(&mut self, lease: LeaseId, left: Option<Branching>) {
        match (self.leased.remove(&lease), left) {
            (Some(_), Some(left)) => {
                self.free.open.extend(left.open);
                self.free.conflicts = left.conflicts;
            }
            (Some(open), None) => self.free.open.extend(open),
            (None, _) => {}
        }
    }

    /// No assignment below the cutoff costs less.
    pub fn lower(&self) -> Cost {
        let sets = self.leased.values().flatten().chain(&self.free.open);
        sets.map(|set| set.lower).fold(self.target, Cost::min).max(self.refuted)
    }
}
