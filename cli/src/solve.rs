//! `aogrid solve`: the scheduler and one worker, in this process.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use aogrid_master::{Charts, Checkpoint};
use aogrid_model::StopReason;
use aogrid_solver::Job;
use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::Failure;
use crate::job_args::JobArgs;
use crate::output::{OutputArgs, Reporter};
use crate::reading_watch::ReadingWatch;
use crate::resource_args::{ResourceArgs, model_room};

/// How far past the time limit the exit may go on.
const GRACE: Duration = Duration::from_millis(100);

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

        let is_cancelled = move || cancel.load(Ordering::Relaxed);
        let watch = ReadingWatch::start(reporter, &self.job, started, is_cancelled.clone());
        let loaded = self.load(resources.memory);
        let mut reporter = watch.stop();
        let (job, mut checkpoint) = loaded?;
        // The process is about to end, and freeing every table would only delay that.
        let job = ManuallyDrop::new(Arc::new(job));

        let mut charts = self.output.report.is_some().then(Charts::default);
        let observe = |progress: &_| reporter.progress(progress);
        let mut answer = aogrid_master::local::solve(
            Arc::clone(&job),
            resources,
            started,
            || is_cancelled() || self.must_begin_to_exit(started),
            checkpoint.as_mut(),
            observe,
            charts.as_mut(),
        )
        .map_err(Failure::Other)?;
        if answer.stop_reason == Some(StopReason::Cancelled) && !is_cancelled() {
            answer.stop_reason = Some(StopReason::TimeLimit);
        }
        answer.stats.peak_memory_bytes = aogrid_worker::peak_memory_bytes();
        if let Some((report, charts)) = reporter.report.as_mut().zip(charts) {
            (report.name, report.charts) = (job.name.clone(), charts);
        }
        reporter.finish(&answer)?;
        let failure = checkpoint.and_then(|checkpoint| checkpoint.failure);
        failure.map_or(Ok(()), |failure| Err(Failure::Other(failure.to_string())))
    }

    /// The time limit covers the exit, which is slow for a process that holds gigabytes.
    fn must_begin_to_exit(&self, started: Instant) -> bool {
        let left = |limit: Duration| limit.saturating_sub(started.elapsed()).saturating_add(GRACE);
        self.job.time_limit.map(left).is_some_and(aogrid_worker::exit_would_take)
    }

    fn load(&self, memory: u64) -> Result<(Job, Option<Checkpoint>), Failure> {
        let mut job = self.job.load(Some(model_room(memory)), &self.output)?;
        let open = |folder| Checkpoint::open(folder, &mut job);
        let checkpoint = self.checkpoint.as_deref().map(open).transpose()?;
        Ok((job, checkpoint))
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
