//! IJGP and Formula SampleSearch on small networks with many zeros, where the true sums are known.

use aogrid_inference::minibucket::Cap;
use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network};
use aogrid_model::testing::random_problem;
use aogrid_model::{Cost, generate};
use aogrid_sampling::formulas::{Options, Recipe, Sampler};
use aogrid_sampling::ijgp::Ijgp;
use aogrid_sampling::{Interval, Tally};
use aogrid_search::counting::Counter;
use fastrand::Rng;

const NARROW: Cap = Cap { variables: 2, ..Cap::NONE };
const OPTIONS: Options = Options {
    cap: NARROW,
    bytes: 1 << 20,
    clause_bytes: 1 << 30,
    marginals: false,
    counts_whole: false,
};

/// The counter's own tests hold it to brute force.
fn truth(network: &Network) -> Mixture {
    Counter::new(network.clone().into(), 1 << 20, true).run(&mut Meter::of(u64::MAX)).unwrap()
}

fn any_network(seed: u64) -> Network {
    let (model, evidence) = random_problem(seed);
    Network::from_model(&model, &evidence)
}

fn with_extreme_weights(mut network: Network, rng: &mut Rng) -> Network {
    network.constant += if rng.bool() { 14_000.0 } else { -14_000.0 };
    let costs = network.tables.iter_mut().flat_map(|table| &mut table.costs);
    costs.for_each(|cost| *cost += 690.0 * f64::from(rng.i8(-1..=1)));
    network
}

/// Satisfiable clauses near the threshold, full of dead ends. A few are weighted instead.
fn constrained_networks() -> impl Iterator<Item = (Network, Mixture)> {
    (0..).filter_map(|seed| {
        let mut network = Network::from_model(&generate::cnf(14, 52, 3, seed), &[]);
        let soft = network.tables[..6].iter_mut().flat_map(|table| &mut table.costs);
        soft.for_each(|cost| *cost = cost.min(0.7));
        let sum = truth(&network);
        sum.cost.is_finite().then_some((network, sum))
    })
}

/// Every combination of formulas, elimination and counting comes round.
fn sampler(network: &Network, case: usize, options: Options) -> Sampler {
    let recipe = Recipe {
        samples_formulas: case % 2 == 1,
        sweeps: 1 + case % 5,
        sharpness: [1.0, 0.7][case / 2 % 2],
        eliminated: Cap { variables: [0, 3][case / 4 % 2], ..Cap::NONE },
        counter_ticks: [None, None, Some(400)][case % 3],
    };
    Sampler::best_of(&[recipe], network, options, &mut Meter::of(3_000_000)).unwrap()
}

fn largest_gap(a: &Mixture, b: &Mixture) -> f64 {
    let (a, b) = (a.marginals.concat(), b.marginals.concat());
    assert_eq!(a.len(), b.len());
    assert!(a.iter().all(|share| share.is_finite()));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

fn assert_exact(got: &Mixture, wanted: &Mixture, seed: u64) {
    assert!(got.cost == wanted.cost || (got.cost - wanted.cost).abs() < 1e-7, "seed {seed}");
    assert!(largest_gap(got, wanted) < 1e-7, "seed {seed}");
}

#[test]
fn both_are_exact_when_the_i_bound_covers_the_width() {
    for seed in 0..300 {
        let mut network = any_network(seed);
        if seed % 3 == 0 {
            network = with_extreme_weights(network, &mut Rng::with_seed(seed));
        }
        let (wanted, meter) = (truth(&network), &mut Meter::of(1 << 34));
        let mut ijgp = Ijgp::new(network.clone(), Cap::NONE, u64::MAX, |_| true, meter);
        while !ijgp.run(usize::MAX, &mut Meter::of(500)) {}
        assert!(ijgp.is_exact());
        assert_exact(&ijgp.estimate(meter), &wanted, seed);

        let counts_whole = seed % 2 == 0;
        let options =
            Options { cap: Cap::NONE, bytes: 1 << 30, marginals: true, counts_whole, ..OPTIONS };
        let sampler = Sampler::new(&network, options, meter).unwrap();
        assert_exact(sampler.exact().unwrap(), &wanted, seed);
    }
}

#[test]
fn ijgp_is_close_on_a_loopy_network_with_weak_tables() {
    let mut network = Network::from_model(&generate::cnf(14, 30, 3, 0), &[]);
    network.tables.iter_mut().flat_map(|table| &mut table.costs).for_each(|c| *c = c.min(0.5));
    let meter = &mut Meter::of(1 << 30);
    let mut ijgp =
        Ijgp::new(network.clone(), Cap { variables: 4, ..Cap::NONE }, u64::MAX, |_| true, meter);
    assert!(ijgp.run(100, meter) && !ijgp.is_exact() && ijgp.i_bound() == 4);
    let (got, wanted) = (ijgp.estimate(meter), truth(&network));
    assert!((got.cost - wanted.cost).abs() < 0.02 && largest_gap(&got, &wanted) < 0.01);
}

#[test]
fn estimates_are_finite_just_when_the_sum_is_whatever_the_weights_and_memory() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let network = with_extreme_weights(any_network(seed), rng);
        let (wanted, meter) = (truth(&network), &mut Meter::of(1_000_000));
        let options =
            Options { bytes: [0, 1 << 20][rng.usize(..2)], marginals: rng.bool(), ..OPTIONS };
        let sampler = Sampler::new(&network, options, meter).unwrap();
        let tally = sampler.sample(rng, &mut Meter::of(2_000_000)).unwrap();
        assert_eq!(tally.mean().is_finite(), wanted.cost.is_finite(), "seed {seed}");
        assert!(tally.mean() >= wanted.cost - 10.0, "seed {seed}");

        let mut ijgp = Ijgp::new(network.clone(), NARROW, options.bytes, |_| true, meter);
        ijgp.run(30, &mut Meter::of(u64::MAX));
        assert!(ijgp.estimate(meter).cost.is_finite() || !wanted.cost.is_finite(), "seed {seed}");
    }
}

#[test]
fn merged_batches_are_unbiased_under_every_recipe() {
    let mild = (0..).map(any_network).filter_map(|mut network| {
        let costs = network.tables.iter_mut().flat_map(|table| &mut table.costs);
        costs.chain(network.unary.iter_mut().flatten()).for_each(|cost| *cost /= 10.0);
        let has_zeros = network.tables.iter().any(|table| table.costs.contains(&Cost::INFINITY));
        Some((truth(&network), network)).filter(|(sum, _)| has_zeros && sum.cost.is_finite())
    });
    let cases = constrained_networks().take(24).chain(mild.map(|(sum, net)| (net, sum)).take(24));
    let (mut scores, rng) = (Vec::new(), &mut Rng::with_seed(1));
    for (case, (network, wanted)) in cases.enumerate() {
        let marginals = case % 7 < 2;
        let clause_bytes = if case % 5 == 4 { 0 } else { OPTIONS.clause_bytes };
        let sampler = sampler(&network, case, Options { marginals, clause_bytes, ..OPTIONS });
        let mut tally = Tally::EMPTY;
        // Batches of a few samples would show the bias of stopping by work.
        while tally.samples < 3_000 {
            tally.merge(sampler.sample(rng, &mut Meter::of(30_000)).unwrap());
        }
        let error = (wanted.cost - tally.mean()).exp() - 1.0;
        let deviation = (tally.relative_variance() / tally.samples as f64).sqrt();
        assert!(error.abs() < 5.0 * deviation + 3e-3, "case {case}: {error} with {deviation}");
        assert!(!marginals || largest_gap(&tally.total, &wanted) < 0.05 + 3.0 * deviation);
        scores.extend((deviation > 3e-3).then_some(error / deviation));
    }
    assert!(scores.len() > 20);
    assert!(scores.iter().sum::<f64>().abs() < 4.0 * (scores.len() as f64).sqrt());
}

#[test]
fn approximate_intervals_cover_at_their_level_once_samples_are_many() {
    let (risks, mut misses, mut trials) = ([0.05, 0.4], [0; 2], 0);
    for (case, (network, wanted)) in constrained_networks().take(12).enumerate() {
        let sampler = sampler(&network, case, OPTIONS);
        let rng = &mut Rng::with_seed(case as u64);
        for _ in 0..16 {
            let mut tally = Tally::EMPTY;
            while tally.samples < 1_500 {
                tally.merge(sampler.sample(rng, &mut Meter::of(2_000_000)).unwrap());
            }
            trials += 1;
            for (&risk, misses) in risks.iter().zip(&mut misses) {
                let interval =
                    Interval::around(tally.mean(), tally.relative_error().unwrap(), risk);
                *misses += i32::from(!(interval.least..=interval.most).contains(&wanted.cost));
            }
        }
    }
    for (risk, misses) in risks.into_iter().zip(misses) {
        let (share, trials) = (f64::from(misses) / f64::from(trials), f64::from(trials));
        let deviation = (risk * (1.0 - risk) / trials).sqrt();
        assert!((share - risk).abs() < 3.5 * deviation, "{share} at a risk of {risk}");
    }
}

#[test]
fn a_seed_fixes_a_batch_on_any_thread() {
    let (network, _) = constrained_networks().next().unwrap();
    let sampler = Sampler::new(&network, OPTIONS, &mut Meter::of(3_000_000)).unwrap();
    let batch = || sampler.sample(&mut Rng::with_seed(7), &mut Meter::of(500_000)).unwrap().mean();
    assert_eq!(std::thread::scope(|scope| scope.spawn(batch).join().unwrap()), batch());
}
