//! Having the sums of the best assignments done in the original model. One that is too wide gets
//! more work every round, which tightens its bounds.

use aogrid_inference::Ticks;
use aogrid_model::State;
use aogrid_solver::{Activity, Work};

use super::{Offer, Run};
use crate::Command;

const ASSIGNMENTS_PER_LEASE: usize = 256;

impl Run {
    /// Returns whether the core was given such work.
    pub(super) fn lease_valuing(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        if let Some(start) = self.unvalued_start.take() {
            return self.send_valuing(vec![start], self.strategy.valuing(), offer, out);
        }
        if self.record.shortlist.is_scored() || self.is_running(|other| other == Activity::Value) {
            return false;
        }
        let mut allowance = self.strategy.valuing();
        if self.record.is_proved() {
            self.record.shortlist.drop_rivals();
            let tried = self.record.shortlist.least_tried().unwrap_or(0);
            allowance = allowance.max(tried.saturating_mul(3));
        } else if self.strategy.is_young() || self.strategy.is_listing() {
            // Most of these will soon be replaced.
            return false;
        }
        let assignments = self.record.shortlist.take_unscored(allowance, ASSIGNMENTS_PER_LEASE);
        !assignments.is_empty() && self.send_valuing(assignments, allowance, offer, out)
    }

    fn send_valuing(
        &mut self,
        assignments: Vec<Vec<State>>,
        allowance: Ticks,
        offer: Offer,
        out: &mut Vec<Command>,
    ) -> bool {
        self.send_unqueued(Work::Value { assignments }, Activity::Value, allowance, offer, out);
        true
    }
}
