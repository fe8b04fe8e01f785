//! The scheduler with a clock, and the streams that its commands go to.
//!
//! A send fails only if the peer is gone. Its service reports a lost worker, and the next
//! heartbeat drops a lost watcher, so nothing else here minds a failed send.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_model::{Answer, Progress};
use aogrid_proto::text::printable;
use aogrid_solver::{Instruction, Job, JobId, Report};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tracing::info;

use crate::{Command, Event, JobState, JobSummary, Scheduler, WorkerId, WorkerInfo, WorkerSummary};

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
    origin: Instant,
    last_job: JobId,
    last_worker: WorkerId,
    workers: HashMap<WorkerId, UnboundedSender<Instruction>>,
    /// Every change of a bound, kept so that a late watcher's trace is complete.
    histories: HashMap<JobId, Vec<Progress>>,
    /// Only of running jobs.
    watchers: Vec<(JobId, UnboundedSender<News>)>,
    next_heartbeat: Duration,
}

impl Hub {
    pub fn new(crash_limit: usize) -> Self {
        let mut scheduler = Scheduler::default();
        scheduler.set_crash_limit(crash_limit);
        Self {
            scheduler,
            origin: Instant::now(),
            last_job: 0,
            last_worker: 0,
            workers: HashMap::new(),
            histories: HashMap::new(),
            watchers: Vec::new(),
            next_heartbeat: Duration::ZERO,
        }
    }

    pub fn submit(&mut self, mut job: Job, elapsed: Duration) -> JobId {
        self.last_job += 1;
        let id = self.last_job;
        job.name = printable(&job.name);
        info!(job = id, name = %job.name, "job submitted");
        self.handle(Event::Submitted { id, job: Arc::new(job), elapsed });
        id
    }

    pub fn cancel(&mut self, id: JobId) -> Option<JobSummary> {
        self.handle(Event::Cancelled(id));
        self.scheduler.job(self.now(), id)
    }

    /// The news of a job from its start: to its end if `wait`, else to its best answer so far.
    pub fn watch(&mut self, id: JobId, wait: bool) -> Option<UnboundedReceiver<News>> {
        let job = self.scheduler.job(self.now(), id)?;
        let (watcher, news) = unbounded_channel();
        for &progress in self.histories.get(&id).into_iter().flatten() {
            watcher.send(News::Improved(progress)).ok();
        }
        if wait && matches!(job.state, JobState::Running) {
            watcher.send(self.heartbeat(id)?).ok();
            self.watchers.push((id, watcher));
        } else {
            watcher.send(self.outcome(id)?).ok();
        }
        Some(news)
    }

    pub fn jobs(&self) -> Vec<JobSummary> {
        self.scheduler.jobs(self.now())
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

    /// Gives the scheduler its tick and the watchers their heartbeats, if these are due.
    pub fn run_timers(&mut self) {
        let now = self.now();
        if self.scheduler.next_deadline().is_some_and(|deadline| deadline <= now) {
            self.handle(Event::Tick);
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
        let earliest = self.scheduler.next_deadline().into_iter().chain(heartbeat).min()?;
        Some(earliest.saturating_sub(self.now()))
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
                    self.histories.entry(id).or_default().push(progress);
                    self.broadcast(id, &News::Improved(progress));
                }
                Command::Finished(id) => {
                    if let Some(outcome) = self.outcome(id) {
                        self.broadcast(id, &outcome);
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

    fn outcome(&self, id: JobId) -> Option<News> {
        Some(match self.scheduler.job(self.now(), id)?.state {
            JobState::Failed(reason) => News::Failed(reason),
            JobState::Running | JobState::Ended => {
                News::Answer(Arc::new(self.scheduler.answer(self.now(), id)?))
            }
        })
    }
}
