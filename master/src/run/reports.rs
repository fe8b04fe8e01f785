//! Taking in what workers report, and passing on what follows from it.

use std::sync::Arc;
use std::time::Duration;

use aogrid_model::Winner;
use aogrid_solver::{
    Activity, Algorithm, Assignment, Epoch, Instruction, LeaseId, News, Outcome, Report, Valued,
};

use super::{Ending, Held, Purpose, Run};
use crate::frontier::Frontier;
use crate::{Command, WorkerId};

/// A plan has gained if it makes elimination this many doublings cheaper, or removes this share of
/// the states.
const NOTABLE_LOG2_GAIN: f64 = 0.3;
const NOTABLE_SHRINKING: f64 = 0.03;

impl Run {
    pub fn receive(
        &mut self,
        worker: WorkerId,
        name: &str,
        report: Report,
        now: Duration,
        out: &mut Vec<Command>,
    ) {
        let Report { lease, usage, news } = report;
        let closes = matches!(&news, News::Finished(outcome) if outcome.closes_subproblem());
        self.record.count(worker, name, &usage, closes);
        self.has_news = true;
        let time_left = self.time_left(now);
        self.frontier.iter_mut().for_each(|frontier| frontier.time_left = time_left);
        self.served = self.served.saturating_add(usage.ticks);
        self.diary.ticks += usage.ticks as f64;
        let Some(held) = self.leases.get_mut(&lease) else { return };
        let round = held.round;
        let activity = match &mut held.purpose {
            Purpose::Prepare(assignment) => Some(assignment.activity),
            Purpose::Search(search) => {
                search.spent = search.spent.saturating_add(usage.ticks);
                let each = usage.ticks / self.leased.len().max(1) as u64;
                self.frontier.iter_mut().for_each(|frontier| frontier.pass(each));
                None
            }
        };
        let cutoff = self.record.cutoff();
        let result = match news {
            News::Solution(valued) => {
                self.consider(valued);
                activity
                    .filter(|_| self.record.cutoff() < cutoff)
                    .into_iter()
                    .for_each(|a| self.strategy.credit(a));
                Ok(())
            }
            News::Bound(bound) => {
                if activity == Some(Activity::Probe) {
                    self.static_lower = self.static_lower.max(bound);
                }
                self.record.raise_lower(bound);
                Ok(())
            }
            News::Progress(finding) => {
                self.frontier.as_mut().map_or(Ok(()), |frontier| frontier.apply(finding))
            }
            News::AtMost(_) | News::Sampled(_) => {
                self.note_of_sums(lease, round, news);
                Ok(())
            }
            News::Learned(lessons) => {
                for &other in self.workers.keys().filter(|&&other| other != worker) {
                    out.push(Command::Instruct(
                        other,
                        Instruction::Learn(self.id, lessons.clone()),
                    ));
                }
                Ok(())
            }
            News::Finished(outcome) => {
                let held = self.leases.remove(&lease).expect("found above");
                match (&outcome, activity) {
                    (Outcome::Summed { .. } | Outcome::Counted(_), _) => self.diary.add_subproblem(
                        self.pieces.as_ref().map(|it| it.ticks_each()),
                        usage.ticks as f64,
                    ),
                    (Outcome::Raced(_, lower), Some(Activity::Race(place))) => {
                        self.diary.add_turn(place, self.record.seconds(now), lower.min(cutoff))
                    }
                    _ => {}
                }
                tracing::debug!(
                    ?activity,
                    ticks = usage.ticks,
                    i_bound = usage.i_bound,
                    lower = self.record.lower,
                    cutoff,
                    seconds = self.record.seconds(now),
                    "lease finished"
                );
                self.finish(lease, held, outcome, out)
            }
        };
        if let Err(reason) = result {
            self.ending = Some(Ending::Failed(format!("worker {name}: {reason}")));
        } else if self.record.cutoff() < cutoff
            || self.frontier.as_ref().is_some_and(Frontier::is_due)
        {
            self.revise(out);
        }
        if let Some(Activity::Race(place)) = activity.filter(|_| self.record.is_proved()) {
            let algorithm = self.job.options.algorithm.for_contestant(place).name().into();
            self.record.stats.winner = Some(Winner { contestant: place + 1, algorithm });
        }
        if self.record.cutoff() < cutoff {
            self.share_cutoff(out);
        }
        self.check_tolerance();
        self.announce(now, out);
    }

    /// Searches of the whole model prune with an incumbent from anywhere.
    fn share_cutoff(&self, out: &mut Vec<Command>) {
        for (&lease, held) in self.leases.iter().filter(|(_, held)| {
            matches!(
                held.purpose.activity(),
                Some(Activity::Branch | Activity::Race(_) | Activity::List(_))
            )
        }) {
            out.push(Command::Instruct(
                held.worker,
                Instruction::Tighten(lease, self.record.cutoff()),
            ));
        }
    }

    fn finish(
        &mut self,
        lease: LeaseId,
        held: Held,
        outcome: Outcome,
        out: &mut Vec<Command>,
    ) -> Result<(), String> {
        if let Outcome::OutOfMemory = outcome {
            self.too_small.insert(held.worker);
            // It starts afresh there if room is made.
            if self.workers.remove(&held.worker).is_some() {
                out.push(Command::Instruct(held.worker, Instruction::Unload(self.id)));
            }
            self.take_back(lease, held);
            return Ok(());
        }
        self.release(&held);
        match (outcome, &held.purpose) {
            (Outcome::Failed(reason), ..) => return Err(reason),
            (outcome, Purpose::Prepare(Assignment { activity: Activity::Sum, .. })) => {
                self.finish_piece(lease, &held, outcome, out)
            }
            (outcome, Purpose::Prepare(Assignment { activity: Activity::Count, .. })) => {
                self.finish_cube(lease, held.worker, outcome)
            }
            (outcome, Purpose::Prepare(Assignment { activity: Activity::Cases, .. })) => {
                self.finish_cases(lease, outcome)?
            }
            (Outcome::Explained(conflict), ..) => {
                (self.record.conflict, self.is_explained) = (conflict, true)
            }
            (Outcome::Settled(sum), ..) => {
                let is_ijgp = held.purpose.activity() == Some(Activity::Propagate);
                let method = if is_ijgp { Algorithm::Ijgp } else { Algorithm::FormulaSamplesearch };
                self.record.settle_sum(sum, method);
            }
            (Outcome::Propagated { sum, is_final }, ..) => self.finish_propagating(sum, is_final),
            (Outcome::Affordable, ..) => self.is_affordable = true,
            (Outcome::Probed { at_limit }, ..) => {
                self.heuristic_at_limit = at_limit;
                self.conditioning.iter_mut().for_each(|sets| sets.end_lease(lease, None));
            }
            (Outcome::Planned(epoch), Purpose::Prepare(assignment)) => {
                if let Some(presence) = self.workers.get_mut(&held.worker) {
                    presence.epochs.insert(epoch.id);
                }
                if self.latest.is_none() {
                    self.strategy.scale_first_round(epoch.ordered.network.pass_ticks());
                }
                if self.consider_epoch(epoch) {
                    self.strategy.credit(assignment.activity);
                }
                self.strategy.go_on_with(*assignment);
                self.retire_old_epochs(out);
            }
            (Outcome::Branched(left), &Purpose::Prepare(assignment)) => {
                if let Some(sets) = &mut self.conditioning {
                    sets.end_lease(lease, Some(left));
                    self.record.raise_lower(sets.lower());
                    if sets.is_exhausted() {
                        sets.aspire(sets.lower(), self.record.cutoff());
                        self.strategy.preparation.push_front(assignment);
                    } else {
                        self.strategy.go_on_with(assignment);
                    }
                }
            }
            (
                Outcome::Raced(epoch, lower),
                &Purpose::Prepare(Assignment { activity: Activity::Race(place), .. }),
            ) => {
                // The contestant with the best bound stands for the job.
                if lower > self.record.lower {
                    self.record.adopt(&epoch);
                    self.latest = Some(epoch.clone());
                }
                self.record.raise_lower(lower);
                self.contestants.insert(place, epoch);
                self.retire_old_epochs(out);
            }
            (
                Outcome::Listed,
                &Purpose::Prepare(Assignment { activity: Activity::List(index), .. }),
            ) => self.finish_part(index),
            (Outcome::Closed(finding), Purpose::Search(search)) => {
                self.close_subproblem(search, held.worker, finding)?
            }
            (Outcome::Open(findings), Purpose::Search(search)) => {
                self.reopen_subproblem(search, held.worker, findings)?
            }
            (_, purpose) => {
                self.conditioning.iter_mut().for_each(|sets| sets.end_lease(lease, None));
                if let &Purpose::Prepare(assignment) = purpose {
                    self.strategy.go_on_with(assignment);
                }
            }
        }
        Ok(())
    }

    /// Keeps the better of two epochs. Returns whether the new one is notably better.
    fn consider_epoch(&mut self, epoch: Arc<Epoch>) -> bool {
        tracing::debug!("planned {epoch:?}");
        let (gain, shrinking) = self.latest.as_ref().map_or((f64::INFINITY, 1.0), |latest| {
            (latest.log2_entries - epoch.log2_entries, epoch.shrinking_from(latest))
        });
        // An equal epoch has had more dual ascent.
        if gain >= -1e-9 || shrinking > 0.0 {
            self.latest = Some(epoch);
        }
        gain >= NOTABLE_LOG2_GAIN || shrinking >= NOTABLE_SHRINKING
    }

    /// Keeps an assignment if it is among the best so far. One with no sums is scored here.
    pub(super) fn consider(&mut self, valued: Valued) {
        let kept = if !self.job.fits(&valued.states) {
            Err("a solution does not fit the model".into())
        } else if self.job.has_sums() {
            self.record.offer(valued)
        } else {
            let cost = self.job.model.cost(&valued.states);
            self.record.offer(Valued { rescored: true, ..Valued::at(valued.states, cost) })
        };
        if let Err(reason) = kept {
            self.ending = Some(Ending::Failed(reason));
        }
    }

    /// Publishes a change in the bounds.
    pub(super) fn announce(&mut self, now: Duration, out: &mut Vec<Command>) {
        out.extend(
            self.record.take_change(now).map(|progress| Command::Improved(self.id, progress)),
        );
    }
}
