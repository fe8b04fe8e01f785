//! Values as rows of MessagePack. SQLite holds at most 1 GB in a row, and parts also spare a
//! second copy of a large model in memory.

use std::io::{self, BufReader, BufWriter, Cursor, Read, Write};

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cause;

const PART_BYTES: usize = 1 << 20;

/// One value of one job.
pub struct Parts<'a> {
    db: &'a Connection,
    job: i64,
    kind: &'a str,
    place: i64,
    part: Cursor<Vec<u8>>,
    /// The codec would hide it behind words of its own.
    failure: Option<rusqlite::Error>,
}

impl<'a> Parts<'a> {
    pub fn of(db: &'a Connection, job: i64, kind: &'a str) -> Self {
        Self { db, job, kind, place: 0, part: Cursor::default(), failure: None }
    }

    /// There must be no such value yet.
    pub fn put(mut self, value: &impl Serialize) -> Result<(), Cause> {
        let mut buffer = BufWriter::with_capacity(PART_BYTES, &mut self);
        let encoded = rmp_serde::encode::write_named(&mut buffer, value);
        let written = encoded.map_err(Cause::from).and_then(|()| Ok(buffer.flush()?));
        // Dropping it would write again, outside the transaction that a failure has ended.
        drop(buffer.into_parts());
        self.failure.map_or(written, |failure| Err(failure.into()))
    }

    pub fn get<T: DeserializeOwned>(mut self) -> Result<Option<T>, Cause> {
        if !self.fetch()? {
            return Ok(None);
        }
        let decoded = rmp_serde::from_read(BufReader::new(&mut self));
        self.failure.map_or_else(|| Ok(Some(decoded?)), |failure| Err(failure.into()))
    }

    /// Returns whether there was another part.
    fn fetch(&mut self) -> rusqlite::Result<bool> {
        let sql = "SELECT data FROM parts WHERE job = ? AND kind = ? AND place = ?";
        let key = (self.job, self.kind, self.place);
        let data = self.db.query_row(sql, key, |row| row.get(0)).optional()?;
        self.place += 1;
        Ok(data.map(|data| self.part = Cursor::new(data)).is_some())
    }

    fn fail(&mut self, failure: rusqlite::Error) -> io::Error {
        self.failure = Some(failure);
        io::ErrorKind::Other.into()
    }
}

impl Write for Parts<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let data = &bytes[..bytes.len().min(PART_BYTES)];
        let row = (self.job, self.kind, self.place, data);
        let inserted = self.db.execute("INSERT INTO parts VALUES (?, ?, ?, ?)", row);
        inserted.map_err(|failure| self.fail(failure))?;
        self.place += 1;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Parts<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 {
            self.fetch().map_err(|failure| self.fail(failure))?;
        }
        self.part.read(bytes)
    }
}
