//! Parts that nothing will read: those of a job without a row, and of a value without its first
//! part. So a transaction disposes of any amount by deleting a few rows, and the rest goes later.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;

use super::database::{Cause, Database};

const IS_LITTER: &str =
    "(job NOT IN (SELECT id FROM jobs) OR NOT EXISTS (SELECT 1 FROM parts AS first
    WHERE first.job = parts.job AND first.kind = parts.kind AND first.place = 0))";
/// Between steps, since a lock that is taken again at once keeps other threads out.
const PAUSE: Duration = Duration::from_micros(500);

/// Only while no job is arriving, since its parts come before its row.
pub fn clear_all(db: &Database) -> Result<(), Cause> {
    let sql = format!("DELETE FROM parts WHERE {IS_LITTER}");
    let cleared = db.lock().execute(&sql, [])?;
    if cleared > 0 { shrink(db, &AtomicBool::new(false)) } else { Ok(()) }
}

/// Deletes one part of a job's litter, and returns whether there was any.
pub fn pick_up(db: &Connection, job: i64) -> Result<bool, Cause> {
    let sql = format!(
        "DELETE FROM parts WHERE rowid = (SELECT rowid FROM parts WHERE job = ? AND {IS_LITTER})"
    );
    Ok(db.prepare_cached(&sql)?.execute([job])? > 0)
}

pub fn clear(db: &Database, job: i64, stopped: &AtomicBool) -> Result<(), Cause> {
    in_steps(db, stopped, |db| pick_up(db, job))
}

/// Gives the free pages back to the file system.
pub fn shrink(db: &Database, stopped: &AtomicBool) -> Result<(), Cause> {
    in_steps(db, stopped, |db| {
        let mut has_shrunk = false;
        db.pragma(None, "incremental_vacuum", 256, |_| {
            has_shrunk = true;
            Ok(())
        })?;
        Ok(has_shrunk)
    })
}

fn in_steps(
    db: &Database,
    stopped: &AtomicBool,
    step: impl Fn(&Connection) -> Result<bool, Cause>,
) -> Result<(), Cause> {
    while !stopped.load(Ordering::Relaxed) && step(&db.lock())? {
        std::thread::sleep(PAUSE);
    }
    Ok(())
}
