//! The SQLite file, and the one connection to it that all threads share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Error::SqliteFailure;
use rusqlite::{Connection, ErrorCode, ffi};

const SCHEMA_VERSION: i64 = 1;
/// Even deleting needs room for the log, so no large value may take the last of it.
const RESERVE_BYTES: u64 = 16 << 20;

pub type Cause = Box<dyn std::error::Error + Send + Sync>;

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

#[derive(Clone)]
pub struct Database {
    connection: Arc<Mutex<Connection>>,
    path: Arc<Path>,
}

impl Database {
    /// Makes the file if it is missing, and keeps other processes out of it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let (connection, found) = connect(path).map_err(|cause| StoreError::new(path, cause))?;
        if found > SCHEMA_VERSION {
            return Err(StoreError::Newer { path: path.into(), found });
        }
        let db = Self { connection: Arc::new(connection.into()), path: path.into() };
        // The kernel caches the file already, so a small page cache does.
        let settings =
            "PRAGMA cache_size = -256; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
            PRAGMA journal_size_limit = 16777216; PRAGMA foreign_keys = OFF; PRAGMA synchronous = NORMAL;";
        db.read(|db| Ok(db.execute_batch(settings)?))?;
        if found == 0 {
            db.write(true, |db| {
                db.execute_batch(include_str!("schema.sql"))?;
                Ok(db.pragma_update(None, "user_version", SCHEMA_VERSION)?)
            })?;
        }
        Ok(db)
    }

    pub fn lock(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn error(&self, cause: Cause) -> StoreError {
        StoreError::new(&self.path, cause)
    }

    /// Fails as a full disk does, but while there is still room to undo a write.
    pub fn check_reserve(&self) -> Result<(), Cause> {
        let sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
        let reusable: i64 = self.lock().query_row(sql, [], |row| row.get(0))?;
        let available = fs4::available_space(&self.path).unwrap_or(RESERVE_BYTES);
        match available.saturating_add(reusable as u64) < RESERVE_BYTES {
            true => Err(SqliteFailure(ffi::Error::new(ffi::SQLITE_FULL), None).into()),
            false => Ok(()),
        }
    }

    pub fn read<T>(
        &self,
        body: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        body(&self.lock()).map_err(|cause| self.error(cause))
    }

    /// One transaction. Any outlives the process. One that `syncs` is sure to outlive a power cut
    /// too, and so are all before it.
    pub fn write<T>(
        &self,
        syncs: bool,
        body: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        self.read(|db| {
            db.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            let transaction = db.unchecked_transaction()?;
            let value = body(&transaction)?;
            transaction.commit()?;
            // Or else each part of a model would wait for the disk.
            db.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(value)
        })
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
