//! A job's best answer, its bounds and its statistics.

mod answer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aogrid_inference::sums::Mixture;
use aogrid_model::{
    Cost, Evidence, Legend, Progress, State, Stats, Status, StopReason, Task, VarId, WorkerStats,
};
use aogrid_solver::{Algorithm, Epoch, Job, Usage, Valued, tolerance};
use serde::{Deserialize, Serialize};

use super::cases::Answers;
use super::shortlist::Shortlist;
use super::sums::Estimates;
use crate::WorkerId;

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    legend: Legend,
    task: Task,
    query: Vec<VarId>,
    /// When the job arrived, and the time that it had taken by then.
    submitted: (Duration, Duration),
    ended: Option<(Duration, Option<StopReason>)>,
    pub shortlist: Shortlist,
    /// It takes the place of the shortlist if the job sums over everything.
    pub estimates: Option<Estimates>,
    /// They take the place of both if the job has cases.
    pub answers: Option<Answers>,
    /// Why the latest of those to stop early did so.
    child_stop: Option<StopReason>,
    pub conflict: Option<Evidence>,
    /// The latest guess at the share of the work that is done.
    pub done: Option<f64>,
    time_limit: Option<Duration>,
    /// The length of the list that the user asked for.
    best: usize,
    /// The bound that proved the optimum, once the job has gone on to list the rest.
    listing_from: Option<Cost>,
    /// No assignment costs less, apart from those listed.
    pub lower: Cost,
    /// Whether a bound has changed since it was last published.
    changed: bool,
    ordering: Option<Vec<VarId>>,
    pub stats: Stats,
    workers: BTreeMap<WorkerId, WorkerStats>,
    /// Those from before the job was resumed, whose ids may now be other workers'.
    earlier_workers: Vec<WorkerStats>,
    search_seconds: f64,
    build_seconds: f64,
}

impl Record {
    pub fn new(job: &Job, now: Duration, elapsed: Duration) -> Self {
        Self {
            name: job.name.clone(),
            legend: job.legend.clone(),
            task: job.options.task,
            query: job.query.clone(),
            submitted: (now, elapsed),
            ended: None,
            shortlist: Shortlist::new(job),
            estimates: job
                .options
                .task
                .is_sum()
                .then(|| Estimates::new(job.options.confidence_level())),
            answers: Answers::new(job),
            child_stop: None,
            conflict: None,
            done: None,
            time_limit: job.options.time_limit,
            best: job.options.best,
            listing_from: None,
            lower: Cost::NEG_INFINITY,
            changed: false,
            ordering: None,
            stats: Stats::default(),
            workers: BTreeMap::new(),
            earlier_workers: Vec::new(),
            search_seconds: 0.0,
            build_seconds: 0.0,
        }
    }

    /// Starts the clock again, with `elapsed` on it.
    pub fn resume(&mut self, now: Duration, elapsed: Duration, time_limit: Option<Duration>) {
        self.time_limit = time_limit;
        (self.submitted, self.ended) = ((now, elapsed), None);
        self.earlier_workers.extend(std::mem::take(&mut self.workers).into_values());
    }

    pub fn is_open(&self) -> bool {
        self.ended.is_none()
    }

    /// When the job will have taken this long.
    pub fn time_at(&self, taken: Duration) -> Option<Duration> {
        self.submitted.0.checked_add(taken.saturating_sub(self.submitted.1))
    }

    pub fn seconds(&self, now: Duration) -> f64 {
        let until = self.ended.map_or(now, |(at, _)| at);
        until.saturating_sub(self.submitted.0).saturating_add(self.submitted.1).as_secs_f64()
    }

    fn upper(&self) -> Cost {
        self.shortlist.best_cost()
    }

    /// The cutoff, or else the estimate of a sum.
    pub fn guess(&self) -> Cost {
        let estimate = self.estimates.as_ref().and_then(|known| known.estimate(self.lower, false));
        estimate.map_or(self.cutoff(), |estimate| estimate.sum.cost)
    }

    pub fn settle_sum(&mut self, sum: Mixture, method: Algorithm) {
        if let Some(estimates) = &mut self.estimates {
            (self.lower, estimates.most, self.changed) = (sum.cost, sum.cost, true);
            estimates.exact = Some((sum, method));
        }
    }

    pub fn assignment(&self) -> Option<Arc<Vec<State>>> {
        self.shortlist.likeliest()
    }

    /// Only assignments below this matter.
    pub fn cutoff(&self) -> Cost {
        let to_beat =
            if self.listing_from.is_some() { self.shortlist.last_cost() } else { self.upper() };
        to_beat.min(self.legend.ceiling()) - tolerance(&self.legend)
    }

    /// Whether the bounds of the present phase have met.
    pub fn is_proved(&self) -> bool {
        self.lower >= self.cutoff()
    }

    /// Whether the optimum is proved, and the rest of the list is yet to be begun.
    pub fn awaits_listing(&self) -> bool {
        self.best > 1 && self.listing_from.is_none() && self.is_proved() && self.upper().is_finite()
    }

    pub fn begin_listing(&mut self) {
        self.listing_from = Some(self.lower);
    }

    /// Whether nothing is left to prove, to list or to score.
    pub fn is_complete(&self) -> bool {
        if let Some(answers) = &self.answers {
            return answers.given == answers.wanted;
        }
        self.estimates.as_ref().is_some_and(|estimates| estimates.exact.is_some())
            || self.is_proved() && !self.awaits_listing() && self.shortlist.is_scored()
    }

    pub fn offer(&mut self, valued: Valued) -> Result<(), String> {
        let (upper, was_proved) = (self.upper(), self.is_proved());
        self.shortlist.offer(valued)?;
        // Scoring again can move a cost either way, by rounding.
        self.changed |= self.upper() < upper - 1e-11;
        if was_proved {
            self.lower = self.lower.max(self.cutoff());
        }
        Ok(())
    }

    /// Takes a bound on the assignments that are below the cutoff.
    pub fn raise_lower(&mut self, bound: Cost) {
        let bound = bound.min(self.cutoff());
        // A frontier starts from the least finite number, which says nothing.
        if bound > self.lower.max(Cost::MIN) {
            self.changed |= self.listing_from.is_none()
                && (bound - self.lower > 1e-9 || bound == self.cutoff());
            self.lower = bound;
        }
    }

    /// The bounds, if they have changed since the last call.
    pub fn take_change(&mut self, now: Duration) -> Option<Progress> {
        if let Some(estimates) = &mut self.estimates {
            self.changed |= std::mem::take(&mut estimates.changed);
        }
        if self.stats.first_answer_seconds.is_none() && self.guess().is_finite() {
            self.stats.first_answer_seconds = Some(self.seconds(now));
        }
        std::mem::take(&mut self.changed).then(|| self.progress(now))
    }

    pub fn count(&mut self, worker: WorkerId, name: &str, usage: &Usage, closed_subproblem: bool) {
        let own = self
            .workers
            .entry(worker)
            .or_insert_with(|| WorkerStats { name: name.into(), ..WorkerStats::default() });
        own.nodes += usage.nodes;
        own.subproblems += u64::from(closed_subproblem);
        self.stats.nodes += usage.nodes;
        self.stats.subproblems += u64::from(closed_subproblem);
        self.stats.table_entries += usage.table_entries;
        self.stats.peak_memory_bytes = self.stats.peak_memory_bytes.max(usage.peak_memory_bytes);
        if usage.i_bound > 0 {
            self.stats.i_bound = usage.i_bound;
        }
        self.search_seconds += usage.search_seconds;
        self.build_seconds += usage.build_seconds;
    }

    pub fn count_child(&mut self, stats: &Stats, stop: Option<StopReason>) {
        self.stats.nodes += stats.nodes;
        self.stats.table_entries += stats.table_entries;
        self.stats.samples += stats.samples;
        self.child_stop = stop.or(self.child_stop);
    }

    /// Notes that search has moved to this epoch.
    pub fn adopt(&mut self, epoch: &Epoch) {
        self.stats.epochs += 1;
        self.stats.reduced_variables = epoch.ordered.network.variables();
        (self.stats.width, self.stats.height) = (epoch.width, epoch.height);
    }

    pub fn end(&mut self, now: Duration, reason: Option<StopReason>, ordering: Option<Vec<VarId>>) {
        self.ordering = ordering;
        self.ended =
            Some((now, reason.or(self.child_stop).filter(|_| self.status() == Status::Stopped)));
    }

    pub fn status(&self) -> Status {
        if let Some(answers) = &self.answers {
            return if answers.are_final() { Status::Solved } else { Status::Stopped };
        }
        let value = if self.task.is_sum() { self.lower } else { self.upper() };
        match (self.is_complete(), value.is_finite()) {
            (true, true) => Status::Solved,
            (true, false) => Status::Infeasible,
            (false, _) => Status::Stopped,
        }
    }
}
