//! Marginal MAP and its m best, against brute force and exact elimination.

use std::collections::{HashMap, HashSet};

use aogrid_model::testing::{query_costs, random_problem, random_query};
use aogrid_model::{Answer, Model, Progress, State, Status, Task, cost_to_log10, generate};
use aogrid_solver::{Algorithm, Job, Options};
use fastrand::Rng;

use crate::common::{algorithms, medium_model, random_options, solve, solve_until, solve_within};

/// States of the query with their log10 values, the best first.
pub type Truth = Vec<(Vec<State>, f64)>;

fn job_for(model: Model, query: Vec<usize>) -> Job {
    Job {
        model,
        query,
        options: Options { task: Task::Mmap, ..Options::default() },
        ..Job::default()
    }
}

fn query_states(job: &Job, assignment: &[Option<State>]) -> Vec<State> {
    let known: Vec<_> = assignment.iter().map(Option::is_none).collect();
    assert_eq!(known, job.summed());
    assert!(job.evidence.iter().all(|&(var, state)| assignment[var] == Some(state)));
    job.query.iter().map(|&var| assignment[var].unwrap()).collect()
}

/// The truth may be cut short, so long as it goes well past the list that is asked for.
pub fn check(job: &Job, truth: &Truth, answer: &Answer, trace: &[Progress], case: &str) {
    let Some(&(_, optimum)) = truth.first() else {
        return assert_eq!(
            (answer.status, &answer.assignment),
            (Status::Infeasible, &None),
            "{case}"
        );
    };
    for Progress { lower_log10, upper_log10, .. } in trace {
        assert!(lower_log10.is_none_or(|lower| lower <= optimum + 1e-9), "{case}");
        assert!(upper_log10.is_none_or(|upper| upper >= optimum - 1e-9), "{case}");
    }
    assert_eq!(answer.status, Status::Solved, "{case}");
    assert!(answer.upper_log10.unwrap() - answer.lower_log10.unwrap() <= 1e-6, "{case}");
    let listed = answer.solutions.iter().flatten().map(|one| (&one.assignment, one.log10));
    let mut listed: Vec<_> = listed.collect();
    assert_eq!(listed.len(), job.options.best.min(truth.len()), "{case}");
    assert_eq!(
        listed.iter().map(|one| one.0).collect::<HashSet<_>>().len(),
        listed.len(),
        "{case}"
    );
    if listed.is_empty() {
        listed.push((answer.assignment.as_ref().unwrap(), answer.log10));
    }
    let values: HashMap<_, _> = truth.iter().cloned().collect();
    for ((assignment, log10), (_, wanted)) in listed.into_iter().zip(truth) {
        let own = values.get(&query_states(job, assignment)).unwrap_or(wanted);
        assert!((log10.unwrap() - wanted).abs() <= 1e-6, "{case}: {log10:?}, not {wanted}");
        assert!((log10.unwrap() - own).abs() <= 1e-6, "{case}");
    }
}

fn random_best(algorithm: Algorithm, rng: &mut Rng) -> usize {
    if algorithm == Algorithm::Lds { 0 } else { [0, 0, 0, 1, 3, 30][rng.usize(..6)] }
}

#[test]
fn every_algorithm_agrees_with_brute_force_under_any_options() {
    for seed in 0..700 {
        let (model, evidence) = random_problem(seed);
        let query = random_query(&model, &evidence, seed);
        let costs = query_costs(&model, &evidence, &query).into_iter();
        let truth = costs.map(|(states, cost)| (states, cost_to_log10(cost))).collect();
        let (mut job, rng) = (Job { evidence, ..job_for(model, query) }, &mut Rng::with_seed(seed));
        for algorithm in algorithms(Task::Mmap) {
            let best = random_best(algorithm, rng);
            job.options = Options { best, ..random_options(&job, algorithm, rng) };
            let (answer, trace) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &truth, &answer, &trace, &format!("seed {seed}, {:?}", job.options));
        }
    }
}

/// Too large for brute force. The truth comes from best-first search on exact elimination.
pub fn medium_job(seed: u64) -> (Job, Truth) {
    let (model, rng) = (medium_model(seed), &mut Rng::with_seed(seed));
    let mut query: Vec<_> = (0..model.domains.len()).collect();
    rng.shuffle(&mut query);
    let states = |count: usize| query[..count].iter().map(|&var| model.domains[var]).product();
    let few = (0..).find(|&count| 500usize < states(count)).unwrap();
    query.truncate(if seed.is_multiple_of(2) { few } else { query.len() - few / 2 });
    let mut job = job_for(model, query);
    (job.options.algorithm, job.options.best) = (Algorithm::BeBf, 60);
    let (answer, _) = solve(job.clone(), 1);
    assert_eq!(answer.status, Status::Solved, "seed {seed}");
    let listed = answer.solutions.unwrap().into_iter();
    let truth =
        listed.map(|one| (query_states(&job, &one.assignment), one.log10.unwrap())).collect();
    job.options.best = 0;
    (job, truth)
}

#[test]
fn long_searches_agree_with_elimination_under_any_options() {
    for seed in 0..12 {
        let ((mut job, truth), rng) = (medium_job(seed), &mut Rng::with_seed(seed));
        for algorithm in algorithms(Task::Mmap).filter(|algorithm| algorithm.searches_nodes()) {
            job.options = Options {
                best: random_best(algorithm, rng),
                i_bound: Some(rng.usize(3..7)),
                ordering: None,
                or_search: false,
                cache_bytes: None,
                ..random_options(&job, algorithm, rng)
            };
            let (answer, trace) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &truth, &answer, &trace, &format!("seed {seed}, {:?}", job.options));
        }
    }
}

#[test]
fn a_sum_too_wide_for_the_memory_is_done_over_a_cutset() {
    let job = job_for(generate::grid(14, 1.0, 3), vec![20, 100, 170]);
    let (roomy, _) = solve(job.clone(), 1);
    let (tight, _) = solve_within(job, 1, 21 << 20);
    assert_eq!((tight.status, &tight.assignment), (Status::Solved, &roomy.assignment));
    assert!((tight.log10.unwrap() - roomy.log10.unwrap()).abs() < 1e-9);
}

#[test]
fn a_sum_too_wide_to_do_still_gets_an_assignment_and_bounds_that_tighten() {
    // With no coupling, the sum is known although the graph is wide.
    let mut model = generate::potts(200, 2, 3000, 1);
    model.factors.iter_mut().flat_map(|factor| &mut factor.costs).for_each(|cost| *cost *= 1e-6);
    let truth = 195.0 * 2f64.log10();
    let (answer, _) = solve_until(job_for(model, (0..5).collect()), |trace| {
        let (first, last) = (trace.iter().find_map(|p| p.lower_log10), trace[trace.len() - 1]);
        last.upper_log10.is_some() && last.lower_log10 > first.map(|first| first + 1.0)
    });
    assert_eq!((answer.status, answer.log10), (Status::Stopped, None));
    assert_eq!(answer.assignment.unwrap().iter().flatten().count(), 5);
    let (lower, upper) = (answer.lower_log10.unwrap(), answer.upper_log10.unwrap());
    assert!(lower < truth && truth < upper + 0.01, "{lower} to {upper}");
    assert!((answer.confidence.unwrap().estimate_log10 - truth).abs() < 0.01);
}
