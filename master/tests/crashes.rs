//! Work that crashes its workers fails its own job. Workers that are taken away fail none.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use aogrid_master::{
    Command, DEFAULT_CRASH_LIMIT, Event, JobState, Scheduler, WorkerId, WorkerInfo,
};
use aogrid_model::{Status, generate};
use aogrid_solver::{
    Algorithm, FrontierPolicy, Instruction, Job, JobId, Lease, Options, Report, Work,
};
use aogrid_worker::{Pool, Resources};

const MINUTE: Duration = Duration::from_secs(60);

type Delivery = (WorkerId, Report);

/// Real pools under a clock that moves only when the test says so.
struct Cluster {
    scheduler: Scheduler,
    now: Duration,
    pools: BTreeMap<WorkerId, Pool>,
    last_worker: WorkerId,
    reports: (Sender<Delivery>, Receiver<Delivery>),
    /// Chooses the leases that never report anything.
    stalls: fn(&Lease) -> bool,
    /// Who holds one, and of which job.
    stalled: Vec<(WorkerId, JobId)>,
}

impl Cluster {
    fn new(stalls: fn(&Lease) -> bool) -> Self {
        Self {
            scheduler: Scheduler::default(),
            now: Duration::ZERO,
            pools: BTreeMap::new(),
            last_worker: 0,
            reports: channel(),
            stalls,
            stalled: Vec::new(),
        }
    }

    fn handle(&mut self, event: Event) {
        for command in self.scheduler.handle(self.now, event) {
            match command {
                Command::Instruct(worker, Instruction::Run(lease)) if (self.stalls)(&lease) => {
                    self.stalled.push((worker, lease.job));
                }
                Command::Instruct(worker, instruction) => self.pools[&worker].instruct(instruction),
                _ => {}
            }
        }
    }

    fn join(&mut self, threads: usize) -> WorkerId {
        self.last_worker += 1;
        let (id, sender, memory) = (self.last_worker, self.reports.0.clone(), 1 << 28);
        let deliver = move |report| drop(sender.send((id, report)));
        self.pools.insert(id, Pool::new(Resources { threads, memory }, deliver));
        let info = WorkerInfo { name: format!("w{id}"), threads, memory };
        self.handle(Event::WorkerJoined { id, info });
        id
    }

    fn submit(&mut self, id: JobId) {
        let (algorithm, frontier) = (Algorithm::Aobb, FrontierPolicy::Count(20));
        let options = Options { algorithm, frontier, i_bound: Some(3), ..Options::default() };
        let job = Job { model: generate::grid(9, 3.0, id), options, ..Job::default() };
        self.handle(Event::Submitted { id, job: Arc::new(job), elapsed: Duration::ZERO });
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.handle(Event::Tick);
    }

    fn state(&self, job: JobId) -> JobState {
        self.scheduler.job(self.now, job).unwrap().state
    }

    /// Runs every job to its end. A worker with a stalled lease crashes, and is replaced.
    fn run(&mut self, threads: usize) {
        while self.scheduler.unfinished_jobs() > 0 {
            if let Some((worker, _)) = self.stalled.pop() {
                if self.pools.remove(&worker).is_some() {
                    self.handle(Event::WorkerDied(worker));
                    self.join(threads);
                }
            } else if let Some(deadline) = self.scheduler.next_deadline() {
                self.wait(deadline - self.now);
            } else {
                let (worker, report) = self.reports.1.recv_timeout(2 * MINUTE).expect("stuck");
                self.handle(Event::Reported { worker, report });
            }
        }
    }

    #[track_caller]
    fn assert_solved(&self, job: JobId) {
        assert_eq!(self.state(job), JobState::Ended);
        assert_eq!(self.scheduler.answer(self.now, job).unwrap().status, Status::Solved);
    }
}

#[test]
fn a_subproblem_that_keeps_crashing_workers_fails_its_job_and_no_other() {
    for (workers, threads) in [(1, 1), (1, 4), (3, 2)] {
        let mut cluster =
            Cluster::new(|lease| lease.job == 2 && matches!(lease.work, Work::Node { .. }));
        (1..=3).for_each(|job| cluster.submit(job));
        (0..workers).for_each(|_| _ = cluster.join(threads));
        cluster.run(threads);
        let JobState::Failed(reason) = cluster.state(2) else { panic!("the job did not fail") };
        assert!(reason.contains("a subproblem keeps crashing workers"), "{reason}");
        [1, 3].into_iter().for_each(|job| cluster.assert_solved(job));
    }
}

#[test]
fn work_that_merely_shares_the_crashing_workers_is_not_blamed() {
    let mut cluster = Cluster::new(|_| true);
    (1..=2).for_each(|job| cluster.submit(job));
    // Job 1's first lease is so long that it is still running at every crash that job 2 causes.
    for _ in 0..2 * DEFAULT_CRASH_LIMIT {
        cluster.join(4);
        cluster.wait(MINUTE);
        if let Some(&(worker, _)) = cluster.stalled.iter().rfind(|&&(_, job)| job == 2) {
            cluster.stalled.clear();
            cluster.handle(Event::WorkerDied(worker));
        }
    }
    std::assert_matches!(cluster.state(2), JobState::Failed(_));
    assert_eq!(cluster.state(1), JobState::Running);
}

/// Takes away many workers in turn, each while it holds the job's first lease.
fn survives(mut cluster: Cluster, take_away: impl Fn(&mut Cluster, WorkerId)) {
    cluster.submit(1);
    for _ in 0..4 * DEFAULT_CRASH_LIMIT {
        let worker = cluster.join(1);
        take_away(&mut cluster, worker);
    }
    cluster.stalls = |_| false;
    cluster.stalled.clear();
    cluster.join(1);
    cluster.run(1);
    cluster.assert_solved(1);
}

#[test]
fn workers_that_are_killed_after_a_warning_fail_no_job() {
    survives(Cluster::new(|_| true), |cluster, worker| {
        cluster.wait(MINUTE);
        cluster.handle(Event::WorkerLeaving(worker));
        cluster.handle(Event::WorkerDied(worker));
    });
}

#[test]
fn machines_that_fall_silent_fail_no_job() {
    survives(Cluster::new(|_| true), |cluster, worker| {
        cluster.wait(MINUTE);
        cluster.handle(Event::WorkerLost(worker));
    });
}

#[test]
fn a_wave_of_kills_fails_no_job() {
    survives(Cluster::new(|_| true), |cluster, worker| {
        cluster.wait(Duration::from_secs(1));
        cluster.handle(Event::WorkerDied(worker));
    });
}

#[test]
fn with_no_limit_no_crash_fails_a_job() {
    let mut cluster = Cluster::new(|_| true);
    cluster.scheduler.set_crash_limit(0);
    survives(cluster, |cluster, worker| {
        cluster.wait(MINUTE);
        cluster.handle(Event::WorkerDied(worker));
    });
}

#[test]
fn a_leaving_worker_gets_no_new_lease() {
    let mut cluster = Cluster::new(|_| true);
    let worker = cluster.join(1);
    cluster.handle(Event::WorkerLeaving(worker));
    cluster.submit(1);
    assert!(cluster.stalled.is_empty());
}
