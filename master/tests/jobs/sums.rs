//! Sums and marginals against brute force, and the honesty of their estimates.

use aogrid_inference::sums::Mixture;
use aogrid_model::testing::{query_costs, random_problem};
use aogrid_model::{
    Answer, Cost, Factor, Model, Progress, Status, StopReason, Task, cost_to_log10, generate,
};
use aogrid_solver::{Algorithm, Job, Options};
use fastrand::Rng;

use crate::common::{
    medium_model, random_cache, random_frontier, solve, solve_until, solve_within,
};

pub struct Truth {
    log10: f64,
    marginals: Vec<Vec<f64>>,
}

fn brute_force(Job { model, evidence, .. }: &Job) -> Option<Truth> {
    let log10 = cost_to_log10(query_costs(model, evidence, &[]).first()?.1);
    let marginal = |var: usize| {
        let mut costs = vec![Cost::INFINITY; model.domains[var]];
        for (states, cost) in query_costs(model, evidence, &[var]) {
            costs[states[0] as usize] = cost;
        }
        Mixture::normalised(&costs)
    };
    Some(Truth { log10, marginals: (0..model.domains.len()).map(marginal).collect() })
}

pub fn job_for(model: Model, task: Task, algorithm: Algorithm) -> Job {
    Job { model, options: Options { task, algorithm, ..Options::default() }, ..Job::default() }
}

/// By plain elimination, which is itself checked against brute force.
pub fn by_elimination(model: &Model) -> Option<Truth> {
    let (answer, _) = solve(job_for(model.clone(), Task::Mar, Algorithm::Elimination), 1);
    assert_ne!(answer.status, Status::Stopped);
    Some(Truth { log10: answer.log10?, marginals: answer.marginals.unwrap() })
}

fn check_bounds(truth: &Truth, trace: &[Progress], case: &str) {
    for Progress { lower_log10, upper_log10, .. } in trace {
        assert!(lower_log10.is_none_or(|lower| lower <= truth.log10 + 1e-9), "{case}");
        assert!(upper_log10.is_none_or(|upper| upper >= truth.log10 - 1e-9), "{case}");
    }
}

fn marginal_error(answer: &Answer, truth: &Truth) -> f64 {
    let (found, wanted) = (answer.marginals.as_ref().unwrap().concat(), truth.marginals.concat());
    assert_eq!(found.len(), wanted.len());
    assert!(found.iter().all(|share| share.is_finite()));
    found.iter().zip(wanted).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

pub fn check(job: &Job, truth: &Option<Truth>, answer: &Answer, trace: &[Progress], case: &str) {
    let Some(truth) = truth else {
        assert_eq!(
            (answer.status, answer.log10, &answer.marginals),
            (Status::Infeasible, None, &None),
            "{case}"
        );
        return;
    };
    check_bounds(truth, trace, case);
    assert_eq!((answer.status, answer.confidence), (Status::Solved, None), "{case}");
    assert!((answer.log10.unwrap() - truth.log10).abs() < 1e-9, "{case}: {:?}", answer.log10);
    assert_eq!((answer.lower_log10, answer.upper_log10), (answer.log10, answer.log10), "{case}");
    assert_eq!(answer.marginals.is_some(), job.options.task == Task::Mar, "{case}");
    assert!(answer.marginals.is_none() || marginal_error(answer, truth) < 1e-9, "{case}");
}

pub const EXACT: [Algorithm; 4] =
    [Algorithm::Auto, Algorithm::Counting, Algorithm::Elimination, Algorithm::Cutset];

pub fn random_exact_options(job: &Job, algorithm: Algorithm, rng: &mut Rng) -> Options {
    let mut ordering: Vec<_> = (0..job.model.domains.len()).collect();
    rng.shuffle(&mut ordering);
    let is_tiny = ordering.len() < 16;
    let width = rng.usize(1..4) + if is_tiny { 0 } else { 5 };
    Options {
        task: [Task::Pr, Task::Mar][rng.usize(..2)],
        algorithm,
        reduce: rng.bool(),
        cutset_width: (algorithm == Algorithm::Cutset).then_some(width),
        i_bound: (algorithm == Algorithm::Auto && rng.bool()).then_some(width),
        ordering: (is_tiny && rng.u8(..4) == 0).then_some(ordering),
        frontier: random_frontier(rng),
        cache_bytes: random_cache(rng).filter(|_| is_tiny),
        seed: rng.u64(..),
        ..Options::default()
    }
}

#[test]
fn every_exact_method_agrees_with_brute_force_under_any_options() {
    for seed in 0..500 {
        let (model, evidence) = random_problem(seed);
        let (mut job, rng) = (Job { model, evidence, ..Job::default() }, &mut Rng::with_seed(seed));
        let truth = brute_force(&job);
        for algorithm in EXACT {
            job.options = random_exact_options(&job, algorithm, rng);
            let (answer, trace) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &truth, &answer, &trace, &format!("seed {seed}, {:?}", job.options));
        }
    }
}

#[test]
fn every_exact_method_agrees_with_elimination_on_larger_models() {
    for seed in 0..10 {
        let (mut job, rng) =
            (Job { model: medium_model(seed), ..Job::default() }, &mut Rng::with_seed(seed));
        let truth = by_elimination(&job.model);
        for algorithm in EXACT {
            job.options = random_exact_options(&job, algorithm, rng);
            let (answer, trace) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &truth, &answer, &trace, &format!("seed {seed}, {:?}", job.options));
        }
    }
}

#[test]
fn marginals_that_do_not_fit_the_memory_are_found_over_a_cutset() {
    let model = generate::grid(16, 1.0, 1);
    let (truth, job) = (by_elimination(&model), job_for(model, Task::Mar, Algorithm::Auto));
    let (answer, trace) = solve_within(job.clone(), 1, 24 << 20);
    check(&job, &truth, &answer, &trace, "tight");
    assert_eq!(answer.method.as_deref(), Some("cutset"));

    let (answer, trace) =
        solve_within(job_for(job.model, Task::Mar, Algorithm::Elimination), 1, 22 << 20);
    assert_eq!((answer.stop_reason, answer.log10), (Some(StopReason::MemoryLimit), None));
    check_bounds(&truth.unwrap(), &trace, "elimination");
}

/// Tables that span 600 orders of magnitude, and a sum near ten to the ±6,000.
fn extreme_model(sign: f64, rng: &mut Rng) -> Model {
    let mut model = generate::grid(3, 1.0, rng.u64(..));
    let span = 600.0 * std::f64::consts::LN_10 / 2.0;
    for factor in model.factors.iter_mut().filter(|_| rng.bool()) {
        let last = factor.costs.len() - 1;
        (factor.costs[0], factor.costs[last]) =
            if factor.scope[0] % 2 == 0 { (span, -span) } else { (-span, span) };
    }
    let constant = Factor { scope: vec![0], costs: vec![sign * span; 2] };
    model.factors.extend(vec![constant; 20]);
    model
}

#[test]
fn nothing_overflows_or_underflows() {
    let rng = &mut Rng::with_seed(0);
    for case in 0..20 {
        let mut job = Job { model: extreme_model([1.0, -1.0][case % 2], rng), ..Job::default() };
        let truth = brute_force(&job);
        for algorithm in EXACT {
            job.options = random_exact_options(&job, algorithm, rng);
            let (answer, trace) = solve(job.clone(), 1);
            check(&job, &truth, &answer, &trace, &format!("case {case}, {:?}", job.options));
        }
        let (task, algorithm) = (Task::Mar, Algorithm::WmbSampling);
        job.options = Options { task, algorithm, i_bound: Some(2), ..Options::default() };
        let (answer, trace) =
            solve_until(job, |trace| trace.iter().any(|p| p.confidence.is_some()));
        let truth = truth.unwrap();
        check_bounds(&truth, &trace, "sampling");
        assert!((answer.log10.unwrap() - truth.log10).abs() < 0.1, "case {case}");
    }
}

/// The run stops at the width that was asked for, and never calls its estimate exact.
pub fn check_estimate(truth: &Truth, answer: &Answer, trace: &[Progress], width: f64) -> bool {
    check_bounds(truth, trace, "sampling");
    assert_eq!((answer.status, answer.stop_reason), (Status::Stopped, Some(StopReason::Tolerance)));
    let confidence = answer.confidence.unwrap();
    let (lower, upper) = (confidence.lower_log10.unwrap(), confidence.upper_log10.unwrap());
    assert!(upper - lower <= width && (lower..=upper).contains(&answer.log10.unwrap()));
    assert!(answer.marginals.is_none() || marginal_error(answer, truth) < 0.2);
    (lower - 1e-9..=upper + 1e-9).contains(&truth.log10)
}

pub fn sampling_job(seed: u64) -> Job {
    let model = generate::potts(14, 2, 45, seed);
    let mut job = job_for(model, [Task::Pr, Task::Mar][seed as usize % 2], Algorithm::WmbSampling);
    (job.options.i_bound, job.options.tolerance, job.options.seed) = (Some(3), Some(0.1), seed);
    job
}

#[test]
fn the_estimators_are_exact_where_nothing_needs_approximating() {
    for seed in 0..200 {
        let (model, evidence) = random_problem(seed);
        for algorithm in [Algorithm::WmbSampling, Algorithm::FormulaSamplesearch, Algorithm::Ijgp] {
            let job =
                Job { evidence: evidence.clone(), ..job_for(model.clone(), Task::Mar, algorithm) };
            let (answer, trace) = solve(job.clone(), 1 + seed as usize % 2);
            check(
                &job,
                &brute_force(&job),
                &answer,
                &trace,
                &format!("seed {seed}, {algorithm:?}"),
            );
        }
    }
}

#[test]
fn formula_samplesearch_and_ijgp_come_near_under_a_small_i_bound() {
    let model = generate::grid(7, 0.3, 1);
    let truth = by_elimination(&model).unwrap();
    for algorithm in [Algorithm::FormulaSamplesearch, Algorithm::Ijgp] {
        let mut job = job_for(model.clone(), Task::Mar, algorithm);
        job.options.i_bound = Some(3);
        let is_steady = |progress: &Progress| {
            progress.confidence.is_some_and(|c| c.standard_error_log10 < 0.002)
        };
        let (answer, trace) =
            solve_until(job, |trace| trace.len() > 20 && is_steady(&trace[trace.len() - 1]));
        check_bounds(&truth, &trace, "estimating");
        assert_eq!(
            (answer.status, answer.method.as_deref()),
            (Status::Stopped, Some(algorithm.name()))
        );
        assert!(answer.confidence.is_none_or(|confidence| confidence.approximate));
        assert!(
            (answer.log10.unwrap() - truth.log10).abs() < 0.05
                && marginal_error(&answer, &truth) < 0.05
        );
    }
}

#[test]
fn stopping_at_a_tolerance_leaves_an_interval_that_covers() {
    let covers = |&seed: &u64| {
        let job = sampling_job(seed);
        let truth = by_elimination(&job.model).unwrap();
        let (answer, trace) = solve(job, 1 + seed as usize % 3);
        check_estimate(&truth, &answer, &trace, 0.1)
    };
    assert!((0..40).filter(covers).count() >= 38);
}
