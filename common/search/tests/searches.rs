//! The searches on their own, paused after every few nodes, against brute force.

use std::sync::Arc;

use aogrid_inference::kernel::{Kernel, Threads};
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::{Meter, Network};
use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Cost, State};
use aogrid_search::aobb::Aobb;
use aogrid_search::best_first::{Aaobf, Aobf, BestFirst, Laobf, Lndfs};
use aogrid_search::cutset::{self, Cutset};
use aogrid_search::dynamic::{Conditioned, DynamicSearch};
use aogrid_search::lds::Lds;
use aogrid_search::local::{Annealer, Neighbourhoods, recombine};
use aogrid_search::rbfaoo::{Rbfaoo, WeightedRbfaoo};
use aogrid_search::{Cache, NodeId, NodeSearch, Ordered, Space, Subproblem};
use fastrand::Rng;

const ROUNDING: Cost = 1e-8;

fn close(a: Cost, b: Cost) -> bool {
    a == b || (a - b).abs() < ROUNDING
}

fn space_for(ordered: &Arc<Ordered>, i_bound: usize, tightenings: usize) -> Space {
    let (network, meter) = (&ordered.network, &mut Meter::of(0));
    let partition = Partition::new(network, Cap { variables: i_bound, ..Cap::NONE }, meter);
    let buckets = MiniBuckets::new(
        network,
        partition,
        tightenings,
        Cost::INFINITY,
        &mut Kernel::default(),
        meter,
    );
    Space::new(ordered.clone(), buckets.unwrap(), meter)
}

fn any_search<'a>(
    subproblem: Subproblem<'a>,
    threads: &'a Threads,
    rng: &mut Rng,
) -> Box<dyn NodeSearch + 'a> {
    let overestimation = [None, Some(0.01), Some(3.0)][rng.usize(..3)];
    let memory = [0, 2000, 1 << 16][rng.usize(..3)];
    match rng.u8(..10) {
        0 | 1 => Box::new(Aobb::new(subproblem, rng.bool())),
        2 => Box::new(BestFirst::new(subproblem, Aobf, memory)),
        3 => Box::new(Rbfaoo::new(subproblem, overestimation, None)),
        4 => Box::new(Rbfaoo::new(subproblem, overestimation, Some(threads))),
        5 => Box::new(WeightedRbfaoo::new(subproblem, overestimation, memory)),
        6 => Box::new(BestFirst::new(subproblem, Laobf::new(Some(rng.u64(1..5))), memory)),
        7 => Box::new(BestFirst::new(subproblem, Aaobf::default(), memory)),
        8 => Box::new(BestFirst::new(subproblem, Lndfs, memory)),
        _ => Box::new(Cutset::new(
            subproblem,
            cutset::Settings { width: rng.usize(..4), interleave: rng.bool(), memory },
        )),
    }
}

/// Calls `test` with many ordered models and their optima.
fn for_each_model(mut test: impl FnMut(u64, &Arc<Ordered>, Cost, &mut Rng)) {
    for seed in 0..1200 {
        let (model, evidence) = random_problem(seed);
        let (mut trail, mut meter, mut rng) =
            (Trail::default(), Meter::of(50_000), Rng::with_seed(seed));
        let network =
            simplify(Network::from_model(&model, &evidence), Rules::Zeros, &mut trail, &mut meter);
        let tree = ordering::search(&Graph::of(&network), None, &mut rng, &mut meter);
        let ordered = Arc::new(
            Ordered::new(&network, &tree, &mut trail, &mut meter).with_chain(seed % 5 == 0),
        );
        test(seed, &ordered, brute_force(&model, &evidence), &mut rng);
    }
}

#[test]
fn mini_bucket_bounds_are_valid_rise_with_cost_shifting_and_end_exact() {
    let mut raised = 0;
    for_each_model(|seed, ordered, optimum, _| {
        for i_bound in 1..6 {
            let bounds =
                [0, 1, 4].map(|tightenings| space_for(ordered, i_bound, tightenings).bound());
            let chain = [bounds[0], bounds[1], bounds[2], optimum];
            assert!(chain.is_sorted_by(|a, b| *a <= b + ROUNDING), "seed {seed}: {chain:?}");
            raised += usize::from(bounds[2] > bounds[0] + 1e-3);
        }
        assert!(close(space_for(ordered, usize::MAX, 0).bound(), optimum), "seed {seed}");
    });
    assert!(raised > 20);
}

#[test]
fn every_search_has_valid_bounds_at_every_pause_for_every_i_bound_and_cache_size() {
    let threads = Threads::new(3);
    for_each_model(|seed, ordered, optimum, rng| {
        for (i_bound, cache_bytes) in
            (1..6).flat_map(|i| [0, 64, 1024, 1 << 14].map(|bytes| (i, bytes)))
        {
            let (space, cache) =
                (space_for(ordered, i_bound, rng.usize(..2)), Cache::with_bytes(cache_bytes));
            // The first searches leave bounds in the cache, which must not pass for values.
            for budget in [optimum - 0.5, optimum - 1e-7, Cost::INFINITY] {
                let mut search = any_search(
                    Subproblem::new(&space, &cache, &ordered.root(), budget),
                    &threads,
                    rng,
                );
                let meter = &mut Meter::of(0);
                loop {
                    search.run(rng.u64(1..150), meter);
                    let (lower, upper) = search.bounds();
                    assert!(lower <= optimum + ROUNDING, "seed {seed}");
                    let cost =
                        search.solution(meter).map_or(Cost::INFINITY, |s| ordered.network.cost(&s));
                    assert!(close(cost, upper), "seed {seed}: {cost}, not {upper}");
                    search.leave_trace();
                    if search.is_finished() {
                        assert!(lower >= budget.min(optimum) - ROUNDING, "seed {seed}");
                        assert!(budget < optimum || close(cost, optimum), "seed {seed}");
                        break;
                    }
                }
            }
        }
    });
}

#[test]
fn every_finding_of_a_split_holds_for_its_own_subproblem() {
    let (mut expansions, threads) = (0, Threads::new(2));
    for_each_model(|seed, ordered, _, rng| {
        let (space, exact, cache) = (
            space_for(ordered, 1, 0),
            space_for(ordered, usize::MAX, 0),
            Cache::with_bytes(rng.u64(..2048)),
        );
        let value = |var, assignment: &[State]| exact.finding(var, &mut assignment.to_vec()).lower;
        let mut search = any_search(
            Subproblem::new(&space, &cache, &ordered.root(), Cost::INFINITY),
            &threads,
            rng,
        );
        while !search.is_finished() {
            search.run(rng.u64(1..400), &mut Meter::of(0));
            search.leave_trace();
            for finding in search.split(&mut Meter::of(0)) {
                let NodeId { var, .. } = finding.node;
                let mut assignment = ordered.assignment_at(&finding.node);
                assert!(finding.lower <= value(var, &assignment) + ROUNDING, "seed {seed}");
                for (state, bound) in finding.branches.iter().enumerate() {
                    assignment[var] = state as State;
                    let below: Cost =
                        ordered.tree().children(var).iter().map(|&c| value(c, &assignment)).sum();
                    assert!(
                        *bound <= ordered.arc_costs(var..var + 1, &assignment) + below + ROUNDING,
                        "seed {seed}"
                    );
                    expansions += 1;
                }
            }
        }
    });
    assert!(expansions > 1000);
}

#[test]
fn lds_reaches_the_optimum_by_the_time_it_leaves_nothing_out() {
    for_each_model(|seed, ordered, optimum, rng| {
        let space = space_for(ordered, rng.usize(1..4), 0);
        let mut search = Lds::new(&space, Cost::INFINITY);
        (0..).find(|&discrepancies| search.pass(discrepancies, &mut Meter::of(u64::MAX)));
        assert!(
            close(search.best.map_or(Cost::INFINITY, |best| ordered.network.cost(&best)), optimum),
            "seed {seed}"
        );
    });
}

#[test]
fn local_searches_never_lose_ground_and_nearly_always_reach_the_optimum() {
    let (mut models, mut reached) = (0, [0; 2]);
    for_each_model(|seed, ordered, optimum, rng| {
        let (network, meter) = (&ordered.network, &mut Meter::of(0));
        if network.variables() == 0 || optimum == Cost::INFINITY {
            return;
        }
        let start: Vec<_> =
            network.domains.iter().map(|&domain| rng.usize(..domain) as State).collect();
        let mut results = [start.clone(), start.clone()];
        let (mut annealer, mut neighbourhoods) =
            (Annealer::new(network, &start, meter), Neighbourhoods::new(network));
        for _ in 0..5 {
            let annealed = annealer.anneal(20_000, rng, meter);
            let before = results.each_ref().map(|result| network.cost(result));
            recombine(network, &mut results[0], &annealed);
            neighbourhoods.step(&mut results[1], 200_000, rng, meter);
            assert!(
                network.cost(&results[0]) <= before[0].min(network.cost(&annealed)) + ROUNDING,
                "seed {seed}"
            );
            assert!(network.cost(&results[1]) <= before[1] + ROUNDING, "seed {seed}");
        }
        models += 1;
        (0..2).for_each(|side| {
            reached[side] += usize::from(close(network.cost(&results[side]), optimum))
        });
    });
    assert!(reached.iter().all(|&count| count * 10 >= models * 8), "{reached:?} of {models}");
}

#[test]
fn dynamic_search_has_valid_bounds_whenever_it_is_handed_on() {
    for_each_model(|seed, ordered, optimum, rng| {
        let network = &ordered.network;
        let (mut open, mut conflicts) = (vec![Conditioned::EVERYTHING], Vec::new());
        let mut best = Cost::INFINITY;
        while !open.is_empty() {
            let meter = &mut Meter::of(0);
            let guide = vec![None; network.variables()];
            let mut search =
                DynamicSearch::new(network, open, &conflicts, guide, best - 1e-9, meter);
            search.limit_memory(1 << rng.u64(..20));
            meter.extend_to(rng.u64(1..3000));
            while search.lower() < best - 1e-9 && !meter.exhausted() {
                if let Some(assignment) = search.dive(meter) {
                    assert!(network.cost(&assignment) < best, "seed {seed}");
                    best = network.cost(&assignment);
                    search.tighten(best - 1e-9);
                }
                assert!(search.lower().min(best) <= optimum + ROUNDING, "seed {seed}");
            }
            conflicts = search.conflicts().to_vec();
            open = search.into_open();
        }
        assert!(close(best, optimum), "seed {seed}: {best}, not {optimum}");
    });
}
