//! Having impossible evidence explained, as the last lease of its job.

use aogrid_model::Status;
use aogrid_solver::{Activity, Work};

use super::{Offer, Run};
use crate::Command;

impl Run {
    /// Whether the evidence has proved impossible, and has yet to be explained.
    pub(super) fn owes_explanation(&self) -> bool {
        !self.is_explained
            && !self.job.evidence.is_empty()
            && self.record.status() == Status::Infeasible
    }

    pub(super) fn lease_explanation(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        if !self.owes_explanation() || self.is_running(|activity| activity == Activity::Explain) {
            return false;
        }
        self.cancel_all(|_| true, out);
        self.send_unqueued(Work::Explain, Activity::Explain, 0, offer, out);
        true
    }
}
