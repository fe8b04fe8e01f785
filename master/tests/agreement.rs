//! Random models under random options, against brute force and exact elimination.

mod common;

use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Answer, State, Stats, Status};
use aogrid_solver::{Algorithm, Job, Options};
use common::{check, medium_model, optimum_by_elimination, random_cache, random_frontier, solve};
use fastrand::Rng;

fn random_options(job: &Job, rng: &mut Rng) -> Options {
    let mut ordering: Vec<_> = (0..job.model.domains.len()).collect();
    rng.shuffle(&mut ordering);
    let mut start: Vec<_> =
        job.model.domains.iter().map(|&domain| rng.usize(..domain) as State).collect();
    job.evidence.iter().for_each(|&(var, state)| start[var] = state);
    let algorithm = Algorithm::NAMED[rng.usize(..Algorithm::NAMED.len())].1;
    Options {
        algorithm,
        reduce: rng.u8(..4) == 0,
        i_bound: (rng.u8(..4) > 0 && algorithm != Algorithm::Elimination).then(|| rng.usize(1..6)),
        cache_bytes: random_cache(rng),
        ordering: (rng.u8(..4) == 0).then_some(ordering),
        frontier: random_frontier(rng),
        warm_start: (rng.u8(..4) == 0).then_some(start),
        seed: rng.u64(..),
        ..Options::default()
    }
}

#[test]
fn every_algorithm_agrees_with_brute_force_under_any_options() {
    for seed in 0..2500 {
        let (model, evidence) = random_problem(seed);
        let optimum = brute_force(&model, &evidence);
        let (mut job, mut rng) = (Job { model, evidence, ..Job::default() }, Rng::with_seed(seed));
        for _ in 0..4 {
            job.options = random_options(&job, &mut rng);
            let threads = rng.usize(1..=4);
            let (answer, trace) = solve(job.clone(), threads);
            check(
                &job,
                optimum,
                &answer,
                &trace,
                &format!("seed {seed}, {threads} threads, {:?}", job.options),
            );
        }
    }
}

#[test]
fn long_searches_agree_with_elimination_under_any_options() {
    let mut splits = 0;
    for seed in 0..120 {
        let model = medium_model(seed);
        let optimum = optimum_by_elimination(&model);
        let (mut job, mut rng) = (Job { model, ..Job::default() }, Rng::with_seed(seed));
        for algorithm in [Algorithm::Auto, Algorithm::Aobb, Algorithm::Braobb] {
            let i_bound = Some(rng.usize(3..6));
            job.options =
                Options { algorithm, i_bound, ordering: None, ..random_options(&job, &mut rng) };
            let threads = rng.usize(1..=4);
            let (answer, trace) = solve(job.clone(), threads);
            check(
                &job,
                optimum,
                &answer,
                &trace,
                &format!("seed {seed}, {threads} threads, {:?}", job.options),
            );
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
