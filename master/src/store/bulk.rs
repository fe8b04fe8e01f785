//! The work whose time grows with the model: writing it and reading it back. Any thread may do it,
//! and it locks the database for only one part at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use aogrid_model::{Answer, Progress};
use aogrid_solver::{Job, JobId};
use tracing::warn;

use super::database::{Cause, Database, StoreError};
use super::{SNAPSHOT, epochs, litter, parts};
use crate::Snapshot;
use crate::run::{Changing, Epochs};

/// A job as it was last saved.
pub struct Stored {
    pub job: Job,
    pub elapsed: Duration,
    pub snapshot: Option<Box<Snapshot>>,
}

#[derive(Clone)]
pub struct Bulk {
    db: Database,
    last_id: Arc<AtomicU64>,
}

impl Bulk {
    pub(super) fn new(db: Database) -> Self {
        Self { db, last_id: Arc::default() }
    }

    /// Writes a job under a new id. It is litter until [`Store::admit`](super::Store::admit).
    pub fn stage(&self, job: &Job) -> Result<JobId, StoreError> {
        let sql =
            "SELECT max(ifnull(max(job), 0), (SELECT ifnull(max(seq), 0) FROM sqlite_sequence))
            FROM parts";
        let last_stored: i64 = self.db.read(|db| Ok(db.query_row(sql, [], |row| row.get(0))?))?;
        self.last_id.fetch_max(last_stored as JobId, Ordering::Relaxed);
        let (id, never) =
            (self.last_id.fetch_add(1, Ordering::Relaxed) + 1, &AtomicBool::new(false));
        parts::put_gradually(&self.db, (id as i64, "job"), job, never).map(|()| id).map_err(
            |cause| {
                litter::shrink(&self.db, never).ok();
                self.db.error(cause)
            },
        )
    }

    /// What a job needs to go on, unless it has ended for good. Nothing may save it meanwhile.
    pub fn load(&self, id: JobId) -> Result<Option<Stored>, StoreError> {
        read_job(&self.db, id as i64).map_err(|cause| self.db.error(cause))
    }
}

fn read_job(db: &Database, id: i64) -> Result<Option<Stored>, Cause> {
    let Some(mut job) = parts::get::<Job>(db, id, "job")? else { return Ok(None) };
    let sql = "SELECT time_limit, progress FROM jobs WHERE id = ?";
    let (limit, progress): (Option<f64>, Vec<u8>) =
        db.lock().query_row(sql, [id], |row| row.try_into())?;
    job.options.time_limit = limit.and_then(|limit| Duration::try_from_secs_f64(limit).ok());
    let answer = parts::get::<Answer>(db, id, "answer")?;
    let snapshot = match read_snapshot(db, id) {
        Err(cause) if cause.is::<rusqlite::Error>() => return Err(cause),
        decoded => decoded.ok().flatten(),
    };
    if answer.is_some() && snapshot.is_none() {
        warn!(
            job = id,
            "the store has no snapshot of the job that this release can read, so only its \
                     best assignment is kept"
        );
    }
    // The answer may be newer than the snapshot.
    if let Some(best) = answer.and_then(|answer| answer.assignment) {
        let mut states: Vec<_> = best.into_iter().map(Option::unwrap_or_default).collect();
        for &(var, state) in &job.evidence {
            states.get_mut(var).into_iter().for_each(|own| *own = state);
        }
        job.options.warm_start = Some(job.model.completed(states));
    }
    job.validate()?;
    let elapsed =
        Duration::try_from_secs_f64(rmp_serde::from_slice::<Progress>(&progress)?.seconds)?;
    Ok(Some(Stored { job, elapsed, snapshot }))
}

fn read_snapshot(db: &Database, job: i64) -> Result<Option<Box<Snapshot>>, Cause> {
    let Some(changing) = parts::get::<Changing>(db, job, SNAPSHOT)? else { return Ok(None) };
    let mut epochs = Epochs::new();
    for id in changing.epoch_ids().collect::<BTreeSet<_>>() {
        epochs.insert(id, parts::get(db, job, &epochs::kind(id))?.ok_or("an epoch is missing")?);
    }
    Ok(Some(Box::new(Snapshot { changing, epochs })))
}
