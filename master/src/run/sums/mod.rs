//! Running a job that sums over every variable: for its probability, or for marginals.

mod cubes;
mod estimates;
mod pieces;
mod series;

use std::time::Duration;

use aogrid_inference::Ticks;
use aogrid_inference::sums::Mixture;
use aogrid_model::StopReason;
use aogrid_solver::{Activity, Algorithm, Epoch, LeaseId, News, Outcome, Work};

pub(super) use cubes::Cubes;
pub use estimates::Estimates;
pub(super) use pieces::Pieces;

use super::{Ending, Held, Offer, Run};
use crate::{Command, WorkerId};
use pieces::Crew;

impl Run {
    /// Returns whether the core was given work.
    pub(super) fn lease_out_sums(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        while self.ending.is_none() && !self.record.is_complete() {
            if let Some(pieces) = &mut self.pieces {
                let Some(piece) = pieces.lease(offer.lease) else { return false };
                let (work, allowance) =
                    (Work::Sum { given: pieces.given.clone(), piece }, pieces.allowance);
                self.send_unqueued(work, Activity::Sum, allowance, offer, out);
                return true;
            } else if self.leases.len() >= self.strategy.cores() {
                return false;
            } else if let Some(assignment) = self.strategy.preparation.pop_front() {
                if self.prepare(assignment, offer, out) {
                    return true;
                }
            } else if self.strategy.has_search_left() {
                return self.lease_cube(offer, out);
            } else if !self.leases.is_empty() {
                return false;
            } else if std::mem::replace(&mut self.searching, true) {
                self.begin_round(offer.cores);
            } else {
                self.follow_planning(offer);
            }
        }
        false
    }

    fn lease_cube(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        self.cubes
            .split_into(self.strategy.cubes(self.job.options.frontier), &self.job.model.domains);
        let Some(cube) = self.cubes.lease(offer.lease, offer.worker) else { return false };
        let allowance = self.strategy.lend_counting();
        self.send_unqueued(Work::Count { cube }, Activity::Count, allowance, offer, out);
        true
    }

    pub(super) fn finish_cube(&mut self, lease: LeaseId, worker: WorkerId, outcome: Outcome) {
        match outcome {
            Outcome::Counted(sum) => self.cubes.finish(lease, sum),
            Outcome::Paused { so_far, splitters } => {
                self.cubes.pause(lease, worker, so_far, splitters)
            }
            _ => self.cubes.take_back(lease),
        }
        self.record.estimates.iter_mut().for_each(|known| known.at_most(self.cubes.at_most()));
        if self.cubes.is_complete() {
            self.record.settle_sum(self.cubes.sum.clone(), Algorithm::Counting);
        }
    }

    fn follow_planning(&mut self, offer: Offer) {
        let Some(epoch) = self.latest.clone() else {
            return self.ending = Some(Ending::Failed("planning gave no epoch".into()));
        };
        self.record.adopt(&epoch);
        let left = self.time_left(offer.now).unwrap_or(Duration::MAX);
        let affordable = self.strategy.eliminating(&epoch, offer.cores, left.as_nanos() as f64);
        let allowance = affordable.or(self.is_affordable.then_some(Ticks::MAX));
        match allowance {
            Some(allowance) => {
                let crew = Crew { cores: offer.cores, workers: offer.workers };
                self.pieces = Some(Pieces::new(epoch, self.job.options.frontier, crew, allowance));
            }
            None => self.prepare_estimates(&epoch, false),
        }
    }

    fn prepare_estimates(&mut self, epoch: &Epoch, is_too_wide: bool) {
        let are_poor = self.record.estimates.as_ref().is_some_and(Estimates::has_poor_samples);
        self.strategy.prepare_estimates(epoch, is_too_wide, are_poor);
    }

    /// Takes in news that only such a job gets.
    pub(super) fn note_of_sums(&mut self, lease: LeaseId, round: u32, news: News) {
        let Some(estimates) = &mut self.record.estimates else { return };
        match news {
            News::AtMost(cost) => estimates.at_most(cost),
            News::Sampled(samples) => estimates.take_samples(lease, round, samples),
            _ => {}
        }
    }

    pub(super) fn finish_propagating(&mut self, sum: Mixture, is_final: bool) {
        let Some(estimates) = &mut self.record.estimates else { return };
        if self.job.options.algorithm == Algorithm::Ijgp {
            estimates.propagated = Some(sum);
            self.ending = is_final.then_some(Ending::Stopped(StopReason::Converged));
        } else {
            estimates.spare_marginals = Some(sum.marginals);
        }
    }

    /// Ends a job whose interval is as narrow as was asked.
    pub(super) fn check_tolerance(&mut self) {
        let width =
            self.record.estimates.as_ref().and_then(|known| known.log10_width(self.record.lower));
        if width.zip(self.job.options.tolerance).is_some_and(|(width, wanted)| width <= wanted) {
            self.ending.get_or_insert(Ending::Stopped(StopReason::Tolerance));
        }
    }

    pub(super) fn finish_piece(
        &mut self,
        lease: LeaseId,
        held: &Held,
        outcome: Outcome,
        out: &mut Vec<Command>,
    ) {
        let (Some(pieces), Some(estimates)) = (&mut self.pieces, &mut self.record.estimates) else {
            return;
        };
        match outcome {
            Outcome::Summed { sum, cutset } => {
                pieces.end_lease(lease, Some(sum));
                estimates.at_most(pieces.sum.cost);
                if pieces.is_complete() {
                    let method =
                        if cutset > 0 { Algorithm::Cutset } else { Algorithm::Elimination };
                    self.record.settle_sum(pieces.sum.clone(), method);
                }
            }
            // Pieces that are done are worth more than a better ordering.
            Outcome::TooWide
                if pieces.finished > 0 && self.job.options.algorithm != Algorithm::Elimination =>
            {
                pieces.end_lease(lease, None);
                pieces.allowance = pieces.allowance.saturating_mul(3);
            }
            Outcome::TooWide => {
                let epoch = pieces.epoch.clone();
                if pieces.allowance == Ticks::MAX {
                    self.ending = Some(Ending::Stopped(StopReason::MemoryLimit));
                }
                self.pieces = None;
                self.cancel_all(|purpose| purpose.activity() == held.purpose.activity(), out);
                self.prepare_estimates(&epoch, true);
            }
            _ => pieces.end_lease(lease, None),
        }
    }
}
