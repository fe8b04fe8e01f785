//! The jobs to launch, in terms that every batch system has.

use std::io;
use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use aogrid_proto::access::Access;
use clap::{ArgGroup, Args};

use super::one_line;
use crate::failure::Failure;
use crate::values::{self, host_and_port, positive_duration};

/// A worker leaves this long before its allocation ends, or a quarter of it if that is less.
const TIME_MARGIN: Duration = Duration::from_secs(120);
/// The batch system counts more than a worker does, so the worker gets all but this part.
const MEMORY_MARGIN_PARTS: u64 = 8;
const LEAST_MEMORY: u64 = 64 << 20;

#[derive(Args)]
#[command(group(ArgGroup::new("master").required(true).args(["state", "access"])))]
pub struct PlanArgs {
    /// Start a master too, with this state folder, which every node must see
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Add workers to the running master that wrote this worker.json
    #[arg(long, value_name = "FILE")]
    access: Option<PathBuf>,
    /// How many workers
    #[arg(long, value_name = "N", value_parser = values::positive)]
    workers: usize,
    /// Cores for each worker
    #[arg(long, value_name = "N", default_value = "1", value_parser = values::positive)]
    threads: usize,
    /// Memory for each worker
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = memory)]
    memory: u64,
    /// The length of each worker's allocation
    #[arg(long, value_name = "TIME", default_value = "12h", value_parser = allocation_time)]
    time: Duration,
    /// A worker gives up its allocation after this long without work
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = positive_duration)]
    idle_timeout: Duration,
    /// HOST:PORT for the master to listen on
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:0", conflicts_with = "access")]
    #[arg(value_parser = |text: &str| host_and_port(&one_line(text)?))]
    listen: String,
    /// Memory for the master
    #[arg(long, value_name = "SIZE", default_value = "4GiB", conflicts_with = "access")]
    #[arg(value_parser = memory)]
    master_memory: u64,
    /// The length of the master's allocation [default: --time]
    #[arg(long, value_name = "TIME", conflicts_with = "access", value_parser = allocation_time)]
    master_time: Option<Duration>,
    /// One more argument for `aogrid master`, such as --max-jobs=50; repeatable
    #[arg(long, value_name = "ARG", conflicts_with = "access", allow_hyphen_values = true)]
    #[arg(value_parser = one_line)]
    master_option: Vec<String>,
    /// Print the job files, and submit nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// None of its text has a control character.
pub struct BatchJob {
    pub name: &'static str,
    pub copies: usize,
    pub cores: usize,
    pub mebibytes: u64,
    pub time: Duration,
    /// Where it starts, and where its logs go.
    pub folder: String,
    pub program: String,
    pub arguments: Vec<String>,
    pub access: JobAccess,
}

/// The access file that a job is to be given as its `--access`.
pub enum JobAccess {
    None,
    /// The master has yet to write it.
    Awaited(String),
    /// It exists, so a batch system may send a copy along.
    Existing(String),
}

impl PlanArgs {
    /// The master, if one is wanted, and the workers.
    pub fn jobs(&self, program: Option<PathBuf>) -> Result<(Option<BatchJob>, BatchJob), Failure> {
        let folder = full_path(absolute(self.state.as_deref().unwrap_or(Path::new("."))))?;
        let program = full_path(
            program.ok_or_else(|| std::io::Error::other("this program cannot find itself")),
        )?;
        let master = self.state.is_some().then(|| self.master(&folder, &program));
        Ok((master, self.workers(folder, program)?))
    }

    fn master(&self, folder: &str, program: &str) -> BatchJob {
        let own =
            ["master".into(), format!("--state={folder}"), format!("--listen={}", self.listen)];
        BatchJob {
            name: "aogrid-master",
            copies: 1,
            cores: 1,
            mebibytes: self.master_memory >> 20,
            time: self.master_time.unwrap_or(self.time),
            folder: folder.into(),
            program: program.into(),
            arguments: [&own, &self.master_option[..]].concat(),
            access: JobAccess::None,
        }
    }

    fn workers(&self, folder: String, program: String) -> Result<BatchJob, Failure> {
        let mebibytes = self.memory >> 20;
        let lifetime = self.time - TIME_MARGIN.min(self.time / 4);
        let mut arguments = vec![
            "worker".into(),
            format!("--threads={}", self.threads),
            format!("--memory={}MiB", mebibytes - mebibytes / MEMORY_MARGIN_PARTS),
            format!("--lifetime={}", lifetime.as_secs()),
            format!("--idle-timeout={}", self.idle_timeout.as_secs_f64()),
        ];
        let access = if let Some(file) = &self.access {
            Access::read(file)?;
            JobAccess::Existing(full_path(absolute(file))?)
        } else {
            arguments.push("--await-access".into());
            JobAccess::Awaited(format!("{folder}/worker.json"))
        };
        Ok(BatchJob {
            name: "aogrid-worker",
            copies: self.workers,
            cores: self.threads,
            mebibytes,
            time: self.time,
            folder,
            program,
            arguments,
            access,
        })
    }
}

fn full_path(path: io::Result<PathBuf>) -> Result<String, Failure> {
    let path = path.map_err(|cause| Failure::Input(format!("cannot resolve a path: {cause}")))?;
    let text = path.to_str().and_then(|text| one_line(text).ok());
    text.ok_or_else(|| Failure::Input(format!("the path {path:?} cannot go into a job file")))
}

fn memory(text: &str) -> Result<u64, &'static str> {
    Some(values::size(text)?).filter(|&bytes| bytes >= LEAST_MEMORY).ok_or("expected 64MiB or more")
}

/// A bare number is seconds here and minutes to Slurm, so a small one is likely a mistake.
fn allocation_time(text: &str) -> Result<Duration, &'static str> {
    Some(values::duration(text)?)
        .filter(|time| time.as_secs() >= 60)
        .ok_or("expected a minute or more, such as 30m or 2days")
}
