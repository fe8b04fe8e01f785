//! Values as rows of MessagePack. SQLite holds at most 1 GB in a row, and parts also spare a
//! second copy of a large model in memory.

use std::io::{self, BufReader, BufWriter, Cursor, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::{Cause, Database};
use super::litter;

const PART_BYTES: usize = 1 << 20;

/// Replaces a value, within the caller's transaction.
pub fn put(db: &Connection, job: i64, kind: &str, value: &impl Serialize) -> Result<(), Cause> {
    db.execute("DELETE FROM parts WHERE job = ? AND kind = ?", (job, kind))?;
    encode(value, |place, data| insert(db, (job, kind, place, data)))
}

/// Replaces a value outside any transaction, and locks the database for one part at a time.
pub fn put_gradually(
    db: &Database,
    (job, kind): (i64, &str),
    value: &impl Serialize,
    stopped: &AtomicBool,
) -> Result<(), Cause> {
    let remove = || {
        let sql = "DELETE FROM parts WHERE job = ? AND kind = ? AND place = 0";
        db.lock().execute(sql, (job, kind))?;
        litter::clear(db, job, stopped)
    };
    let take = |place, data: &[u8]| {
        if stopped.load(Ordering::Relaxed) {
            return Err("the value is no longer needed".into());
        } else if place > 0 {
            db.check_reserve()?;
        }
        insert(&db.lock(), (job, kind, place, data))
    };
    remove()?;
    // On a full disk, other jobs need the room.
    encode(value, take).inspect_err(|_| drop(remove()))
}

fn insert(db: &Connection, row: (i64, &str, i64, &[u8])) -> Result<(), Cause> {
    Ok(db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", row).map(drop)?)
}

/// Hands each part of a value to `take`, with its place.
fn encode(
    value: &impl Serialize,
    take: impl FnMut(i64, &[u8]) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut buffer = BufWriter::with_capacity(PART_BYTES, Sink { take, place: 0, failure: None });
    let encoded = rmp_serde::encode::write_named(&mut buffer, value);
    let written = encoded.map_err(Cause::from).and_then(|()| Ok(buffer.flush()?));
    // Dropping it would write again, outside the transaction that a failure has ended.
    buffer.into_parts().0.failure.map_or(written, Err)
}

/// Locks the database for one part at a time.
pub fn get<T: DeserializeOwned>(db: &Database, job: i64, kind: &str) -> Result<Option<T>, Cause> {
    let mut source = Source { db, job, kind, place: 0, part: Cursor::default(), failure: None };
    if !source.fetch()? {
        return Ok(None);
    }
    let decoded = rmp_serde::from_read(BufReader::new(&mut source));
    source.failure.map_or_else(|| Ok(Some(decoded?)), Err)
}

/// Keeps a failure aside, since the codec would hide it behind words of its own.
fn set_aside(failure: Cause, slot: &mut Option<Cause>) -> io::Error {
    *slot = Some(failure);
    io::ErrorKind::Other.into()
}

struct Sink<F> {
    take: F,
    place: i64,
    failure: Option<Cause>,
}

impl<F: FnMut(i64, &[u8]) -> Result<(), Cause>> Write for Sink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let data = &bytes[..bytes.len().min(PART_BYTES)];
        (self.take)(self.place, data).map_err(|failure| set_aside(failure, &mut self.failure))?;
        self.place += 1;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Source<'a> {
    db: &'a Database,
    job: i64,
    kind: &'a str,
    place: i64,
    part: Cursor<Vec<u8>>,
    failure: Option<Cause>,
}

impl Source<'_> {
    /// Returns whether there was another part.
    fn fetch(&mut self) -> Result<bool, Cause> {
        let sql = "SELECT data FROM parts WHERE job = ? AND kind = ? AND place = ?";
        let key = (self.job, self.kind, self.place);
        let data = self.db.lock().query_row(sql, key, |row| row.get(0)).optional()?;
        self.place += 1;
        Ok(data.map(|data| self.part = Cursor::new(data)).is_some())
    }
}

impl Read for Source<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 {
            self.fetch().map_err(|failure| set_aside(failure, &mut self.failure))?;
        }
        self.part.read(bytes)
    }
}
