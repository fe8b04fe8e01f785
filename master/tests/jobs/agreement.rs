//! Random models under random options, against brute force and exact elimination.

use crate::common::{
    algorithms, check, medium_model, optimum_by_elimination, random_cache, random_options, solve,
};
use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Answer, Cost, Stats, Status, Task};
use aogrid_solver::{Algorithm, Job, Options};
use fastrand::Rng;

fn solve_and_check(job: &Job, optimum: Cost, seed: u64, rng: &mut Rng) -> Answer {
    let threads = rng.usize(1..=4);
    let (answer, trace) = solve(job.clone(), threads);
    let case = format!("seed {seed}, {threads} threads, {:?}", job.options);
    check(job, optimum, &answer, &trace, &case);
    answer
}

#[test]
fn every_algorithm_agrees_with_brute_force_under_any_options() {
    for seed in 0..800 {
        let (model, evidence) = random_problem(seed);
        let optimum = brute_force(&model, &evidence);
        let (mut job, mut rng) = (Job { model, evidence, ..Job::default() }, Rng::with_seed(seed));
        for algorithm in algorithms(Task::Map) {
            job.options = random_options(&job, algorithm, &mut rng);
            solve_and_check(&job, optimum, seed, &mut rng);
        }
    }
}

#[test]
fn long_searches_agree_with_elimination_under_any_options() {
    let mut splits = 0;
    for seed in 0..25 {
        let model = medium_model(seed);
        let optimum = optimum_by_elimination(&model);
        let (mut job, mut rng) = (Job { model, ..Job::default() }, Rng::with_seed(seed));
        for algorithm in algorithms(Task::Map).filter(|named| named.searches_nodes()) {
            // Conditioning is the slowest by far.
            let i_bound =
                Some(rng.usize(2..5) + if algorithm == Algorithm::Cutset { 8 } else { 0 });
            job.options = Options {
                i_bound,
                ordering: None,
                or_search: false,
                cache_bytes: (algorithm == Algorithm::Aobb)
                    .then(|| random_cache(&mut rng))
                    .flatten(),
                cutset_width: None,
                ..random_options(&job, algorithm, &mut rng)
            };
            let answer = solve_and_check(&job, optimum, seed, &mut rng);
            splits += answer.stats.splits;
        }
    }
    assert!(splits > 0, "no search was long enough to split");
}

#[test]
fn a_seed_fixes_a_run_on_one_thread() {
    let run = |seed| {
        let options = Options { i_bound: Some(3), seed: 7, ..Options::default() };
        let (Answer { assignment, stats, .. }, _) =
            solve(Job { model: medium_model(seed), options, ..Job::default() }, 1);
        let Stats { nodes, table_entries, rounds, .. } = stats;
        (assignment, nodes, table_entries, rounds)
    };
    (0..10).for_each(|seed| assert_eq!(run(seed), run(seed)));
}

#[test]
fn elimination_under_an_i_bound_stops_with_valid_bounds() {
    let model = medium_model(1);
    let truth = aogrid_model::cost_to_log10(optimum_by_elimination(&model));
    let options =
        Options { algorithm: Algorithm::Elimination, i_bound: Some(2), ..Options::default() };
    let (answer, _) = solve(Job { model, options, ..Job::default() }, 1);
    assert_eq!(answer.status, Status::Stopped);
    assert!(answer.lower_log10.unwrap() <= truth && truth <= answer.upper_log10.unwrap());
}
