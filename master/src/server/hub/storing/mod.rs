//! Moving jobs between the scheduler and the store. An ended job stays in memory only for as long
//! as it cannot be saved.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_model::{Answer, StopReason};
use aogrid_solver::JobId;
use tonic::Status;
use tracing::{error, info, warn};

use super::Hub;
use crate::store::{Pace, Saving, StoreError, Stored};
use crate::{JobState, JobSummary};

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        Self::resource_exhausted(format!("the master {error}"))
    }
}

impl Hub {
    pub(super) fn recover(&mut self) -> Result<(), StoreError> {
        if let Err(error) = self.store.clear_litter() {
            warn!("{error}; the space of deleted jobs is freed at the next start");
        }
        for job in self.store.jobs()?.into_iter().filter(|job| job.state == JobState::Running) {
            let reason = match self.store.bulk.load(job.id) {
                Ok(Some(stored)) => {
                    self.take_up(job.id, stored);
                    continue;
                }
                Ok(None) => "its model is missing from the store".into(),
                Err(error @ StoreError::Unreadable { .. }) => return Err(error),
                Err(error) => error.to_string(),
            };
            // One damaged job must not keep the others from running.
            error!(job = job.id, reason, "job cannot be resumed");
            self.store.relabel(&JobSummary { state: JobState::Failed(reason), ..job })?;
        }
        Ok(())
    }

    fn take_up(&mut self, id: JobId, Stored { job, elapsed, snapshot }: Stored) {
        info!(job = id, name = %job.name, "job resumed");
        let start = self.store.start(id, Arc::new(job), snapshot, elapsed);
        self.handle(start);
    }

    /// Leaves an ended job to the store, and returns whether all of it is there by now.
    pub fn put_away(&mut self, id: JobId) -> Result<bool, Status> {
        let job = self.ended_job(id)?;
        if self.scheduler.answer(self.now(), id).is_some_and(|answer| may_go_on(&job, &answer))
            && let Some(snapshot) = self.scheduler.snapshot(id)
            && !self.store.stock(id, &snapshot, false)?
        {
            return Ok(false);
        }
        self.save(id, true)?;
        self.forget(id);
        Ok(true)
    }

    /// Lets a job that was put away and then loaded go on for this much more time, or to its end.
    pub fn resume(
        &mut self,
        id: JobId,
        stored: Option<Stored>,
        more: Option<Duration>,
    ) -> Result<(), Status> {
        let job = self.ended_job(id)?;
        let Some(mut stored) = stored.filter(|_| job.state == JobState::Ended) else {
            return Err(Status::invalid_argument(format!(
                "job {id} is over; only one that reached its time or memory limit, or was cancelled, can be resumed"
            )));
        };
        stored.job.options.time_limit = more.map(|more| more.saturating_add(stored.elapsed));
        self.store.reopen(id, stored.job.options.time_limit)?;
        self.take_up(id, stored);
        Ok(())
    }

    pub fn delete(&mut self, id: JobId) -> Result<JobSummary, Status> {
        let job = self.ended_job(id)?;
        self.store.delete(id)?;
        self.unsaved.remove(&id);
        self.forget(id);
        self.reclaim(id);
        Ok(job)
    }

    /// Frees the disk space of a job that is deleted, or was staged and then refused.
    pub fn reclaim(&mut self, id: JobId) {
        self.store.reclaim(id);
    }

    /// Frees a job, if it has ended.
    pub(super) fn forget(&mut self, id: JobId) {
        if self.scheduler.forget(id) {
            self.store.forget(id);
        }
    }

    fn ended_job(&self, id: JobId) -> Result<JobSummary, Status> {
        let running = || {
            Status::invalid_argument(format!("job {id} is running; `aogrid cancel {id}` ends it"))
        };
        Some(self.job(id)?).filter(|job| job.state != JobState::Running).ok_or_else(running)
    }

    /// Saves every job that is ahead of the store. Unless it `waits`, a snapshot whose epochs are
    /// still being written is left for the next call.
    pub fn save_all(&mut self, waits: bool) {
        let began = Instant::now();
        for id in self.scheduler.take_changed() {
            self.unsaved.entry(id).or_default();
        }
        for id in self.unsaved.keys().copied().collect::<Vec<_>>() {
            if self.try_to_save(id, waits) {
                self.forget(id);
            }
        }
        if self.unsaved.is_empty() && std::mem::take(&mut self.is_behind) {
            info!("the store has caught up");
        }
        self.pace = Pace::after(began);
    }

    /// Returns whether the job was saved whole. If not, the next [`Self::save_all`] tries again.
    pub(super) fn try_to_save(&mut self, id: JobId, waits: bool) -> bool {
        self.unsaved.entry(id).or_default();
        if let Err(error) = self.save(id, waits)
            && !std::mem::replace(&mut self.is_behind, true)
        {
            error!(job = id, "{error}; jobs go on, and are saved once that is possible");
        }
        !self.unsaved.contains_key(&id)
    }

    fn save(&mut self, id: JobId, waits: bool) -> Result<(), StoreError> {
        let (now, scheduler) = (self.now(), &self.scheduler);
        if let Some((job, answer)) = scheduler.job(now, id).zip(scheduler.answer(now, id)) {
            let snapshot = scheduler.snapshot(id).filter(|_| may_go_on(&job, &answer));
            let charts = scheduler.charts(now, id).unwrap_or_default();
            let saving = Saving { summary: &job, answer: &answer, charts: &charts, snapshot };
            if !self.store.save(saving, self.unsaved.entry(id).or_default(), waits)? {
                return Ok(());
            }
        }
        self.unsaved.remove(&id);
        Ok(())
    }
}

/// Only such a job needs a snapshot.
fn may_go_on(job: &JobSummary, answer: &Answer) -> bool {
    job.state == JobState::Running
        || matches!(
            answer.stop_reason,
            Some(StopReason::TimeLimit | StopReason::MemoryLimit | StopReason::Cancelled)
        )
}

#[cfg(test)]
mod tests;
