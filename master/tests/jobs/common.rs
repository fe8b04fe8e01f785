//! Random jobs with known optima, and the checks that every answer must pass.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use aogrid_master::local;
use aogrid_model::{Answer, Cost, Model, Progress, State, Status, Task, cost_to_log10, generate};
use aogrid_solver::{Algorithm, FrontierPolicy, HeuristicKind, Job, Options};
use aogrid_worker::Resources;
use fastrand::Rng;

const ROUNDING: f64 = 1e-9;

pub fn solve(job: Job, threads: usize) -> (Answer, Vec<Progress>) {
    solve_within(job, threads, 1 << 30)
}

pub fn solve_within(job: Job, threads: usize, memory: u64) -> (Answer, Vec<Progress>) {
    run(job, Resources { threads, memory }, |_| false)
}

/// Cancels the job once its trace is enough.
pub fn solve_until(job: Job, is_enough: impl Fn(&[Progress]) -> bool) -> (Answer, Vec<Progress>) {
    run(job, Resources { threads: 1, memory: 1 << 30 }, is_enough)
}

fn run(
    job: Job,
    resources: Resources,
    is_enough: impl Fn(&[Progress]) -> bool,
) -> (Answer, Vec<Progress>) {
    let (cancel, mut trace) = (AtomicBool::new(false), Vec::new());
    let observe = |progress: &Progress| {
        trace.push(*progress);
        cancel.fetch_or(is_enough(&trace), Relaxed);
    };
    let answer = local::solve(
        Arc::new(job),
        resources,
        Instant::now(),
        || cancel.load(Relaxed),
        None,
        observe,
        None,
    );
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

pub fn random_options(job: &Job, algorithm: Algorithm, rng: &mut Rng) -> Options {
    let mut ordering: Vec<_> = (0..job.model.domains.len()).collect();
    rng.shuffle(&mut ordering);
    let mut start: Vec<_> =
        job.model.domains.iter().map(|&domain| rng.usize(..domain) as State).collect();
    job.evidence.iter().for_each(|&(var, state)| start[var] = state);
    let dovetail = if algorithm.searches_nodes() && rng.u8(..5) == 0 { rng.usize(1..7) } else { 0 };
    let is_cutset = algorithm == Algorithm::Cutset;
    Options {
        task: job.options.task,
        algorithm,
        heuristic: (rng.u8(..3) == 0).then(|| HeuristicKind::NAMED[rng.usize(..2)].1),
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

pub fn algorithms(task: Task) -> impl Iterator<Item = Algorithm> {
    Algorithm::NAMED.into_iter().map(|named| named.1).filter(move |algorithm| algorithm.fits(task))
}
