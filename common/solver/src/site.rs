//! What all the jobs on one worker share: its threads and its memory.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use aogrid_inference::kernel::Threads;

use crate::memory::{Allotment, least_bytes, working_bytes};
use crate::strategy::MOST_PLANNERS;
use crate::{Job, Workspace};

pub struct Site {
    pub(crate) threads: usize,
    pub(crate) kernel_threads: Threads,
    pub(crate) memory: Allotment,
    /// The jobs that have room here.
    admitted: Mutex<Vec<Weak<Workspace>>>,
}

impl Site {
    pub fn new(threads: usize, memory: u64) -> Arc<Self> {
        let memory = Allotment::new(memory, threads);
        Arc::new(Self {
            threads,
            kernel_threads: Threads::new(threads),
            memory,
            admitted: Mutex::default(),
        })
    }

    fn admitted(&self) -> MutexGuard<'_, Vec<Weak<Workspace>>> {
        self.admitted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn workspaces(&self) -> Vec<Arc<Workspace>> {
        let mut admitted = self.admitted();
        admitted.retain(|workspace| workspace.strong_count() > 0);
        admitted.iter().filter_map(Weak::upgrade).collect()
    }

    /// The memory that the jobs' models leave, and the number of jobs.
    fn spare(&self) -> (u64, u64) {
        let workspaces = self.workspaces();
        let working = workspaces.iter().map(|workspace| workspace.working_bytes()).sum();
        (self.memory.jobs.saturating_sub(working), workspaces.len() as u64)
    }

    /// Takes on a job, with as many planning threads as leave half the memory for heuristics.
    /// If there is no room even for one, its leases all report that.
    pub fn load(self: &Arc<Self>, job: Arc<Job>) -> Arc<Workspace> {
        let (spare, _) = self.spare();
        let bytes = |planners| working_bytes(&job, planners);
        let affordable = |&planners: &usize| {
            if planners > 1 { bytes(planners) <= spare / 2 } else { least_bytes(&job) <= spare }
        };
        let planners = (1..=self.threads.min(MOST_PLANNERS)).rev().find(affordable).unwrap_or(0);
        let workspace =
            Arc::new(Workspace::new(job.clone(), self.clone(), planners, bytes(planners)));
        if planners > 0 {
            self.admitted().push(Arc::downgrade(&workspace));
        }
        workspace
    }

    /// What each job may give to its heuristic and cache.
    pub(crate) fn heuristic_share(&self) -> u64 {
        let (spare, jobs) = self.spare();
        spare / jobs.max(1)
    }

    /// The memory that neither models nor heuristics hold, or `None` if they hold too much.
    pub(crate) fn free(&self) -> Option<u64> {
        let held =
            self.workspaces().iter().map(|workspace| workspace.heuristic_bytes.load(Relaxed)).sum();
        self.spare().0.checked_sub(held)
    }

    /// Unless this much is free, drops the heuristics that were built when there were fewer jobs,
    /// and are now above their share.
    pub(crate) fn make_room(&self, wanted: u64) {
        let share = self.heuristic_share();
        if self.free().is_none_or(|free| free < wanted.min(share)) {
            self.workspaces().iter().for_each(|workspace| workspace.drop_heuristic_above(share));
        }
    }
}
