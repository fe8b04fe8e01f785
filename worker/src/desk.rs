//! What a worker makes of its master's instructions, apart from the threads that do the work.

use std::collections::HashMap;
use std::sync::Arc;

use aogrid_solver::{Instruction, JobId, LeaseId, Signals, Site, Task, Workspace};

use crate::Resources;

pub struct Desk {
    site: Arc<Site>,
    jobs: HashMap<JobId, Arc<Workspace>>,
    /// Waiting or running.
    leases: HashMap<LeaseId, (JobId, Arc<Signals>)>,
}

impl Desk {
    pub fn new(resources: Resources) -> Self {
        let site = Site::new(resources.threads, resources.memory);
        Self { site, jobs: HashMap::new(), leases: HashMap::new() }
    }

    /// Returns the task that is to be run, if any. An instruction about a lease or a job that has
    /// ended is ignored.
    pub fn instruct(&mut self, instruction: Instruction) -> Option<Task> {
        let workspace = |job| self.jobs.get(&job);
        let signals = |lease| self.leases.get(&lease).map(|(_, signals)| signals);
        match instruction {
            Instruction::Load(id, job) => drop(self.jobs.insert(id, self.site.load(job))),
            Instruction::Unload(id) => self.unload(id),
            Instruction::AddEpoch(job, epoch) => workspace(job)?.add_epoch(epoch),
            Instruction::RetireEpoch(job, epoch) => workspace(job)?.retire_epoch(epoch),
            Instruction::Learn(job, lessons) => workspace(job)?.learn(&lessons),
            Instruction::Tighten(lease, budget) => signals(lease)?.tighten(budget),
            Instruction::Split(lease) => signals(lease)?.split(),
            Instruction::Cancel(lease) => signals(lease)?.cancel(),
            Instruction::Run(lease) => {
                let (id, job) = (lease.id, lease.job);
                let task = Task::new(lease, workspace(job)?.clone());
                self.leases.insert(id, (job, task.signals()));
                return Some(task);
            }
        }
        None
    }

    /// The tasks that have been handed out, and have not ended.
    pub fn leases(&self) -> usize {
        self.leases.len()
    }

    pub fn end_lease(&mut self, lease: LeaseId) {
        self.leases.remove(&lease);
    }

    /// Stops every task.
    pub fn abandon(&mut self) {
        let jobs: Vec<_> = self.jobs.keys().copied().collect();
        jobs.into_iter().for_each(|job| self.unload(job));
    }

    fn unload(&mut self, job: JobId) {
        self.leases.values().filter(|(of, _)| *of == job).for_each(|(_, signals)| signals.cancel());
        if let Some(workspace) = self.jobs.remove(&job) {
            workspace.retire_all_epochs();
        }
    }
}
