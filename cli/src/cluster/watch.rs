//! `aogrid watch` and `aogrid result`: a job's progress and its answer.

use std::time::Duration;

use aogrid_model::{Answer, Progress};
use aogrid_proto::payload::Assembler;
use aogrid_proto::transport::is_broken_connection;
use aogrid_proto::v1::update::Kind;
use aogrid_proto::v1::{ChartsRequest, Heartbeat, WatchRequest};
use aogrid_solver::JobId;
use clap::Args;
use tonic::{Code, Status};

use super::client::{AccessArgs, Master};
use super::signals::interrupt;
use crate::failure::Failure;
use crate::output::{OutputArgs, Reporter, note};

const REDIAL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct WatchArgs {
    /// The job's id
    id: JobId,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Args)]
pub struct ResultArgs {
    #[command(flatten)]
    job: WatchArgs,
    /// Wait for the job to end
    #[arg(long)]
    wait: bool,
}

pub async fn watch(args: WatchArgs) -> Result<(), Failure> {
    result(ResultArgs { job: args, wait: true }).await
}

pub async fn result(ResultArgs { job, wait }: ResultArgs) -> Result<(), Failure> {
    let master = job.access.connect().await?;
    let mut reporter = Reporter::new(&job.output, &job.access.inputs())?;
    let observe = &mut |progress: &_, is_live| reporter.follow(progress, is_live);
    let mut watcher = Watcher::new(master, &job.access, job.id, observe);
    let answer = if wait {
        tokio::select! {
            answer = watcher.final_answer() => answer?,
            () = interrupt() => watcher.best_answer_so_far().await?,
        }
    } else {
        watcher.best_answer_so_far().await?
    };
    finish(reporter, &job.access, job.id, &answer).await
}

/// Fetches the charts if a report needs them. The answer is given even if that fails.
pub async fn finish(
    mut reporter: Reporter,
    access: &AccessArgs,
    job: JobId,
    answer: &Answer,
) -> Result<(), Failure> {
    let fetch = async {
        let Some(report) = &mut reporter.report else { return Ok(()) };
        let mut chunks = access.connect().await?.charts(ChartsRequest { job }).await?.into_inner();
        let mut assembler = Assembler::default();
        while let Some(chunk) = chunks.message().await? {
            if let Some(named) = assembler.push(chunk)? {
                (report.name, report.charts) = named;
            }
        }
        Ok(())
    };
    let fetched = fetch.await;
    reporter.finish(answer).and(fetched)
}

/// Passes a job's progress on until its answer arrives.
pub struct Watcher<'a> {
    master: Master,
    access: &'a AccessArgs,
    job: JobId,
    /// Also told whether the progress is that of now, and not replayed.
    observe: &'a mut dyn FnMut(&Progress, bool),
    /// Every call replays the bound changes from the start. These have been reported already.
    changes_reported: usize,
}

impl<'a> Watcher<'a> {
    pub fn new(
        master: Master,
        access: &'a AccessArgs,
        job: JobId,
        observe: &'a mut dyn FnMut(&Progress, bool),
    ) -> Self {
        Self { master, access, job, observe, changes_reported: 0 }
    }

    /// Outlasts a restart of the master.
    pub async fn final_answer(&mut self) -> Result<Answer, Failure> {
        loop {
            match self.receive(WatchRequest { job: self.job, wait: true }).await {
                Err(status)
                    if is_broken_connection(&status) || status.code() == Code::Unavailable =>
                {
                    note(format_args!(
                        "lost the connection to the master: dialling until it is back"
                    ));
                    self.master = self.redial().await?;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Reads the access file each time, since the master may come back at another address.
    async fn redial(&self) -> Result<Master, Failure> {
        loop {
            tokio::time::sleep(REDIAL_INTERVAL).await;
            match self.access.connect().await {
                Err(Failure::Other(_unreachable)) => {}
                outcome => return outcome,
            }
        }
    }

    async fn best_answer_so_far(&mut self) -> Result<Answer, Failure> {
        Ok(self.receive(WatchRequest { job: self.job, wait: false }).await?)
    }

    async fn receive(&mut self, request: WatchRequest) -> Result<Answer, Status> {
        let mut updates = self.master.watch(request).await?.into_inner();
        let mut assembler = Assembler::default();
        let mut changes = 0;
        let (mut had_workers, mut is_live) = (true, false);
        while let Some(update) = updates.message().await? {
            match update.kind {
                Some(Kind::Improved(progress)) => {
                    changes += 1;
                    if changes > self.changes_reported {
                        self.changes_reported = changes;
                        (self.observe)(&progress.into(), is_live);
                    }
                }
                Some(Kind::Heartbeat(Heartbeat { progress, workers })) => {
                    if had_workers && workers == 0 {
                        say_that_no_worker_is_connected(self.job);
                    }
                    had_workers = workers > 0;
                    is_live = true;
                    (self.observe)(&progress.unwrap_or_default().into(), true);
                }
                Some(Kind::Answer(chunk)) => {
                    if let Some(answer) = assembler.push(chunk)? {
                        return Ok(answer);
                    }
                }
                None => {}
            }
        }
        Err(Status::unavailable(format!("the master sent no answer for job {}", self.job)))
    }
}

pub fn say_that_no_worker_is_connected(job: JobId) {
    note(format_args!("no worker is connected: job {job} waits until `aogrid worker` starts one"));
}
