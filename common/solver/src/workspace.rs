//! What a worker keeps for a job between leases.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use aogrid_inference::kernel::Threads;
use aogrid_inference::{Meter, Ticks};
use aogrid_model::Cost;

use crate::heuristic::{Heuristic, Request};
use crate::memory::{Claim, Ledger, working_bytes};
use crate::strategy::MOST_PLANNERS;
use crate::{Epoch, EpochId, Job, Usage};

/// What all the jobs on one worker share.
pub struct Site {
    pub(crate) threads: usize,
    pub(crate) kernel_threads: Threads,
    pub(crate) ledger: Arc<Ledger>,
    jobs: AtomicUsize,
}

impl Site {
    pub fn new(threads: usize, memory: u64) -> Self {
        let ledger = Ledger::new(memory, threads);
        Self { threads, kernel_threads: Threads::new(threads), ledger, jobs: AtomicUsize::new(0) }
    }
}

pub(crate) struct LoadedEpoch {
    pub epoch: Arc<Epoch>,
    /// Stops a heuristic that is being built for it. A cancelled lease does not: others need it.
    pub retired: AtomicBool,
}

pub struct Workspace {
    pub(crate) job: Arc<Job>,
    site: Arc<Site>,
    working_bytes: u64,
    _working: Claim,
    epochs: Mutex<HashMap<EpochId, Arc<LoadedEpoch>>>,
    /// Searches hold it for a whole lease, so that only one heuristic is ever in memory.
    heuristic: RwLock<Option<Heuristic>>,
    /// Lets one thread at a time replace the heuristic.
    building: Mutex<()>,
    /// Asks the searches to let go of the heuristic.
    replacing: AtomicBool,
}

/// A heuristic that cannot be replaced while this is held.
pub(crate) struct HeldHeuristic<'a>(RwLockReadGuard<'a, Option<Heuristic>>);

impl std::ops::Deref for HeldHeuristic<'_> {
    type Target = Heuristic;

    fn deref(&self) -> &Heuristic {
        self.0.as_ref().expect("checked before it was handed out")
    }
}

impl Workspace {
    pub fn new(job: Arc<Job>, site: Arc<Site>) -> Self {
        site.jobs.fetch_add(1, Relaxed);
        let working_bytes = working_bytes(&job.model, site.threads.min(MOST_PLANNERS));
        Self {
            job,
            working_bytes,
            _working: site.ledger.claim(working_bytes),
            site,
            epochs: Mutex::default(),
            heuristic: RwLock::default(),
            building: Mutex::default(),
            replacing: AtomicBool::new(false),
        }
    }

    /// Whether the worker has the memory to work on the job at all.
    pub(crate) fn fits(&self) -> bool {
        self.working_bytes <= self.site.ledger.total()
    }

    fn epochs(&self) -> std::sync::MutexGuard<'_, HashMap<EpochId, Arc<LoadedEpoch>>> {
        self.epochs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_epoch(&self, epoch: Arc<Epoch>) {
        self.epochs()
            .insert(epoch.id, Arc::new(LoadedEpoch { epoch, retired: AtomicBool::new(false) }));
    }

    pub(crate) fn epoch(&self, id: EpochId) -> Option<Arc<LoadedEpoch>> {
        self.epochs().get(&id).cloned()
    }

    pub fn retire_epoch(&self, id: EpochId) {
        if let Some(loaded) = self.epochs().remove(&id) {
            loaded.retired.store(true, Relaxed);
        }
    }

    pub fn retire_all_epochs(&self) {
        self.epochs().values().for_each(|loaded| loaded.retired.store(true, Relaxed));
    }

    /// Whether a thread is waiting to replace the heuristic.
    pub(crate) fn wants_heuristic_back(&self) -> bool {
        self.replacing.load(Relaxed)
    }

    /// A heuristic for the epoch, built with at least this effort. `None` if the epoch is
    /// retired, or the memory is too small.
    pub(crate) fn heuristic(
        &self,
        loaded: &LoadedEpoch,
        effort: Ticks,
        cutoff: Cost,
        usage: &mut Usage,
    ) -> Option<HeldHeuristic<'_>> {
        let _turn = self.building.lock().unwrap_or_else(PoisonError::into_inner);
        let held = self.heuristic.read().unwrap_or_else(PoisonError::into_inner);
        if held
            .as_ref()
            .is_some_and(|built| built.epoch == loaded.epoch.id && built.effort >= effort)
        {
            return Some(HeldHeuristic(held));
        } else if loaded.retired.load(Relaxed) {
            return None;
        }
        drop(held);

        self.replacing.store(true, Relaxed);
        let mut slot = self.heuristic.write().unwrap_or_else(PoisonError::into_inner);
        self.replacing.store(false, Relaxed);
        let share = self.site.ledger.total() / self.site.jobs.load(Relaxed) as u64;
        let memory = share.saturating_sub(self.working_bytes).max(share / 8);
        let request = Request {
            epoch: &loaded.epoch,
            effort,
            cutoff,
            options: &self.job.options,
            site: &self.site,
            memory,
        };
        *slot = Some(request.build(slot.take(), usage, &mut Meter::new(0, &loaded.retired))?);
        Some(HeldHeuristic(RwLockWriteGuard::downgrade(slot)))
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.site.jobs.fetch_sub(1, Relaxed);
    }
}
