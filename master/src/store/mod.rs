//! Jobs, their progress and their answers in SQLite. Each save is one transaction.
//!
//! Jobs and answers are for every later release to read. A snapshot mirrors the scheduler's own
//! types, so only the release that wrote it does; another starts again from the stored answer.

mod bulk;
mod chore;
mod database;
mod epochs;
mod litter;
mod pace;
mod parts;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use aogrid_model::{Answer, Progress, Status};
use aogrid_solver::{Job, JobId};
use rusqlite::Connection;

use crate::run::Run;
use crate::{Charts, Event, JobState, JobSummary, Snapshot};
pub use bulk::{Bulk, Stored};
use chore::Chore;
pub use database::StoreError;
use database::{Cause, Database};
use epochs::Shelf;
pub use pace::Pace;

const SNAPSHOT: &str = concat!("snapshot ", env!("CARGO_PKG_VERSION"));
/// The epochs of a model up to this size are written in a moment, so a save always waits for them.
const SMALL_BYTES: u64 = 1 << 20;

/// What a save is given of a job.
pub struct Saving<'a> {
    pub summary: &'a JobSummary,
    pub answer: &'a Answer,
    pub charts: &'a Charts,
    /// `None` if the job can never go on, so that its model is dropped.
    pub snapshot: Option<Snapshot<&'a Run>>,
}

pub struct Store {
    pub bulk: Bulk,
    db: Database,
    shelf: Shelf,
    clearing: Vec<Chore>,
}

impl Store {
    /// Makes the file if it is missing, and keeps other processes out of it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let db = Database::open(path)?;
        Ok(Self { bulk: Bulk::new(db.clone()), db, shelf: Shelf::default(), clearing: Vec::new() })
    }

    /// Removes what an earlier process left half written or half deleted. No job may be arriving.
    pub fn clear_litter(&self) -> Result<(), StoreError> {
        litter::clear_all(&self.db).map_err(|cause| self.db.error(cause))
    }

    /// Makes a job of what [`Bulk::stage`] has written.
    pub fn admit(&self, id: JobId, job: &Job, elapsed: Duration) -> Result<(), StoreError> {
        let sql = "INSERT INTO jobs (id, name, status, time_limit, progress)
            VALUES (?, ?, 'running', ?, ?)";
        let progress = Progress { seconds: elapsed.as_secs_f64(), ..Progress::default() };
        let limit = job.options.time_limit.map(|limit| limit.as_secs_f64());
        self.db.write(true, |db| {
            let row = (id as i64, &job.name, limit, rmp_serde::to_vec_named(&progress)?);
            Ok(db.execute(sql, row).map(drop)?)
        })
    }

    /// The event that starts a job, from its stored snapshot if it has one.
    pub fn start(
        &mut self,
        id: JobId,
        job: Arc<Job>,
        snapshot: Option<Box<Snapshot>>,
        elapsed: Duration,
    ) -> Event {
        for &epoch in snapshot.iter().flat_map(|snapshot| snapshot.epochs.keys()) {
            self.shelf.add_whole(id, epoch);
        }
        Event::start(id, job, snapshot, elapsed)
    }

    /// Sets about writing the snapshot's new epochs, and returns whether they are all written.
    pub fn stock(
        &mut self,
        id: JobId,
        snapshot: &Snapshot<&Run>,
        waits: bool,
    ) -> Result<bool, StoreError> {
        let waits = waits || snapshot.changing.run.job.model.bytes() <= SMALL_BYTES;
        self.shelf.stock(&self.db, id, &snapshot.epochs, waits).map_err(|it| self.db.error(it))
    }

    /// Replaces a job's progress, and moves `history` to the end of its own. Returns whether that
    /// was all: the last snapshot stays until the epochs of the new one are written.
    pub fn save(
        &mut self,
        Saving { summary, answer, charts, snapshot }: Saving,
        history: &mut Vec<Progress>,
        waits: bool,
    ) -> Result<bool, StoreError> {
        let is_whole = match &snapshot {
            Some(snapshot) => self.stock(summary.id, snapshot, waits),
            None => {
                self.shelf.forget(summary.id);
                Ok(true)
            }
        };
        let id = summary.id as i64;
        let has_litter = self.db.write(false, |db| {
            update(db, summary)?;
            // An epoch that cannot be written must not cost the answer.
            if let Ok(true) = is_whole {
                replace_snapshot(db, id, snapshot)?;
            }
            parts::put(db, id, "answer", answer)?;
            parts::put(db, id, "charts", charts)?;
            let mut insert = db.prepare_cached("INSERT INTO history VALUES (?, ?)")?;
            for progress in history.iter() {
                insert.execute((id, rmp_serde::to_vec_named(progress)?))?;
            }
            litter::pick_up(db, id)
        })?;
        history.clear();
        if has_litter {
            self.tidy(move |db, stopped| litter::clear(db, id, stopped));
        }
        is_whole
    }

    /// What it leaves undone, [`Self::clear_litter`] does at the next start.
    fn tidy(
        &mut self,
        work: impl FnOnce(&Database, &AtomicBool) -> Result<(), Cause> + Send + 'static,
    ) {
        self.clearing.retain_mut(|chore| matches!(chore.is_done(false), Ok(false)));
        let db = self.db.clone();
        self.clearing.push(Chore::start(move |stopped| work(&db, stopped)));
    }

    /// Sets about freeing the disk space of a job that is deleted, or was never admitted.
    pub fn reclaim(&mut self, id: JobId) {
        self.tidy(move |db, stopped| {
            litter::clear(db, id as i64, stopped)?;
            litter::shrink(db, stopped)
        });
    }

    /// Frees what is held for a job that will not be saved again until it is loaded.
    pub fn forget(&mut self, id: JobId) {
        self.shelf.forget(id);
    }

    /// Changes only the job's row in the list.
    pub fn relabel(&self, summary: &JobSummary) -> Result<(), StoreError> {
        self.db.write(true, |db| update(db, summary))
    }

    /// Marks a job as running again, under a new limit on all its time.
    pub fn reopen(&self, id: JobId, time_limit: Option<Duration>) -> Result<(), StoreError> {
        let sql = "UPDATE jobs SET status = 'running', time_limit = ? WHERE id = ?";
        let limit = time_limit.map(|limit| limit.as_secs_f64());
        self.db.write(true, |db| Ok(db.execute(sql, (limit, id as i64)).map(drop)?))
    }

    /// [`Self::reclaim`] then frees its space.
    pub fn delete(&self, id: JobId) -> Result<(), StoreError> {
        self.db.write(true, |db| {
            db.execute("DELETE FROM history WHERE job = ?", [id as i64])?;
            Ok(db.execute("DELETE FROM jobs WHERE id = ?", [id as i64]).map(drop)?)
        })
    }

    pub fn jobs(&self) -> Result<Vec<JobSummary>, StoreError> {
        self.summaries(0, i64::MAX)
    }

    /// The `count` latest jobs, the oldest first.
    pub fn latest_jobs(&self, count: usize) -> Result<Vec<JobSummary>, StoreError> {
        let sql = "SELECT ifnull(min(id), 0) FROM (SELECT id FROM jobs ORDER BY id DESC LIMIT ?)";
        let first = self.db.read(|db| Ok(db.query_row(sql, [count as i64], |row| row.get(0))?))?;
        self.summaries(first, i64::MAX)
    }

    pub fn job(&self, id: JobId) -> Result<Option<JobSummary>, StoreError> {
        Ok(self.summaries(id as i64, id as i64)?.pop())
    }

    fn summaries(&self, first: i64, last: i64) -> Result<Vec<JobSummary>, StoreError> {
        let sql = "SELECT id, name, status, failure, progress FROM jobs
            WHERE id BETWEEN ? AND ? ORDER BY id";
        let summary = |row: &rusqlite::Row| {
            let (state, status) = match row.get_ref(2)?.as_str()? {
                "running" => (JobState::Running, Status::Stopped),
                "failed" => (JobState::Failed(row.get(3)?), Status::Stopped),
                "solved" => (JobState::Ended, Status::Solved),
                "infeasible" => (JobState::Ended, Status::Infeasible),
                _ => (JobState::Ended, Status::Stopped),
            };
            let (id, name) = (row.get::<_, i64>(0)? as JobId, row.get(1)?);
            let progress = rmp_serde::from_slice(row.get_ref(4)?.as_blob()?)?;
            Ok(JobSummary { id, name, state, status, progress })
        };
        self.db.read(|db| db.prepare_cached(sql)?.query_and_then((first, last), summary)?.collect())
    }

    pub fn answer(&self, id: JobId) -> Result<Option<Answer>, StoreError> {
        parts::get(&self.db, id as i64, "answer").map_err(|cause| self.db.error(cause))
    }

    pub fn charts(&self, id: JobId) -> Result<Option<Charts>, StoreError> {
        parts::get(&self.db, id as i64, "charts").map_err(|cause| self.db.error(cause))
    }

    /// The changes of a job's bounds: all, or else about `most` at even steps, and the last.
    pub fn history(&self, id: JobId, most: Option<u32>) -> Result<Vec<Progress>, StoreError> {
        let sql = "SELECT progress FROM (
                SELECT progress, row_number() OVER (ORDER BY rowid) AS place, count(*) OVER () AS total
                FROM history WHERE job = ?1
            ) WHERE ?2 IS NULL OR (place - 1) % (total / ?2 + 1) = 0 OR place = total ORDER BY place";
        let progress = |row: &rusqlite::Row| Ok(rmp_serde::from_slice(row.get_ref(0)?.as_blob()?)?);
        self.db.read(|db| {
            db.prepare_cached(sql)?.query_and_then((id as i64, most), progress)?.collect()
        })
    }

    #[cfg(test)]
    pub fn finish_tidying(&mut self) {
        self.clearing.iter_mut().for_each(|chore| assert!(chore.is_done(true).unwrap()));
    }

    #[cfg(test)]
    pub fn execute(&self, sql: &str) {
        self.db.lock().execute_batch(sql).unwrap();
    }
}

/// Makes litter of all that the new snapshot does not need, which without one is everything.
fn replace_snapshot(db: &Connection, id: i64, new: Option<Snapshot<&Run>>) -> Result<(), Cause> {
    let needs = |new: &Snapshot<&Run>| {
        Vec::from_iter(new.epochs.keys().copied().map(epochs::kind).chain(["job".into()]))
    };
    let needed = serde_json::Value::from(new.as_ref().map(needs).unwrap_or_default());
    let sql = "DELETE FROM parts
        WHERE job = ? AND place = 0 AND kind NOT IN (SELECT value FROM json_each(?))";
    db.execute(sql, (id, needed.to_string()))?;
    new.map_or(Ok(()), |new| parts::put(db, id, SNAPSHOT, &new.changing))
}

fn update(db: &Connection, summary: &JobSummary) -> Result<(), Cause> {
    let (status, failure) = (summary.label(), summary.state.failure());
    let row = (status, failure, rmp_serde::to_vec_named(&summary.progress)?, summary.id as i64);
    db.execute("UPDATE jobs SET status = ?, failure = ?, progress = ? WHERE id = ?", row)?;
    Ok(())
}
