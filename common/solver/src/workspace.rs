//! What a worker keeps for a job between leases.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::Cost;
use aogrid_sampling::formulas::Sampler;
use aogrid_search::counting::clause_bytes;

use crate::heuristic::{Heuristic, Request};
use crate::memory::list_bytes;
use crate::task::{Compiled, Counters, Elimination};
use crate::{Epoch, EpochId, Job, Lessons, Site, Usage, pace};

pub(crate) struct LoadedEpoch {
    pub epoch: Arc<Epoch>,
    /// Stops a heuristic that is being built for it. A cancelled lease does not: others need it.
    pub retired: Arc<AtomicBool>,
}

type Prepared = ((EpochId, Ticks), Arc<Sampler>);

pub struct Workspace {
    pub(crate) job: Arc<Job>,
    pub(crate) site: Arc<Site>,
    working_bytes: u64,
    /// Set by the first lease that lists the m best.
    pub(crate) listing: AtomicBool,
    /// A plan holds one of these. There are none if the job does not fit at all.
    pub(crate) planners: Vec<Mutex<()>>,
    epochs: Mutex<HashMap<EpochId, Arc<LoadedEpoch>>>,
    /// Searches hold it for a whole lease, so that only one heuristic is ever in memory.
    heuristic: RwLock<Option<Heuristic>>,
    /// It takes the place of the heuristic.
    pub(crate) elimination: Mutex<Option<Arc<Elimination>>>,
    pub(crate) compiled: Mutex<Option<Arc<Compiled>>>,
    /// With the epoch and the effort that it was prepared for.
    pub(crate) formulas: Mutex<Option<Prepared>>,
    pub(crate) counters: Mutex<Counters>,
    /// What the counters may take. It is set aside when the first one is made.
    counting_bytes: AtomicU64,
    pub(crate) heuristic_bytes: AtomicU64,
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
    pub(crate) fn new(job: Arc<Job>, site: Arc<Site>, planners: usize, working_bytes: u64) -> Self {
        Self {
            job,
            site,
            working_bytes,
            listing: AtomicBool::new(false),
            planners: (0..planners).map(|_| Mutex::default()).collect(),
            heuristic_bytes: AtomicU64::new(0),
            epochs: Mutex::default(),
            heuristic: RwLock::default(),
            elimination: Mutex::default(),
            compiled: Mutex::default(),
            formulas: Mutex::default(),
            counters: Mutex::default(),
            counting_bytes: AtomicU64::new(0),
            building: Mutex::default(),
            replacing: AtomicBool::new(false),
        }
    }

    /// What the job takes now, apart from its heuristic and cache.
    pub(crate) fn working_bytes(&self) -> u64 {
        self.working_bytes
            + self.counting_bytes.load(Relaxed)
            + if self.listing.load(Relaxed) { list_bytes(&self.job) } else { 0 }
    }

    fn epochs(&self) -> std::sync::MutexGuard<'_, HashMap<EpochId, Arc<LoadedEpoch>>> {
        self.epochs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_epoch(&self, epoch: Arc<Epoch>) {
        self.epochs().insert(epoch.id, Arc::new(LoadedEpoch { epoch, retired: Arc::default() }));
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

    /// Takes in another worker's entries, if this one has the same heuristic just now.
    pub fn learn(&self, lessons: &Lessons) {
        if let Ok(held) = self.heuristic.try_read()
            && let Some(own) = held.as_ref()
            && (own.epoch, own.space.fingerprint()) == (lessons.epoch, lessons.heuristic)
        {
            own.cache.learn(&lessons.entries);
        }
    }

    /// Whether a thread is waiting to replace the heuristic.
    pub(crate) fn wants_heuristic_back(&self) -> bool {
        self.replacing.load(Relaxed)
    }

    /// Waits for the searches to let go. The caller holds `building`.
    fn take_heuristic_back(&self) -> RwLockWriteGuard<'_, Option<Heuristic>> {
        self.replacing.store(true, Relaxed);
        let slot = pace::write(&self.heuristic);
        self.replacing.store(false, Relaxed);
        slot
    }

    pub(crate) fn drop_heuristic_above(&self, bytes: u64) {
        if self.heuristic_bytes.load(Relaxed) > bytes {
            let _turn = pace::lock(&self.building);
            if self.heuristic_bytes.load(Relaxed) > bytes {
                *self.take_heuristic_back() = None;
                self.heuristic_bytes.store(0, Relaxed);
            }
        }
    }

    /// The job's share of the memory, as far as that is free or its own.
    fn memory(&self) -> u64 {
        let available = self.site.free().unwrap_or(0) + self.heuristic_bytes.load(Relaxed);
        self.site.heuristic_share().min(available)
    }

    /// Drops the heuristic to make room. Its leases need no other scratch memory.
    pub(crate) fn memory_for_elimination(&self) -> u64 {
        self.drop_heuristic_above(0);
        self.memory().max(self.site.memory.scratch)
    }

    /// Whether each thread has room for the network as clauses, and for a cache beside them.
    pub(crate) fn fits_clauses(&self, network: &Network) -> bool {
        clause_bytes(network) <= self.clause_share() * 3 / 4 + self.site.memory.scratch
    }

    /// Each thread's part of what [`Self::memory_for_counting`] would set aside.
    pub(crate) fn clause_share(&self) -> u64 {
        self.site.heuristic_share() / 2 / self.site.threads as u64
    }

    pub(crate) fn memory_for_counting(&self) -> u64 {
        if self.counting_bytes.load(Relaxed) == 0 {
            let share = self.site.heuristic_share();
            self.counting_bytes.store(share / 2, Relaxed);
            self.drop_heuristic_above(share / 2);
        }
        self.counting_bytes.load(Relaxed)
    }

    pub(crate) fn claim(&self, bytes: u64) {
        self.heuristic_bytes.store(bytes, Relaxed);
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
        let _turn = pace::lock(&self.building);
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

        let mut slot = self.take_heuristic_back();
        if let Ok(mut elimination) = self.elimination.try_lock() {
            *elimination = None;
        }
        let request = Request {
            epoch: &loaded.epoch,
            effort,
            cutoff,
            job: &self.job,
            algorithm: self.job.options.algorithm,
            site: &self.site,
            searches: self.site.threads,
            memory: self.memory(),
            abandoned: &loaded.retired,
        };
        let claim = |bytes| self.claim(bytes);
        let meter = &mut Meter::new(0, &loaded.retired);
        let built = request.build(slot.take(), claim, usage, meter);
        pace::worked(meter.spent());
        *slot = Some(built?);
        Some(HeldHeuristic(RwLockWriteGuard::downgrade(slot)))
    }
}
