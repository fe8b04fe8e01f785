//! Batch scripts for Slurm. The workers are one job array, so each starts when it finds room.

use std::process::Command;

use clap::Args;

use super::plan::{BatchJob, JobAccess};
use super::{BatchSystem, one_line};
use crate::failure::Failure;

#[derive(Args)]
pub struct SlurmArgs {
    /// The partition for every job
    #[arg(long, value_name = "NAME", value_parser = one_line)]
    partition: Option<String>,
    /// One more option of sbatch for every job, such as --account=lab; repeatable
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, value_parser = one_line)]
    option: Vec<String>,
}

impl BatchSystem for SlurmArgs {
    const CANCEL: &str = "scancel";

    fn job_file(&self, job: &BatchJob) -> Result<String, Failure> {
        let mut options = vec![
            format!("--job-name={}", job.name),
            format!("--chdir={}", job.folder),
            format!("--output={}-%j.log", job.name),
            "--open-mode=append".into(),
            "--requeue".into(),
            "--ntasks=1".into(),
            format!("--cpus-per-task={}", job.cores),
            format!("--mem={}M", job.mebibytes),
            format!("--time={}", job.time.as_secs().div_ceil(60)),
        ];
        options.extend((job.copies > 1).then(|| format!("--array=1-{}", job.copies)));
        options.extend(self.partition.iter().map(|name| format!("--partition={name}")));
        options.extend(self.option.iter().cloned());
        let directives: String = options.iter().map(|option| directive(option)).collect();

        let mut words = vec![job.program.as_str()];
        words.extend(job.arguments.iter().map(String::as_str));
        if let JobAccess::Awaited(file) | JobAccess::Existing(file) = &job.access {
            words.extend(["--access", file]);
        }
        let command = shlex::try_join(words).expect("only NUL cannot be quoted");
        // With `exec`, Slurm's SIGTERM reaches aogrid and not a shell.
        Ok(format!("#!/bin/sh\n{directives}exec {command}\n"))
    }

    fn submit_command(&self, master_id: Option<&str>) -> Command {
        let mut command = Command::new("sbatch");
        command.arg("--parsable").args(master_id.map(|id| format!("--dependency=after:{id}")));
        command
    }
}

/// sbatch splits these lines itself, by rules that are not quite the shell's.
fn directive(option: &str) -> String {
    if option.contains([' ', '#', '"', '\'', '\\']) {
        format!("#SBATCH \"{}\"\n", option.replace('\\', "\\\\").replace('"', "\\\""))
    } else {
        format!("#SBATCH {option}\n")
    }
}
