//! The scheduler with a clock and a store, and the streams that its commands go to.
//!
//! A send fails only if the peer is gone. Its service reports a lost worker, and the next
//! heartbeat drops a lost watcher, so nothing else here minds a failed send.

mod storing;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_model::{Answer, Progress};
use aogrid_proto::text::printable;
use aogrid_solver::{Instruction, Job, JobId, Report};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tonic::Status;
use tracing::info;

use crate::pages::MOST_CHANGES;
use crate::store::{Pace, Store, StoreError};
use crate::{
    Charts, Command, Event, JobState, JobSummary, Scheduler, WorkerId, WorkerInfo, WorkerSummary,
};

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(200);

/// What a watcher hears about a job. The last one is the answer or the failure.
#[derive(Clone)]
pub enum News {
    Improved(Progress),
    Heartbeat { progress: Progress, workers: usize },
    Answer(Arc<Answer>),
    Failed(String),
}

pub struct Hub {
    scheduler: Scheduler,
    store: Store,
    origin: Instant,
    last_worker: WorkerId,
    workers: HashMap<WorkerId, UnboundedSender<Instruction>>,
    /// The jobs that are ahead of the store, with the changes of their bounds that it lacks.
    unsaved: BTreeMap<JobId, Vec<Progress>>,
    pace: Pace,
    /// Whether a failure to save has been logged, and still lasts.
    is_behind: bool,
    /// Only of running jobs.
    watchers: Vec<(JobId, UnboundedSender<News>)>,
    next_heartbeat: Duration,
}

impl Hub {
    /// Takes up the jobs that were running when the store was last used.
    pub fn new(crash_limit: usize, store: Store) -> Result<Self, StoreError> {
        let mut scheduler = Scheduler::default();
        scheduler.set_crash_limit(crash_limit);
        let mut hub = Self {
            scheduler,
            store,
            origin: Instant::now(),
            last_worker: 0,
            workers: HashMap::new(),
            unsaved: BTreeMap::new(),
            pace: Pace::after(Instant::now()),
            is_behind: false,
            watchers: Vec::new(),
            next_heartbeat: Duration::ZERO,
        };
        hub.recover()?;
        Ok(hub)
    }

    /// Starts a job that has been staged under this id.
    pub fn submit(&mut self, id: JobId, job: Job, elapsed: Duration) -> Result<(), Status> {
        let began = Instant::now();
        self.store.admit(id, &job, elapsed)?;
        info!(job = id, name = %job.name, "job submitted");
        let (job, elapsed) = (Arc::new(job), elapsed + began.elapsed());
        self.handle(Event::Submitted { id, job, elapsed });
        Ok(())
    }

    pub fn cancel(&mut self, id: JobId) -> Result<JobSummary, Status> {
        self.handle(Event::Cancelled(id));
        self.job(id)
    }

    /// The news of a job from its start: to its end if `wait`, else to its best answer so far.
    pub fn watch(&mut self, id: JobId, wait: bool) -> Result<UnboundedReceiver<News>, Status> {
        let job = self.job(id)?;
        let (watcher, news) = unbounded_channel();
        for &progress in
            self.store.history(id, None)?.iter().chain(self.unsaved.get(&id).into_iter().flatten())
        {
            watcher.send(News::Improved(progress)).ok();
        }
        if let Some(heartbeat) =
            self.heartbeat(id).filter(|_| wait && job.state == JobState::Running)
        {
            watcher.send(heartbeat).ok();
            self.watchers.push((id, watcher));
        } else {
            watcher.send(self.outcome(job)).ok();
        }
        Ok(news)
    }

    pub fn job(&self, id: JobId) -> Result<JobSummary, Status> {
        let unknown = || {
            Status::not_found(format!(
                "the master has no job {id}; `aogrid jobs` lists those it has"
            ))
        };
        self.scheduler
            .job(self.now(), id)
            .map_or_else(|| self.store.job(id)?.ok_or_else(unknown), Ok)
    }

    pub fn jobs(&self) -> Result<Vec<JobSummary>, Status> {
        let latest =
            |stored: JobSummary| self.scheduler.job(self.now(), stored.id).unwrap_or(stored);
        Ok(self.store.jobs()?.into_iter().map(latest).collect())
    }

    /// The latest jobs, and before them any older ones that are still in memory.
    pub fn latest_jobs(&self, count: usize) -> Result<Vec<JobSummary>, Status> {
        let all = self.store.latest_jobs(count)?.into_iter().chain(self.scheduler.jobs(self.now()));
        Ok(all.map(|job| (job.id, job)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    /// The best so far, while the job runs.
    pub fn answer(&self, id: JobId) -> Result<Answer, Status> {
        let live = self.scheduler.answer(self.now(), self.job(id)?.id);
        let answer = live.map_or_else(|| self.store.answer(id), |answer| Ok(Some(answer)))?;
        answer.ok_or_else(|| Status::not_found("its answer is missing from the store"))
    }

    pub fn charts(&self, id: JobId) -> Result<Charts, Status> {
        let live = self.scheduler.charts(self.now(), id);
        Ok(live
            .map_or_else(|| self.store.charts(id), |charts| Ok(Some(charts)))?
            .unwrap_or_default())
    }

    /// Enough of the changes of a job's bounds to draw them.
    pub fn sampled_history(&self, id: JobId) -> Result<Vec<Progress>, Status> {
        let mut history = self.store.history(id, Some(MOST_CHANGES as u32))?;
        history.extend(self.unsaved.get(&id).into_iter().flatten());
        Ok(history)
    }

    pub fn unfinished_jobs(&self) -> usize {
        self.scheduler.unfinished_jobs()
    }

    pub fn workers(&self) -> Vec<WorkerSummary> {
        self.scheduler.workers()
    }

    pub fn worker_count(&self) -> usize {
        self.workers.len()
    }

    pub fn join(&mut self, mut info: WorkerInfo, stream: UnboundedSender<Instruction>) -> WorkerId {
        self.last_worker += 1;
        let id = self.last_worker;
        info.name = printable(&info.name);
        if self.scheduler.workers().iter().any(|other| other.info.name == info.name) {
            info.name += &format!("#{id}");
        }
        info!(worker = id, name = %info.name, threads = info.threads, "worker joined");
        self.workers.insert(id, stream);
        self.handle(Event::WorkerJoined { id, info });
        id
    }

    pub fn report(&mut self, worker: WorkerId, report: Report) {
        self.handle(Event::Reported { worker, report });
    }

    pub fn drain(&mut self, worker: WorkerId) {
        self.handle(Event::WorkerLeaving(worker));
    }

    /// `has_died`: its process ended without closing the stream.
    pub fn leave(&mut self, worker: WorkerId, has_died: bool) {
        self.workers.remove(&worker);
        self.handle(if has_died { Event::WorkerDied(worker) } else { Event::WorkerLost(worker) });
    }

    /// Gives the scheduler its tick, the store its snapshots and the watchers their heartbeats,
    /// if these are due.
    pub fn run_timers(&mut self) {
        let now = self.now();
        if self.scheduler.next_deadline().is_some_and(|deadline| deadline <= now) {
            self.handle(Event::Tick);
        }
        if self.pace.until_due().is_zero() {
            self.save_all(false);
        }
        if self.next_heartbeat <= now {
            self.next_heartbeat = now + HEARTBEAT_INTERVAL;
            self.watchers.retain(|(_, watcher)| !watcher.is_closed());
            for (id, watcher) in &self.watchers {
                if let Some(heartbeat) = self.heartbeat(*id) {
                    watcher.send(heartbeat).ok();
                }
            }
        }
    }

    pub fn until_next_timer(&self) -> Option<Duration> {
        let heartbeat = (!self.watchers.is_empty()).then_some(self.next_heartbeat);
        let earliest = self.scheduler.next_deadline().into_iter().chain(heartbeat).min();
        let may_change = self.unfinished_jobs() > 0 || !self.unsaved.is_empty();
        let saving = may_change.then(|| self.pace.until_due());
        earliest.map(|at| at.saturating_sub(self.now())).into_iter().chain(saving).min()
    }

    fn now(&self) -> Duration {
        self.origin.elapsed()
    }

    fn handle(&mut self, event: Event) {
        for command in self.scheduler.handle(self.now(), event) {
            match command {
                Command::Instruct(worker, instruction) => {
                    if let Some(stream) = self.workers.get(&worker) {
                        stream.send(instruction).ok();
                    }
                }
                Command::Improved(id, progress) => {
                    self.unsaved.entry(id).or_default().push(progress);
                    self.broadcast(id, &News::Improved(progress));
                }
                Command::Finished(id) => {
                    let job = self.scheduler.job(self.now(), id).expect("it has just ended");
                    let outcome = self.outcome(job);
                    let is_saved = self.try_to_save(id, false);
                    self.broadcast(id, &outcome);
                    if is_saved {
                        self.forget(id);
                    }
                    self.watchers.retain(|&(watched, _)| watched != id);
                    info!(job = id, "job ended");
                }
            }
        }
    }

    fn broadcast(&self, id: JobId, news: &News) {
        for (_, watcher) in self.watchers.iter().filter(|(watched, _)| *watched == id) {
            watcher.send(news.clone()).ok();
        }
    }

    fn heartbeat(&self, id: JobId) -> Option<News> {
        let progress = self.scheduler.job(self.now(), id)?.progress;
        Some(News::Heartbeat { progress, workers: self.worker_count() })
    }

    fn outcome(&self, job: JobSummary) -> News {
        if let JobState::Failed(reason) = job.state {
            return News::Failed(reason);
        }
        let failed = |status: Status| News::Failed(status.message().into());
        self.answer(job.id).map_or_else(failed, |answer| News::Answer(Arc::new(answer)))
    }
}
