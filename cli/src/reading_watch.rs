//! Ctrl-C and the time limit before a job has started. Reading can block for ever on a pipe, and
//! storing a large model takes seconds.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aogrid_model::cases::Batch;
use aogrid_model::{Answer, Stats, Status, StopReason, Task};

use crate::failure;
use crate::job_args::JobArgs;
use crate::output::Reporter;

const INTERVAL: Duration = Duration::from_millis(20);

/// Its thread reports and exits with the lock held, so only one thread reports.
pub struct ReadingWatch(Arc<Mutex<Option<Reporter>>>);

impl ReadingWatch {
    pub fn start(
        reporter: Reporter,
        job: &JobArgs,
        started: Instant,
        is_cancelled: impl Fn() -> bool + Send + 'static,
    ) -> Self {
        let (task, time_limit, cases) =
            (job.task(), job.time_limit, job.has_cases().then(Batch::default));
        let shared = Arc::new(Mutex::new(Some(reporter)));
        let watch = Self(shared.clone());
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(INTERVAL);
                let Ok(mut reporter) = shared.lock() else { return };
                let reason = if reporter.is_none() {
                    return;
                } else if is_cancelled() {
                    StopReason::Cancelled
                } else if time_limit.is_some_and(|limit| started.elapsed() >= limit) {
                    StopReason::TimeLimit
                } else {
                    continue;
                };
                if let Some(reporter) = reporter.take() {
                    let answer = Answer { cases, ..no_answer(task, reason, started) };
                    failure::exit(reporter.finish(&answer));
                }
            }
        });
        watch
    }

    pub fn stop(self) -> Reporter {
        let reporter = self.0.lock().ok().and_then(|mut reporter| reporter.take());
        reporter.expect("a watch that takes the reporter ends the process")
    }
}

pub fn no_answer(task: Task, reason: StopReason, started: Instant) -> Answer {
    Answer {
        task,
        status: Status::Stopped,
        stop_reason: Some(reason),
        seconds: started.elapsed().as_secs_f64(),
        stats: Stats { peak_memory_bytes: aogrid_worker::peak_memory_bytes(), ..Stats::default() },
        ..Answer::default()
    }
}
