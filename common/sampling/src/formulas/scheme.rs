//! One way to sample a network, with its proposal built and its settings found by pilot samples.
//! Those are thrown away, so that the settings are independent of the samples that count.

use std::sync::Arc;

use aogrid_inference::kernel::Sum;
use aogrid_inference::minibucket::Partition;
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::sums::SumPlan;
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, VarId};
use aogrid_search::counting::{Counter, hard_clause_bytes};
use fastrand::Rng;

use super::cutset::plan_below_cutset;
use super::proposal::{Proposal, Softening};
use super::walker::Walker;
use super::weighted::with_formula_variables;
use super::{Options, Recipe};
use crate::Tally;
use crate::ijgp::Ijgp;
use crate::oracle::Constraints;

/// Clusters beyond this size are kept small enough for the allowance to pay for
const SMALL_CLUSTER: usize = 1 << 10;
/// this many mini-bucket passes.
const LEAST_PASSES: f64 = 24.0;
/// Of the clauses: the scheme's, and the one that a walker changes.
pub const COPIES: u64 = 2;
/// Far from the seeds that batches are likely to be given.
const PILOT_SEED: u64 = 0x9e37_79b9_7f4a_7c15;
/// Every batch starts from a copy of the counter, so its cache is kept small.
const MOST_CACHE_BYTES: u64 = 32 << 20;
/// The counter takes over at the first step where it finishes this many pilots in a row.
const COUNTER_TRIALS: usize = 3;
pub const FEWEST_PILOTS: usize = 4;
const MOST_PILOTS: usize = 20_000;
/// Rejection control spares a sample whose forecast is within this cost of the mean.
const SPARED: Cost = 1.0;

/// Where a sample is handed to the exact counter, and the work after which it is taken back.
pub struct Counting {
    pub counter: Counter,
    pub step: usize,
    pub ticks: Ticks,
}

pub struct Scheme {
    pub proposal: Proposal,
    pub softening: Softening,
    /// `None` if every assignment is possible, or if samples must meet their dead ends to save memory.
    pub constraints: Option<Constraints>,
    pub wants_marginals: bool,
    /// The variables outside the cutset are summed.
    pub network: Network,
    /// In the order of drawing, with any formulas first.
    pub cutset: Vec<VarId>,
    pub plan: SumPlan,
    pub counting: Option<Counting>,
    /// For rejection control after each step.
    pub thresholds: Vec<Cost>,
    /// The mean work of a sample.
    sample_ticks: f64,
}

impl Scheme {
    /// The network must be numbered in the order of its tree. Also returns the costs of some pilot
    /// samples. `None` if the meter is stopped or the system refuses the memory.
    pub fn new(
        recipe: Recipe,
        plain: &Network,
        tree: &PseudoTree,
        options: Options,
        meter: &mut Meter,
    ) -> Option<(Self, Vec<Cost>)> {
        let mut network = match recipe.samples_formulas {
            true => with_formula_variables(plain.clone()),
            false => plain.clone(),
        };
        let tables = network.tables.iter().map(|table| &table.costs);
        let has_zeros = network.unary.iter().chain(tables).any(|row| row.contains(&Cost::INFINITY));
        let has_room = || COPIES * hard_clause_bytes(&network) <= options.clause_bytes;
        let constraints = match has_zeros && has_room() {
            true => Some(meter.within(meter.left() / 2, |meter| Constraints::of(&network, meter))?),
            false => None,
        };
        let ticks = meter.left() as f64 / LEAST_PASSES;
        let is_cheap =
            |it: &Partition| it.largest_entries() <= SMALL_CLUSTER || it.work(0.0) <= ticks;
        let mut ijgp = Ijgp::new(network.clone(), options.cap, options.bytes / 2, is_cheap, meter);
        // Without one whole sweep, the messages say nothing.
        meter.within(Ticks::MAX, |meter| ijgp.run(1, meter));
        meter.within(meter.left() / 3, |meter| ijgp.run(recipe.sweeps, meter));

        let plan = plan_below_cutset(&mut network, tree, recipe.eliminated, options, meter)?;
        let cutset: Vec<_> =
            (0..network.variables()).rev().filter(|&v| !network.summed[v]).collect();
        let mut scheme = Self {
            proposal: Proposal::new(ijgp.graph),
            softening: Softening::new(recipe.sharpness, cutset.len()),
            constraints,
            wants_marginals: options.marginals,
            thresholds: vec![Cost::INFINITY; cutset.len()],
            network,
            cutset,
            plan,
            counting: None,
            sample_ticks: 1.0,
        };
        if let Some(ticks) = recipe.counter_ticks {
            let formulas = scheme.network.variables() - plain.variables();
            meter.within(meter.left() / 2, |meter| {
                scheme.add_counter(formulas, ticks, options.bytes / 8, meter)
            });
        }
        let pilots = scheme.calibrate(&mut Rng::with_seed(PILOT_SEED), meter)?;
        Some((scheme, pilots))
    }

    /// Whether every sample is the sum itself.
    pub fn is_exact(&self) -> bool {
        self.cutset.is_empty()
            || self.constraints.as_ref().is_some_and(Constraints::are_contradictory)
    }

    /// Looks for the earliest step, from this one on, at which samples can be counted exactly
    /// within `ticks`. It gives up when the allowance ends.
    fn add_counter(&mut self, mut step: usize, ticks: Ticks, bytes: u64, meter: &mut Meter) {
        let Some(mut walker) = Walker::new(self, meter) else { return };
        let (network, marginals) = (Arc::new(self.network.clone()), self.wants_marginals);
        let counter = Counter::new(network, bytes.min(MOST_CACHE_BYTES), marginals);
        let mut counter = counter.protecting(self.cutset.iter().copied());
        if !counter.prepare(meter) {
            return;
        }
        walker.counter = Some(counter);
        let (rng, stride) =
            (&mut Rng::with_seed(PILOT_SEED), (self.cutset.len() - step).div_ceil(8).max(1));
        while step <= self.cutset.len() && !meter.exhausted() {
            let finishes = |_| {
                walker.draw_until(step, rng, meter) && walker.count(step, ticks, meter).is_some()
            };
            if (0..COUNTER_TRIALS).all(finishes) {
                self.counting = walker.counter.map(|counter| Counting { counter, step, ticks });
                return;
            }
            step += stride;
        }
    }

    /// Sets the thresholds and measures the work of a sample. Returns the costs of the pilots that
    /// were drawn under those thresholds, or `None` if the meter is stopped.
    fn calibrate(&mut self, rng: &mut Rng, meter: &mut Meter) -> Option<Vec<Cost>> {
        if self.is_exact() {
            return Some(Vec::new());
        }
        let mut walker = Walker::new(self, meter)?;
        let (mut totals, mut samples) = (vec![Cost::INFINITY; self.cutset.len()], 0);
        let reserve = meter.left() * 2 / 3;
        while samples < FEWEST_PILOTS || samples < MOST_PILOTS && meter.left() > reserve {
            if meter.stopped() {
                return None;
            }
            walker.draw_until(totals.len(), rng, meter);
            for (total, &forecast) in totals.iter_mut().zip(&walker.forecasts) {
                *total = Sum::PLAIN.of([*total, forecast]);
            }
            meter.spend(15 * totals.len() as Ticks);
            samples += 1;
        }
        self.thresholds =
            totals.iter().map(|total| total + (samples as f64).ln() + SPARED).collect();

        let (mut walker, start, mut costs) = (Walker::new(self, meter)?, meter.spent(), Vec::new());
        while costs.len() < FEWEST_PILOTS || costs.len() < MOST_PILOTS && !meter.exhausted() {
            costs.push(walker.sample(rng, meter)?.cost);
        }
        self.sample_ticks = (meter.spent() - start) as f64 / costs.len() as f64;
        Some(costs)
    }

    /// The number of samples is fixed first: stopping by work would favour the quick ones.
    pub fn sample(&self, rng: &mut Rng, meter: &mut Meter) -> Option<Tally> {
        let samples = (meter.left() as f64 / self.sample_ticks).ceil().max(1.0) as u64;
        let (mut walker, mut tally) = (Walker::new(self, meter)?, Tally::EMPTY);
        for _ in 0..samples {
            tally.add(walker.sample(rng, meter)?);
        }
        Some(tally)
    }
}
