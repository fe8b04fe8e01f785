//! `aogrid launch`: a master and workers as jobs of a batch system, which places and restarts them.

mod htcondor;
mod plan;
mod slurm;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use aogrid_proto::text::printable;
use clap::Subcommand;

use crate::failure::Failure;
use crate::output::{note, print_with};
use plan::{BatchJob, PlanArgs};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum LaunchCommand {
    /// Submit with sbatch
    Slurm {
        #[command(flatten)]
        plan: PlanArgs,
        #[command(flatten)]
        system: slurm::SlurmArgs,
    },
    /// Submit with condor_submit
    Htcondor {
        #[command(flatten)]
        plan: PlanArgs,
        #[command(flatten)]
        system: htcondor::HtcondorArgs,
    },
}

trait BatchSystem {
    /// The program that removes jobs by their ids.
    const CANCEL: &str;

    fn job_file(&self, job: &BatchJob) -> Result<String, Failure>;

    /// Reads a job file on its standard input, and prints a line that begins with the job's id.
    fn submit_command(&self, master_id: Option<&str>) -> Command;
}

impl LaunchCommand {
    pub fn run(self, program: Option<PathBuf>) -> Result<(), Failure> {
        match self {
            Self::Slurm { plan, system } => launch(&plan, &system, program),
            Self::Htcondor { plan, system } => launch(&plan, &system, program),
        }
    }
}

fn launch<S: BatchSystem>(
    args: &PlanArgs,
    system: &S,
    program: Option<PathBuf>,
) -> Result<(), Failure> {
    let (master, workers) = args.jobs(program)?;
    let master_file = master.as_ref().map(|job| system.job_file(job)).transpose()?;
    let workers_file = system.job_file(&workers)?;
    if args.dry_run {
        let files: Vec<_> = master_file.into_iter().chain([workers_file]).collect();
        return print_with(|out| out.write_all(files.join("\n").as_bytes()));
    }

    let folder = &workers.folder;
    std::fs::create_dir_all(folder)
        .map_err(|cause| Failure::Input(format!("cannot create {folder}: {cause}")))?;
    let master_id =
        master_file.map(|file| submit(system.submit_command(None), &file)).transpose()?;
    let submitted = submit(system.submit_command(master_id.as_deref()), &workers_file);
    let workers_id =
        submitted.inspect_err(|_| master_id.iter().for_each(|id| withdraw::<S>(id)))?;
    let mut ids = Vec::new();
    if let Some(id) = master_id {
        note(format_args!(
            "once the master has started, submit with --access {folder}/client.json"
        ));
        ids.push(("master", id));
    }
    ids.push(("workers", workers_id));
    note(format_args!("the logs go to {folder}; `{} ID` stops a job", S::CANCEL));
    print_with(|out| ids.iter().try_for_each(|(role, id)| writeln!(out, "{role} {id}")))
}

/// Returns the job's id. The batch system's own complaints go straight to the user.
fn submit(mut command: Command, job_file: &str) -> Result<String, Failure> {
    let program = command.get_program().display().to_string();
    let cannot_run = |cause| Failure::Other(format!("cannot run {program}: {cause}"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_run)?;
    // If it stops reading, its exit status says so.
    child.stdin.take().and_then(|mut stdin| stdin.write_all(job_file.as_bytes()).ok());
    let output = child.wait_with_output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(Failure::Other(format!("{program} refused the job; --dry-run shows it")));
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    // A site's wrapper may print notices first.
    let id_of = |line: &str| line.split(['.', ';']).next()?.parse::<u64>().ok();
    let id = printed.lines().rev().find_map(id_of).map(|id| id.to_string());
    id.ok_or_else(|| Failure::Other(format!("{program} gave no job id: {}", printable(&printed))))
}

/// A master without workers would hold its allocation unnoticed.
fn withdraw<S: BatchSystem>(id: &str) {
    if !Command::new(S::CANCEL).arg(id).output().is_ok_and(|output| output.status.success()) {
        note(format_args!("the master is still queued: remove it with `{} {id}`", S::CANCEL));
    }
}

/// Job files are read line by line, so a line break would let a value become a command.
fn one_line(text: &str) -> Result<String, &'static str> {
    if text.contains(char::is_control) {
        Err("expected no control characters")
    } else {
        Ok(text.into())
    }
}
