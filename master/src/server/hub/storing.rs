//! Moving jobs between the scheduler and the store. An ended job stays in memory only for as long
//! as it cannot be saved.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aogrid_model::StopReason;
use aogrid_solver::JobId;
use tonic::Status;
use tracing::{error, info};

use super::Hub;
use crate::store::{self, Kept, Pace, StoreError, Stored};
use crate::{JobState, JobSummary};

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        Self::resource_exhausted(format!("the master {error}"))
    }
}

impl Hub {
    pub(super) fn recover(&mut self) -> Result<(), StoreError> {
        for job in self.store.jobs()?.into_iter().filter(|job| job.state == JobState::Running) {
            let reason = match self.store.load(job.id) {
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
        self.handle(store::start(id, Arc::new(job), snapshot, elapsed));
    }

    /// Lets a stopped job go on for this much more time, or to its end.
    pub fn resume(&mut self, id: JobId, more: Option<Duration>) -> Result<(), Status> {
        let job = self.ended_job(id)?;
        self.save(id, true)?;
        self.forget(id);
        let stored = self.store.load(id)?.filter(|_| job.state == JobState::Ended);
        let Some(mut stored) = stored else {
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
        Ok(job)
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
            let may_go_on = job.state == JobState::Running
                || matches!(
                    answer.stop_reason,
                    Some(StopReason::TimeLimit | StopReason::MemoryLimit | StopReason::Cancelled)
                );
            let snapshot = scheduler.snapshot(id).filter(|_| may_go_on);
            let kept = snapshot.map_or(Ok(Kept::Nothing), |it| self.store.stock(id, it, waits));
            // An epoch that cannot be written must not cost the answer.
            let kept_anyway = kept.as_ref().unwrap_or(&Kept::LastSnapshot);
            let history = self.unsaved.entry(id).or_default();
            let charts = scheduler.charts(now, id).unwrap_or_default();
            self.store.save(&job, (&answer, &charts), kept_anyway, history)?;
            history.clear();
            if let Kept::LastSnapshot = kept? {
                return Ok(());
            }
        }
        self.unsaved.remove(&id);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use aogrid_model::{Answer, generate};
    use aogrid_solver::{Instruction, Job, News, Options, Outcome, Report, Usage};
    use aogrid_worker::{Pool, Resources};
    use tempfile::TempDir;

    use super::*;
    use crate::store::Store;
    use crate::{Charts, WorkerInfo};

    fn hub(folder: &TempDir) -> Hub {
        Hub::new(0, Store::open(&folder.path().join("jobs")).unwrap()).unwrap()
    }

    fn job() -> Job {
        let options = Options { warm_start: Some(vec![1; 3600]), ..Options::default() };
        Job { model: generate::grid(60, 2.0, 1), options, ..Job::default() }
    }

    fn states(hub: &Hub) -> Vec<JobState> {
        hub.jobs().unwrap().into_iter().map(|job| job.state).collect()
    }

    #[test]
    fn a_full_disk_refuses_new_jobs_and_loses_no_old_one() {
        let folder = TempDir::new().unwrap();
        let mut full = hub(&folder);
        let id = full.submit(job(), Duration::ZERO).unwrap();
        full.store.execute("PRAGMA max_page_count = 1");
        let refusal = full.submit(job(), Duration::ZERO).unwrap_err();
        assert!(refusal.message().contains("the disk is full"), "{refusal}");

        full.cancel(id).unwrap();
        assert_eq!(states(&full), [JobState::Ended]);
        assert_eq!(full.store.job(id).unwrap().unwrap().state, JobState::Running);
        full.store.execute("PRAGMA max_page_count = 1000000");
        full.save_all(false);
        assert!(full.scheduler.jobs(Duration::ZERO).is_empty() && full.unsaved.is_empty());
        drop(full);
        assert_eq!(states(&hub(&folder)), [JobState::Ended]);
    }

    #[test]
    fn a_snapshot_of_another_release_leaves_the_best_assignment() {
        let folder = TempDir::new().unwrap();
        let mut hub = hub(&folder);
        let plain = Job { options: Options::default(), ..job() };
        let id = hub.store.add(&plain, Duration::ZERO).unwrap();
        hub.handle(store::start(id, Arc::new(job()), None, Duration::ZERO));
        hub.save_all(false);
        assert!(hub.store.load(id).unwrap().unwrap().snapshot.is_some());

        hub.store.execute("UPDATE parts SET kind = 'snapshot 0.0.0' WHERE kind LIKE 'snapshot%'");
        let stored = hub.store.load(id).unwrap().unwrap();
        assert!(stored.snapshot.is_none());
        assert_eq!(stored.job.options.warm_start, job().options.warm_start);
    }

    #[test]
    fn a_job_that_fitted_no_worker_can_be_resumed() {
        let folder = TempDir::new().unwrap();
        let mut hub = hub(&folder);
        let (stream, mut instructions) = tokio::sync::mpsc::unbounded_channel();
        let worker = hub.join(WorkerInfo { name: "small".into(), threads: 1, memory: 1 }, stream);
        let id = hub.submit(job(), Duration::ZERO).unwrap();
        while let Ok(instruction) = instructions.try_recv() {
            if let Instruction::Run(lease) = instruction {
                let news = News::Finished(Outcome::OutOfMemory);
                hub.report(worker, Report { lease: lease.id, usage: Usage::default(), news });
            }
        }
        assert_eq!(states(&hub), [JobState::Ended]);
        hub.resume(id, None).unwrap();
        assert_eq!(states(&hub), [JobState::Running]);
    }

    /// Carries out a job's first plan, so that it has an epoch.
    fn plan(hub: &mut Hub, job: Job) -> JobId {
        let (stream, mut instructions) = tokio::sync::mpsc::unbounded_channel();
        let worker =
            hub.join(WorkerInfo { name: "one".into(), threads: 1, memory: 1 << 30 }, stream);
        let (deliver, reports) = std::sync::mpsc::channel();
        let resources = Resources { threads: 1, memory: 1 << 30 };
        let pool = Pool::new(resources, move |report| drop(deliver.send(report)));
        let id = hub.submit(job, Duration::ZERO).unwrap();
        while hub.scheduler.snapshot(id).unwrap().epochs.is_empty() {
            std::iter::from_fn(|| instructions.try_recv().ok()).for_each(|it| pool.instruct(it));
            hub.report(worker, reports.recv().unwrap());
        }
        id
    }

    fn large_job() -> Job {
        Job { model: generate::grid(100, 2.0, 1), ..Job::default() }
    }

    #[test]
    fn a_large_job_stores_its_answer_at_once_and_its_epochs_after() {
        let folder = TempDir::new().unwrap();
        let mut first = hub(&folder);
        let id = plan(&mut first, large_job());
        first.cancel(id).unwrap();
        assert_eq!(first.store.job(id).unwrap().unwrap().state, JobState::Ended);
        assert!(first.store.answer(id).unwrap().is_some());
        first.save_all(true);
        assert!(first.unsaved.is_empty() && first.scheduler.jobs(Duration::ZERO).is_empty());
        drop(first);
        let snapshot = hub(&folder).store.load(id).unwrap().unwrap().snapshot.unwrap();
        assert!(snapshot.epochs.values().any(|epoch| epoch.ordered.network.variables() > 0));
    }

    #[test]
    fn an_epoch_that_cannot_be_written_leaves_no_parts_and_costs_no_answer() {
        let folder = TempDir::new().unwrap();
        let mut hub = hub(&folder);
        hub.store.execute(
            "CREATE TRIGGER full BEFORE INSERT ON parts WHEN NEW.kind LIKE 'epoch%' AND NEW.place > 0
            BEGIN SELECT RAISE(ABORT, 'no room'); END",
        );
        let id = plan(&mut hub, large_job());
        hub.cancel(id).unwrap();
        assert!(hub.save(id, true).unwrap_err().to_string().contains("no room"));
        assert!(hub.store.answer(id).unwrap().is_some());
        hub.store.execute(
            "CREATE TABLE remains (parts CHECK (parts = 0));
            INSERT INTO remains SELECT count(*) FROM parts WHERE kind LIKE 'epoch%'; DROP TRIGGER full",
        );
        hub.resume(id, None).unwrap();
        assert!(!hub.scheduler.snapshot(id).unwrap().epochs.is_empty());
    }

    #[test]
    fn an_answer_that_is_newer_than_its_snapshot_is_kept_on_resuming() {
        let folder = TempDir::new().unwrap();
        let mut first = hub(&folder);
        let id =
            first.submit(Job { options: Options::default(), ..job() }, Duration::ZERO).unwrap();
        first.save(id, true).unwrap();
        let assignment = Some(vec![Some(1); 3600]);
        let newer = Answer { assignment: assignment.clone(), ..first.answer(id).unwrap() };
        let summary = first.job(id).unwrap();
        first.store.save(&summary, (&newer, &Charts::default()), &Kept::LastSnapshot, &[]).unwrap();
        drop(first);
        assert_eq!(hub(&folder).answer(id).unwrap().assignment, assignment);
    }

    #[test]
    fn an_epoch_is_written_once_even_across_a_restart() {
        let folder = TempDir::new().unwrap();
        let mut first = hub(&folder);
        let id = plan(&mut first, large_job());
        first.save_all(true);
        first.store.execute(
            "CREATE TRIGGER once BEFORE INSERT ON parts WHEN NEW.kind LIKE 'epoch%'
            BEGIN SELECT RAISE(ABORT, 'written again'); END",
        );
        first.save(id, true).unwrap();
        drop(first);
        let mut second = hub(&folder);
        assert!(!second.scheduler.snapshot(id).unwrap().epochs.is_empty());
        second.save(id, true).unwrap();
    }

    #[test]
    fn a_damaged_job_fails_alone() {
        let folder = TempDir::new().unwrap();
        let mut first = hub(&folder);
        for _ in 0..2 {
            first.submit(job(), Duration::ZERO).unwrap();
        }
        first.store.execute("UPDATE parts SET data = x'c1' WHERE job = 1");
        drop(first);
        std::assert_matches!(states(&hub(&folder))[..], [JobState::Failed(_), JobState::Running]);
    }

    #[test]
    fn a_newer_schema_is_refused_by_name() {
        let folder = TempDir::new().unwrap();
        hub(&folder).store.execute("PRAGMA user_version = 99");
        let refusal = Store::open(&folder.path().join("jobs")).err().unwrap();
        assert!(refusal.to_string().contains("schema version 99"), "{refusal}");
    }
}
