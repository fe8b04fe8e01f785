//! The scheduler with several workers that come, go, repeat themselves and lie.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use crate::common::{check, medium_model, optimum_by_elimination, random_cache, random_frontier};
use crate::sums;
use aogrid_master::{Command, Event, JobState, Scheduler, WorkerId, WorkerInfo};
use aogrid_model::{Answer, Progress, StopReason, generate};
use aogrid_solver::{
    Algorithm, FrontierPolicy, Instruction, Job, JobId, News, Options, Outcome, Report,
};
use aogrid_worker::{Pool, Resources};
use fastrand::Rng;

const NOW: Duration = Duration::ZERO;

type Delivery = (WorkerId, Report);

struct Cluster {
    scheduler: Scheduler,
    jobs: BTreeMap<JobId, Arc<Job>>,
    pools: BTreeMap<WorkerId, Pool>,
    last_worker: WorkerId,
    reports: (Sender<Delivery>, Receiver<Delivery>),
    traces: BTreeMap<JobId, Vec<Progress>>,
    tightenings: usize,
    cancellations: usize,
}

impl Cluster {
    fn of(workers: usize) -> Self {
        let mut cluster = Self {
            scheduler: Scheduler::default(),
            jobs: BTreeMap::new(),
            pools: BTreeMap::new(),
            last_worker: 0,
            reports: channel(),
            traces: BTreeMap::new(),
            tightenings: 0,
            cancellations: 0,
        };
        (0..workers).for_each(|_| cluster.join(1, 1 << 28));
        cluster
    }

    fn join(&mut self, threads: usize, memory: u64) {
        self.last_worker += 1;
        let (id, sender) = (self.last_worker, self.reports.0.clone());
        self.pools.insert(
            id,
            Pool::new(Resources { threads, memory }, move |report| drop(sender.send((id, report)))),
        );
        self.handle(Event::WorkerJoined {
            id,
            info: WorkerInfo { name: id.to_string(), threads, memory },
        });
    }

    fn handle(&mut self, event: Event) {
        for command in self.scheduler.handle(NOW, event) {
            match command {
                Command::Instruct(worker, instruction) => {
                    self.tightenings +=
                        usize::from(matches!(instruction, Instruction::Tighten(..)));
                    self.cancellations +=
                        usize::from(matches!(instruction, Instruction::Cancel(_)));
                    self.pools[&worker].instruct(instruction);
                }
                Command::Improved(job, progress) => {
                    self.traces.entry(job).or_default().push(progress)
                }
                Command::Finished(_) => {}
            }
        }
    }

    fn submit(&mut self, id: JobId, job: &Job) {
        let job = Arc::new(job.clone());
        self.jobs.insert(id, job.clone());
        self.handle(Event::Submitted { id, job, elapsed: Duration::ZERO });
    }

    /// Replaces the scheduler and every worker, keeping only what a store would.
    fn restart(&mut self) {
        let (old, workers) = (std::mem::take(&mut self.scheduler), self.pools.len());
        self.pools.clear();
        for (id, job) in self.jobs.clone() {
            let stored = rmp_serde::to_vec_named(&old.snapshot(id).unwrap()).unwrap();
            let snapshot = rmp_serde::from_slice(&stored).unwrap();
            self.handle(Event::Resumed { id, job, snapshot, elapsed: Duration::ZERO });
            let bounds = |scheduler: &Scheduler| scheduler.job(NOW, id).unwrap().progress;
            assert_eq!(bounds(&self.scheduler), bounds(&old));
        }
        (0..workers).for_each(|_| self.join(1, 1 << 28));
    }

    /// Passes each report to `meddle` on its way, until every job has ended.
    fn run(&mut self, mut meddle: impl FnMut(&mut Self, WorkerId, &mut Report)) {
        while self.scheduler.jobs(NOW).iter().any(|job| job.state == JobState::Running) {
            let (worker, mut report) =
                self.reports.1.recv_timeout(Duration::from_secs(120)).expect("stuck");
            meddle(self, worker, &mut report);
            self.handle(Event::Reported { worker, report });
        }
    }

    /// Now and then a worker is replaced, a report comes twice, or the master restarts.
    fn run_with_faults(&mut self, rng: &mut Rng) {
        self.run(|cluster, worker, report| match rng.u8(..30) {
            0 if cluster.pools.remove(&worker).is_some() => {
                cluster.handle(Event::WorkerLost(worker));
                cluster.join(rng.usize(1..=2), 1 << 28);
            }
            4 if rng.bool() => cluster.restart(),
            1..=3 => cluster.handle(Event::Reported { worker, report: report.clone() }),
            _ => {}
        });
    }

    fn answer(&self, id: JobId) -> Answer {
        self.scheduler.answer(NOW, id).unwrap()
    }
}

fn search_job(seed: u64, frontier: FrontierPolicy) -> Job {
    let options = Options {
        algorithm: Algorithm::Aobb,
        i_bound: Some(3),
        frontier,
        seed,
        ..Options::default()
    };
    Job { model: medium_model(seed), options, ..Job::default() }
}

#[test]
fn lost_workers_late_joiners_and_repeated_reports_do_not_change_the_answer() {
    let (mut reassigned, mut tightenings, mut cancellations) = (0, 0, 0);
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut cluster = Cluster::of(3);
        let mut jobs = [seed, seed + 1001].map(|seed| search_job(seed, random_frontier(&mut rng)));
        jobs[0].options.cache_bytes = random_cache(&mut rng);
        jobs[1].options.algorithm = Algorithm::Auto;
        (1..).zip(&jobs).for_each(|(id, job)| cluster.submit(id, job));
        cluster.run_with_faults(&mut rng);
        for (id, job) in (1..).zip(&jobs) {
            let (answer, trace) = (cluster.answer(id), &cluster.traces[&id]);
            check(
                job,
                optimum_by_elimination(&job.model),
                &answer,
                trace,
                &format!("seed {seed}, job {id}"),
            );
            reassigned += answer.stats.reassigned;
        }
        tightenings += cluster.tightenings;
        cancellations += cluster.cancellations;
    }
    assert!(reassigned > 0 && tightenings > 0 && cancellations > 0);
}

#[test]
fn a_restart_repeats_no_finished_piece() {
    let (task, frontier) = (aogrid_model::Task::Pr, FrontierPolicy::Count(40));
    let options =
        Options { task, algorithm: Algorithm::Elimination, frontier, ..Options::default() };
    let job = Job { model: medium_model(0), options, ..Job::default() };
    let pieces = |restarts: bool| {
        let (mut cluster, mut restart_is_due) = (Cluster::of(1), false);
        cluster.submit(1, &job);
        cluster.run(|cluster, _, report| {
            if std::mem::take(&mut restart_is_due) {
                cluster.restart();
            } else if let News::Finished(outcome) = &report.news {
                restart_is_due = restarts && outcome.closes_subproblem();
            }
        });
        let stats = cluster.answer(1).stats;
        assert!(stats.subproblems >= 40 && (stats.reassigned > 0) == restarts);
        stats.subproblems
    };
    assert_eq!(pieces(true), pieces(false));
}

#[test]
fn jobs_get_cores_in_proportion_to_their_priorities() {
    let mut scheduler = Scheduler::default();
    let mut leases = Vec::new();
    let info = WorkerInfo { name: String::new(), threads: 8, memory: 1 << 28 };
    // Each job is brought to where it has more pieces than there are cores.
    for (id, priority) in [(1, 1), (2, 3)] {
        let (task, frontier) = (aogrid_model::Task::Pr, FrontierPolicy::Count(40));
        let algorithm = Algorithm::Elimination;
        let options = Options { task, algorithm, frontier, priority, ..Options::default() };
        let mut alone = Cluster::of(1);
        alone.submit(id, &Job { model: medium_model(0), options, ..Job::default() });
        while alone.answer(id).stats.subproblems == 0 {
            let (worker, report) = alone.reports.1.recv().unwrap();
            alone.handle(Event::Reported { worker, report });
        }
        let stored = rmp_serde::to_vec_named(&alone.scheduler.snapshot(id).unwrap()).unwrap();
        let (job, snapshot) = (alone.jobs[&id].clone(), rmp_serde::from_slice(&stored).unwrap());
        scheduler.handle(NOW, Event::Resumed { id, job, snapshot, elapsed: NOW });
    }
    for command in scheduler.handle(NOW, Event::WorkerJoined { id: 9, info }) {
        if let Command::Instruct(_, Instruction::Run(lease)) = command {
            leases.push(lease.job);
        }
    }
    leases.sort_unstable();
    assert_eq!(leases, [1, 1, 2, 2, 2, 2, 2, 2]);
}

#[test]
fn samples_that_are_reported_twice_count_once() {
    let job = sums::sampling_job(1);
    let run = |repeats: bool| {
        let mut cluster = Cluster::of(1);
        cluster.submit(1, &job);
        cluster.run(|cluster, worker, report| {
            if repeats && matches!(report.news, News::Sampled(_)) {
                cluster.handle(Event::Reported { worker, report: report.clone() });
            }
        });
        let answer = cluster.answer(1);
        (answer.stats.samples, answer.confidence.unwrap())
    };
    assert_eq!(run(true), run(false));
}

#[test]
fn an_easy_job_does_not_wait_for_a_hard_one_that_holds_every_core() {
    let mut cluster = Cluster::of(1);
    cluster.submit(1, &Job { model: generate::potts(60, 8, 900, 1), ..Job::default() });
    let easy = Job { model: medium_model(2), ..Job::default() };
    let mut started_at_once = false;
    cluster.run(|cluster, _, _| match cluster.scheduler.job(NOW, 2) {
        None if cluster.answer(1).stats.rounds >= 4 => {
            cluster.submit(2, &easy);
            started_at_once = cluster.scheduler.workers()[0].busy == 2;
        }
        Some(job) if job.state == JobState::Ended => cluster.handle(Event::Cancelled(1)),
        _ => {}
    });
    assert!(started_at_once);
    check(
        &easy,
        optimum_by_elimination(&easy.model),
        &cluster.answer(2),
        &cluster.traces[&2],
        "easy",
    );
}

#[test]
fn a_solution_that_does_not_score_as_claimed_fails_the_job() {
    let mut cluster = Cluster::of(1);
    cluster.submit(1, &search_job(1, FrontierPolicy::Depth(2)));
    cluster.run(|_, _, report| match &mut report.news {
        News::Progress(finding) => finding.solution = None,
        News::Finished(Outcome::Closed(finding)) => {
            finding.solution.iter_mut().for_each(|states| states.fill(0))
        }
        _ => {}
    });
    let state = cluster.scheduler.job(NOW, 1).unwrap().state;
    std::assert_matches!(state, JobState::Failed(reason) if reason.contains("scores"));
}

#[test]
fn a_worker_with_too_little_memory_leaves_the_job_to_the_others() {
    let job = search_job(1, FrontierPolicy::Auto);
    let mut cluster = Cluster::of(0);
    cluster.join(1, 1000);
    cluster.submit(1, &job);
    cluster.run(|_, _, _| {});
    assert_eq!(cluster.answer(1).stop_reason, Some(StopReason::MemoryLimit));

    cluster.join(1, 1 << 28);
    cluster.submit(2, &job);
    cluster.run(|_, _, _| {});
    check(
        &job,
        optimum_by_elimination(&job.model),
        &cluster.answer(2),
        &cluster.traces[&2],
        "mixed",
    );
}
