//! Random jobs with known optima, and the checks that every answer must pass.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use aogrid_master::local;
use aogrid_model::{Answer, Cost, Model, Progress, State, Status, cost_to_log10, generate};
use aogrid_solver::{Algorithm, FrontierPolicy, Job, Options};
use aogrid_worker::Resources;
use fastrand::Rng;

const ROUNDING: f64 = 1e-9;

pub fn solve(job: Job, threads: usize) -> (Answer, Vec<Progress>) {
    let (resources, mut trace) = (Resources { threads, memory: 1 << 30 }, Vec::new());
    let observe = |progress: &Progress| trace.push(*progress);
    let answer =
        local::solve(Arc::new(job), resources, Instant::now(), &AtomicBool::new(false), observe);
    (answer.unwrap(), trace)
}

pub fn states(assignment: &[Option<State>]) -> Vec<State> {
    assignment.iter().map(|state| state.unwrap_or(0)).collect()
}

/// Too large for brute force, so that a weak heuristic leaves a search worth splitting.
pub fn medium_model(seed: u64) -> Model {
    let mut model = match seed % 5 {
        0 => generate::grid(9, 3.0, seed),
        1 => generate::potts(24, 3, 80, seed),
        2 => generate::pedigree(14, 4, 3, 0.6, seed),
        3 => generate::noisy_or(26, 40, 4, seed),
        _ => generate::potts(40, 2, 130, seed),
    };
    if seed.is_multiple_of(3) {
        // Ties.
        model
            .factors
            .iter_mut()
            .flat_map(|factor| &mut factor.costs)
            .for_each(|cost| *cost = cost.round());
    }
    model
}

/// By plain bucket elimination, which is itself checked against brute force.
pub fn optimum_by_elimination(model: &Model) -> Cost {
    let options = Options { algorithm: Algorithm::Elimination, ..Options::default() };
    let (answer, _) = solve(Job { model: model.clone(), options, ..Job::default() }, 1);
    assert_ne!(answer.status, Status::Stopped);
    answer.assignment.map_or(Cost::INFINITY, |assignment| model.cost(&states(&assignment)))
}

pub fn random_frontier(rng: &mut Rng) -> FrontierPolicy {
    let (depth, count) =
        (FrontierPolicy::Depth(rng.usize(..8)), FrontierPolicy::Count(rng.usize(1..60)));
    [FrontierPolicy::OnDemand, FrontierPolicy::Auto, depth, count][rng.usize(..4)]
}

pub fn random_cache(rng: &mut Rng) -> Option<u64> {
    [None, Some(0), Some(64), Some(2048)][rng.usize(..4)]
}

/// The answer is the optimum, and every bound on the way to it was valid.
pub fn check(job: &Job, optimum: Cost, answer: &Answer, trace: &[Progress], case: &str) {
    let truth = cost_to_log10(optimum);
    assert_eq!(answer.ordering.is_some(), job.options.keep_ordering, "{case}");
    let options = Options { ordering: answer.ordering.clone(), ..job.options.clone() };
    assert_eq!(Job { options, ..job.clone() }.validate(), Ok(()), "{case}");
    for progress in trace {
        assert!(
            progress.lower_log10.is_none_or(|lower| lower <= truth + ROUNDING),
            "{case}: {progress:?}"
        );
        assert!(
            progress.upper_log10.is_none_or(|upper| upper >= truth - ROUNDING),
            "{case}: {progress:?}"
        );
    }
    if optimum == Cost::INFINITY {
        assert_eq!((answer.status, &answer.assignment), (Status::Infeasible, &None), "{case}");
        return;
    }
    assert_eq!(answer.status, Status::Solved, "{case}");
    let cost = job.score(&states(answer.assignment.as_ref().unwrap())).expect(case);
    assert_eq!(answer.log10, Some(cost_to_log10(cost)), "{case}");
    let (lower, upper) = (answer.lower_log10.unwrap(), answer.upper_log10.unwrap());
    assert!(
        upper >= truth - ROUNDING && upper - lower <= 1e-6,
        "{case}: {lower} to {upper}, not {truth}"
    );
}
