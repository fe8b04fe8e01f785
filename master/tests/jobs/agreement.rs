//! Random models under random options, against brute force and exact elimination.

use crate::common::{
    check, medium_model, optimum_by_elimination, random_cache, random_frontier, solve,
};
use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Answer, State, Stats, Status};
use aogrid_solver::{Algorithm, FrontierPolicy, Job, Options};
use fastrand::Rng;

fn random_options(job: &Job, algorithm: Algorithm, rng: &mut Rng) -> Options {
    let mut ordering: Vec<_> = (0..job.model.domains.len()).collect();
    rng.shuffle(&mut ordering);
    let mut start: Vec<_> =
        job.model.domains.iter().map(|&domain| rng.usize(..domain) as State).collect();
    job.evidence.iter().for_each(|&(var, state)| start[var] = state);
    let dovetail = if algorithm.searches_nodes() && rng.u8(..5) == 0 { rng.usize(1..7) } else { 0 };
    let is_cutset = algorithm == Algorithm::Cutset;
    Options {
        algorithm,
        dovetail,
        keep_ordering: rng.bool(),
        or_search: rng.u8(..5) == 0,
        cutset_width: (is_cutset && rng.bool()).then(|| rng.usize(1..5)),
        interleave: is_cutset && rng.bool(),
        dynamic_heuristic: algorithm.searches_nodes() && dovetail == 0 && rng.u8(..4) == 0,
        reduce: rng.u8(..4) == 0,
        i_bound: (rng.u8(..4) > 0 && !algorithm.eliminates()).then(|| rng.usize(1..6)),
        cache_bytes: random_cache(rng),
        ordering: (rng.u8(..4) == 0).then_some(ordering),
        frontier: if dovetail == 0 && algorithm.searches_nodes() {
            random_frontier(rng)
        } else {
            FrontierPolicy::OnDemand
        },
        warm_start: (rng.u8(..4) == 0).then_some(start),
        seed: rng.u64(..),
        ..Options::default()
    }
}

#[test]
fn every_algorithm_agrees_with_brute_force_under_any_options() {
    for seed in 0..1200 {
        let (model, evidence) = random_problem(seed);
        let optimum = brute_force(&model, &evidence);
        let (mut job, mut rng) = (Job { model, evidence, ..Job::default() }, Rng::with_seed(seed));
        for (_, algorithm) in Algorithm::NAMED {
            job.options = random_options(&job, algorithm, &mut rng);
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
    for seed in 0..25 {
        let model = medium_model(seed);
        let optimum = optimum_by_elimination(&model);
        let (mut job, mut rng) = (Job { model, ..Job::default() }, Rng::with_seed(seed));
        for (_, algorithm) in
            Algorithm::NAMED.into_iter().filter(|(_, named)| named.searches_nodes())
        {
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
