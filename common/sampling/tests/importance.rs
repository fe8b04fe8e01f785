//! Importance sampling on small models with many zeros, where the true sums are known.

use aogrid_inference::kernel::Kernel;
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network};
use aogrid_model::testing::{query_costs, random_problem};
use aogrid_model::{Cost, Evidence, Model, generate};
use aogrid_sampling::Tally;
use aogrid_sampling::importance::Proposal;
use fastrand::Rng;

fn log_sum(model: &Model, evidence: &Evidence) -> Cost {
    query_costs(model, evidence, &[]).first().map_or(Cost::INFINITY, |(_, cost)| *cost)
}

/// Runs `check` on models with zeros whose mini-bucket bound is loose, but not hopelessly.
/// A third of the proposals are guarded.
fn for_loose_models(count: usize, mut check: impl FnMut(&Model, &Evidence, &Proposal, Cost)) {
    let mut checked = 0;
    for seed in 0.. {
        let (model, evidence) = random_problem(seed);
        let network = Network::from_model(&model, &evidence).with_all_summed();
        let meter = &mut Meter::of(0);
        let partition = Partition::new(&network, Cap { variables: 2, ..Cap::NONE }, meter);
        let kernel = &mut Kernel::default();
        let buckets = MiniBuckets::new(&network, partition, 0, 0.0, kernel, meter).unwrap();
        let has_zeros = model.factors.iter().flat_map(|f| &f.costs).any(|cost| cost.is_infinite());
        if has_zeros && (0.3..3.0).contains(&(log_sum(&model, &evidence) - buckets.bound())) {
            let tree = PseudoTree::of(&network, meter);
            let mut proposal = Proposal::new(&network, &tree, &buckets, seed % 2 == 0);
            if checked % 3 == 2 {
                proposal.guard(&network, &mut Rng::with_seed(seed), meter);
            }
            check(&model, &evidence, &proposal, buckets.bound());
            checked += 1;
        }
        if checked == count {
            return;
        }
    }
}

#[test]
fn beams_of_every_width_are_bounded_and_unbiased() {
    let (mut scores, rng) = (Vec::new(), &mut Rng::with_seed(1));
    for_loose_models(40, |model, evidence, proposal, bound| {
        for width in [1, 2, 5] {
            let mut tally = Tally::EMPTY;
            for _ in 0..20 {
                let batch = proposal.sample(width, rng, &mut Meter::of(300_000)).unwrap();
                assert!(batch.squares >= batch.total.cost + bound - 1e-9);
                tally.merge(batch);
            }
            let error = (log_sum(model, evidence) - tally.mean()).exp() - 1.0;
            let deviation = (tally.relative_variance() / tally.samples as f64).sqrt();
            assert!(error.abs() < 5.0 * deviation + 1e-3, "{error} with {deviation}");
            scores.extend((deviation > 1e-3).then_some(error / deviation));
        }
    });
    assert!(scores.len() > 60);
    assert!(scores.iter().sum::<f64>().abs() < 4.0 * (scores.len() as f64).sqrt());
}

#[test]
fn a_guard_saves_samples_where_beams_die() {
    let (model, rng) = (generate::cnf(60, 225, 3, 1), &mut Rng::with_seed(4));
    let network = Network::from_model(&model, &[]).with_all_summed();
    let meter = &mut Meter::of(0);
    let partition = Partition::new(&network, Cap { variables: 3, ..Cap::NONE }, meter);
    let kernel = &mut Kernel::default();
    let buckets = MiniBuckets::new(&network, partition, 0, 0.0, kernel, meter).unwrap();
    let mut proposal = Proposal::new(&network, &PseudoTree::of(&network, meter), &buckets, false);
    assert!(proposal.loses_beam(2, rng, meter));
    proposal.guard(&network, rng, meter);
    for _ in 0..20 {
        let cost = proposal.sample(2, rng, &mut Meter::of(0)).unwrap().mean();
        assert!((buckets.bound()..Cost::INFINITY).contains(&cost));
    }
}

#[test]
fn sampled_marginals_converge() {
    let rng = &mut Rng::with_seed(2);
    for_loose_models(30, |model, evidence, proposal, _| {
        let tally = proposal.sample(4, rng, &mut Meter::of(30_000_000)).unwrap();
        for (var, marginal) in tally.total.marginals.iter().enumerate() {
            let mut truth = vec![Cost::INFINITY; model.domains[var]];
            for (states, cost) in query_costs(model, evidence, &[var]) {
                truth[states[0] as usize] = cost;
            }
            let errors = marginal.iter().zip(Mixture::normalised(&truth)).map(|(a, b)| a - b);
            assert!(errors.map(f64::abs).all(|error| error < 0.04));
        }
    });
}

#[test]
fn intervals_cover_at_their_level_however_often_they_are_looked_at_and_narrow() {
    let (mut runs, mut misses, rng) = (0, 0, &mut Rng::with_seed(3));
    for_loose_models(20, |model, evidence, proposal, bound| {
        let truth = log_sum(model, evidence);
        for _ in 0..15 {
            let (mut tally, mut missed, mut width) = (Tally::EMPTY, false, Cost::INFINITY);
            for look in 0..10 {
                let meter = &mut Meter::of(3_000 << look);
                tally.merge(proposal.sample(1, rng, meter).unwrap());
                let interval = tally.interval(bound, 0.2);
                missed |= truth < interval.least || interval.most < truth;
                width = interval.most - interval.least;
            }
            assert!(width < 1.0, "{width} after {} samples", tally.samples);
            (runs, misses) = (runs + 1, misses + usize::from(missed));
        }
    });
    assert!(5 * misses <= runs, "{misses} of {runs}");
}

#[test]
fn an_interval_allows_for_a_rare_weight_that_no_sample_has_shown() {
    let mut tally = Tally::EMPTY;
    (0..1000).for_each(|_| tally.add(Mixture { cost: 20.0, marginals: Vec::new() }));
    let interval = tally.interval(0.0, 0.05);
    assert!(interval.least < 1000f64.ln() && (20.0..20.1).contains(&interval.most), "{interval:?}");
}
