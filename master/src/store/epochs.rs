//! Epochs are most of a snapshot and never change, so each is written once, by a thread of its own.
//!
//! Their parts go in outside any transaction. No stored snapshot names one until it is whole.

use std::collections::BTreeMap;
use std::sync::Arc;

use aogrid_solver::{Epoch, EpochId, JobId};

use super::chore::Chore;
use super::database::{Cause, Database};
use super::parts;
use crate::run::Epochs;

pub fn kind(epoch: EpochId) -> String {
    format!("epoch {epoch} of {}", env!("CARGO_PKG_VERSION"))
}

fn write(db: Database, job: JobId, epoch: Arc<Epoch>) -> Chore {
    Chore::start(move |stopped| {
        parts::put_gradually(&db, (job as i64, &kind(epoch.id)), &epoch, stopped)
    })
}

/// The epochs in use that are written, or being written.
#[derive(Default)]
pub struct Shelf(BTreeMap<(JobId, EpochId), Chore>);

impl Shelf {
    /// Makes these the job's epochs, and returns whether all of them are written by now.
    pub fn stock(
        &mut self,
        db: &Database,
        job: JobId,
        epochs: &Epochs,
        waits: bool,
    ) -> Result<bool, Cause> {
        self.0.retain(|(owner, epoch), _| *owner != job || epochs.contains_key(epoch));
        let mut are_whole = true;
        for (&id, epoch) in epochs {
            let start = || write(db.clone(), job, epoch.clone());
            let is_whole = self.0.entry((job, id)).or_insert_with(start).is_done(waits);
            // The next call starts a failed one again.
            are_whole &= is_whole.inspect_err(|_| drop(self.0.remove(&(job, id))))?;
        }
        Ok(are_whole)
    }

    /// Notes an epoch that was read from the store.
    pub fn add_whole(&mut self, job: JobId, epoch: EpochId) {
        self.0.insert((job, epoch), Chore::default());
    }

    pub fn forget(&mut self, job: JobId) {
        self.0.retain(|(owner, _), _| *owner != job);
    }
}
