//! The counter against adding up every assignment, and against elimination on larger formulas.

use std::sync::Arc;

use aogrid_inference::kernel::{Kernel, Sum};
use aogrid_inference::sums::{Limits, Mixture, SumPlan};
use aogrid_inference::{Meter, Network, Table};
use aogrid_model::testing::random_problem;
use aogrid_model::{Cost, State, VarId, generate};
use aogrid_search::counting::{Counter, constrainedness};
use fastrand::Rng;

fn brute_force(network: &Network) -> Mixture {
    let mut assignment = vec![0; network.variables()];
    let mut sum = Mixture::EMPTY;
    loop {
        let certain = |(&state, &domain)| Mixture::certain(state, domain);
        let cost = network.cost(&assignment);
        if cost.is_finite() {
            let marginals = assignment.iter().zip(&network.domains).map(certain).collect();
            sum.add(Mixture { cost, marginals });
        }
        let advance = |(state, &domain): (&mut State, &usize)| {
            *state = (*state + 1) % domain as State;
            *state != 0
        };
        if !assignment.iter_mut().zip(&network.domains).any(advance) {
            return sum;
        }
    }
}

fn eliminate(network: &Network) -> Mixture {
    let (network, meter) = (network.clone().with_all_summed(), &mut Meter::of(0));
    let limits = Limits { marginals: true, ..Limits::NONE };
    let plan = SumPlan::new(&network, limits, &mut Rng::with_seed(0), meter).unwrap();
    let (mut evaluator, mut kernel) = (plan.evaluator().unwrap(), Kernel::default());
    let mut marginals = vec![Vec::new(); network.variables()];
    let sum = |part| evaluator.marginals(&plan, part, &[], &mut marginals, &mut kernel, meter);
    let cost = network.constant + plan.parts().map(sum).sum::<Option<Cost>>().unwrap();
    if cost.is_finite() { Mixture { cost, marginals } } else { Mixture::EMPTY }
}

fn assert_same(got: &Mixture, wanted: &Mixture, with_marginals: bool, seed: u64) {
    let is_close = got.cost == wanted.cost || (got.cost - wanted.cost).abs() < 1e-8;
    assert!(is_close, "seed {seed}: {} for {}", got.cost, wanted.cost);
    if with_marginals {
        let (got, wanted) = (got.marginals.concat(), wanted.marginals.concat());
        assert_eq!(got.len(), wanted.len(), "seed {seed}");
        assert!(got.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-8), "seed {seed}");
    }
}

/// Runs in slices, and checks the bound after each.
fn finish(counter: &mut Counter, slice: u64) -> Mixture {
    let mut bound = Cost::INFINITY;
    loop {
        if let Some(sum) = counter.run(&mut Meter::of(slice)) {
            assert!(bound >= sum.cost - 1e-8);
            return sum;
        }
        bound = bound.min(counter.cost_so_far());
    }
}

/// Counts the whole, and then pieces that cover it, with others given up in between.
fn check(network: Network, wanted: &Mixture, seed: u64) {
    let (network, rng) = (Arc::new(network), &mut Rng::with_seed(seed));
    let (bytes, slice) = ([0, 300, 4_000, 1 << 24][rng.usize(..4)], [1, 3_000][rng.usize(..2)]);
    let with_marginals = rng.bool();
    let mut counter = Counter::new(network.clone(), bytes, with_marginals);
    if rng.bool() {
        assert_same(&finish(&mut counter, slice), wanted, with_marginals, seed);
    }
    let (mut sum, mut pieces) = (Mixture::EMPTY, vec![Vec::<(VarId, State)>::new()]);
    while let Some(piece) = pieces.pop() {
        counter.start(&piece);
        let any = (network.variables() > 0).then(|| rng.usize(..network.variables()));
        counter.run(&mut Meter::of(rng.u64(..20_000)));
        let named = counter.split_variables(&piece, 1).pop();
        match if rng.u8(..4) == 0 { any } else { named }.filter(|_| piece.len() < 3) {
            Some(var) => pieces.extend(
                (0..network.domains[var] as State)
                    .map(|state| [&piece[..], &[(var, state)]].concat()),
            ),
            None => sum.add(finish(&mut counter, slice)),
        }
    }
    assert_same(&sum, wanted, with_marginals, seed);
}

fn small_network(seed: u64) -> Network {
    let (model, evidence) = random_problem(seed);
    Network::from_model(&model, &evidence)
}

fn table(scope: Vec<VarId>, is_possible: impl Fn(usize) -> bool) -> Table {
    let cost = |at| if is_possible(at) { 0.0 } else { Cost::INFINITY };
    Table { costs: (0..1 << scope.len()).map(cost).collect(), scope }
}

/// Clauses and gates over nearby variables: hard enough to learn from, and yet narrow.
fn banded_formula(rng: &mut Rng) -> Network {
    let (variables, band) = (rng.usize(20..120), rng.usize(6..13));
    let mut network = Network::over(vec![2; variables]);
    let (weighted, gates) = ([0.0, 0.2, 1.0][rng.usize(..3)], [0.0, 0.0, 0.1, 0.8][rng.usize(..4)]);
    for unary in &mut network.unary {
        unary[0] = if rng.f64() < weighted { rng.f64() } else { 0.0 };
    }
    let density = (1.0 - gates) * (1.5 + 2.5 * rng.f64());
    for last in band..variables {
        let scope = |rng: &mut Rng| {
            let mut scope =
                rng.choose_multiple(last - band..last, [1, 2, 2, 2, 2, 2, 2, 3][last % 8]);
            scope.sort_unstable();
            [scope, vec![last]].concat()
        };
        if rng.f64() < gates {
            let (scope, outputs) = (scope(rng), rng.usize(..));
            let rows = 1 << (scope.len() - 1);
            network.tables.push(table(scope, |at| outputs >> (at % rows) & 1 == at / rows));
        }
        for _ in 0..(density + rng.f64()) as usize {
            let (scope, falsifying) = (scope(rng), rng.usize(..16));
            let entries = 1 << scope.len();
            network.tables.push(table(scope, |at| at != falsifying % entries));
        }
    }
    network
}

#[test]
fn counts_and_marginals_of_any_small_network_are_exact() {
    for seed in 0..500 {
        let network = small_network(seed);
        check(network.clone(), &brute_force(&network), seed);
    }
}

#[test]
fn counts_and_marginals_of_random_clauses_are_exact() {
    for seed in 0..200 {
        let model = generate::cnf(12, 10 + seed as usize % 50, 3, seed);
        let network = Network::from_model(&model, &[]);
        check(network.clone(), &brute_force(&network), seed);
    }
}

#[test]
fn learning_and_simplification_keep_the_count_of_larger_formulas() {
    for seed in 0..400 {
        let network = banded_formula(&mut Rng::with_seed(seed));
        let wanted = eliminate(&network);
        for with_marginals in [false, true] {
            let mut counter = Counter::new(Arc::new(network.clone()), 1 << 24, with_marginals);
            assert_same(&finish(&mut counter, 5_000), &wanted, with_marginals, seed);
        }
        // Without a cache, larger ones would take too long.
        if network.variables() < 32 {
            check(network, &wanted, seed);
        }
    }
}

#[test]
fn weights_of_any_magnitude_neither_overflow_nor_underflow() {
    for seed in 0..100 {
        let (mut network, rng) = (small_network(seed), &mut Rng::with_seed(seed));
        network.constant += if rng.bool() { 14_000.0 } else { -14_000.0 };
        let costs = network.tables.iter_mut().flat_map(|table| &mut table.costs);
        costs.for_each(|cost| *cost += 690.0 * f64::from(rng.i8(-1..=1)));
        check(network.clone(), &brute_force(&network), seed);
    }
}

#[test]
fn large_domains_are_counted_through_a_ladder() {
    let (mut network, rng) = (Network::over(vec![40, 30, 1]), &mut Rng::with_seed(0));
    let costs = (0..1200).map(|_| [0.0, 1.0, Cost::INFINITY][rng.usize(..3)]).collect();
    network.tables.push(Table { scope: vec![0, 1, 2], costs });
    (0..4).for_each(|seed| check(network.clone(), &brute_force(&network), seed));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let variables = 30_000;
    let mut network = Network::over(vec![2; variables]);
    network.tables.extend((1..variables).map(|var| table(vec![var - 1, var], |at| at != 3)));
    let step = |(free, taken): (Cost, Cost), _| (Sum::PLAIN.of([free, taken]), free);
    let wanted = (0..=variables).fold((0.0, Cost::INFINITY), step).0;
    let got = finish(&mut Counter::new(Arc::new(network), 1 << 24, false), 1_000_000).cost;
    assert!((got - wanted).abs() < 1e-6);
}

#[test]
fn clauses_are_constrained_and_positive_tables_are_not() {
    let mut network = Network::from_model(&generate::cnf(12, 30, 3, 0), &[]);
    assert_eq!(constrainedness(&network), 1.0);
    network.tables.iter_mut().flat_map(|table| &mut table.costs).for_each(|c| *c = c.min(1.0));
    assert_eq!(constrainedness(&network), 0.0);
}
