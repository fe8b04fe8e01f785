//! `aogrid submit`: `solve`, on a cluster.

use std::pin::pin;
use std::time::Instant;

use aogrid_proto::payload;
use aogrid_proto::v1::{CancelRequest, SubmitRequest, SubmitResponse};
use aogrid_solver::Job;
use clap::Args;

use super::client::{AccessArgs, Master};
use super::watch::{Watcher, interrupt, say_that_no_worker_is_connected};
use crate::failure::Failure;
use crate::job_args::JobArgs;
use crate::output::{OutputArgs, Reporter, print_json};

#[derive(Args)]
pub struct SubmitArgs {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    access: AccessArgs,
    /// Print only the job's id, and do not wait for its answer
    #[arg(long, conflicts_with_all = ["output", "trace", "save_ordering"])]
    detach: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn submit(args: SubmitArgs, started: Instant) -> Result<(), Failure> {
    args.output.protect(&args.job.inputs())?;
    let mut reporter = Reporter::new(&args.output)?;
    let job = args.job.load(None, &args.output)?;
    let mut master = args.access.connect().await?;
    if args.detach {
        let submitted = upload(&mut master, job, started).await?;
        if submitted.workers == 0 {
            say_that_no_worker_is_connected(submitted.job);
        }
        return print_json(&submitted.job);
    }

    // Ctrl-C during the upload takes effect after it, or a job could be left running unseen.
    let interrupted = interrupt();
    let job = upload(&mut master, job, started).await?.job;
    let answer = {
        let mut watcher = Watcher::new(master.clone(), job, &mut reporter);
        let mut answer = pin!(watcher.final_answer());
        tokio::select! {
            answer = &mut answer => answer?,
            () = interrupted => {
                master.cancel(CancelRequest { job }).await?;
                answer.await?
            }
        }
    };
    reporter.finish(&answer)
}

async fn upload(
    master: &mut Master,
    job: Job,
    started: Instant,
) -> Result<SubmitResponse, Failure> {
    let chunks: Vec<_> = payload::chunks(&job).collect();
    drop(job);
    let elapsed_micros = started.elapsed().as_micros() as u64;
    let job_bytes = chunks.iter().map(|chunk| chunk.data.len() as u64).sum();
    let request = move |chunk| SubmitRequest { elapsed_micros, job: Some(chunk), job_bytes };
    let requests = chunks.into_iter().map(request);
    Ok(master.submit(tokio_stream::iter(requests)).await?.into_inner())
}
