//! The second phase of an m-best job: with the optimum proved, listing the assignments after it.
//!
//! The space is divided into parts by where an assignment first differs from the optimum. Each part
//! is listed below the cutoff, which is now that of the m-th best.

use std::collections::BTreeSet;
use std::sync::Arc;

use aogrid_model::Cost;
use aogrid_solver::{Activity, Algorithm, Epoch, Part, Start};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::Command;
use crate::conditioning::Conditioning;

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    #[serde(skip)]
    pub epoch: Arc<Epoch>,
    pub optimum: Start,
    parts: usize,
    finished: BTreeSet<usize>,
}

impl Run {
    pub(super) fn begin_listing(&mut self, cores: usize, out: &mut Vec<Command>) {
        self.cancel_all(|_| true, out);
        self.ordering = self.ordering();
        let has_proved = |sets: &Conditioning| {
            sets.epoch.ordered.network.has_sums() && sets.lower() >= self.record.cutoff()
        };
        self.lists_by_join_tree = self.job.options.algorithm == Algorithm::JointreeBb
            || self.conditioning.as_ref().is_some_and(has_proved);
        // Reductions for the optimum alone have lost other solutions.
        let searched = self.frontier.take().map(|frontier| frontier.epoch).or(self.latest.take());
        self.latest = searched.filter(|_| !self.job.options.reduces());
        (self.conditioning, self.heuristic_at_limit) = (None, false);
        self.retire_old_epochs(out);
        self.record.begin_listing();
        self.strategy.begin_listing(cores, self.latest.is_none(), self.lists_by_join_tree);
    }

    /// The part with this index, unless it is finished.
    pub(super) fn part_to_list(
        &mut self,
        index: usize,
        out: &mut Vec<Command>,
    ) -> Option<(Part, Start)> {
        let latest = self.latest.clone()?;
        if self.listing.as_ref().is_none_or(|listing| latest.is_much_better_than(&listing.epoch)) {
            self.cancel_all(|purpose| matches!(purpose.activity(), Some(Activity::List(_))), out);
            self.record.adopt(&latest);
            let (optimum, parts) = (self.record.assignment(), self.strategy.parts());
            self.listing =
                Some(Listing { epoch: latest, optimum, parts, finished: BTreeSet::new() });
            self.retire_old_epochs(out);
        }
        let listing = self.listing.as_ref().filter(|listing| !listing.finished.contains(&index))?;
        Some((Part { index, count: listing.parts }, listing.optimum.clone()))
    }

    pub(super) fn finish_part(&mut self, index: usize) {
        if let Some(listing) = &mut self.listing {
            listing.finished.insert(index);
            if listing.finished.len() == listing.parts {
                self.record.raise_lower(Cost::INFINITY);
            }
        }
    }
}
