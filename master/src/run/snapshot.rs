//! A job's whole progress as one value, from which it can go on in another process.
//!
//! It is taken between two events, so a finished subproblem is either in it with all its effects,
//! or still leased. Resuming is then the same as losing every worker, and no sum counts twice.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aogrid_solver::{Epoch, EpochId, Job, JobId, LeaseId};
use serde::{Deserialize, Serialize};

use super::Run;

pub(crate) type Epochs = BTreeMap<EpochId, Arc<Epoch>>;

/// Written with a borrowed run, and read with an owned one. It lacks the job, which never changes.
#[derive(Serialize, Deserialize)]
pub struct Snapshot<R = Run> {
    pub(crate) changing: Changing<R>,
    /// Those that the rest names.
    pub(crate) epochs: Epochs,
}

/// What must be written anew each time.
#[derive(Serialize, Deserialize)]
pub(crate) struct Changing<R = Run> {
    pub run: R,
    /// In the order of [`Run::epochs_in_use`].
    in_use: [Option<EpochId>; 5],
    contestants: BTreeMap<usize, EpochId>,
    /// Samples that were drawn again from the same seeds would not be independent.
    seed: u64,
    /// Epochs and samples are known by the ids of their leases, so these must not come again.
    pub last_lease: LeaseId,
}

impl Changing {
    pub fn epoch_ids(&self) -> impl Iterator<Item = EpochId> {
        self.in_use.iter().flatten().chain(self.contestants.values()).copied()
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Changing { run, last_lease, .. } = &self.changing;
        write!(f, "snapshot of job {} after lease {last_lease}", run.id)
    }
}

impl Run {
    pub fn snapshot(&self, last_lease: LeaseId) -> Snapshot<&Self> {
        let in_use = self.epochs_in_use();
        let all = in_use.into_iter().flatten().chain(self.contestants.values());
        let changing = Changing {
            run: self,
            in_use: in_use.map(|epoch| Some(epoch?.id)),
            contestants: self.contestants.iter().map(|(&place, epoch)| (place, epoch.id)).collect(),
            seed: self.rng.get_seed(),
            last_lease,
        };
        Snapshot { changing, epochs: all.map(|epoch| (epoch.id, epoch.clone())).collect() }
    }

    pub fn resume(
        id: JobId,
        job: Arc<Job>,
        Snapshot { changing, epochs }: Snapshot,
        now: Duration,
        elapsed: Duration,
    ) -> Self {
        let Changing { run, in_use, contestants, seed, .. } = changing;
        let [latest, users @ ..] = in_use.map(|id| Some(epochs[&id?].clone()));
        let contestants =
            contestants.into_iter().map(|(place, id)| (place, epochs[&id].clone())).collect();
        let mut run =
            Self { id, job, latest, contestants, rng: fastrand::Rng::with_seed(seed), ..run };
        let places = [
            run.frontier.as_mut().map(|frontier| &mut frontier.epoch),
            run.conditioning.as_mut().map(|sets| &mut sets.epoch),
            run.listing.as_mut().map(|listing| &mut listing.epoch),
            run.pieces.as_mut().map(|pieces| &mut pieces.epoch),
        ];
        for (place, epoch) in places.into_iter().zip(users).filter_map(|(at, it)| at.zip(it)) {
            *place = epoch;
        }
        run.record.resume(now, elapsed, run.job.options.time_limit);
        run.queue_cases();
        run.consider_warm_start();
        run.frontier.iter_mut().for_each(|frontier| frontier.restore(run.job.clone()));
        let holders = run.leases.values().map(|held| &held.worker).chain(run.begun_by.values());
        for worker in holders.copied().collect::<std::collections::BTreeSet<_>>() {
            run.lose_worker(worker);
        }
        run
    }
}
