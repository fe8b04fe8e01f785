//! Each reduction keeps the optimum, and each assignment that is left lifts to one that scores
//! the same in the original model.

use aogrid_inference::dual::Dual;
use aogrid_inference::reduce::{Rules, Trail, delete_dead_ends, simplify};
use aogrid_inference::{Meter, Network};
use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{Cost, State};

fn close(a: Cost, b: Cost) -> bool {
    a == b || (a - b).abs() < 1e-8
}

fn assignments(domains: &[usize]) -> impl Iterator<Item = Vec<State>> + '_ {
    (0..domains.iter().product()).map(move |mut joint: usize| {
        let digit = |&domain: &usize| {
            let state = joint % domain;
            joint /= domain;
            state as State
        };
        domains.iter().map(digit).collect()
    })
}

/// `reduce` is given the optimum. It must shrink a fair number of the models.
fn check(reduce: impl Fn(Network, Cost, &mut Trail, &mut Meter) -> Network) {
    let mut shrunk = 0;
    for seed in 0..1500 {
        let (model, evidence) = random_problem(seed);
        let optimum = brute_force(&model, &evidence);
        let (mut trail, mut meter) = (Trail::default(), Meter::of(0));
        let network = Network::from_model(&model, &evidence);
        let possible =
            |network: &Network| network.unary.iter().flatten().filter(|c| c.is_finite()).count();
        let before = possible(&network);
        let reduced = reduce(network, optimum, &mut trail, &mut meter);
        shrunk += usize::from(possible(&reduced) < before);

        let mut least = Cost::INFINITY;
        for (count, assignment) in assignments(&reduced.domains).enumerate() {
            let cost = reduced.cost(&assignment);
            if cost < least || (cost.is_finite() && count % 97 == 0) {
                least = least.min(cost);
                let lifted = trail.lift(assignment.clone());
                assert!(evidence.iter().all(|&(var, state)| lifted[var] == state), "seed {seed}");
                assert!(close(model.cost(&lifted), cost), "seed {seed}");
                let projected = trail.project(lifted.into_iter().map(Some).collect());
                assert!(projected.into_iter().eq(assignment.into_iter().map(Some)), "seed {seed}");
            }
        }
        assert!(close(least, optimum), "seed {seed}: {least}, not {optimum}");
    }
    assert!(shrunk > 150, "only {shrunk} models shrank");
}

fn ascend(network: &mut Network, optimum: Cost, meter: &mut Meter) {
    let mut dual = Dual::new(network, meter);
    for _ in 0..4 {
        dual.ascend(optimum + 0.1, meter);
        assert!(dual.bound() <= optimum + 1e-9);
    }
    dual.into_shifts().apply(network);
}

#[test]
fn zero_propagation_keeps_the_optimum() {
    check(|network, _, trail, meter| simplify(network, Rules::Zeros, trail, meter));
}

#[test]
fn merging_separation_and_cheap_and_functional_elimination_keep_the_optimum() {
    check(|network, _, trail, meter| simplify(network, Rules::Structure, trail, meter));
}

#[test]
fn dead_end_elimination_keeps_the_optimum() {
    check(|network, _, trail, meter| {
        let mut network = simplify(network, Rules::Zeros, trail, meter);
        delete_dead_ends(&mut network, meter);
        network
    });
}

#[test]
fn dual_ascent_and_deletion_by_reduced_cost_keep_the_optimum() {
    check(|network, optimum, trail, meter| {
        let mut network = simplify(network, Rules::Zeros, trail, meter);
        ascend(&mut network, optimum, meter);
        network
    });
}

#[test]
fn all_reductions_in_a_loop_keep_the_optimum() {
    check(|mut network, optimum, trail, meter| {
        for rules in [Rules::Zeros, Rules::StructureInOrder, Rules::Structure] {
            network = simplify(network, rules, trail, meter);
            network = trail.reorder(&network, (0..network.variables()).rev().collect());
            ascend(&mut network, optimum, meter);
            if network.constant.is_finite() {
                delete_dead_ends(&mut network, meter);
            }
        }
        simplify(network, Rules::Structure, trail, meter)
    });
}
