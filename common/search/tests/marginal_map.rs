//! The engines for marginal MAP that need no constrained order, against brute force.

use aogrid_inference::kernel::Kernel;
use aogrid_inference::{Meter, Network};
use aogrid_model::testing::{query_costs, random_problem, random_query};
use aogrid_model::{Cost, Factor, Model, State, VarId};
use aogrid_search::afse::{self, GaveUp};
use aogrid_search::dynamic::Conditioned;
use aogrid_search::join_tree::{JoinTree, JoinTreeSearch, Limits};
use fastrand::Rng;

const ROUNDING: Cost = 1e-8;

struct Problem {
    seed: u64,
    network: Network,
    query: Vec<VarId>,
    /// The cheapest first.
    costs: Vec<(Vec<State>, Cost)>,
}

/// A sparse model whose domains are too large for its join tree to be a single cluster.
fn loose_model(seed: u64) -> Model {
    let rng = &mut Rng::with_seed(seed);
    let mut domains = vec![2, 2, 3, 7, 9, 12];
    rng.shuffle(&mut domains);
    let zero_share = [0.0, 0.1, 0.5][rng.usize(..3)];
    let factor = |var: VarId| {
        let mut scope = vec![var, rng.usize(..var), rng.usize(var - 1..var)];
        scope.dedup();
        let cost = |_: &[usize]| {
            if rng.f64() < zero_share { Cost::INFINITY } else { 6.0 * rng.f64() - 2.0 }
        };
        Factor::tabulate(scope, &domains, cost)
    };
    Model { factors: (1..domains.len()).map(factor).collect(), domains }
}

impl Problem {
    fn all() -> impl Iterator<Item = Self> {
        (0..1200).map(|seed| {
            let (model, evidence) =
                if seed % 4 == 0 { (loose_model(seed), Vec::new()) } else { random_problem(seed) };
            let query = random_query(&model, &evidence, seed);
            let mut network = Network::from_model(&model, &evidence).with_all_summed();
            query.iter().for_each(|&var| network.summed[var] = false);
            Self { seed, network, costs: query_costs(&model, &evidence, &query), query }
        })
    }

    fn optimum(&self) -> Cost {
        self.costs.first().map_or(Cost::INFINITY, |best| best.1)
    }

    /// The place of an assignment in `costs`, after checking the cost that is claimed for it.
    fn rank(&self, assignment: &[State], claimed: Cost) -> usize {
        let states: Vec<_> = self.query.iter().map(|&var| assignment[var]).collect();
        let rank = self.costs.iter().position(|(other, _)| *other == states);
        let rank = rank.unwrap_or_else(|| panic!("seed {}: impossible", self.seed));
        assert!((self.costs[rank].1 - claimed).abs() < ROUNDING, "seed {}", self.seed);
        rank
    }

    /// One of about the least width, or a wider one.
    fn join_tree(&self, rng: &mut Rng) -> JoinTree {
        let (kernel, meter) = (&mut Kernel::default(), &mut Meter::of(0));
        let mut limits = Limits { ticks: 1000 << rng.u8(..9), bytes: 1 << 24, searches: 1 };
        loop {
            match JoinTree::new(&self.network, limits, kernel, rng, meter) {
                Some(tree) => return tree,
                None => limits.ticks += limits.ticks / 4,
            }
        }
    }
}

#[test]
fn join_tree_search_has_valid_bounds_whenever_it_is_handed_to_another_tree() {
    let mut relaxed = 0;
    for problem in Problem::all() {
        let (seed, optimum) = (problem.seed, problem.optimum());
        let rng = &mut Rng::with_seed(seed);
        let trees = [problem.join_tree(rng), problem.join_tree(rng)];
        relaxed += usize::from(trees[0].bound() < optimum - 1e-3);
        let (mut open, mut best) = (vec![Conditioned::EVERYTHING], Cost::INFINITY);
        while !open.is_empty() {
            let mut search = JoinTreeSearch::new(&trees[rng.usize(..2)], open, best - 1e-9);
            search.limit_memory(rng.u64(..1000));
            let meter = &mut Meter::of(rng.u64(1..20_000));
            while search.lower() < best - 1e-9 && !meter.exhausted() {
                if let Some((assignment, cost)) = search.dive(meter) {
                    assert!(cost < best, "seed {seed}");
                    problem.rank(&assignment, cost);
                    best = cost;
                    search.tighten(best - 1e-9);
                }
                assert!(search.lower().min(best) <= optimum + ROUNDING, "seed {seed}");
            }
            open = search.into_open();
        }
        assert!(best <= optimum + ROUNDING, "seed {seed}: {best}, not {optimum}");
    }
    assert!(relaxed > 30, "{relaxed}");
}

#[test]
fn join_tree_search_lists_each_assignment_below_the_cutoff_once() {
    for problem in Problem::all() {
        let rng = &mut Rng::with_seed(problem.seed);
        let cutoff = problem.costs.get(rng.usize(..30)).map_or(Cost::INFINITY, |at| at.1 - 1e-6);
        let tree = problem.join_tree(rng);
        let mut search = JoinTreeSearch::new(&tree, vec![Conditioned::EVERYTHING], cutoff);
        search.limit_memory(1 << rng.u64(..20));
        let mut ranks = Vec::new();
        while search.lower() < cutoff {
            let found = search.dive(&mut Meter::of(rng.u64(1..20_000)));
            ranks.extend(found.map(|(assignment, cost)| problem.rank(&assignment, cost)));
        }
        ranks.sort_unstable();
        let below = problem.costs.partition_point(|(_, cost)| *cost < cutoff);
        assert!(ranks.into_iter().eq(0..below), "seed {}", problem.seed);
    }
}

#[test]
fn a_join_tree_beyond_the_limits_is_refused() {
    let network = Problem::all().find(|problem| problem.network.tables.len() > 9).unwrap().network;
    for (ticks, bytes) in [(100, 1 << 30), (1 << 20, 100)] {
        let (limits, rng) = (Limits { ticks, bytes, searches: 1 }, &mut Rng::with_seed(0));
        let tree = JoinTree::new(&network, limits, &mut Kernel::default(), rng, &mut Meter::of(0));
        assert!(tree.is_none());
    }
}

#[test]
fn afse_has_valid_bounds_at_every_size_and_ends_exact() {
    let mut inexact = 0;
    for problem in Problem::all() {
        let (seed, optimum) = (problem.seed, problem.optimum());
        let is_exact = |size| {
            let (kernel, rng) = (&mut Kernel::default(), &mut Rng::with_seed(seed));
            let meter = &mut Meter::of(u64::MAX);
            let outcome = afse::eliminate(&problem.network, size, 1 << 30, kernel, rng, meter);
            let afse::Outcome { lower, best, is_exact } = outcome.unwrap();
            assert!(lower <= optimum + ROUNDING, "seed {seed}");
            let upper = best.map_or(Cost::INFINITY, |(assignment, cost)| {
                problem.rank(&assignment, cost);
                cost
            });
            assert!(!is_exact || upper <= optimum + ROUNDING, "seed {seed}");
            inexact += usize::from(!is_exact);
            is_exact
        };
        assert!((0..15).map(|power| 1 << power).any(is_exact), "seed {seed}");
    }
    assert!(inexact > 200, "{inexact}");
}

#[test]
fn afse_gives_up_without_work_or_memory() {
    let network = Network::from_model(&loose_model(1), &[]);
    let attempt = |bytes, ticks| {
        let (kernel, rng) = (&mut Kernel::default(), &mut Rng::with_seed(0));
        afse::eliminate(&network, 8, bytes, kernel, rng, &mut Meter::of(ticks)).err()
    };
    assert_eq!(attempt(1 << 30, 5000), Some(GaveUp::Work));
    assert_eq!(attempt(8 * network.entries() as u64 + 500, u64::MAX), Some(GaveUp::Memory));
}
