//! `aogrid solve`: the scheduler and one worker, in this process.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aogrid_master::{Charts, Checkpoint};
use aogrid_model::cases::Batch;
use aogrid_model::{Answer, Stats, Status, StopReason, Task};
use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::{self, Failure};
use crate::job_args::JobArgs;
use crate::output::{OutputArgs, Reporter};
use crate::resource_args::{ResourceArgs, model_room};

const WATCH_INTERVAL: Duration = Duration::from_millis(20);

#[derive(Args)]
pub struct SolveArgs {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    resources: ResourceArgs,
    /// Save progress in this folder, and go on from what an earlier run saved there
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

impl SolveArgs {
    pub fn run(self, started: Instant) -> Result<(), Failure> {
        let cancel = cancel_on_signals()?;
        let resources = self.resources.resolve()?;
        let reporter = Reporter::new(&self.output, &self.job.inputs())?;

        let watch = ReadingWatch::start(reporter, &self.job, started, cancel.clone());
        let job = self.job.load(Some(model_room(resources.memory)), &self.output);
        let mut reporter = watch.stop();
        let mut job = job?;
        let checkpoint = self.checkpoint.map(|folder| Checkpoint::open(&folder, &mut job));
        let mut checkpoint = checkpoint.transpose()?;
        // The process is about to end, and freeing every table would only delay that.
        let job = ManuallyDrop::new(Arc::new(job));

        let mut charts = self.output.report.is_some().then(Charts::default);
        let observe = |progress: &_| reporter.progress(progress);
        let mut answer = aogrid_master::local::solve(
            Arc::clone(&job),
            resources,
            started,
            || cancel.load(Ordering::Relaxed),
            checkpoint.as_mut(),
            observe,
            charts.as_mut(),
        )
        .map_err(Failure::Other)?;
        answer.stats.peak_memory_bytes = aogrid_worker::peak_memory_bytes();
        if let Some((report, charts)) = reporter.report.as_mut().zip(charts) {
            (report.name, report.charts) = (job.name.clone(), charts);
        }
        reporter.finish(&answer)?;
        let failure = checkpoint.and_then(|checkpoint| checkpoint.failure);
        failure.map_or(Ok(()), |failure| Err(Failure::Other(failure.to_string())))
    }
}

fn cancel_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let cancel = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, cancel.clone())
            .map_err(|cause| Failure::Other(format!("cannot catch signals: {cause}")))?;
    }
    Ok(cancel)
}

/// Honours Ctrl-C and the time limit while the main thread reads, which can block for ever on a
/// pipe. The watching thread reports and exits with the lock held, so only one thread reports.
struct ReadingWatch(Arc<Mutex<Option<Reporter>>>);

impl ReadingWatch {
    fn start(reporter: Reporter, job: &JobArgs, started: Instant, cancel: Arc<AtomicBool>) -> Self {
        let (task, time_limit, cases) =
            (job.task(), job.time_limit, job.has_cases().then(Batch::default));
        let shared = Arc::new(Mutex::new(Some(reporter)));
        let watch = Self(shared.clone());
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(WATCH_INTERVAL);
                let Ok(mut reporter) = shared.lock() else { return };
                let reason = if reporter.is_none() {
                    return;
                } else if cancel.load(Ordering::Relaxed) {
                    StopReason::Cancelled
                } else if time_limit.is_some_and(|limit| started.elapsed() >= limit) {
                    StopReason::TimeLimit
                } else {
                    continue;
                };
                if let Some(reporter) = reporter.take() {
                    failure::exit(
                        reporter.finish(&Answer { cases, ..no_answer(task, reason, started) }),
                    );
                }
            }
        });
        watch
    }

    fn stop(self) -> Reporter {
        let reporter = self.0.lock().ok().and_then(|mut reporter| reporter.take());
        reporter.expect("a watch that takes the reporter ends the process")
    }
}

fn no_answer(task: Task, reason: StopReason, started: Instant) -> Answer {
    Answer {
        task,
        status: Status::Stopped,
        stop_reason: Some(reason),
        seconds: started.elapsed().as_secs_f64(),
        stats: Stats { peak_memory_bytes: aogrid_worker::peak_memory_bytes(), ..Stats::default() },
        ..Answer::default()
    }
}
