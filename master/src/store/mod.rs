//! Jobs, their progress and their answers in SQLite. Each save is one transaction.
//!
//! Jobs and answers are for every later release to read. A snapshot mirrors the scheduler's own
//! types, so only the release that wrote it does; another starts again from the stored answer.

mod epochs;
mod pace;
mod parts;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aogrid_model::{Answer, Progress, Status};
use aogrid_solver::{Job, JobId};
use rusqlite::{Connection, ErrorCode};
use tracing::warn;

use crate::run::{Changing, Epochs, Run};
use crate::{Charts, Event, JobState, JobSummary, Snapshot};
use epochs::Shelf;
pub use pace::Pace;

const SCHEMA_VERSION: i64 = 1;
const SNAPSHOT: &str = concat!("snapshot ", env!("CARGO_PKG_VERSION"));
/// The epochs of a model up to this size are written in a moment, so a save always waits for them.
const SMALL_BYTES: u64 = 1 << 20;

type Cause = Box<dyn std::error::Error + Send + Sync>;
type Database = Arc<Mutex<Connection>>;

fn lock(db: &Database) -> MutexGuard<'_, Connection> {
    db.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "{} has schema version {found}, and aogrid {} reads up to {SCHEMA_VERSION}; use a newer aogrid",
        path.display(),
        env!("CARGO_PKG_VERSION")
    )]
    Newer { path: PathBuf, found: i64 },
    #[error("another process is using {}", .0.display())]
    InUse(PathBuf),
    #[error("cannot write {}: the disk is full", .0.display())]
    Full(PathBuf),
    /// The file system has failed, which says nothing about what is stored.
    #[error("cannot read or write {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: Cause },
    #[error("cannot use {}: {cause}", path.display())]
    Other { path: PathBuf, cause: Cause },
}

impl StoreError {
    fn new(path: &Path, cause: Cause) -> Self {
        match cause.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::DiskFull) => Self::Full(path.into()),
            Some(ErrorCode::DatabaseBusy) => Self::InUse(path.into()),
            Some(ErrorCode::SystemIoFailure) => Self::Unreadable { path: path.into(), cause },
            _ => Self::Other { path: path.into(), cause },
        }
    }
}

/// A job as it was last saved.
pub struct Stored {
    pub job: Job,
    pub elapsed: Duration,
    pub snapshot: Option<Box<Snapshot>>,
}

/// The event that starts a job, from its snapshot if it has one.
pub fn start(
    id: JobId,
    job: Arc<Job>,
    snapshot: Option<Box<Snapshot>>,
    elapsed: Duration,
) -> Event {
    match snapshot {
        Some(snapshot) => Event::Resumed { id, job, snapshot, elapsed },
        None => Event::Submitted { id, job, elapsed },
    }
}

/// What a save leaves of a job besides its answer.
pub enum Kept<'a> {
    /// From [`Store::stock`].
    Snapshot(Snapshot<&'a Run>),
    LastSnapshot,
    /// It can never go on, so its model is dropped.
    Nothing,
}

pub struct Store {
    db: Database,
    shelf: Shelf,
    path: PathBuf,
}

impl Store {
    /// Makes the file if it is missing, and keeps other processes out of it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let failed = |cause| StoreError::new(path, cause);
        let (db, found) = connect(path).map_err(failed)?;
        if found > SCHEMA_VERSION {
            return Err(StoreError::Newer { path: path.into(), found });
        }
        // The kernel caches the file already, so a small page cache does.
        let settings =
            "PRAGMA cache_size = -256; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
            PRAGMA journal_size_limit = 16777216; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;";
        db.execute_batch(settings).map_err(|cause| failed(cause.into()))?;
        let store = Self { db: Arc::new(db.into()), shelf: Shelf::default(), path: path.into() };
        if found == 0 {
            store.write(true, |db| {
                db.execute_batch(include_str!("schema.sql"))?;
                Ok(db.pragma_update(None, "user_version", SCHEMA_VERSION)?)
            })?;
        }
        Ok(store)
    }

    fn read<T>(&self, body: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, StoreError> {
        body(&lock(&self.db)).map_err(|cause| StoreError::new(&self.path, cause))
    }

    /// Any write outlives the process. One that `syncs` is sure to outlive a power cut too.
    fn write<T>(
        &self,
        syncs: bool,
        body: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        self.read(|db| {
            db.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            let transaction = db.unchecked_transaction()?;
            let value = body(&transaction)?;
            transaction.commit()?;
            // Or else each part of an epoch would wait for the disk.
            db.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(value)
        })
    }

    pub fn add(&self, job: &Job, elapsed: Duration) -> Result<JobId, StoreError> {
        self.write(true, |db| {
            let progress = Progress { seconds: elapsed.as_secs_f64(), ..Progress::default() };
            let limit = job.options.time_limit.map(|limit| limit.as_secs_f64());
            db.execute(
                "INSERT INTO jobs (name, status, time_limit, progress) VALUES (?, 'running', ?, ?)",
                (&job.name, limit, rmp_serde::to_vec_named(&progress)?),
            )?;
            let id = db.last_insert_rowid();
            parts::put(db, id, "job", job)?;
            Ok(id as JobId)
        })
    }

    /// Sets about writing the snapshot's new epochs. It can be kept once they are all written.
    pub fn stock<'a>(
        &mut self,
        id: JobId,
        snapshot: Snapshot<&'a Run>,
        waits: bool,
    ) -> Result<Kept<'a>, StoreError> {
        let waits = waits || snapshot.changing.run.job.model.bytes() <= SMALL_BYTES;
        match self.shelf.stock(&self.db, id, &snapshot.epochs, waits) {
            Ok(true) => Ok(Kept::Snapshot(snapshot)),
            Ok(false) => Ok(Kept::LastSnapshot),
            Err(cause) => Err(StoreError::new(&self.path, cause)),
        }
    }

    /// Replaces a job's progress, and adds to its history.
    pub fn save(
        &mut self,
        summary: &JobSummary,
        (answer, charts): (&Answer, &Charts),
        kept: &Kept,
        history: &[Progress],
    ) -> Result<(), StoreError> {
        let id = summary.id as i64;
        if let Kept::Nothing = kept {
            self.shelf.forget(summary.id);
        }
        self.write(false, |db| {
            update(db, summary)?;
            match kept {
                Kept::Snapshot(Snapshot { changing, epochs }) => {
                    let kinds = epochs.keys().copied().map(epochs::kind).chain(["job".into()]);
                    let sql = "DELETE FROM parts
                        WHERE job = ? AND kind NOT IN (SELECT value FROM json_each(?))";
                    db.execute(sql, (id, serde_json::Value::from_iter(kinds).to_string()))?;
                    parts::put(db, id, SNAPSHOT, changing)?;
                }
                Kept::LastSnapshot => {
                    parts::delete(db, id, "answer")?;
                    parts::delete(db, id, "charts")?;
                }
                Kept::Nothing => drop(db.execute("DELETE FROM parts WHERE job = ?", [id])?),
            }
            parts::put(db, id, "answer", answer)?;
            parts::put(db, id, "charts", charts)?;
            let mut insert = db.prepare_cached("INSERT INTO history VALUES (?, ?)")?;
            for progress in history {
                insert.execute((id, rmp_serde::to_vec_named(progress)?))?;
            }
            Ok(())
        })
    }

    /// Frees what is held for a job that will not be saved again until it is loaded.
    pub fn forget(&mut self, id: JobId) {
        self.shelf.forget(id);
    }

    /// Changes only the job's row in the list.
    pub fn relabel(&self, summary: &JobSummary) -> Result<(), StoreError> {
        self.write(true, |db| update(db, summary))
    }

    /// Marks a job as running again, under a new limit on all its time.
    pub fn reopen(&self, id: JobId, time_limit: Option<Duration>) -> Result<(), StoreError> {
        let sql = "UPDATE jobs SET status = 'running', time_limit = ? WHERE id = ?";
        let limit = time_limit.map(|limit| limit.as_secs_f64());
        self.write(true, |db| Ok(db.execute(sql, (limit, id as i64)).map(drop)?))
    }

    pub fn delete(&self, id: JobId) -> Result<(), StoreError> {
        self.write(true, |db| {
            db.execute("DELETE FROM jobs WHERE id = ?", [id as i64])?;
            // Each step gives one page back to the file system.
            Ok(db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
        })
    }

    pub fn jobs(&self) -> Result<Vec<JobSummary>, StoreError> {
        self.summaries(0, i64::MAX)
    }

    /// The `count` latest jobs, the oldest first.
    pub fn latest_jobs(&self, count: usize) -> Result<Vec<JobSummary>, StoreError> {
        let sql = "SELECT ifnull(min(id), 0) FROM (SELECT id FROM jobs ORDER BY id DESC LIMIT ?)";
        let first = self.read(|db| Ok(db.query_row(sql, [count as i64], |row| row.get(0))?))?;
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
        self.read(|db| db.prepare_cached(sql)?.query_and_then((first, last), summary)?.collect())
    }

    pub fn answer(&self, id: JobId) -> Result<Option<Answer>, StoreError> {
        self.read(|db| parts::get(db, id as i64, "answer"))
    }

    pub fn charts(&self, id: JobId) -> Result<Option<Charts>, StoreError> {
        self.read(|db| parts::get(db, id as i64, "charts"))
    }

    /// The changes of a job's bounds: all, or else about `most` at even steps, and the last.
    pub fn history(&self, id: JobId, most: Option<u32>) -> Result<Vec<Progress>, StoreError> {
        let sql = "SELECT progress FROM (
                SELECT progress, row_number() OVER (ORDER BY rowid) AS place, count(*) OVER () AS total
                FROM history WHERE job = ?1
            ) WHERE ?2 IS NULL OR (place - 1) % (total / ?2 + 1) = 0 OR place = total ORDER BY place";
        let progress = |row: &rusqlite::Row| Ok(rmp_serde::from_slice(row.get_ref(0)?.as_blob()?)?);
        self.read(|db| {
            db.prepare_cached(sql)?.query_and_then((id as i64, most), progress)?.collect()
        })
    }

    /// What a job needs to go on, unless it has ended for good.
    pub fn load(&mut self, id: JobId) -> Result<Option<Stored>, StoreError> {
        let (Some(summary), answer) = (self.job(id)?, self.answer(id)?) else { return Ok(None) };
        let stored = self.read(|db| {
            let key = id as i64;
            let Some(mut job) = parts::get::<Job>(db, key, "job")? else { return Ok(None) };
            let sql = "SELECT time_limit FROM jobs WHERE id = ?";
            let limit: Option<f64> = db.query_row(sql, [key], |row| row.get(0))?;
            job.options.time_limit =
                limit.and_then(|limit| Duration::try_from_secs_f64(limit).ok());
            let snapshot = match read_snapshot(db, key) {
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
            let elapsed = Duration::try_from_secs_f64(summary.progress.seconds)?;
            Ok(Some(Stored { job, elapsed, snapshot }))
        })?;
        for snapshot in stored.iter().flat_map(|stored| &stored.snapshot) {
            snapshot.epochs.keys().for_each(|&epoch| self.shelf.add_whole(id, epoch));
        }
        Ok(stored)
    }

    #[cfg(test)]
    pub fn execute(&self, sql: &str) {
        lock(&self.db).execute_batch(sql).unwrap();
    }
}

/// The database, and its schema version, which is zero if it is new.
fn connect(path: &Path) -> Result<(Connection, i64), Cause> {
    // Models are as private as the tokens that guard them.
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?;
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::ZERO)?;
    // The log then needs no shared memory, which network file systems lack.
    db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let version = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((db, version))
}

fn read_snapshot(db: &Connection, job: i64) -> Result<Option<Box<Snapshot>>, Cause> {
    let Some(changing) = parts::get::<Changing>(db, job, SNAPSHOT)? else { return Ok(None) };
    let mut epochs = Epochs::new();
    for id in changing.epoch_ids().collect::<std::collections::BTreeSet<_>>() {
        epochs.insert(id, parts::get(db, job, &epochs::kind(id))?.ok_or("an epoch is missing")?);
    }
    Ok(Some(Box::new(Snapshot { changing, epochs })))
}

fn update(db: &Connection, summary: &JobSummary) -> Result<(), Cause> {
    let (status, failure) = (summary.label(), summary.state.failure());
    let row = (status, failure, rmp_serde::to_vec_named(&summary.progress)?, summary.id as i64);
    db.execute("UPDATE jobs SET status = ?, failure = ?, progress = ? WHERE id = ?", row)?;
    Ok(())
}
