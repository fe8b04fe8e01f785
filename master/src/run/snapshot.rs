//! A job's whole progress as one value, from which it can go on in another process.
//!
//! It is taken between two events, so a finished subproblem is either in it with all its effects,
//! or still leased. Resuming is then the same as losing every worker, and no sum counts twice.

use std::sync::Arc;
use std::time::Duration;

use aogrid_solver::{Job, JobId, LeaseId};
use serde::{Deserialize, Serialize};

use super::Run;

/// Written with a borrowed run, and read with an owned one. It lacks the job, which never changes.
#[derive(Serialize, Deserialize)]
pub struct Snapshot<R = Run> {
    run: R,
    /// Samples that were drawn again from the same seeds would not be independent.
    seed: u64,
    /// Epochs and samples are known by the ids of their leases, so these must not come again.
    pub(crate) last_lease: LeaseId,
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "snapshot of job {} after lease {}", self.run.id, self.last_lease)
    }
}

impl Run {
    pub fn snapshot(&self, last_lease: LeaseId) -> Snapshot<&Self> {
        Snapshot { run: self, seed: self.rng.get_seed(), last_lease }
    }

    pub fn resume(
        id: JobId,
        job: Arc<Job>,
        snapshot: Snapshot,
        now: Duration,
        elapsed: Duration,
    ) -> Self {
        let mut run =
            Self { id, job, rng: fastrand::Rng::with_seed(snapshot.seed), ..snapshot.run };
        run.record.resume(now, elapsed, run.job.options.time_limit);
        run.queue_cases();
        run.frontier.iter_mut().for_each(|frontier| frontier.restore(run.job.clone()));
        let holders = run.leases.values().map(|held| &held.worker).chain(run.begun_by.values());
        for worker in holders.copied().collect::<std::collections::BTreeSet<_>>() {
            run.lose_worker(worker);
        }
        run
    }
}
