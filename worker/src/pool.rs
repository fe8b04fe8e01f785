//! The threads that run leases.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use aogrid_solver::{
    Instruction, JobId, LeaseId, News, Outcome, Report, Signals, Site, Task, Usage, Workspace,
};

use crate::{Resources, peak_memory_bytes};

/// Reading the peak memory takes longer than a small lease.
const MEMORY_READING_INTERVAL: Duration = Duration::from_millis(20);

/// Follows a master's instructions. Dropping it abandons all work and lets its threads end.
pub struct Pool {
    shared: Arc<Shared>,
}

struct Shared {
    site: Arc<Site>,
    deliver: Box<dyn Fn(Report) + Send + Sync>,
    state: Mutex<State>,
    work_arrived: Condvar,
}

#[derive(Default)]
struct State {
    jobs: HashMap<JobId, Arc<Workspace>>,
    /// Queued or running.
    leases: HashMap<LeaseId, (JobId, Arc<Signals>)>,
    queue: VecDeque<(LeaseId, Task)>,
    /// Threads start on demand, one for each lease, so that an easy model starts only one.
    started: usize,
    closed: bool,
}

impl Pool {
    /// `deliver` is called on the pool's threads, and may call [`Pool::instruct`].
    pub fn new(resources: Resources, deliver: impl Fn(Report) + Send + Sync + 'static) -> Self {
        let shared = Shared {
            site: Site::new(resources.threads, resources.memory),
            deliver: Box::new(deliver),
            state: Mutex::default(),
            work_arrived: Condvar::new(),
        };
        Self { shared: Arc::new(shared) }
    }

    /// Never waits for a lease. An instruction about one that has ended is ignored.
    pub fn instruct(&self, instruction: Instruction) {
        let mut state = self.shared.state();
        let workspace = |job| state.jobs.get(&job).into_iter();
        let signals = |lease| state.leases.get(&lease).into_iter().map(|(_, signals)| signals);
        match instruction {
            Instruction::Load(id, job) => {
                state.jobs.insert(id, self.shared.site.load(job));
            }
            Instruction::Unload(id) => state.unload(id),
            Instruction::AddEpoch(job, epoch) => {
                workspace(job).for_each(|w| w.add_epoch(epoch.clone()))
            }
            Instruction::RetireEpoch(job, epoch) => {
                workspace(job).for_each(|w| w.retire_epoch(epoch))
            }
            Instruction::Learn(job, lessons) => workspace(job).for_each(|w| w.learn(&lessons)),
            Instruction::Tighten(lease, budget) => signals(lease).for_each(|s| s.tighten(budget)),
            Instruction::Split(lease) => signals(lease).for_each(|s| s.split()),
            Instruction::Cancel(lease) => signals(lease).for_each(|s| s.cancel()),
            Instruction::Run(lease) => {
                let Some(workspace) = state.jobs.get(&lease.job).cloned() else { return };
                let (id, job) = (lease.id, lease.job);
                let task = Task::new(lease, workspace);
                state.leases.insert(id, (job, task.signals()));
                state.queue.push_back((id, task));
                if state.started < state.leases.len() {
                    state.started += 1;
                    let shared = self.shared.clone();
                    std::thread::spawn(move || shared.work());
                }
                self.shared.work_arrived.notify_one();
            }
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.closed = true;
        let jobs: Vec<_> = state.jobs.keys().copied().collect();
        jobs.into_iter().for_each(|job| state.unload(job));
        self.shared.work_arrived.notify_all();
    }
}

impl State {
    fn unload(&mut self, job: JobId) {
        self.leases.values().filter(|(of, _)| *of == job).for_each(|(_, signals)| signals.cancel());
        if let Some(workspace) = self.jobs.remove(&job) {
            workspace.retire_all_epochs();
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_task(&self) -> Option<(LeaseId, Task)> {
        let waiting = |state: &mut State| state.queue.is_empty() && !state.closed;
        let mut state = self.work_arrived.wait_while(self.state(), waiting).ok()?;
        if state.closed { None } else { state.queue.pop_front() }
    }

    fn work(&self) {
        let mut last_reading: Option<Instant> = None;
        while let Some((lease, task)) = self.next_task() {
            let run = catch_unwind(AssertUnwindSafe(|| task.run(&self.deliver)));
            let mut report = run.unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let reason = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                Report {
                    lease,
                    usage: Usage::default(),
                    news: News::Finished(Outcome::Failed(reason.into())),
                }
            });
            if last_reading.is_none_or(|at| at.elapsed() >= MEMORY_READING_INTERVAL) {
                report.usage.peak_memory_bytes = peak_memory_bytes();
                last_reading = Some(Instant::now());
            }
            self.state().leases.remove(&lease);
            (self.deliver)(report);
        }
    }
}
