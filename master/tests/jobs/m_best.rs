//! m-best lists against brute force: complete, distinct and in order.

use std::collections::HashSet;

use crate::common::{algorithms, medium_model, random_cache, random_frontier, solve, states};
use aogrid_model::testing::random_problem;
use aogrid_model::{Answer, Cost, State, Status, Task, cost_to_log10};
use aogrid_solver::{Algorithm, Job, Options};
use fastrand::Rng;

/// The finite cost of every assignment, the least first.
fn all_costs(job: &Job) -> Vec<Cost> {
    let domains = &job.model.domains;
    let score = |mut joint: usize| {
        let mut assignment = Vec::new();
        for domain in domains {
            assignment.push((joint % domain) as State);
            joint /= domain;
        }
        job.score(&assignment).filter(|cost| cost.is_finite())
    };
    let mut costs: Vec<_> = (0..domains.iter().product()).filter_map(score).collect();
    costs.sort_by(Cost::total_cmp);
    costs
}

fn check(job: &Job, answer: &Answer, truth: &[f64], case: &str) {
    let solutions = answer.solutions.as_ref().expect(case);
    assert_eq!(
        answer.status,
        if truth.is_empty() { Status::Infeasible } else { Status::Solved },
        "{case}"
    );
    assert_eq!(solutions.len(), truth.len().min(job.options.best), "{case}");
    assert_eq!(
        solutions.iter().map(|s| &s.assignment).collect::<HashSet<_>>().len(),
        solutions.len(),
        "{case}"
    );
    assert!(solutions.is_sorted_by(|a, b| a.log10 >= b.log10), "{case}");
    assert_eq!(
        solutions.first().map(|best| &best.assignment),
        answer.assignment.as_ref(),
        "{case}"
    );
    for (solution, truth) in solutions.iter().zip(truth) {
        assert_eq!(
            job.score(&states(&solution.assignment)).map(cost_to_log10),
            solution.log10,
            "{case}"
        );
        assert!(
            (solution.lower_log10.unwrap() - truth).abs() <= 1e-6,
            "{case}: {}, not {truth}",
            solution.lower_log10.unwrap()
        );
    }
}

fn random_options(algorithm: Algorithm, rng: &mut Rng) -> Options {
    Options {
        algorithm,
        best: [1, 2, 5, 40, 300][rng.usize(..5)],
        reduce: rng.u8(..3) == 0,
        i_bound: algorithm.searches_nodes().then(|| rng.usize(1..5)),
        cache_bytes: random_cache(rng),
        or_search: rng.u8(..5) == 0,
        frontier: if algorithm.searches_nodes() {
            random_frontier(rng)
        } else {
            Default::default()
        },
        seed: rng.u64(..),
        ..Options::default()
    }
}

#[test]
fn every_algorithm_lists_what_brute_force_lists() {
    let mut short_lists = 0;
    for seed in 0..500 {
        let (model, evidence) = random_problem(seed);
        let (mut job, mut rng) = (Job { model, evidence, ..Job::default() }, Rng::with_seed(seed));
        let truth: Vec<_> = all_costs(&job).into_iter().map(cost_to_log10).collect();
        for algorithm in algorithms(Task::Map).filter(|&named| named != Algorithm::Lds) {
            job.options = random_options(algorithm, &mut rng);
            let (answer, _) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &answer, &truth, &format!("seed {seed}, {:?}", job.options));
            short_lists += usize::from((1..job.options.best).contains(&truth.len()));
        }
    }
    assert!(short_lists > 100);
}

#[test]
fn long_listings_agree_with_best_first_search_on_an_exact_heuristic() {
    for seed in 0..15 {
        let options = Options { algorithm: Algorithm::BeBf, best: 300, ..Options::default() };
        let (mut job, mut rng) =
            (Job { model: medium_model(seed), options, ..Job::default() }, Rng::with_seed(seed));
        let truth: Vec<_> = solve(job.clone(), 1)
            .0
            .solutions
            .unwrap()
            .iter()
            .map(|s| s.lower_log10.unwrap())
            .collect();
        for algorithm in [Algorithm::Auto, Algorithm::Aobb, Algorithm::Aobf] {
            job.options = Options {
                i_bound: Some(5),
                or_search: false,
                ..random_options(algorithm, &mut rng)
            };
            if rng.u8(..4) == 0 {
                (job.options.dovetail, job.options.frontier) = (3, Default::default());
            }
            let (answer, _) = solve(job.clone(), rng.usize(1..=3));
            check(&job, &answer, &truth, &format!("seed {seed}, {:?}", job.options));
        }
    }
}
