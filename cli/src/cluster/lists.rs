//! `aogrid jobs`, `workers`, `cancel` and `delete`, which print summaries as a table or as JSON.

use std::io::Write;

use aogrid_model::Progress;
use aogrid_proto::v1::{
    self, CancelRequest, DeleteRequest, JobStatus, ListJobsRequest, ListWorkersRequest,
};
use aogrid_solver::JobId;
use bytesize::ByteSize;
use clap::Args;
use serde::Serialize;
use tabwriter::TabWriter;

use super::client::AccessArgs;
use crate::failure::Failure;
use crate::output::{print_json, print_with};

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    access: AccessArgs,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct OneJobArgs {
    /// The job's id
    id: JobId,
    #[command(flatten)]
    list: ListArgs,
}

pub async fn jobs(args: ListArgs) -> Result<(), Failure> {
    let listed = args.access.connect().await?.list_jobs(ListJobsRequest {}).await?.into_inner();
    let rows: Vec<JobRow> = listed.jobs.into_iter().map(Into::into).collect();
    if args.json { print_json(&rows) } else { print_table(&rows) }
}

pub async fn workers(args: ListArgs) -> Result<(), Failure> {
    let mut master = args.access.connect().await?;
    let rows = master.list_workers(ListWorkersRequest {}).await?.into_inner().workers;
    if args.json { print_json(&rows) } else { print_table(&rows) }
}

pub async fn cancel(OneJobArgs { id, list }: OneJobArgs) -> Result<(), Failure> {
    let mut master = list.access.connect().await?;
    let row = JobRow::from(master.cancel(CancelRequest { job: id }).await?.into_inner());
    if list.json { print_json(&row) } else { print_table(&[row]) }
}

pub async fn delete(OneJobArgs { id, list }: OneJobArgs) -> Result<(), Failure> {
    let mut master = list.access.connect().await?;
    let row = JobRow::from(master.delete(DeleteRequest { job: id }).await?.into_inner());
    if list.json { print_json(&row) } else { print_table(&[row]) }
}

/// A line of a table, with tabs between its cells.
trait Row {
    const HEADINGS: &str;
    fn cells(&self) -> String;
}

#[derive(Serialize)]
struct JobRow {
    id: JobId,
    name: String,
    status: &'static str,
    failure: Option<String>,
    #[serde(flatten)]
    progress: Progress,
}

impl From<v1::JobSummary> for JobRow {
    fn from(job: v1::JobSummary) -> Self {
        let status = match job.status() {
            JobStatus::Unspecified => "unknown",
            JobStatus::Running => "running",
            JobStatus::Solved => "solved",
            JobStatus::Stopped => "stopped",
            JobStatus::Infeasible => "infeasible",
            JobStatus::Failed => "failed",
        };
        let progress = job.progress.unwrap_or_default().into();
        Self { id: job.id, name: job.name, status, failure: job.failure, progress }
    }
}

impl Row for JobRow {
    const HEADINGS: &str = "ID\tSTATUS\tSECONDS\tLOWER\tUPPER\tNODES\tNAME";

    fn cells(&self) -> String {
        let Self { id, name, status, progress: Progress { seconds, nodes, .. }, .. } = self;
        let Progress { lower_log10, upper_log10, cost, lower_cost, .. } = self.progress;
        let [lower, upper] =
            [(lower_log10, lower_cost), (upper_log10, cost)].map(|(log10, cost)| {
                let log10 = log10.map(|log10| format!("{log10:.6}"));
                log10.or(cost.map(|cost| cost.to_string())).unwrap_or("-".into())
            });
        format!("{id}\t{status}\t{seconds:.3}\t{lower}\t{upper}\t{nodes}\t{name}")
    }
}

impl Row for v1::WorkerSummary {
    const HEADINGS: &str = "ID\tTHREADS\tBUSY\tMEMORY\tSUBPROBLEMS\tNAME";

    fn cells(&self) -> String {
        let Self { id, name, threads, busy, subproblems, .. } = self;
        let memory = ByteSize(self.memory_bytes);
        format!("{id}\t{threads}\t{busy}\t{memory}\t{subproblems}\t{name}")
    }
}

fn print_table<R: Row>(rows: &[R]) -> Result<(), Failure> {
    print_with(|out| {
        let mut table = TabWriter::new(out);
        writeln!(table, "{}", R::HEADINGS)?;
        rows.iter().try_for_each(|row| writeln!(table, "{}", row.cells()))?;
        table.flush()
    })
}
