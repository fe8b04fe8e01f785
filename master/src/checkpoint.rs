//! The store of a `solve`: one job, which a later run of the same question takes up.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_model::StopReason;
use aogrid_solver::{Job, JobId, Options};
use tracing::{info, warn};

use crate::store::{Pace, Saving, Store, StoreError};
use crate::{Event, Scheduler, Snapshot};

const FILE: &str = "checkpoint.sqlite";
/// The id that a store gives its first job.
pub(crate) const JOB: JobId = 1;

#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the checkpoint in {} is of {name} with {difference}; repeat that command, or give another folder", folder.display())]
    Mismatch { folder: PathBuf, name: String, difference: &'static str },
}

pub struct Checkpoint {
    store: Store,
    pace: Pace,
    snapshot: Option<Box<Snapshot>>,
    /// The time that earlier runs took.
    spent: Duration,
    /// Why the last save failed, if it did.
    pub failure: Option<StoreError>,
}

impl Checkpoint {
    /// Stores a new job, or finds its earlier runs and adds their time to its limit.
    pub fn open(folder: &Path, job: &mut Job) -> Result<Self, CheckpointError> {
        std::fs::create_dir_all(folder)
            .map_err(|cause| StoreError::Other { path: folder.into(), cause: cause.into() })?;
        let store = Store::open(&folder.join(FILE))?;
        let (mut snapshot, mut spent) = (None, Duration::ZERO);
        if let Some(stored) = store.bulk.load(JOB)? {
            if let Some(difference) = difference(&stored.job, job) {
                let (folder, name) = (folder.into(), stored.job.name);
                return Err(CheckpointError::Mismatch { folder, name, difference });
            }
            (snapshot, spent) = (stored.snapshot, stored.elapsed);
            info!("resuming from {}, after {spent:.1?}", folder.display());
            job.options.warm_start = stored.job.options.warm_start;
            job.options.time_limit =
                job.options.time_limit.map(|limit| limit.saturating_add(spent));
        } else {
            store.clear_litter()?;
            store.admit(store.bulk.stage(job)?, job, spent)?;
        }
        Ok(Self { store, pace: Pace::after(Instant::now()), snapshot, spent, failure: None })
    }

    pub(crate) fn start(&mut self, job: Arc<Job>, elapsed: Duration) -> Event {
        self.store.start(JOB, job, self.snapshot.take(), self.spent + elapsed)
    }

    /// Saves the job if that is due. New epochs are begun at once, so that the end need not wait.
    pub(crate) fn keep_up(&mut self, scheduler: &mut Scheduler, now: Duration) {
        let has_failed = self.failure.is_some();
        if let Some(snapshot) = scheduler.snapshot(JOB).filter(|_| !has_failed) {
            match self.store.stock(JOB, &snapshot, false) {
                Ok(true) => {}
                Ok(false) => return,
                Err(failure) => return self.note(Some(failure), Instant::now()),
            }
        }
        if self.pace.until_due().is_zero() && (has_failed || !scheduler.take_changed().is_empty()) {
            self.save(scheduler, now);
        }
    }

    /// A failure does not stop the search, since a later save may succeed.
    pub(crate) fn save(&mut self, scheduler: &Scheduler, now: Duration) {
        let began = Instant::now();
        let (Some(summary), Some(answer), Some(snapshot)) =
            (scheduler.job(now, JOB), scheduler.answer(now, JOB), scheduler.snapshot(JOB))
        else {
            return;
        };
        let charts = scheduler.charts(now, JOB).unwrap_or_default();
        let waits = answer.stop_reason != Some(StopReason::TimeLimit);
        let saving = Saving {
            summary: &summary,
            answer: &answer,
            charts: &charts,
            snapshot: Some(snapshot),
        };
        let saved = self.store.save(saving, &mut Vec::new(), waits);
        self.note(saved.err(), began);
    }

    fn note(&mut self, failure: Option<StoreError>, began: Instant) {
        if let (Some(failure), None) = (&failure, &self.failure) {
            warn!("the checkpoint is falling behind: {failure}");
        }
        (self.failure, self.pace) = (failure, Pace::after(began));
    }
}

fn difference(stored: &Job, job: &Job) -> Option<&'static str> {
    let fixed = |job: &Job| Options { time_limit: None, warm_start: None, ..job.options.clone() };
    let differences = [
        (stored.model != job.model || stored.legend != job.legend, "another model"),
        (stored.cases != job.cases, "other cases"),
        (stored.evidence != job.evidence, "other evidence"),
        (stored.options.task != job.options.task, "another task"),
        (stored.query != job.query, "another query"),
        (fixed(stored) != fixed(job), "other options"),
    ];
    differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
}
