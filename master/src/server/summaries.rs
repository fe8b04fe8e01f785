//! The scheduler's summaries as messages.

use aogrid_proto::v1::{self, JobStatus};

use crate::{JobState, JobSummary, WorkerSummary};

impl From<JobSummary> for v1::JobSummary {
    fn from(job: JobSummary) -> Self {
        let (status, failure) = match job.state {
            JobState::Running => (JobStatus::Running, None),
            JobState::Ended => (job.status.into(), None),
            JobState::Failed(reason) => (JobStatus::Failed, Some(reason)),
        };
        let progress = Some(job.progress.into());
        Self { id: job.id, name: job.name, status: status.into(), progress, failure }
    }
}

impl From<WorkerSummary> for v1::WorkerSummary {
    fn from(worker: WorkerSummary) -> Self {
        Self {
            id: worker.id,
            name: worker.info.name,
            threads: worker.info.threads as u64,
            memory_bytes: worker.info.memory,
            busy: worker.busy as u64,
            subproblems: worker.subproblems,
        }
    }
}
