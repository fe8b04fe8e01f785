//! Formula SampleSearch (Gogate and Domingos), for a network whose variables are all summed.
//!
//! A sample gives truth values to the weighted formulas, and weighs as much as the assignments that
//! agree with them. Those are counted exactly where that is cheap. Otherwise the count is itself
//! sampled: a cutset is drawn, and the rest is eliminated. A SAT solver keeps every draw clear of
//! dead ends. Each sample is an unbiased estimate of the sum.

mod cutset;
mod proposal;
mod recipe;
mod scheme;
mod walker;
mod weighted;

use std::sync::Arc;

use aogrid_inference::kernel::Sum;
use aogrid_inference::minibucket::Cap;
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network};
use aogrid_model::{Cost, VarId};
use aogrid_search::counting::{Counter, clause_bytes};
use fastrand::Rng;

pub use recipe::Recipe;

use crate::Tally;
use crate::order::{find_order, restore_order};
use scheme::{FEWEST_PILOTS, Scheme};

/// The best scheme so far is kept while the next is built.
const SCHEMES_AT_ONCE: u64 = 2;

/// What a [`Sampler`] is asked for, and what it may take.
#[derive(Clone, Copy)]
pub struct Options {
    /// For IJGP's clusters, and for the buckets that are eliminated.
    pub cap: Cap,
    /// For tables and caches: the sampler's and one batch's. Each further batch that runs at the
    /// same time takes up to three eighths of it again. Copies of the network come on top.
    pub bytes: u64,
    /// For the network as clauses, on each thread. The counter and the SAT solver are left out
    /// where they need more.
    pub clause_bytes: u64,
    pub marginals: bool,
    /// Whether to begin by trying to count a heavily constrained network as a whole.
    pub counts_whole: bool,
}

enum Method {
    Exact(Mixture),
    /// With the caller's number for each variable.
    Sampled(Box<Scheme>, Vec<VarId>),
}

/// Prepared once, and then shared by the threads that draw batches.
pub struct Sampler(Method);

impl Sampler {
    /// Spends about the allowance on trying recipes, and keeps the one whose pilots do best.
    /// `None` if the meter is stopped or the system refuses the memory.
    pub fn new(network: &Network, options: Options, meter: &mut Meter) -> Option<Self> {
        if options.counts_whole
            && recipe::suits_counter(network)
            && clause_bytes(network) <= options.clause_bytes
        {
            let shared = Arc::new(network.clone());
            let mut counter = Counter::new(shared, options.bytes, options.marginals);
            if let Some(sum) = meter.within(meter.left() / 3, |meter| counter.run(meter)) {
                return Some(Self(Method::Exact(sum)));
            }
        }
        Self::best_of(&Recipe::candidates(network, options, meter.left()), network, options, meter)
    }

    /// The same, among these recipes. The first is tried whatever the allowance.
    pub fn best_of(
        recipes: &[Recipe],
        network: &Network,
        options: Options,
        meter: &mut Meter,
    ) -> Option<Self> {
        let originals = find_order(network, meter);
        let network = network.reordered(&originals).with_all_summed();
        let tree = PseudoTree::of(&network, meter);
        let kept_at_once = (recipes.len() as u64).clamp(1, SCHEMES_AT_ONCE);
        let (bytes, clause_bytes) =
            (options.bytes / kept_at_once, options.clause_bytes / kept_at_once);
        let options = Options { bytes, clause_bytes, ..options };
        let mut best: Option<(Cost, Scheme)> = None;
        for (tried, &recipe) in recipes.iter().enumerate() {
            if best.is_some() && meter.exhausted() {
                break;
            }
            let share = meter.left() / (recipes.len() - tried) as u64;
            let prepare = |meter: &mut Meter| Scheme::new(recipe, &network, &tree, options, meter);
            let (scheme, pilots) = meter.within(share, prepare)?;
            if scheme.is_exact() {
                let sum =
                    meter.within(0, |meter| scheme.sample(&mut Rng::with_seed(0), meter))?.total;
                let marginals = restore_order(sum.marginals, &originals);
                return Some(Self(Method::Exact(Mixture { marginals, ..sum })));
            }
            let score = typical_cost(&pilots);
            if best.as_ref().is_none_or(|(least, _)| score < *least) {
                best = Some((score, scheme));
            }
        }
        Some(Self(Method::Sampled(Box::new(best?.1), originals)))
    }

    /// The sum itself, if preparing has found it. Every batch is then one sample of just that.
    pub fn exact(&self) -> Option<&Mixture> {
        match &self.0 {
            Method::Exact(sum) => Some(sum),
            Method::Sampled(..) => None,
        }
    }

    /// Draws about the meter's allowance of samples, and at least one. `None` if the meter is
    /// stopped, since part of a batch would be biased, or if the system refuses the memory.
    pub fn sample(&self, rng: &mut Rng, meter: &mut Meter) -> Option<Tally> {
        let mut tally = Tally::EMPTY;
        match &self.0 {
            Method::Exact(sum) => tally.add(sum.clone()),
            Method::Sampled(scheme, originals) => {
                tally = scheme.sample(rng, meter)?;
                tally.total.marginals = restore_order(tally.total.marginals, originals);
            }
        }
        Some(tally)
    }
}

/// The mean cost of the estimates from a few groups of pilots. By Jensen's inequality it is above
/// the true cost on average, and the more so the noisier they are. Unlike their own variance, it
/// also shows a proposal that misses most of the sum.
fn typical_cost(pilots: &[Cost]) -> Cost {
    let size = pilots.len() / FEWEST_PILOTS;
    let estimate = |group: &[Cost]| Sum::PLAIN.of(group.iter().copied()) + (size as f64).ln();
    let total: Cost = pilots.chunks_exact(size).take(FEWEST_PILOTS).map(estimate).sum();
    // A few slow samples must not win by luck.
    total / FEWEST_PILOTS as f64 + 1.0 / (size as f64).sqrt()
}
