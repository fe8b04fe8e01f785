//! The scheduler: a synchronous state machine, with events in and commands out.
//!
//! It reads no clock and opens no socket, so `solve`, the gRPC master and the tests all drive it.

mod children;
mod events;
mod stints;
mod summaries;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::time::Duration;

use aogrid_model::StopReason;
use aogrid_solver::{JobId, LeaseId, News, Report};

use crate::crashes::Crashes;
use crate::run::{Ending, Offer, Run, Snapshot};

pub(crate) use children::FIRST_CHILD;
pub use events::{Command, Event, WorkerId, WorkerInfo};
pub use summaries::{JobState, JobSummary, WorkerSummary};

struct Worker {
    info: WorkerInfo,
    /// Each takes a thread until it is reported finished, even if it was cancelled.
    leases: BTreeMap<LeaseId, stints::Seat>,
    subproblems: u64,
    is_leaving: bool,
}

#[derive(Default)]
pub struct Scheduler {
    running: BTreeMap<JobId, Run>,
    /// Kept whole until they are forgotten, since one that was stopped may be resumed.
    ended: BTreeMap<JobId, (Run, JobState)>,
    workers: BTreeMap<WorkerId, Worker>,
    /// The running jobs that stand for a case, with its job and its row.
    children: BTreeMap<JobId, (JobId, usize)>,
    last_child: JobId,
    last_lease: LeaseId,
    crashes: Crashes,
}

impl Scheduler {
    /// How many workers one piece of work may crash before its job fails. Zero is no limit.
    pub fn set_crash_limit(&mut self, limit: usize) {
        self.crashes.limit = limit;
    }

    /// `now` is the time since any fixed origin.
    pub fn handle(&mut self, now: Duration, event: Event) -> Vec<Command> {
        let mut out = Vec::new();
        match event {
            Event::Submitted { id, job, elapsed } => {
                self.running.values_mut().for_each(|run| run.served = 0);
                self.running.insert(id, Run::new(id, job, now, elapsed, &mut out));
            }
            Event::Resumed { id, job, snapshot, elapsed } => {
                self.running.values_mut().for_each(|run| run.served = 0);
                self.last_lease = self.last_lease.max(snapshot.changing.last_lease);
                self.ended.remove(&id);
                self.running.insert(id, Run::resume(id, job, *snapshot, now, elapsed));
            }
            Event::Cancelled(id) => {
                if let Some(run) = self.running.get_mut(&id) {
                    run.ending = Some(Ending::Stopped(StopReason::Cancelled));
                }
            }
            Event::WorkerJoined { id, info } => {
                let leases = BTreeMap::new();
                self.workers.insert(id, Worker { info, leases, subproblems: 0, is_leaving: false });
            }
            Event::WorkerLeaving(id) => {
                self.workers.entry(id).and_modify(|worker| worker.is_leaving = true);
            }
            Event::WorkerLost(id) => self.lose_worker(id, now),
            Event::WorkerDied(id) => {
                self.blame_work(id, now);
                self.lose_worker(id, now);
            }
            Event::Reported { worker, report } => self.receive(worker, report, now, &mut out),
            Event::Tick => {}
        }
        self.crashes.resume_due(now);
        self.end_jobs(now, &mut out);
        loop {
            self.start_children(now, &mut out);
            self.fill_cores(now, &mut out);
            // A child that ends here may leave its core idle, with no report to come.
            let children = self.children.len();
            self.end_jobs(now, &mut out);
            if self.children.len() == children {
                break;
            }
        }
        self.running.range_mut(..FIRST_CHILD).for_each(|(_, run)| run.renew_outlook(now));
        out.retain(|command| !matches!(command, Command::Improved(FIRST_CHILD.., _)));
        out
    }

    fn lose_worker(&mut self, id: WorkerId, now: Duration) {
        if let Some(worker) = self.workers.remove(&id) {
            worker.leases.values().for_each(|seat| self.vacate(&worker.info.name, seat, now));
        }
        self.running.values_mut().for_each(|run| run.lose_worker(id));
    }

    fn blame_work(&mut self, id: WorkerId, now: Duration) {
        let Some(worker) = self.workers.get(&id).filter(|worker| !worker.is_leaving) else {
            return;
        };
        let held = worker.pieces().copied().collect();
        if let Some((job, reason)) = self.crashes.blame(&worker.info.name, &held, now) {
            self.running.entry(job).and_modify(|run| run.ending = Some(Ending::Failed(reason)));
        }
    }

    fn receive(&mut self, id: WorkerId, report: Report, now: Duration, out: &mut Vec<Command>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Some(&seat) = worker.leases.get(&report.lease) else { return };
        let (piece, name) = (seat.piece, worker.info.name.clone());
        let has_finished = matches!(report.news, News::Finished(_));
        if let News::Finished(outcome) = &report.news {
            worker.leases.remove(&report.lease);
            worker.subproblems += u64::from(outcome.closes_subproblem());
        }
        if let Some(run) = self.running.get_mut(&piece.job) {
            run.receive(id, &name, report, now, out);
        }
        if has_finished {
            self.vacate(&name, &seat, now);
            self.crashes.clear(piece, self.workers.values().flat_map(Worker::pieces));
        }
    }

    fn cores(&self) -> usize {
        self.workers.values().map(|worker| worker.info.threads).sum()
    }

    /// Offers each free core, least busy worker first, to the job that has had least.
    ///
    /// A young job with no core may also take one more than a worker has, so that an easy model
    /// does not wait for the long leases of a hard one.
    fn fill_cores(&mut self, now: Duration, out: &mut Vec<Command>) {
        let (cores, workers) = (self.cores(), self.workers.len());
        let may_overfill =
            |run: &Run| run.is_young() && run.busy_cores() == 0 && !run.is_part_of_batch();
        let overfills = self.running.values().any(may_overfill);
        let rank = |id: WorkerId, worker: &Worker| {
            let (busy, threads) = (worker.leases.len(), worker.info.threads);
            let has_room = busy < threads + usize::from(overfills) && !worker.is_leaving;
            has_room.then_some(Reverse((busy == threads, busy, id)))
        };
        let mut free: BinaryHeap<_> =
            self.workers.iter().filter_map(|(&id, worker)| rank(id, worker)).collect();
        // Spares a job from telling hundreds of idle workers the same thing.
        let mut refused = BTreeSet::new();
        while let Some(Reverse((is_full, _, id))) = free.pop() {
            let families = self.cores_of_families();
            let worker = self.workers.get_mut(&id).expect("it was just ranked");
            let offer = Offer { worker: id, lease: self.last_lease + 1, cores, workers, now };
            let may_take = |(job, run): &(&JobId, &mut Run)| {
                let is_there = || worker.pieces().any(|held| held.job == **job);
                (!is_full || may_overfill(run) && !is_there())
                    && !self.crashes.is_paused(**job)
                    && run.likeness(id).is_none_or(|like| !refused.contains(&(**job, like)))
            };
            let mut runs: Vec<_> = self.running.iter_mut().filter(may_take).collect();
            runs.sort_by_key(|&(job, ref run)| {
                let family = self.children.get(job).and_then(|(parent, _)| families.get(parent));
                (run.share(family.copied().unwrap_or(run.busy_cores())), run.busy_cores())
            });
            for (&job, run) in runs {
                if worker.pieces().any(|held| self.crashes.keeps_apart(held.job, job)) {
                    // A job with no core would starve unless the worker is left to run empty.
                    if run.busy_cores() == 0 && !run.too_small.contains(&id) {
                        break;
                    }
                } else if run.lease_out(offer, out) {
                    let lease = out.iter().rev().find_map(Command::lease).expect("it was sent");
                    worker.seat(lease, now);
                    self.last_lease = lease.id;
                    refused.retain(|&(other, _)| other != job);
                    free.extend(rank(id, worker));
                    break;
                } else {
                    refused.extend(run.likeness(id).map(|like| (job, like)));
                }
            }
        }
    }

    fn end_jobs(&mut self, now: Duration, out: &mut Vec<Command>) {
        // While any job can go on, its end may make room for the others.
        let fits_nowhere = |(job, run): (&JobId, &Run)| {
            self.workers.keys().all(|id| run.too_small.contains(id))
                || self.children.values().any(|(parent, _)| parent == job)
        };
        let none_fits = !self.workers.is_empty() && self.running.iter().all(fits_nowhere);
        let has_children = !self.children.is_empty();
        let jobs = self.running.len();
        for (&id, run) in self.running.iter_mut().filter(|(_, run)| run.ending.is_none()) {
            if run.is_proved() {
                run.ending = Some(Ending::Proved);
            } else if run.deadline().is_some_and(|deadline| now >= deadline) {
                run.ending = Some(Ending::Stopped(StopReason::TimeLimit));
            } else if none_fits && (id >= FIRST_CHILD || !has_children) {
                run.ending = Some(Ending::Stopped(StopReason::MemoryLimit));
            }
        }
        self.end_orphans();
        // Children come first, so that their parents have their answers.
        while let Some((&id, _)) = self.running.iter().rfind(|(_, run)| run.ending.is_some()) {
            self.vacate_all(id, now);
            let mut run = self.running.remove(&id).expect("it was just found");
            let (reason, state) = match run.ending.take() {
                Some(Ending::Stopped(reason)) => (Some(reason), JobState::Ended),
                Some(Ending::Failed(reason)) => (None, JobState::Failed(reason)),
                Some(Ending::Proved) | None => (None, JobState::Ended),
            };
            run.record.end(now, reason, run.ordering());
            run.unload(out);
            self.crashes.forget(id);
            if id >= FIRST_CHILD {
                self.hand_to_parent(id, &run, state, now);
            } else {
                out.push(Command::Finished(id));
                self.ended.insert(id, (run, state));
            }
        }
        if self.running.len() < jobs {
            self.running.values_mut().for_each(|run| run.too_small.clear());
        }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.running.values().filter_map(Run::deadline).chain(self.crashes.next_resumption()).min()
    }

    fn run(&self, id: JobId) -> Option<(&Run, JobState)> {
        let running = self.running.get(&id).map(|run| (run, JobState::Running));
        running.or_else(|| self.ended.get(&id).map(|(run, state)| (run, state.clone())))
    }

    /// All of a job's progress, which reads back as an owned [`Snapshot`].
    pub fn snapshot(&self, id: JobId) -> Option<Snapshot<&Run>> {
        self.run(id).map(|(run, _)| run.snapshot(self.last_lease))
    }

    /// The running jobs that workers have reported on since the last call.
    pub fn take_changed(&mut self) -> Vec<JobId> {
        let changed =
            |(&id, run): (&JobId, &mut Run)| std::mem::take(&mut run.has_news).then_some(id);
        self.running.range_mut(..FIRST_CHILD).filter_map(changed).collect()
    }

    /// The log2 of the ticks that a leased subproblem should take.
    pub fn estimate(&self, job: JobId, lease: LeaseId) -> Option<f64> {
        self.running.get(&job)?.estimate(lease)
    }

    /// The ticks that the frontiers have taken since the last call.
    pub fn take_work(&mut self) -> u64 {
        self.running.values_mut().map(Run::take_work).sum()
    }

    /// Frees a job if it has ended, and returns whether it had.
    pub fn forget(&mut self, id: JobId) -> bool {
        self.ended.remove(&id).is_some()
    }
}
