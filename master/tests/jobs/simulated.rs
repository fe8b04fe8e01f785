//! The simulator, and a thousand schedules of faults in it.

use std::sync::Arc;
use std::time::Duration;

use aogrid_master::simulator::{Cluster, Figures, simulate};
use aogrid_model::{Answer, Progress, Status, StopReason, Task, generate};
use aogrid_solver::{Algorithm, FrontierPolicy, Job, Options};
use aogrid_worker::Resources;
use fastrand::Rng;

use crate::common::{
    check, medium_model, optimum_by_elimination, random_cache, random_frontier, solve,
};
use crate::{marginal_map, sums};

fn cluster(workers: usize, threads: usize, faults: Option<u64>) -> Cluster {
    let resources = Resources { threads, memory: 1 << 28 };
    Cluster { workers, resources, latency: Duration::from_micros(200), faults }
}

fn run(job: &Job, cluster: Cluster) -> (Answer, Vec<Progress>, Figures) {
    let mut trace = Vec::new();
    let ended = simulate(Arc::new(job.clone()), cluster, |progress| trace.push(*progress));
    let (answer, figures) = ended.unwrap_or_else(|reason| panic!("{cluster:?}: {reason}"));
    (answer, trace, figures)
}

/// Runs each model's job under 20 schedules, each with options and a cluster of its own.
fn check_under_faults<Truth>(
    models: u64,
    job_and_truth: impl Fn(u64) -> (Job, Truth),
    options: impl Fn(&Job, &mut Rng) -> Options,
    check: impl Fn(&Job, &Truth, &Answer, &[Progress], &str),
) {
    let (mut met, mut reassigned) = ([0; 4], 0);
    for model in 0..models {
        let (mut job, truth) = job_and_truth(model);
        for seed in 20 * model..20 * (model + 1) {
            let rng = &mut Rng::with_seed(seed);
            job.options = options(&job, rng);
            let (answer, trace, figures) =
                run(&job, cluster(rng.usize(1..=4), rng.usize(1..=3), Some(seed)));
            check(&job, &truth, &answer, &trace, &format!("seed {seed}, {:?}", job.options));
            let faults = [figures.crashes, figures.restarts, figures.duplicates, figures.delays];
            met.iter_mut().zip(faults).for_each(|(met, count)| *met += u64::from(count > 0));
            reassigned += answer.stats.reassigned;
        }
    }
    assert!(met.iter().all(|&schedules| schedules >= 5 * models) && reassigned > 0, "{met:?}");
}

fn search_options(job: &Job, rng: &mut Rng) -> Options {
    let algorithms = [Algorithm::Auto, Algorithm::Aobb, Algorithm::Braobb, Algorithm::Rbfaoo];
    Options {
        task: job.options.task,
        algorithm: algorithms[rng.usize(..algorithms.len())],
        i_bound: Some(rng.usize(4..6)),
        frontier: random_frontier(rng),
        seed: rng.u64(..),
        ..Options::default()
    }
}

#[test]
fn faults_never_change_a_map_answer() {
    check_under_faults(
        20,
        |seed| {
            let model = medium_model(seed);
            let optimum = optimum_by_elimination(&model);
            (Job { model, ..Job::default() }, optimum)
        },
        |job, rng| {
            let options = search_options(job, rng);
            let cache_bytes = random_cache(rng).filter(|_| options.algorithm != Algorithm::Rbfaoo);
            Options { cache_bytes, ..options }
        },
        |job, &optimum, answer, trace, case| check(job, optimum, answer, trace, case),
    );
}

#[test]
fn faults_never_change_a_marginal_map_answer() {
    let options =
        |job: &Job, rng: &mut Rng| Options { best: rng.usize(..4), ..search_options(job, rng) };
    check_under_faults(15, marginal_map::medium_job, options, marginal_map::check);
}

#[test]
fn faults_never_change_a_sum() {
    check_under_faults(
        15,
        |seed| {
            let model = medium_model(seed);
            let truth = sums::by_elimination(&model);
            (Job { model, ..Job::default() }, truth)
        },
        |job, rng| {
            // The models with few variables are dense, and counting them is slow.
            let is_sparse = job.model.domains.len() > 80;
            let algorithm = match sums::EXACT[rng.usize(..sums::EXACT.len())] {
                Algorithm::Counting if !is_sparse => Algorithm::Elimination,
                algorithm => algorithm,
            };
            let frontier = FrontierPolicy::Count(rng.usize(8..60));
            Options { frontier, ..sums::random_exact_options(job, algorithm, rng) }
        },
        sums::check,
    );
}

fn long_search() -> Job {
    let options = Options {
        algorithm: Algorithm::Aobb,
        i_bound: Some(3),
        ordering: Some((0..21).collect()),
        ..Options::default()
    };
    Job { model: generate::potts(21, 4, 130, 1), options, ..Job::default() }
}

#[test]
fn a_simulation_repeats_exactly() {
    let job = long_search();
    assert_eq!(run(&job, cluster(3, 3, Some(5))), run(&job, cluster(3, 3, Some(5))));
}

#[test]
fn many_cores_share_a_search_and_prove_what_one_does() {
    let job = long_search();
    let ((alone, ..), (shared, _, figures)) =
        (run(&job, cluster(1, 1, None)), run(&job, cluster(4, 4, None)));
    assert_eq!((shared.status, shared.log10), (Status::Solved, solve(job, 1).0.log10));
    // The clock is virtual, so this is the same on every machine.
    assert!(shared.seconds < alone.seconds / 4.0, "{} against {}", shared.seconds, alone.seconds);
    assert!(shared.stats.splits > 0 && figures.rank_correlation > Some(0.2), "{figures:?}");
}

#[test]
fn heuristics_and_messages_take_virtual_time() {
    let options = Options { task: Task::Map, algorithm: Algorithm::BeBf, ..Options::default() };
    let job = Job { model: generate::grid(14, 1.0, 1), options, ..Job::default() };
    let (near, _, figures) = run(&job, cluster(1, 1, None));
    assert!(figures.work_seconds * 1e9 > near.stats.table_entries as f64 / 4.0);
    let far = Cluster { latency: Duration::from_secs(1), ..cluster(1, 1, None) };
    assert!(near.seconds < 1.0 && run(&job, far).0.seconds > 4.0);
}

#[test]
fn the_time_limit_is_virtual() {
    let options = Options { time_limit: Some(Duration::from_millis(20)), ..Options::default() };
    let job = Job { model: generate::potts(60, 8, 900, 1), options, ..Job::default() };
    let (answer, ..) = run(&job, cluster(2, 2, None));
    assert_eq!(answer.stop_reason, Some(StopReason::TimeLimit));
    assert!((0.02..0.021).contains(&answer.seconds) && answer.log10.is_some());
}

#[test]
fn auto_gives_good_marginals_while_its_samples_are_worthless() {
    // Flipping every variable keeps the weight, so every marginal is a half.
    let (mut model, rng) = (generate::potts(1500, 2, 6000, 1), &mut Rng::with_seed(1));
    model.factors.retain(|factor| factor.scope.len() == 2);
    for factor in &mut model.factors {
        let coupling = 2.0 * rng.f64() - 1.0;
        factor.costs = vec![0.0, coupling, coupling, 0.0];
    }
    let mut job = sums::job_for(model, Task::Mar, Algorithm::Auto);
    job.options.time_limit = Some(Duration::from_millis(300));
    let (answer, ..) = run(&job, cluster(1, 1, None));
    assert_eq!((answer.status, answer.method.as_deref()), (Status::Stopped, Some("wmb-sampling")));
    assert!(answer.marginals.unwrap().concat().iter().all(|share| (share - 0.5).abs() < 0.01));
}
