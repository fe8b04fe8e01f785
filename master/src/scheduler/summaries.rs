//! What the scheduler tells its shells about jobs and workers. Asking changes nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use aogrid_model::{Answer, Progress, Status};
use aogrid_solver::JobId;

use super::{FIRST_CHILD, Scheduler, Worker, WorkerId, WorkerInfo};
use crate::run::Run;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobState {
    Running,
    Ended,
    /// An internal error, or work that keeps crashing workers.
    Failed(String),
}

impl JobState {
    pub fn failure(&self) -> Option<&str> {
        if let Self::Failed(reason) = self { Some(reason) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct JobSummary {
    pub id: JobId,
    pub name: String,
    pub state: JobState,
    pub status: Status,
    pub progress: Progress,
}

impl JobSummary {
    pub fn label(&self) -> &'static str {
        match self.state {
            JobState::Running => "running",
            JobState::Ended => self.status.name(),
            JobState::Failed(_) => "failed",
        }
    }
}

#[derive(Clone, Debug)]
pub struct WorkerSummary {
    pub id: WorkerId,
    pub info: WorkerInfo,
    pub busy: usize,
    pub subproblems: u64,
}

impl Scheduler {
    pub fn job(&self, now: Duration, id: JobId) -> Option<JobSummary> {
        let (Run { record, .. }, state) = self.run(id)?;
        Some(JobSummary {
            id,
            name: record.name.clone(),
            state,
            status: record.status(),
            progress: record.progress(now),
        })
    }

    /// The best so far while the job runs.
    pub fn answer(&self, now: Duration, id: JobId) -> Option<Answer> {
        self.run(id).map(|(run, _)| run.record.answer(now))
    }

    pub fn jobs(&self, now: Duration) -> Vec<JobSummary> {
        let ids: BTreeSet<_> = self.running.keys().chain(self.ended.keys()).collect();
        ids.into_iter()
            .filter(|&&id| id < FIRST_CHILD)
            .filter_map(|&id| self.job(now, id))
            .collect()
    }

    pub fn unfinished_jobs(&self) -> usize {
        self.running.len() - self.children.len()
    }

    pub fn workers(&self) -> Vec<WorkerSummary> {
        let summary = |(&id, worker): (&WorkerId, &Worker)| WorkerSummary {
            id,
            info: worker.info.clone(),
            busy: worker.leases.len(),
            subproblems: worker.subproblems,
        };
        self.workers.iter().map(summary).collect()
    }
}
