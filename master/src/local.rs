//! The scheduler and one worker, in this process.
//!
//! A worker's thread calls the scheduler directly. That costs no thread switch, and with one thread
//! it makes every instruction arrive at the same point of every run.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use aogrid_model::{Answer, Progress};
use aogrid_solver::{Instruction, Job, Task};
use aogrid_worker::{Pool, Resources};

use crate::checkpoint::{Checkpoint, JOB};
use crate::{Charts, Command, Event, JobState, Scheduler, WorkerId, WorkerInfo};

const WORKER: WorkerId = 1;
const HEARTBEAT: Duration = Duration::from_millis(50);
/// A model up to this size starts on the caller's thread, and stays there for up to this long.
const SMALL_BYTES: u64 = 1 << 20;
const HELPING: Duration = Duration::from_millis(10);

struct Local {
    scheduler: Mutex<Scheduler>,
    pool: Pool,
    started: Instant,
    /// Each change in the bounds, and `None` at the end.
    changes: Sender<Option<Progress>>,
}

impl Local {
    fn scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.scheduler.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn handle(&self, event: Event) {
        // Held throughout, so that instructions keep their order.
        let mut scheduler = self.scheduler();
        for command in scheduler.handle(self.started.elapsed(), event) {
            // Sending fails only once the caller has its answer.
            match command {
                // Freeing large tables takes time, so it waits until the caller has its answer.
                Command::Instruct(_, Instruction::Unload(JOB)) => {}
                Command::Instruct(_, instruction) => self.pool.instruct(instruction),
                Command::Improved(_, progress) => drop(self.changes.send(Some(progress))),
                Command::Finished(_) => drop(self.changes.send(None)),
            }
        }
    }
}

/// Solves a valid job. `started` is when its time began to count.
///
/// `observe` is called on this thread for each change in the bounds, and every 50 ms; `is_cancelled`
/// is asked as often. `charts` is filled at the end. An error is an internal failure.
pub fn solve(
    job: Arc<Job>,
    resources: Resources,
    started: Instant,
    is_cancelled: impl Fn() -> bool,
    mut checkpoint: Option<&mut Checkpoint>,
    mut observe: impl FnMut(&Progress),
    charts: Option<&mut Charts>,
) -> Result<Answer, String> {
    let (changes, received) = channel();
    let local = Arc::new_cyclic(|local: &Weak<Local>| {
        let local = local.clone();
        let deliver = move |report| {
            if let Some(local) = local.upgrade() {
                local.handle(Event::Reported { worker: WORKER, report });
            }
        };
        Local { scheduler: Mutex::default(), pool: Pool::new(resources, deliver), started, changes }
    });
    let info =
        WorkerInfo { name: "local".into(), threads: resources.threads, memory: resources.memory };
    local.handle(Event::WorkerJoined { id: WORKER, info });
    let is_small = job.model.bytes() <= SMALL_BYTES;
    let start = match &mut checkpoint {
        Some(checkpoint) => checkpoint.start(job, started.elapsed()),
        None => Event::Submitted { id: JOB, job, elapsed: started.elapsed() },
    };
    let began = Instant::now();
    let helps = |task: &Task| is_small && task.is_short() && began.elapsed() < HELPING;
    let has_threads = local.pool.help(|| local.handle(start), helps);

    loop {
        let deadline = local.scheduler().next_deadline();
        let until_deadline =
            deadline.map_or(HEARTBEAT, |limit| limit.saturating_sub(started.elapsed()));
        match received.recv_timeout(until_deadline.min(HEARTBEAT)) {
            Ok(None) => break,
            Ok(Some(progress)) => observe(&progress),
            Err(_) => {
                local.handle(Event::Tick);
                let summary = local.scheduler().job(started.elapsed(), JOB);
                // A heartbeat must not overtake the changes that are queued.
                match received.try_recv() {
                    Ok(None) => break,
                    Ok(Some(progress)) => observe(&progress),
                    Err(_) => summary.iter().for_each(|summary| observe(&summary.progress)),
                }
            }
        }
        if is_cancelled() {
            local.handle(Event::Cancelled(JOB));
        } else if let Some(checkpoint) = &mut checkpoint {
            checkpoint.keep_up(&mut local.scheduler(), started.elapsed());
        }
    }

    let scheduler = local.scheduler();
    let (summary, answer) =
        (scheduler.job(started.elapsed(), JOB), scheduler.answer(started.elapsed(), JOB));
    checkpoint.into_iter().for_each(|checkpoint| checkpoint.save(&scheduler, started.elapsed()));
    if let Some(charts) = charts {
        *charts = scheduler.charts(started.elapsed(), JOB).unwrap_or_default();
    }
    drop(scheduler);
    if has_threads {
        std::thread::spawn(move || drop(local));
    }
    match (summary.map(|summary| summary.state), answer) {
        (Some(JobState::Failed(reason)), _) => Err(reason),
        (_, Some(answer)) => Ok(answer),
        (_, None) => unreachable!("the job was submitted"),
    }
}
