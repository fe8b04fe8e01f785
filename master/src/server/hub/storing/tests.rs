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

fn submit(hub: &mut Hub, job: Job) -> Result<JobId, Status> {
    let id = hub.store.bulk.stage(&job)?;
    hub.submit(id, job, Duration::ZERO).map(|()| id)
}

fn resume(hub: &mut Hub, id: JobId) {
    while !hub.put_away(id).unwrap() {
        std::thread::sleep(Duration::from_millis(1));
    }
    hub.resume(id, hub.store.bulk.load(id).unwrap(), None).unwrap();
}

fn assert_no_parts(hub: &Hub, condition: &str) {
    hub.store.execute(&format!(
        "CREATE TABLE remains (parts CHECK (parts = 0));
            INSERT INTO remains SELECT count(*) FROM parts WHERE {condition}; DROP TABLE remains"
    ));
}

fn states(hub: &Hub) -> Vec<JobState> {
    hub.jobs().unwrap().into_iter().map(|job| job.state).collect()
}

#[test]
fn a_full_disk_refuses_new_jobs_and_loses_no_old_one() {
    let folder = TempDir::new().unwrap();
    let mut full = hub(&folder);
    let id = submit(&mut full, job()).unwrap();
    full.store.execute("PRAGMA max_page_count = 1");
    let refusal = submit(&mut full, job()).unwrap_err();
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
    let id = hub.store.bulk.stage(&plain).unwrap();
    hub.submit(id, job(), Duration::ZERO).unwrap();
    hub.save_all(false);
    assert!(hub.store.bulk.load(id).unwrap().unwrap().snapshot.is_some());

    hub.store.execute("UPDATE parts SET kind = 'snapshot 0.0.0' WHERE kind LIKE 'snapshot%'");
    let stored = hub.store.bulk.load(id).unwrap().unwrap();
    assert!(stored.snapshot.is_none());
    assert_eq!(stored.job.options.warm_start, job().options.warm_start);
}

#[test]
fn a_job_that_fitted_no_worker_can_be_resumed() {
    let folder = TempDir::new().unwrap();
    let mut hub = hub(&folder);
    let (stream, mut instructions) = tokio::sync::mpsc::unbounded_channel();
    let worker = hub.join(WorkerInfo { name: "small".into(), threads: 1, memory: 1 }, stream);
    let id = submit(&mut hub, job()).unwrap();
    while let Ok(instruction) = instructions.try_recv() {
        if let Instruction::Run(lease) = instruction {
            let news = News::Finished(Outcome::OutOfMemory);
            hub.report(worker, Report { lease: lease.id, usage: Usage::default(), news });
        }
    }
    assert_eq!(states(&hub), [JobState::Ended]);
    resume(&mut hub, id);
    assert_eq!(states(&hub), [JobState::Running]);
}

/// Carries out a job's first plan, so that it has an epoch.
fn plan(hub: &mut Hub, job: Job) -> JobId {
    let (stream, mut instructions) = tokio::sync::mpsc::unbounded_channel();
    let worker = hub.join(WorkerInfo { name: "one".into(), threads: 1, memory: 1 << 30 }, stream);
    let (deliver, reports) = std::sync::mpsc::channel();
    let resources = Resources { threads: 1, memory: 1 << 30 };
    let pool = Pool::new(resources, move |report| drop(deliver.send(report)));
    let id = submit(hub, job).unwrap();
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
    let snapshot = hub(&folder).store.bulk.load(id).unwrap().unwrap().snapshot.unwrap();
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
    assert_no_parts(&hub, "kind LIKE 'epoch%'");
    hub.store.execute("DROP TRIGGER full");
    resume(&mut hub, id);
    assert!(!hub.scheduler.snapshot(id).unwrap().epochs.is_empty());
}

#[test]
fn an_answer_that_is_newer_than_its_snapshot_is_kept_on_resuming() {
    let folder = TempDir::new().unwrap();
    let mut first = hub(&folder);
    let id = submit(&mut first, Job { options: Options::default(), ..job() }).unwrap();
    first.save(id, true).unwrap();
    let assignment = Some(vec![Some(1); 3600]);
    let newer = Answer { assignment: assignment.clone(), ..first.answer(id).unwrap() };
    let summary = first.job(id).unwrap();
    let (charts, snapshot) = (&Charts::default(), first.scheduler.snapshot(id));
    let saving = Saving { summary: &summary, answer: &newer, charts, snapshot };
    first.store.save(saving, &mut Vec::new(), true).unwrap();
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
        submit(&mut first, job()).unwrap();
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

#[test]
fn a_job_that_was_never_admitted_leaves_nothing() {
    let folder = TempDir::new().unwrap();
    let mut first = hub(&folder);
    let unconfirmed = first.store.bulk.stage(&large_job()).unwrap();
    let id = submit(&mut first, job()).unwrap();
    assert_eq!(states(&first), [JobState::Running]);
    drop(first);
    let mut second = hub(&folder);
    assert_no_parts(&second, &format!("job = {unconfirmed}"));
    assert_eq!(states(&second), [JobState::Running]);
    assert!(submit(&mut second, job()).unwrap() > id);
}

#[test]
fn deleting_a_job_frees_its_space_and_spares_one_that_is_arriving() {
    let folder = TempDir::new().unwrap();
    let mut hub = hub(&folder);
    let huge = Job { model: generate::grid(250, 2.0, 1), ..Job::default() };
    let id = submit(&mut hub, huge).unwrap();
    let arriving = hub.store.bulk.stage(&job()).unwrap();
    let size = |hub: &Hub| {
        hub.store.execute("PRAGMA wal_checkpoint(TRUNCATE)");
        folder.path().join("jobs").metadata().unwrap().len()
    };
    let before = size(&hub);
    hub.cancel(id).unwrap();
    hub.delete(id).unwrap();
    hub.store.finish_tidying();
    assert_no_parts(&hub, &format!("job = {id}"));
    assert!(size(&hub) < before / 8);
    hub.submit(arriving, job(), Duration::ZERO).unwrap();
    assert!(hub.store.bulk.load(arriving).unwrap().unwrap().job.model == job().model);
}

#[test]
fn a_job_that_is_over_keeps_only_its_answer_and_charts() {
    let folder = TempDir::new().unwrap();
    let mut first = hub(&folder);
    let id = plan(&mut first, large_job());
    first.cancel(id).unwrap();
    first.save_all(true);
    let (summary, answer) = (&first.job(id).unwrap(), &first.answer(id).unwrap());
    let saving = Saving { summary, answer, charts: &Charts::default(), snapshot: None };
    assert!(first.store.save(saving, &mut Vec::new(), false).unwrap());
    assert!(first.store.bulk.load(id).unwrap().is_none());
    drop(first);
    let second = hub(&folder);
    assert_no_parts(&second, "kind NOT IN ('answer', 'charts')");
    assert_eq!(second.answer(id).unwrap().assignment, answer.assignment);
}
