//! Reductions, weighted mini-buckets and compiled sums, against adding up every assignment.

use aogrid_inference::kernel::{Kernel, Sum};
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::reduce::{Rules, Trail, delete_dead_ends, simplify};
use aogrid_inference::sums::{Limits, SumPlan};
use aogrid_inference::{Meter, Network, table_size};
use aogrid_model::testing::random_problem;
use aogrid_model::{Cost, Factor, Model, State};
use fastrand::Rng;

fn close(a: Cost, b: Cost) -> bool {
    a == b || (a - b).abs() < 1e-8
}

/// Each way to set the variables whose `summed` flag is as given, with the rest as in `start`.
fn variations(network: &Network, summed: bool, start: &[State]) -> Vec<Vec<State>> {
    let mut all = vec![start.to_vec()];
    for var in (0..network.variables()).filter(|&var| network.summed[var] == summed) {
        let states = 0..network.domains[var] as State;
        let with = |(one, state): (&Vec<_>, _)| [&one[..var], &[state], &one[var + 1..]].concat();
        all = all.iter().flat_map(|one| states.clone().map(move |s| (one, s))).map(with).collect();
    }
    all
}

fn value(network: &Network, assignment: &[State]) -> Cost {
    Sum::PLAIN.of(variations(network, true, assignment).iter().map(|full| network.cost(full)))
}

fn best(network: &Network) -> (Cost, Vec<State>) {
    let all = variations(network, false, &vec![0; network.variables()]).into_iter();
    all.map(|one| (value(network, &one), one)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn random_network(seed: u64, rng: &mut Rng) -> Network {
    let (model, evidence) = random_problem(seed);
    let mut network = Network::from_model(&model, &evidence);
    let share = [0.3, 0.5, 0.7, 1.0][rng.usize(..4)];
    network.summed.fill_with(|| rng.f64() < share);
    network
}

#[test]
fn reductions_keep_the_best_sum() {
    let mut promoted = 0;
    for seed in 0..1500 {
        let (rng, meter) = (&mut Rng::with_seed(seed), &mut Meter::of(0));
        let (network, mut trail) = (random_network(seed, rng), Trail::default());
        let mut reduced = simplify(network.clone(), Rules::Structure, &mut trail, meter);
        let maximised = |network: &Network| network.summed.iter().filter(|&&sum| !sum).count();
        promoted += usize::from(maximised(&reduced) > maximised(&network));
        delete_dead_ends(&mut reduced, meter);
        let (cost, assignment) = best(&simplify(reduced, Rules::Structure, &mut trail, meter));
        assert!(close(cost, best(&network).0), "seed {seed}");
        assert!(cost.is_infinite() || close(cost, value(&network, &trail.lift(assignment))));
    }
    assert!(promoted > 0);
}

#[test]
fn weighted_mini_buckets_bound_the_best_sum_and_tighten_with_passes() {
    let mut gaps = [0.0; 2];
    for seed in 0..1000 {
        let (rng, meter) = (&mut Rng::with_seed(seed), &mut Meter::of(0));
        let network = random_network(seed, rng);
        let truth = best(&network).0;
        let tree = ordering::search(&Graph::of(&network), None, rng, &mut Meter::of(200_000));
        let network = network.reordered(&tree.postorder());
        let cap = Cap { variables: rng.usize(1..7), ..Cap::NONE };
        for (gap, passes) in gaps.iter_mut().zip([0, 4]) {
            let (partition, kernel) =
                (Partition::new(&network, cap, meter), &mut Kernel::default());
            let exact = partition.is_exact();
            let buckets = MiniBuckets::new(&network, partition, passes, truth + 1.0, kernel, meter);
            let bound = buckets.unwrap().bound();
            assert!(close(bound, truth) || !exact && bound < truth, "seed {seed}");
            *gap += if truth.is_finite() { truth - bound } else { 0.0 };
        }
    }
    assert!(gaps[1] < 0.8 * gaps[0], "{gaps:?}");
}

#[test]
fn a_plan_gives_each_conditioned_sum_in_any_memory() {
    for seed in 0..1000 {
        let (rng, meter) = (&mut Rng::with_seed(seed), &mut Meter::of(0));
        let network = random_network(seed, rng);
        let bytes = [0, 64, 400, u64::MAX][rng.usize(..4)];
        let limits = Limits { bytes, width: rng.usize(..8), ..Limits::NONE };
        let plan = SumPlan::new(&network, limits, rng, meter).unwrap();
        assert!(plan.bytes() <= bytes);
        let mut evaluator = plan.evaluator().unwrap();
        let mut assignment = vec![0; network.variables()];
        for _ in 0..6 {
            let total =
                evaluator.total(&plan, &network, &assignment, &mut Kernel::default(), meter);
            assert!(close(total.unwrap(), value(&network, &assignment)), "seed {seed}");
            for (state, &domain) in assignment.iter_mut().zip(&network.domains) {
                *state = if rng.u8(..3) == 0 { rng.usize(..domain) as State } else { *state };
            }
        }
    }
}

/// Five hubs in one table, and nine leaves that each send the first hub and another a message.
fn network_with_hubs(rng: &mut Rng) -> Network {
    let domains = [vec![3; 5], vec![2; 9]].concat();
    let scopes = (5..14).map(|leaf| vec![0, 1 + leaf % 4, leaf]).chain([(0..5).collect()]);
    let factor = |scope: Vec<usize>| {
        let cost = |_| if rng.f64() < 0.1 { Cost::INFINITY } else { rng.f64() };
        Factor { costs: (0..table_size(&scope, &domains)).map(cost).collect(), scope }
    };
    Network::from_model(&Model { factors: scopes.map(factor).collect(), domains }, &[])
}

#[test]
fn marginals_are_exact_in_any_memory_and_through_reductions() {
    for seed in 0..800 {
        let (rng, meter) = (&mut Rng::with_seed(seed), &mut Meter::of(0));
        let network = if seed < 8 { network_with_hubs(rng) } else { random_network(seed, rng) };
        let network = network.with_all_summed();
        let all = variations(&network, true, &vec![0; network.variables()]);
        let total = value(&network, &all[0]);
        if total.is_infinite() {
            continue;
        }
        let mut truth: Vec<_> = network.domains.iter().map(|&domain| vec![0.0; domain]).collect();
        for one in &all {
            let share = (total - network.cost(one)).exp();
            truth.iter_mut().zip(one).for_each(|(sums, &state)| sums[state as usize] += share);
        }

        let mut trail = Trail::default();
        let reduced = simplify(network, Rules::Distribution, &mut trail, meter);
        let bytes = [0, 64, 400, u64::MAX][rng.usize(..4)];
        let limits = Limits { bytes, marginals: true, ..Limits::NONE };
        let plan = SumPlan::new(&reduced, limits, rng, meter).unwrap();
        let (mut evaluator, mut found) = (plan.evaluator().unwrap(), reduced.unary.clone());
        for part in plan.parts() {
            evaluator.marginals(&plan, part, &[], &mut found, &mut Kernel::default(), meter);
        }
        let found = trail.lift_marginals(found).concat();
        assert_eq!(found.len(), truth.concat().len());
        assert!(found.iter().zip(truth.concat()).all(|(a, b)| close(*a, b)), "seed {seed}");
    }
}
