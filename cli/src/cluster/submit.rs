//! `aogrid submit` and `aogrid resume`: `solve`, on a cluster.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use aogrid_model::{Answer, Progress, StopReason};
use aogrid_proto::payload;
use aogrid_proto::v1::{CancelRequest, ResumeRequest, SubmitRequest, SubmitResponse};
use aogrid_solver::{Job, JobId};
use clap::Args;
use tokio::runtime::Builder;

use super::client::{AccessArgs, Master};
use super::signals::interrupt;
use super::watch::{Watcher, finish, say_that_no_worker_is_connected};
use crate::failure::Failure;
use crate::job_args::JobArgs;
use crate::output::{OutputArgs, Reporter, note, print_json};
use crate::reading_watch::{ReadingWatch, no_answer};
use crate::values;

#[derive(Args)]
pub struct SubmitArgs {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    access: AccessArgs,
    /// Print only the job's id, and do not wait for its answer
    #[arg(long, conflicts_with_all = ["output", "trace", "report", "save_ordering"])]
    detach: bool,
    /// The job's weight, from 1 to 1000, when jobs share the workers
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1000))]
    priority: u32,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// The job's id
    id: JobId,
    /// Stop again after this much more time [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    time_limit: Option<Duration>,
    #[command(flatten)]
    access: AccessArgs,
    /// Print only the job's id, and do not wait for its answer
    #[arg(long, conflicts_with_all = ["output", "trace", "report", "save_ordering"])]
    detach: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn submit(args: SubmitArgs, started: Instant) -> Result<(), Failure> {
    let inputs = [args.job.inputs(), args.access.inputs()].concat();
    let reporter = Reporter::new(&args.output, &inputs)?;
    let load = || {
        let mut job = args.job.load(None, &args.output)?;
        job.options.priority = args.priority;
        Ok::<_, Failure>(job)
    };
    if args.detach {
        let job = load()?;
        return print_id(upload(&mut args.access.connect().await?, job, started).await?);
    }
    let watch = ReadingWatch::start(reporter, &args.job, started, || false);
    let job = load();
    let (reporter, job) = (watch.stop(), job?);

    // Ctrl-C during the upload takes effect after it, or a job could be left running unseen.
    let interrupted = interrupt();
    match hand_over(&args.access, job, started).await? {
        Continue((master, job)) => {
            follow_and_report(master, &args.access, job, reporter, interrupted).await
        }
        Break(answer) => {
            note(format_args!(
                "the time limit passed before the master confirmed the job; `aogrid jobs` lists it if it arrived"
            ));
            reporter.finish(&answer)
        }
    }
}

/// Submits a valid job and waits for its answer. `is_cancelled` is asked many times a second.
pub fn solve_on_cluster(
    access: PathBuf,
    job: Job,
    started: Instant,
    is_cancelled: impl Fn() -> bool,
    mut observe: impl FnMut(&Progress),
) -> Result<Answer, Failure> {
    /// A master that does not answer must not hold up a caller who has given up.
    const PATIENCE: Duration = Duration::from_secs(3);
    let cancelled = || async {
        while !is_cancelled() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let access = AccessArgs { access };
    let solve = async {
        match hand_over(&access, job, started).await? {
            Continue((master, job)) => {
                follow(master, &access, job, &mut |it, _| observe(it), cancelled()).await
            }
            Break(answer) => Ok(answer),
        }
    };
    let runtime = super::start_networking(Builder::new_current_thread())?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            answer = solve => answer,
            () = async { cancelled().await; tokio::time::sleep(PATIENCE).await } => {
                Err(Failure::Other("the master did not confirm that the job is cancelled".into()))
            }
        }
    });
    runtime.shutdown_background();
    outcome
}

pub async fn resume(args: ResumeArgs) -> Result<(), Failure> {
    let reporter = Reporter::new(&args.output, &args.access.inputs())?;
    let mut master = args.access.connect().await?;
    let more_micros = args.time_limit.and_then(|more| more.as_micros().try_into().ok());
    let request = ResumeRequest { job: args.id, more_micros };
    if args.detach {
        return print_id(master.resume(request).await?.into_inner());
    }
    let interrupted = interrupt();
    master.resume(request).await?;
    follow_and_report(master, &args.access, args.id, reporter, interrupted).await
}

fn print_id(submitted: SubmitResponse) -> Result<(), Failure> {
    if submitted.workers == 0 {
        say_that_no_worker_is_connected(submitted.job);
    }
    print_json(&submitted.job)
}

async fn follow_and_report(
    master: Master,
    access: &AccessArgs,
    job: JobId,
    mut reporter: Reporter,
    interrupted: impl Future<Output = ()>,
) -> Result<(), Failure> {
    let observe = &mut |progress: &_, is_live| reporter.follow(progress, is_live);
    let answer = follow(master, access, job, observe, interrupted).await?;
    finish(reporter, access, job, &answer).await
}

/// Waits for the job's answer, and cancels the job once `interrupted`.
async fn follow(
    master: Master,
    access: &AccessArgs,
    job: JobId,
    observe: &mut dyn FnMut(&Progress, bool),
    interrupted: impl Future<Output = ()>,
) -> Result<Answer, Failure> {
    let mut watcher = Watcher::new(master, access, job, observe);
    let mut answer = pin!(watcher.final_answer());
    tokio::select! {
        answer = &mut answer => answer,
        () = interrupted => {
            // The master may have moved since the job began.
            access.connect().await?.cancel(CancelRequest { job }).await?;
            answer.await
        }
    }
}

/// Gives up at the time limit. A job that still arrives ends at once.
async fn hand_over(
    access: &AccessArgs,
    job: Job,
    started: Instant,
) -> Result<ControlFlow<Answer, (Master, JobId)>, Failure> {
    let (task, cases, names) = (job.options.task, job.blank_batch(), job.legend.names.clone());
    let has_costs = job.legend.units.is_some();
    let left = job.options.time_limit.unwrap_or(Duration::MAX).saturating_sub(started.elapsed());
    let send = async {
        let mut master = access.connect().await?;
        let job = upload(&mut master, job, started).await?.job;
        Ok(Continue((master, job)))
    };
    let late = |_| {
        let nothing = no_answer(task, StopReason::TimeLimit, started);
        Ok(Break(Answer { cases, names, has_costs, ..nothing }))
    };
    tokio::time::timeout(left, send).await.unwrap_or_else(late)
}

async fn upload(
    master: &mut Master,
    job: Job,
    started: Instant,
) -> Result<SubmitResponse, Failure> {
    let encode = tokio::task::spawn_blocking(move || payload::chunks(&job).collect::<Vec<_>>());
    let chunks = encode.await.map_err(|cause| Failure::Other(cause.to_string()))?;
    let elapsed_micros = started.elapsed().as_micros() as u64;
    let job_bytes = chunks.iter().map(|chunk| chunk.data.len() as u64).sum();
    let request = move |chunk| SubmitRequest { elapsed_micros, job: Some(chunk), job_bytes };
    let requests = chunks.into_iter().map(request);
    Ok(master.submit(tokio_stream::iter(requests)).await?.into_inner())
}
