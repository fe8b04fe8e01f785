//! The commands that run a cluster, and those that talk to one.

mod client;
mod daemons;
mod launch;
mod lists;
mod signals;
mod submit;
mod watch;

use std::path::PathBuf;
use std::time::Instant;

use clap::Subcommand;
pub use submit::solve_on_cluster;
use tokio::runtime::{Builder, Runtime};

use crate::failure::Failure;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ClusterCommand {
    /// Run a master, which takes jobs from clients and splits them among workers
    Master(daemons::MasterArgs),
    /// Work for a master until stopped
    Worker(daemons::WorkerArgs),
    /// Put a master and workers, or more workers, on Slurm or HTCondor
    #[command(subcommand)]
    Launch(Box<launch::LaunchCommand>),
    /// Solve a model on a cluster
    Submit(Box<submit::SubmitArgs>),
    /// List a master's jobs
    Jobs(lists::ListArgs),
    /// List a master's workers
    Workers(lists::ListArgs),
    /// Follow a job to its end and print its answer; Ctrl-C leaves it running
    Watch(watch::WatchArgs),
    /// Print a job's answer, or the best so far
    Result(watch::ResultArgs),
    /// End a job, keeping its best answer so far
    Cancel(lists::OneJobArgs),
    /// Go on with a job that reached its time or memory limit, or was cancelled
    Resume(submit::ResumeArgs),
    /// Remove a job that has ended, with its answer
    Delete(lists::OneJobArgs),
}

fn start_networking(mut builder: Builder) -> Result<Runtime, Failure> {
    let runtime = builder.enable_all().build();
    runtime.map_err(|error| Failure::Other(format!("cannot start networking: {error}")))
}

impl ClusterCommand {
    /// `started` is when the process began, from which a job's time limit counts.
    pub fn run(self, started: Instant, program: Option<PathBuf>) -> Result<(), Failure> {
        // All but the master hold one connection, where more threads would only add latency.
        let builder = match self {
            Self::Master(_) => Builder::new_multi_thread(),
            _ => Builder::new_current_thread(),
        };
        let runtime = start_networking(builder)?;
        let outcome = runtime.block_on(async {
            match self {
                Self::Master(args) => daemons::master(args).await,
                Self::Worker(args) => daemons::worker(args).await,
                Self::Launch(command) => command.run(program),
                Self::Submit(args) => submit::submit(*args, started).await,
                Self::Jobs(args) => lists::jobs(args).await,
                Self::Workers(args) => lists::workers(args).await,
                Self::Watch(args) => watch::watch(args).await,
                Self::Result(args) => watch::result(args).await,
                Self::Cancel(args) => lists::cancel(args).await,
                Self::Resume(args) => submit::resume(args).await,
                Self::Delete(args) => lists::delete(args).await,
            }
        });
        // A name lookup that hangs must not keep a stopped worker alive.
        runtime.shutdown_background();
        outcome
    }
}
