//! Submit descriptions for HTCondor. Workers for a running master need no shared file system.

use std::process::Command;

use clap::Args;

use super::plan::{BatchJob, JobAccess};
use super::{BatchSystem, one_line};
use crate::failure::Failure;

#[derive(Args)]
pub struct HtcondorArgs {
    /// One more line for every submit description, such as 'requirements = ...'; repeatable
    #[arg(long, value_name = "LINE", value_parser = one_line)]
    option: Vec<String>,
}

impl BatchSystem for HtcondorArgs {
    const CANCEL: &str = "condor_rm";

    fn job_file(&self, job: &BatchJob) -> Result<String, Failure> {
        let mut words: Vec<&str> = job.arguments.iter().map(String::as_str).collect();
        let transfers = if let JobAccess::Existing(file) = &job.access {
            words.extend(["--access", file.rsplit('/').next().unwrap_or(file)]);
            let file = literal(file)?;
            format!(
                "should_transfer_files = YES\n\
                 transfer_input_files = {file}\n\
                 encrypt_input_files = *"
            )
        } else {
            if let JobAccess::Awaited(file) = &job.access {
                words.extend(["--access", file]);
            }
            "should_transfer_files = NO\ntransfer_executable = false".into()
        };
        let arguments: Vec<_> = words.into_iter().map(argument).collect::<Result<_, _>>()?;
        let mut lines = vec![
            format!("batch_name = {}", job.name),
            format!("executable = {}", literal(&job.program)?),
            format!("arguments = \"{}\"", arguments.join(" ")),
            format!("initialdir = {}", literal(&job.folder)?),
            format!("error = {}-$(ClusterId).$(ProcId).log", job.name),
            transfers,
            format!("request_cpus = {}", job.cores),
            format!("request_memory = {}MB", job.mebibytes),
            format!("allowed_execute_duration = {}", job.time.as_secs()),
            // Eviction then begins with SIGTERM, and leaves time to hand back the work.
            "want_graceful_removal = true\njob_max_vacate_time = 30".into(),
        ];
        lines.extend(self.option.iter().cloned());
        Ok(format!("{}\nqueue {}\n", lines.join("\n"), job.copies))
    }

    /// Only DAGMan can order jobs, so the workers wait for the master's access file instead.
    fn submit_command(&self, _master_id: Option<&str>) -> Command {
        let mut command = Command::new("condor_submit");
        command.args(["-terse", "-"]);
        command
    }
}

/// Macros, lists and continued lines have no escape that holds everywhere.
fn literal(text: &str) -> Result<&str, Failure> {
    if text.contains(['$', ',', '\\']) || text.ends_with(' ') {
        let rule = "it has a dollar sign, a comma, a backslash or a final space";
        return Err(Failure::Input(format!("HTCondor would misread {text:?}: {rule}")));
    }
    Ok(text)
}

fn argument(word: &str) -> Result<String, Failure> {
    let escaped = literal(word)?.replace('"', "\"\"").replace('\'', "''");
    Ok(if word.contains([' ', '\'']) { format!("'{escaped}'") } else { escaped })
}
