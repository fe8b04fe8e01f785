//! The scheduler: a synchronous state machine, with events in and commands out.
//!
//! It reads no clock and opens no socket, so `solve`, the gRPC master and the tests all drive it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use aogrid_model::{Answer, Progress, Status, StopReason};
use aogrid_solver::{Instruction, Job, JobId, LeaseId, News, Report};

use crate::run::{Ending, Offer, Record, Run};

pub type WorkerId = u64;

#[derive(Clone, Debug)]
pub struct WorkerInfo {
    pub name: String,
    pub threads: usize,
    pub memory: u64,
}

#[derive(Debug)]
pub enum Event {
    /// `elapsed` is the time that the client has spent already. It counts towards the time limit.
    Submitted {
        id: JobId,
        job: Arc<Job>,
        elapsed: Duration,
    },
    /// Ends the job with its best answer. Harmless if it has ended.
    Cancelled(JobId),
    /// Ids are never used twice.
    WorkerJoined {
        id: WorkerId,
        info: WorkerInfo,
    },
    WorkerLost(WorkerId),
    Reported {
        worker: WorkerId,
        report: Report,
    },
    /// Due at [`Scheduler::next_deadline`].
    Tick,
}

#[derive(Debug)]
pub enum Command {
    Instruct(WorkerId, Instruction),
    /// A bound has changed.
    Improved(JobId, Progress),
    /// The job's answer is final.
    Finished(JobId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobState {
    Running,
    Ended,
    /// An internal error.
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct JobSummary {
    pub id: JobId,
    pub name: String,
    pub state: JobState,
    pub status: Status,
    pub progress: Progress,
}

#[derive(Clone, Debug)]
pub struct WorkerSummary {
    pub id: WorkerId,
    pub info: WorkerInfo,
    pub busy: usize,
    pub subproblems: u64,
}

struct Worker {
    info: WorkerInfo,
    /// Each takes a thread until it is reported finished, even if it was cancelled.
    leases: BTreeMap<LeaseId, JobId>,
    subproblems: u64,
}

#[derive(Default)]
pub struct Scheduler {
    running: BTreeMap<JobId, Run>,
    ended: BTreeMap<JobId, (Record, JobState)>,
    workers: BTreeMap<WorkerId, Worker>,
    last_lease: LeaseId,
}

impl Scheduler {
    /// `now` is the time since any fixed origin.
    pub fn handle(&mut self, now: Duration, event: Event) -> Vec<Command> {
        let mut out = Vec::new();
        match event {
            Event::Submitted { id, job, elapsed } => {
                self.running.values_mut().for_each(|run| run.served = 0);
                self.running.insert(id, Run::new(id, job, now, elapsed, &mut out));
            }
            Event::Cancelled(id) => {
                if let Some(run) = self.running.get_mut(&id) {
                    run.ending = Some(Ending::Stopped(StopReason::Cancelled));
                }
            }
            Event::WorkerJoined { id, info } => {
                self.workers.insert(id, Worker { info, leases: BTreeMap::new(), subproblems: 0 });
            }
            Event::WorkerLost(id) => {
                self.workers.remove(&id);
                self.running.values_mut().for_each(|run| run.lose_worker(id));
            }
            Event::Reported { worker, report } => self.receive(worker, report, now, &mut out),
            Event::Tick => {}
        }
        self.end_jobs(now, &mut out);
        self.fill_cores(now, &mut out);
        self.end_jobs(now, &mut out);
        out
    }

    fn receive(&mut self, id: WorkerId, report: Report, now: Duration, out: &mut Vec<Command>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(&job) = worker.leases.get(&report.lease) else { return };
        if let News::Finished(outcome) = &report.news {
            worker.leases.remove(&report.lease);
            worker.subproblems += u64::from(outcome.closes_subproblem());
        }
        if let Some(run) = self.running.get_mut(&job) {
            run.receive(id, &worker.info.name, report, now, out);
        }
    }

    /// Offers each free core, least busy worker first, to the job that has had least.
    ///
    /// A young job with no core may also take one more than a worker has, so that an easy model
    /// does not wait for the long leases of a hard one.
    fn fill_cores(&mut self, now: Duration, out: &mut Vec<Command>) {
        let cores = self.workers.values().map(|worker| worker.info.threads).sum();
        let workers = self.workers.len();
        let mut unwanted = BTreeSet::new();
        loop {
            let has_room = |(id, worker): &(&WorkerId, &mut Worker)| {
                worker.leases.len() <= worker.info.threads && !unwanted.contains(*id)
            };
            let is_full = |worker: &Worker| worker.leases.len() == worker.info.threads;
            let free = self.workers.iter_mut().filter(has_room);
            let Some((&id, worker)) =
                free.min_by_key(|(_, worker)| (is_full(worker), worker.leases.len()))
            else {
                return;
            };
            let offer = Offer { worker: id, lease: self.last_lease + 1, cores, workers, now };
            let may_take = |(job, run): &(&JobId, &mut Run)| {
                !is_full(worker)
                    || run.is_young()
                        && run.busy_cores() == 0
                        && !worker.leases.values().any(|held| held == *job)
            };
            let mut runs: Vec<_> = self.running.iter_mut().filter(may_take).collect();
            runs.sort_by_key(|(_, run)| (run.busy_cores(), run.served));
            match runs.into_iter().find_map(|(&job, run)| run.lease_out(offer, out).then_some(job))
            {
                Some(job) => {
                    worker.leases.insert(offer.lease, job);
                    self.last_lease = offer.lease;
                }
                None => drop(unwanted.insert(id)),
            }
        }
    }

    fn end_jobs(&mut self, now: Duration, out: &mut Vec<Command>) {
        // While any job can go on, its end may make room for the others.
        let fits_nowhere = |run: &Run| self.workers.keys().all(|id| run.too_small.contains(id));
        let none_fits = !self.workers.is_empty() && self.running.values().all(fits_nowhere);
        let jobs = self.running.len();
        for run in self.running.values_mut().filter(|run| run.ending.is_none()) {
            if run.is_proved() {
                run.ending = Some(Ending::Proved);
            } else if run.deadline().is_some_and(|deadline| now >= deadline) {
                run.ending = Some(Ending::Stopped(StopReason::TimeLimit));
            } else if none_fits {
                run.ending = Some(Ending::Stopped(StopReason::MemoryLimit));
            }
        }
        for (id, mut run) in self.running.extract_if(.., |_, run| run.ending.is_some()) {
            let (reason, state) = match run.ending.take() {
                Some(Ending::Stopped(reason)) => (Some(reason), JobState::Ended),
                Some(Ending::Failed(reason)) => (None, JobState::Failed(reason)),
                Some(Ending::Proved) | None => (None, JobState::Ended),
            };
            run.record.end(now, reason, run.ordering());
            out.push(Command::Finished(id));
            run.unload(out);
            // They stop within moments, and the next job need not wait for that.
            self.workers.values_mut().for_each(|worker| worker.leases.retain(|_, job| *job != id));
            self.ended.insert(id, (run.record, state));
        }
        if self.running.len() < jobs {
            self.running.values_mut().for_each(|run| run.too_small.clear());
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.running.values().filter_map(Run::deadline).min()
    }

    fn record(&self, id: JobId) -> Option<(&Record, JobState)> {
        let running = self.running.get(&id).map(|run| (&run.record, JobState::Running));
        running.or_else(|| self.ended.get(&id).map(|(record, state)| (record, state.clone())))
    }

    pub fn job(&self, now: Duration, id: JobId) -> Option<JobSummary> {
        let (record, state) = self.record(id)?;
        Some(JobSummary {
            id,
            name: record.name.clone(),
            state,
            status: record.status(),
            progress: record.progress(now),
        })
    }

    /// The best so far while the job runs.
    pub fn answer(&self, now: Duration, id: JobId) -> Option<Answer> {
        self.record(id).map(|(record, _)| record.answer(now))
    }

    pub fn jobs(&self, now: Duration) -> Vec<JobSummary> {
        let ids: BTreeSet<_> = self.running.keys().chain(self.ended.keys()).collect();
        ids.into_iter().filter_map(|&id| self.job(now, id)).collect()
    }

    pub fn unfinished_jobs(&self) -> usize {
        self.running.len()
    }

    pub fn workers(&self) -> Vec<WorkerSummary> {
        let summary = |(&id, worker): (&WorkerId, &Worker)| WorkerSummary {
            id,
            info: worker.info.clone(),
            busy: worker.leases.len(),
            subproblems: worker.subproblems,
        };
        self.workers.iter().map(summary).collect()
    }
}
