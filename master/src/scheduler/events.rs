//! What goes into the scheduler, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use aogrid_model::Progress;
use aogrid_solver::{Instruction, Job, JobId, Lease, Report};

use crate::run::Snapshot;

pub type WorkerId = u64;

#[derive(Clone, Debug)]
pub struct WorkerInfo {
    pub name: String,
    pub threads: usize,
    pub memory: u64,
}

#[derive(Debug)]
pub enum Event {
    /// `elapsed` is the time that the client has spent already. It counts towards the time limit.
    Submitted {
        id: JobId,
        job: Arc<Job>,
        elapsed: Duration,
    },
    /// Goes on from a [`Scheduler::snapshot`](crate::Scheduler::snapshot). `elapsed` is all
    /// the time that the job has had.
    Resumed {
        id: JobId,
        job: Arc<Job>,
        snapshot: Box<Snapshot>,
        elapsed: Duration,
    },
    /// Ends the job with its best answer. Harmless if it has ended.
    Cancelled(JobId),
    /// Ids are never used twice.
    WorkerJoined {
        id: WorkerId,
        info: WorkerInfo,
    },
    /// It will soon be gone, so it gets no more leases. Its reports still count.
    WorkerLeaving(WorkerId),
    /// It has left, or fallen silent.
    WorkerLost(WorkerId),
    /// Its process has ended abruptly, perhaps because of the work that it held.
    WorkerDied(WorkerId),
    Reported {
        worker: WorkerId,
        report: Report,
    },
    /// Due at [`Scheduler::next_deadline`](crate::Scheduler::next_deadline).
    Tick,
}

impl Event {
    /// Starts a job, from its snapshot if it has one.
    pub(crate) fn start(
        id: JobId,
        job: Arc<Job>,
        snapshot: Option<Box<Snapshot>>,
        elapsed: Duration,
    ) -> Self {
        match snapshot {
            Some(snapshot) => Self::Resumed { id, job, snapshot, elapsed },
            None => Self::Submitted { id, job, elapsed },
        }
    }
}

#[derive(Debug)]
pub enum Command {
    Instruct(WorkerId, Instruction),
    /// A bound has changed.
    Improved(JobId, Progress),
    /// The job's answer is final.
    Finished(JobId),
}

impl Command {
    pub(super) fn lease(&self) -> Option<&Lease> {
        if let Self::Instruct(_, Instruction::Run(lease)) = self { Some(lease) } else { None }
    }
}
